// The data of the report's plots: for each rule or load metric of a check, its recent values and
// the range in which each one passes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "postgres/monitoring/set_check.h"
#include "postgres/report/json.h"

namespace ree::pg {

struct RuleHistory {
  // What `value` measures: a statistic of ree_load_history, `row_count` of each load,
  // `new_rows` that break a rule, or `status` for a metric that only passes or fails.
  std::string statistic;
  // The oldest first. Each has `at`, `failed` and `value`, and perhaps `expected`, `low`, `high`,
  // `backtest`, `exceptions` and `rows`.
  std::vector<Json> points{};
};

// Has an entry for each of `rules`, which are of `check`, by rule id. The last point may be that of
// `check` itself.
std::map<std::int64_t, RuleHistory> collect_histories(const SetCheck& check,
                                                      const std::vector<const CheckedRule*>& rules);

// An array with `at`, `exceptions` and `failed` for each saved check of the set, the oldest first.
Json collect_trend(const SetCheck& check);

}  // namespace ree::pg
