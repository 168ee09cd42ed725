// One check of one rule set: its load metrics and its rules, with the failures grouped by cause.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/checks/rule_check.h"
#include "postgres/monitoring/metric_check.h"

namespace ree::pg {

// The rules of `ruleset` that are in force. Includes the caller's own rules that it may no longer
// see, so that their checks fail visibly.
std::vector<std::int64_t> select_checked_rule_ids(const std::string& ruleset, bool only_accepted);

class SetCheck {
 public:
  // The parameters are ree_check's arguments. It only reads.
  SetCheck(const std::string& ruleset, bool only_accepted, const std::optional<std::string>& recent,
           double max_drop, bool is_saved = false);

  // The failures come first, each cause before its effects. A rule that the caller may not see has
  // only its id and its status.
  [[nodiscard]] const std::vector<CheckedRule>& get_rules() const { return rules_; }
  // Absent if the set has no load metric.
  [[nodiscard]] const std::optional<MetricCheck>& get_metric_check() const { return metric_check_; }
  [[nodiscard]] const CheckPolicy& get_policy() const { return policy_; }

  // Records the results of the caller's own rules. Never waits for another check.
  void save() const;

 private:
  void check_visible_rules(const std::vector<std::int64_t>& ids,
                           const std::optional<std::string>& recent, double max_drop,
                           bool is_saved);

  std::vector<CheckedRule> rules_;
  std::optional<MetricCheck> metric_check_;
  CheckPolicy policy_;
};

}  // namespace ree::pg
