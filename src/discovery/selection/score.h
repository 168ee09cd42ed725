// The score of a rule, strength^2 * coverage^(1/4) * simplicity, and the bounds on it that the
// search prunes with. docs/output.md defines the factors.
#pragma once

#include <cstddef>

#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

// Returns the confidence with equal weight for each row, however many pairs it is in.
double get_row_agreement(const Tally& tally);
// Returns the minimum of that and the confidence with weight sqrt(k) for a group of k rows.
double get_group_agreement(const Tally& tally);

// Returns the covered rows, without the first row of each group if the rule compares two rows.
double count_checked_rows(const PredicateSpace& space, const Template& t, const Tally& tally);

// Returns the simplicity factor, which is the score of an exact rule that checks every row.
double get_max_score(std::size_t predicate_count, bool has_condition);
double get_max_score(const PredicateSpace& space, const Template& t, ConsequenceId consequence);

// Returns the checked rows, out of `row_count`, needed for `fraction` of get_max_score().
std::uint32_t get_min_rows_for_score(double fraction, std::size_t row_count);

// Sums disjoint patterns of one template and consequence. `row_count` is that of the source.
class ScoreAccumulator {
 public:
  void add_pattern(const PredicateSpace& space, const CountedRule& pattern);

  [[nodiscard]] const Counts& get_counts() const { return tally_.counts; }
  [[nodiscard]] double get_score(std::size_t row_count) const;
  // Returns an upper bound on the score of any subset of the patterns.
  [[nodiscard]] double get_score_bound(std::size_t row_count) const;

 private:
  Tally tally_;
  FixedPointSum baseline_;  // the consequence's probability under independence, summed over rows
  double max_score_ = 0;
  bool on_pairs_ = false;
};

double get_score(const PredicateSpace& space, const CountedRule& counted, std::size_t row_count);

}  // namespace ree
