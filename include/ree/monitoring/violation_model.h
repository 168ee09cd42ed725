// Decides whether a load breaks a rule more often than loads usually do. The number of violating
// rows is beta-binomial: each load has a rate of its own, drawn from a beta distribution.
#pragma once

#include <cstddef>
#include <span>

namespace ree::monitoring {

struct ViolationCount {
  double violating_rows = 0;
  double covered_rows = 0;

  [[nodiscard]] double get_rate() const {
    return covered_rows > 0 ? violating_rows / covered_rows : 0;
  }
};

struct ViolationModel {
  double rate = 0;  // the mean of the loads' rates, in (0, 1)
  // The variance of the loads' rates is about dispersion * rate * (1 - rate).
  double dispersion = 0;
};

// For a rule of which only the totals are known.
ViolationModel estimate_violation_model(ViolationCount total);

// The probability that a load with as many covered rows has at least as many violating ones.
double compute_tail_probability(const ViolationModel& model, ViolationCount load);

// The least number of violating rows among `covered_rows` whose tail probability is below `alpha`,
// or covered_rows + 1 if there is none.
double find_alarm_threshold(const ViolationModel& model, double covered_rows, double alpha);

struct RuleBacktest {
  ViolationModel model;  // under which none of the loads fails
  std::size_t load_count = 0;
  std::size_t alarm_count = 0;  // the loads that failed before the model was widened
  bool is_useful = false;       // whether the model still detects a fault in a part of a load
};

// `alpha` is the rule's probability of a false alarm in one check.
RuleBacktest backtest_rule(std::span<const ViolationCount> loads, double alpha);

}  // namespace ree::monitoring
