// Checks saved rules against their baselines and their usual rates of violations.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/checks/check_status.h"

namespace ree::pg {

struct CheckedRule {
  StoredRule stored;
  CheckResult result{};
  CheckStatus status{};
  bool has_baseline = false;
  std::optional<std::int64_t> cause_id{};  // the failed metric that its failure follows from
  std::optional<std::int64_t> other_set_cause_id{};  // the same, if it is in another rule set

  [[nodiscard]] std::optional<std::uint64_t> get_if_evaluated(std::uint64_t count) const {
    return result.error ? std::nullopt : std::optional(count);
  }
};

// `rules` are no load metrics. `recent` is ree_check's argument.
std::vector<CheckedRule> check_saved_rules(std::vector<StoredRule> rules, const CheckPolicy& policy,
                                           const std::optional<std::string>& recent = {},
                                           const std::optional<LoadLocation>& load_location = {});

// The policy for a set of `rule_count` rules that is not watched.
CheckPolicy make_default_policy(std::size_t rule_count);

}  // namespace ree::pg
