// Keeps the entity ids of each role and table in ree_store.entity_mappings.
#pragma once

#include <cstdint>
#include <vector>

#include "postgres/scan/dataset.h"
#include "ree/matching/resolution/resolve.h"

namespace ree::pg {

// Returns the id of each entity, given the caller's stored mapping for the table of `key`. With
// `saves`, it replaces that mapping, and other calls that save wait until the transaction ends.
std::vector<std::int64_t> update_entity_ids(const Dataset& data, const std::vector<ColumnRef>& key,
                                            const match::EntityRows& entities, bool saves);

}  // namespace ree::pg
