// Entity resolution: finds the rows of one or two tables that describe the same entity.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ree/common/bucketed_lists.h"
#include "ree/common/job.h"
#include "ree/matching/inputs.h"
#include "ree/storage/database.h"

namespace ree::match {

// Whether a row of each table has at most one match.
struct Cardinality {
  bool is_left_unique = false;
  bool is_right_unique = false;
};

struct MatchTask {
  // The columns that describe an entity. `right` is empty for duplicates within a table.
  std::vector<ColumnRef> left;
  std::vector<ColumnRef> right;
  // The key columns, which break ties and order the result.
  std::vector<ColumnRef> left_key;
  std::vector<ColumnRef> right_key;
  // Labeled pairs of rows.
  Links matches;
  Links non_matches;
  // nullopt means that it is inferred from the data.
  std::optional<Cardinality> cardinality;
  // Link prediction: the tables hold different entity types, and `matches` contains all links of
  // the left rows that occur in it.
  bool is_link_prediction = false;
};

// An entity with more pairs than this is listed as pairs of its first row with each other row.
inline constexpr std::size_t kMaxEntityPairs = 500'000;

struct ResolvedPair {
  Link rows;
  float score = 0;
  std::uint32_t entity = 0;       // from 1
  std::uint32_t explanation = 0;  // index into Resolution::explanations
};

// The rows of each entity, in the order of their keys. Entities are ordered by their first rows.
using EntityRows = BucketedLists<std::uint32_t>;

struct Resolution {
  std::vector<ResolvedPair> pairs;  // ordered by entity
  // SQL conditions on t0 and t1 that almost only matching pairs satisfy. The first is empty and
  // stands for no explanation.
  std::vector<std::string> explanations{""};
  std::vector<std::pair<ColumnRef, ColumnRef>> compared;
  Cardinality cardinality;
  std::size_t truncated_entity_count = 0;
  bool lacks_identifying_column = false;  // then no rows match
  EntityRows entities;                    // only from resolve_entities()
};

Resolution resolve(const Database& db, const MatchTask& task, Job& job);

// For one table: groups all its rows into entities, and lists no pairs.
Resolution resolve_entities(const Database& db, const MatchTask& task, Job& job);

// Trains a record matcher or link predictor on the task's columns and serializes it for
// load_model().
std::string train_record_model(const Database& db, const MatchTask& task, Job& job);

}  // namespace ree::match
