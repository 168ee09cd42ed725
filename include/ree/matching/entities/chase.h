// Applies matching rules to a fixpoint (the chase), so that one match enables the next.
//
// A rule identifies two rows, or equates their cells in one column. An equality in a precondition
// sees the result: keys and references are equal if they name one entity, and equated cells have
// their most frequent value. All other predicates see the original values.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ree/matching/resolution/resolve.h"
#include "ree/rule/rule.h"

namespace ree::match {

struct ChaseRule {
  Rule rule;  // its consequence is ignored
  Var left;
  Var right;
  // The column whose cells are equated, or nullopt if the two rows are identified.
  std::optional<ColumnId> column{};
  // Empty, or the rows of the table of `left` to which the rule does not apply.
  std::vector<bool> is_exempt{};
};

struct ChaseTask {
  std::vector<ChaseRule> rules;
  // Per table: the columns that name an entity. Rows with equal keys are one entity from the start.
  std::vector<std::vector<ColumnRef>> keys;
  std::map<ColumnRef, ColumnRef> references;  // to keys of one column
  TableId source;
  TableId other;  // `source`, for duplicates within it
};

// Returns the pairs of rows of `source` and `other` that are one entity and have different keys.
// ResolvedPair::explanation is 1 + the index of the rule that first connected them.
Resolution chase_pairs(const Database& db, const ChaseTask& task, Job& job);

// Returns the entities of `source`.
EntityRows chase_entities(const Database& db, const ChaseTask& task, Job& job);

}  // namespace ree::match
