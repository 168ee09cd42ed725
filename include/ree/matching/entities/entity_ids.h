// Gives entities ids that stay the same while rows are added, changed and deleted.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ree/matching/resolution/resolve.h"

namespace ree::match {

struct EntityIds {
  std::vector<std::int64_t> ids;  // per entity
  // The input of the next call: the next unused id, and the id of the hash of each row's key.
  std::string mapping;
};

// An id passes to the entity that has most of its rows, and an entity that gets several keeps the
// lowest. No id is issued twice. `previous_mapping` is empty in the first call. Throws Error if it
// is corrupt.
EntityIds assign_entity_ids(const Database& db, const std::vector<ColumnRef>& key,
                            const EntityRows& entities, std::string_view previous_mapping,
                            Job& job);

}  // namespace ree::match
