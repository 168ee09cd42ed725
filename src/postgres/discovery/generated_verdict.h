// The verdict of ree_explain on a rule that the lattice search does not cover, or that a generated
// rule explains. It compares the rule with what the discovery returns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/scan/dataset.h"
#include "ree/discovery/discover.h"
#include "ree/rule/rule_tree.h"

namespace ree::pg {

struct GeneratedVerdict {
  std::string verdict;
  std::string reason;
  std::vector<std::string> because{};
};

// Runs the discovery. `counts` are those of `rule`, which must have been planned. Returns nullopt
// if no returned rule has the rule's columns, and `options` generate no rule of its kind.
std::optional<GeneratedVerdict> explain_generated_rule(const RuleTree& rule, const Counts& counts,
                                                       Dataset& dataset,
                                                       const DiscoverOptions& options);

}  // namespace ree::pg
