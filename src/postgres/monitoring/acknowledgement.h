// Accepts the present state of rules and load metrics as normal, for ree_acknowledge.
#pragma once

#include <cstdint>
#include <vector>

namespace ree::pg {

// The caller must own the rules `ids` and have locked them. Returns the number that it has
// acknowledged, and warns of the others. If a watched table's columns have changed, its watch
// starts again on the new ones, and those of `ids` that ree_watch chose on a lost column are
// deleted.
std::size_t acknowledge_rules(const std::vector<std::int64_t>& ids);

}  // namespace ree::pg
