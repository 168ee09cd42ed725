// Detects whether two servers have built the same search, so that ids and Values can be exchanged.
#pragma once

#include <cstdint>

#include "discovery/candidates/space_builder.h"

namespace ree {

// Returns a hash of every cell in scan order, the models' matches, the thresholds and the space.
std::uint64_t compute_search_fingerprint(const Problem& problem, const PredicateSpace& space,
                                         Job& job);

}  // namespace ree
