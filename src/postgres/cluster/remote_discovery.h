// Shares the tables of ree_discover_schema among workers. A worker runs the whole discovery of a
// table on its own snapshot, and sends the rules as text. The coordinator parses them, and counts
// them on its own snapshot in place of a search.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "postgres/runtime/arguments.h"
#include "postgres/scan/dataset.h"
#include "ree/discovery/discover.h"

namespace ree::pg {

// Returns a number that is roughly proportional to the time of the table's discovery.
double estimate_discovery_cost(const TableInfo& table);

// Runs on the worker. Returns the serialized result of ree_discover for `arguments`, or an empty
// string if the tables cannot be read, or exceed ree.max_memory or `time_limit`.
std::string discover_for_coordinator(const Arguments& arguments);

// Runs `body`, in which a call of ree_discover on `source` confirms `result`, unless that is empty.
void with_remote_discovery(Oid source, std::string_view result, const std::function<void()>& body);

// Returns the rules of that result which meet the thresholds on `dataset`, with exact counts. Its
// proposals are not counted yet. Returns nullopt if there is no result for the dataset's source, or
// if over kMaxDrift of the worker's rows differ.
std::optional<Discovery> confirm_remote_discovery(Dataset& dataset, const DiscoverOptions& options);

}  // namespace ree::pg
