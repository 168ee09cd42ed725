// Reads and writes ree_store.watches, which has a row for each rule set that ree_watch made.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/scan/table_info.h"
#include "ree/monitoring/watch_state.h"

namespace ree::pg {

struct StoredWatch {
  std::string ruleset;
  std::string owner{};
  std::string source{};  // qualified; all names are the current ones
  std::optional<std::string> arrival{};
  double false_alarm_rate = 0;
  std::string time_zone{};
  // All the columns of the table, and those of them that the watch reads and `state` describes.
  std::vector<std::string> table_columns{};
  std::vector<std::string> table_types{};
  std::vector<std::string> columns{};
  monitoring::WatchState state{};
  std::int64_t version = 0;  // changes with each write
};

// The watch of the set that has rule `rule_id`, if there is one and the caller may see it.
std::optional<StoredWatch> load_watch(std::int64_t rule_id);
// The qualified name of the table that the caller's set `ruleset` watches, if any.
std::optional<std::string> find_watched_table(const std::string& ruleset);
// The stored hashes of the table's rows; see row_tracker.h.
std::string load_known_rows(const StoredWatch& watch);

// Creates or replaces the caller's watch, on all the columns of `table`.
void create_watch(const StoredWatch& watch, const TableInfo& table, const std::string& known_rows);

// Writes watch.state, and `known_rows` if given. Does not wait: returns false if another
// transaction is writing the watch, or has written it since it was loaded.
bool try_update_watch(const StoredWatch& watch, const std::optional<std::string>& known_rows);

// Waits for other writers of the caller's watch, if there is one.
void lock_own_watch(const std::string& ruleset);

}  // namespace ree::pg
