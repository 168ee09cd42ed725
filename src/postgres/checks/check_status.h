// Compares the evaluation of a rule with its baseline, and decides the status that ree_check shows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "postgres/checks/rule_evaluation.h"

namespace ree::pg {

struct CheckStatus {
  std::string name;  // docs/checks.md lists them
  bool failed = false;
  std::optional<std::uint64_t> new_rows{};
  std::optional<std::string> detail{};
};

// Whether a new violation fails the rule unless it is within an explicit tolerance.
bool has_fixed_limit(const StoredRule& rule, const Baseline* baseline, const CheckHistory& history);

// The totals when the baseline was taken, or else when the rule was saved.
monitoring::ViolationCount get_known_totals(const StoredRule& rule, const CheckResult& result,
                                            const Baseline* baseline);

CheckStatus make_error_status(const Failure& error);

// The probability of a false alarm for each of a watch's `rule_count` rules.
double get_rule_alpha(double false_alarm_rate, std::size_t rule_count);

struct CheckPolicy {
  double max_drop = 0;  // the fraction of its covered rows that a rule may lose
  double alpha = 0;     // the probability that a rule fails on an ordinary load
  // Whether load metrics report an empty load, and the share of the rows that they saw replaced.
  bool is_watched = false;
  double replaced_share = 0;
};

// If `baseline` is null, `result` is compared with the counts that were saved with `rule`. Runs a
// query if the rule covers too few rows. `recent` is ree_check's argument.
CheckStatus compute_check_status(const StoredRule& rule, const CheckResult& result,
                                 const Baseline* baseline, const CheckHistory& history,
                                 const CheckPolicy& policy,
                                 const std::optional<std::string>& recent);

// The rate of violations that becomes ordinary if `result` is acknowledged, or 0 for none.
double get_acknowledged_rate(const StoredRule& rule, const CheckResult& result,
                             const Baseline* baseline, const CheckHistory& history);

}  // namespace ree::pg
