// Finds rows of a load whose values are each ordinary, but not together. It compares every pair of
// columns with a sample of the earlier rows, and so covers the many regularities that are too weak
// or too numerous to be rules.
#pragma once

#include <optional>

#include "ree/monitoring/watch.h"

namespace ree::monitoring {

// Returns the pair of columns with the strongest evidence, if any is significant at `alpha`. Not
// for worker threads.
std::optional<LoadFinding> find_unusual_combination(const Sample& sample,
                                                    const std::vector<TimeDependence>& dependences,
                                                    double alpha, std::string_view row_noun,
                                                    const Job& job);

}  // namespace ree::monitoring
