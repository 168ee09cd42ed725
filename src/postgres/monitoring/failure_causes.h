// Relates the failures of a check to the failed load metrics that explain them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/checks/rule_check.h"
#include "postgres/monitoring/metric_check.h"

namespace ree::pg {

// Moves the failures of one set to the front, each cause before its effects, and names the cause in
// each effect. `metric_check` is that of the set, if it has metrics.
void group_by_cause(std::vector<CheckedRule>& rules,
                    const std::optional<MetricCheck>& metric_check);

// Names a cause for each failed rule of `ruleset` that has none yet, if the caller's watch of one
// of its tables in another set fails in a way that explains it. It checks that watch without
// saving, so the order in which sets are checked does not matter. The other parameters are
// ree_check's.
void find_causes_in_other_sets(std::vector<CheckedRule>& rules, const std::string& ruleset,
                               const std::optional<std::string>& recent, double max_drop);

// Orders the results of several sets: the failures first, each effect after its cause.
void sort_by_cause(std::vector<CheckedRule>& rules);

}  // namespace ree::pg
