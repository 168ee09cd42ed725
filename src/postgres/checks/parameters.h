// The thresholds that decide whether a check fails, and how it is evaluated.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ree::pg {

struct CheckParameters {
  // The fraction of its covered rows that a rule may lose: the default of ree_check's max_drop,
  // and the value in an exported dbt test. Routine deletions stay below it.
  double default_max_drop = 0.1;
  // Recent rows are a sample of the table, so their coverage varies. It must be this many binomial
  // standard deviations too low, which keeps false alarms near 0.1% for each rule.
  double coverage_z_score = 3;
  // NULLs must account for this share of the rows that a rule no longer covers. Otherwise the mix
  // of rows has shifted, which is ordinary.
  double min_null_explained_share = 0.9;

  // For a whole set in one check: about one false alarm in 50 daily checks.
  double default_false_alarm_rate = 0.02;
  double rule_budget_share = 0.5;   // the load metrics get the rest
  double decay_budget_share = 0.1;  // of a rule's, for the test on all loads since its baseline

  // A rate of violations that was acknowledged is ordinary while later loads have a third of it.
  double acknowledged_rate_decay = 3;
  double acknowledged_rate_variation = 0.3;  // its standard deviation among loads, relative to it
  double max_acknowledged_rate = 0.5;        // beyond it the rule is false, and keeps failing

  std::size_t backtest_load_count = 48;
  std::size_t min_backtest_load_rows = 50;

  // With `recent`, a table of this size is not read into memory. A sample of as many rows, by
  // pages, gives its size within about 5%, and it is counted in full if it seems this much smaller.
  std::uint64_t min_incremental_rows = 50000;
  double max_estimated_loss = 0.15;
};

inline constexpr CheckParameters kChecks;

}  // namespace ree::pg
