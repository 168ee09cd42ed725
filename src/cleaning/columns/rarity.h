// The two models by which rarity becomes the probability of an error.
//
// The rate model is for a property that rows have or lack, be it a rule or the absence of NULL: the
// more rows lack it, the likelier they are right. The gap model is for a tail, of numbers or of the
// row counts of classes: right values continue it, and wrong ones lie anywhere beyond.
#pragma once

#include <vector>

#include "cleaning/columns/independence_test.h"

namespace ree::clean {

struct CheckPrior {
  double max_probability;  // that a violation is an error, if it is the only one of a large table
  double even_odds_rate;   // the violation rate that halves that

  [[nodiscard]] double get_probability(double violation_count, double tested_count) const;
};

// Returns the probability of an error for each of violations.rows. A subpopulation with another
// convention does not count in the rate of the other rows, so that it hides no error among them.
std::vector<double> estimate_violation_probabilities(const IndependenceTest& test,
                                                     SuspectRows violations, double tested_count,
                                                     const CheckPrior& prior);

// The density of `gap` between right values. Gaps are exponential with the mean `typical_gap`, but
// in a few columns the last one has the mean `heavy_gap`.
double get_gap_density(double gap, double typical_gap, double heavy_gap);

// The classes with at most `max_row_count` rows are errors, with `odds`.
struct RareClasses {
  double max_row_count = 0;
  double odds = 0;
  std::size_t regular_count = 0;  // of the other classes

  [[nodiscard]] double get_probability(double odds_factor = 1) const;
};

// Returns the most probable split of classes with these row counts into wrong and right ones.
// `is_closed` says that the two most frequent classes are known to be all that there are.
// Each further `halving_rows` rows make a class less likely to be wrong.
RareClasses find_rare_classes(std::vector<double> row_counts, double halving_rows,
                              bool is_closed = false);

}  // namespace ree::clean
