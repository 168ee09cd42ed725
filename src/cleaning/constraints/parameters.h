// The priors by which violations of constraints become wrong cells, each with its reason.
// docs/cleaning.md describes the model. They were set on the design tables of the benchmarks.
#pragma once

#include <array>
#include <cstddef>

#include "cleaning/columns/rarity.h"

namespace ree::clean {

struct ConstraintParameters {
  // Indexed by Constraint::Kind. A form that correlation alone rarely produces has few true
  // exceptions.
  std::array<CheckPrior, 9> priors{{
      {0.97, 0.02},   // equation
      {0.95, 0.015},  // order of times
      {0.85, 0.01},   // order of quantities
      {0.85, 0.015},  // NULL pattern
      {0.8, 0.01},    // other condition
      {0.85, 0.01},   // sequence
      {0.97, 0.03},   // reference
      {0.4, 0.01},    // key: only one of two rows is wrong, and a near key may be none
      {0, 1},         // dependency
  }};
  CheckPrior accepted{0.99, 3};      // at least 0.8 at any rate, as for other accepted rules
  double accepted_key_share = 0.65;  // of the rows that share a key, one is right

  // Indexed by Constraint::Role: the prior weight of a cell. A wrong join column would violate
  // every rule on the lookup, and is rarer than a wrong value.
  std::array<double, 4> role_weights{2, 1, 0.5, 0.05};
  double other_table_weight = 0.04;  // of a joined row, whose errors would mostly recur
  double suspect_weight = 30;        // per unit of the odds that other evidence gives the cell
  double max_suspect_odds = 30;
  double resolution_gain = 20;  // for each further violation that a value resolves
  // The likelihood of a value that violates a rule which now holds. It needs a second error.
  double violated_equation_likelihood = 0.005;
  double violated_rule_likelihood = 0.05;
  double min_support_factor = 0.5;  // of a row's odds, if each correction violates another rule
  // The same for a cell that is suspect by itself. A wrong input is often carried into a formula.
  double confirmed_anomaly_factor = 0.35;
  double referenced_value_factor = 0.1;  // for a rare value that another table lists

  std::size_t max_candidates = 24;  // values of a column that are tried in a cell
  double bound_weight = 0.02;       // of the value at a bound, for intervals without a candidate
  double unknown_weight = 0.3;      // of a cell whose change no test can evaluate
  // The plausibility of a solved value, relative to the cell's, is clamped: chance can make any
  // one value rare. The target of a formula has no distribution of its own.
  double max_plausibility = 3;
  double min_plausibility = 0.002;
  double min_target_plausibility = 0.3;
  double out_of_range_plausibility = 0.01;  // of a solution beyond all values of its column
  std::size_t density_neighbors = 8;        // distinct values on each side that smooth a row count

  double min_suggestion_probability = 0.9;  // that the cell and its value are the right ones
  std::size_t exactness_rows = 64;  // on which a formula must reproduce a column to suggest it
  double likely_change = 0.5;       // more probable than not
};

inline constexpr ConstraintParameters kConstraints;

}  // namespace ree::clean
