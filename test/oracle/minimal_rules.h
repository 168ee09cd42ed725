// What an exact discovery must return.
#pragma once

#include <map>
#include <string>

#include "oracle/grammar.h"

namespace ree::oracle {

// The minimal rules by their normal form, each with its shape. Counts every admissible rule.
// `options` gives both thresholds as counts.
std::map<std::string, Frame::Shape> find_minimal_rules(const Dataset& dataset, const Database& db,
                                                       const DiscoverOptions& options);

}  // namespace ree::oracle
