// The engine of ree_explain: reports whether discovery returns a rule, or which test rejects it.
#pragma once

#include <string>
#include <vector>

#include "ree/discovery/discover.h"

namespace ree {

struct Explanation {
  // "found", "infrequent", "unconfident", "chance", "implied", "outranked" or "not searched".
  std::string verdict;
  std::string reason;           // one sentence, with the measured values
  std::vector<Rule> because{};  // the returned rules that imply or dominate it
  Counts counts{};
};

// Reruns discovery with `options`. A template without a tableau stands for its discovered
// patterns, or else for its best accepted pattern, or else for its most frequent one.
Explanation explain(const Database& db, const DiscoverOptions& options, const Rule& rule, Job& job);

}  // namespace ree
