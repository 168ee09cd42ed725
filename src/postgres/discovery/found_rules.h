// Writes the result rows of ree_discover and ree_infer.
#pragma once

#include <cstdint>
#include <vector>

#include "postgres/scan/dataset.h"
#include "ree/discovery/discover.h"

namespace ree::pg {

// Adds the rules to `result` by descending score, except those that the user has rejected. Reports
// an empty or timed-out discovery. `ids` is parallel to the rules, or empty if they were not saved.
// With `expand`, each pattern gets its own row.
void return_rules(ResultSet& result, const Dataset& dataset, const Discovery& discovery,
                  const std::vector<std::int64_t>& ids, bool expand);

}  // namespace ree::pg
