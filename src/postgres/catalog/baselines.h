// Loads and saves baselines. A rule's baseline records its known violating rows and its coverage,
// which ree_check compares with the current data.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "postgres/checks/fingerprints.h"
#include "ree/evaluation/measure.h"
#include "ree/monitoring/violation_model.h"

namespace ree::pg {

// Includes exempt rows, so that adding an exemption does not fail a check.
struct Coverage {
  std::uint64_t row_count = 0;
  std::uint64_t covered_rows = 0;  // rows in the support or in a violation
};

struct Baseline {
  Coverage coverage;
  Fingerprints blamed;
  // The covered rows at the latest check that passed, or else when the baseline was taken.
  std::uint64_t last_covered_rows = 0;
};

// Returns the baselines by rule id, and sets each rule's fingerprint_version to that of its
// baseline. Omits a rule that has no baseline, or whose constants have changed since it was taken.
// Checks of recent rows count for last_covered_rows only if `use_recent_checks` is true.
std::map<std::int64_t, Baseline> load_baselines(std::span<StoredRule> rules,
                                                bool use_recent_checks = false);

// Replaces the baseline of `rule`. The caller must own the rule and have locked it.
void save_baseline(const StoredRule& rule, Coverage coverage, const Fingerprints& blamed);

// What the backtest, the acknowledgements and the checks since the baseline say about a rule.
struct CheckHistory {
  bool has_tolerance = false;                       // StoredRule::tolerance is 0 without one
  std::optional<monitoring::ViolationModel> model;  // from a backtest
  double acknowledged_rate = 0;
  // The totals of the last check of all rows that passed, and of the last check if it had the
  // status "new".
  std::optional<monitoring::ViolationCount> last_passed;
  std::optional<monitoring::ViolationCount> last_failed;
  bool was_last_check_recent = false;
};

// Has an entry for each of `rules`.
std::map<std::int64_t, CheckHistory> load_check_histories(std::span<const StoredRule> rules);

// The caller must own the rule and have locked it. save_backtest also replaces its saved counts and
// its baseline.
void save_backtest(const StoredRule& rule, const Counts& counts, Coverage coverage,
                   const Fingerprints& blamed, const monitoring::ViolationModel& model);
void save_acknowledged_rate(const StoredRule& rule, double rate);

}  // namespace ree::pg
