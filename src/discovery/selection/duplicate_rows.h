// Finds duplicate rows, so that significance tests do not count them as independent observations.
//
// Two rows are duplicates if they agree on every column that is not unique. Few columns with few
// values produce duplicates by chance, so only the excess over independent columns is discounted.
#pragma once

#include <optional>
#include <vector>

#include "discovery/problem.h"
#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

class DuplicateRows {
 public:
  DuplicateRows(const Problem& problem, const PredicateSpace& space, Job& job);

  // Returns the divisor for the sample size of a rule on `t`. It is 1 unless `t` has a condition.
  [[nodiscard]] double get_rows_per_observation(const Template& t) const {
    return space_.has_condition(t) ? rows_per_observation_ : 1;
  }
  // Returns the mean number of duplicates of a row, or 0 if the search must not prune with it.
  [[nodiscard]] double get_duplicates_per_row() const {
    return is_testable(problem_.options.max_predicates) ? duplicates_per_row_ : 0;
  }
  // Whether the support of a pair rule with several predicates consists mostly of duplicates, in
  // groups that are larger than independent columns would give. Not thread-safe.
  [[nodiscard]] bool is_supported_by_duplicates(const CountedRule& counted) const;

 private:
  struct DuplicateGroup {
    Row first_row;
    std::uint64_t pair_count;
  };

  // If a rule uses all non-unique columns, every supporting pair is a duplicate by definition.
  [[nodiscard]] bool is_testable(std::size_t atom_count) const {
    return atom_count + 1 < non_unique_column_count_;
  }
  [[nodiscard]] std::uint64_t count_supporting_duplicates(const RuleInstance& instance) const;

  const Problem& problem_;
  const PredicateSpace& space_;
  const Job& job_;
  std::size_t non_unique_column_count_ = 0;
  std::vector<DuplicateGroup> groups_;
  std::uint64_t pair_count_ = 0;  // over groups_
  double duplicates_per_row_ = 0;
  double rows_per_observation_ = 1;
  // The last pattern that was tested, and the groups that match it.
  mutable std::optional<RuleInstance> cached_pattern_;
  mutable std::vector<DuplicateGroup> cached_groups_;
};

}  // namespace ree
