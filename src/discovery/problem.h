// The input of one discovery: the tables, the options with their defaults resolved, and the join
// paths from the source table.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "discovery/candidates/paths.h"
#include "discovery/candidates/predicate_filter.h"
#include "ree/discovery/options.h"
#include "ree/evaluation/tally.h"
#include "ree/evaluation/templates/significance_bounds.h"

namespace ree {

struct Problem {
  Problem(const Database& database, const DiscoverOptions& user_options);

  // Sets row_count, and the thresholds of `criteria` that depend on it.
  void set_row_count(std::size_t count);
  // Returns the columns of `table` that rules may use, except for `join_columns`.
  [[nodiscard]] std::vector<ColumnRef> get_usable_columns(
      TableId table, const std::vector<ColumnRef>& join_columns = {}) const;
  // Whether `preconditions` or `consequences` was given, which turns some redundancy pruning off.
  [[nodiscard]] bool has_selectors() const {
    return !options.preconditions.empty() || !options.consequences.empty();
  }

  const Database& db;
  const DiscoverOptions& options;
  PredicateFilter preconditions;
  PredicateFilter consequences;
  std::size_t row_count = 0;  // of the source; differs from db.tables[0] if that is a sample
  std::span<const Row> uniform_rows;  // the uniform part of db.tables[0], if that is a sample
  Criteria criteria;
  std::size_t max_variables;
  // Whether a variable outside the consequence may be joined on columns that are not a key.
  bool allows_existential_variables;
  JoinPaths paths;
  // By attribute: the most atoms that a template with that attribute may have. Empty for no limit.
  std::vector<std::size_t> search_depths;
  PriorOdds odds;  // bounds nothing unless the search is a default one
};

}  // namespace ree
