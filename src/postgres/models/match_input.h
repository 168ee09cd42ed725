// Reads the tables named by the arguments of ree_resolve or ree_create_model, and builds the
// MatchTask.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/runtime/arguments.h"
#include "postgres/scan/dataset.h"
#include "ree/matching/resolution/resolve.h"

namespace ree::pg {

using Names = std::vector<std::string>;

std::vector<ColumnRef> get_column_refs(const Dataset& data, TableId table, const Names& names);

// Returns the columns that name a row: the primary key, or else the first column if it is named
// like an id, as in a view. The result may be empty.
Names choose_key(const TableInfo& info);

// Adds each column that the caller may read, even if its type has no equality.
void add_readable_columns(ReadPlan& plan, TableId table);

// A table of labeled pairs: the key columns of a left row, those of a right row, and an optional
// boolean column that is false for non-matches.
struct PairTable {
  TableId table;
  Names left;
  Names right;
  std::optional<std::string> label;
  // The referenced table and columns, if known.
  struct Target {
    Oid table = InvalidOid;
    Names columns;
  };
  Target left_target;
  Target right_target;

  // Identifies the columns by the foreign keys of `pairs`, or else by position, and adds them to
  // `plan`. Throws Failure if they are ambiguous.
  static PairTable open(ReadPlan& plan, Oid pairs, Target left, Target right);

  // Returns whether `row` is a match, or nullopt if its label is NULL.
  [[nodiscard]] std::optional<bool> get_label(const Dataset& data, std::size_t row) const;
};

struct MatchRequest {
  Oid source = InvalidOid;
  Oid other = InvalidOid;  // invalid for duplicates within the source
  Oid known = InvalidOid;
  std::optional<Names> columns;  // of either table; nullopt selects all descriptive columns
  std::optional<Names> other_columns;
  Names excluded;
  bool reads_all_columns = false;  // of the source, whether they are compared or not
};

// Reads the arguments source, other, columns, other_columns and exclude_columns.
MatchRequest parse_match_request(const Arguments& arguments);

class MatchInput {
 public:
  // Reads the tables.
  MatchInput(const MatchRequest& request, Job& job);

  [[nodiscard]] const Dataset& data() const { return *data_; }
  match::MatchTask task;

 private:
  void add_known_pairs(const PairTable& pairs);

  std::optional<Dataset> data_;
};

}  // namespace ree::pg
