// Precomputes the model predicates that the `predicates` argument of discovery requests.
#pragma once

#include <string>
#include <vector>

#include "postgres/scan/dataset.h"
#include "ree/discovery/options.h"

namespace ree::pg {

// Returns true if `kind` is "similar" or the name of a model.
bool names_models(const std::string& kind);

// Adds a Matcher for each of `kinds` on each applicable column list, until options.deadline.
void add_searched_models(const std::vector<std::string>& kinds, const DiscoverOptions& options,
                         Dataset& dataset);

}  // namespace ree::pg
