// Starts to watch a table: chooses its rules and load metrics, backtests them, and saves them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/catalog/rule_store.h"

namespace ree::pg {

// A row of ree_watch's result.
struct ChosenCheck {
  std::int64_t rule_id = 0;
  std::string detects{};
  std::size_t backtest_loads = 0;
  std::size_t backtest_alarms = 0;
};

struct WatchRequest {
  Oid source = InvalidOid;
  std::string ruleset{};
  std::optional<std::string> arrival{};
  double false_alarm_rate = 0;
  // Further arguments of ree_discover, each as `name => literal`. Without them, no rule is chosen,
  // and the set keeps those that it has.
  std::optional<std::vector<std::string>> discovery_arguments{};
};

// Replaces the watch of the caller's set request.ruleset. Returns the metrics, then the rules.
std::vector<ChosenCheck> start_watch(const WatchRequest& request);

// Deletes those of the caller's rules `ids` that ree_watch chose and no user has curated, and
// returns their ids.
std::vector<std::int64_t> delete_uncurated_watch_rules(const std::vector<std::int64_t>& ids);

}  // namespace ree::pg
