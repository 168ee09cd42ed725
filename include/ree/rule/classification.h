// The columns `kind` and `summary` of a rule, which follow from its form alone.
#pragma once

#include <string>

#include "ree/rule/rule_tree.h"

namespace ree {

// One of the kinds that the argument `predicates` takes, or "expression" if none fits.
const char* get_rule_kind(const RuleTree& rule);

// The rule without its FROM list, its joins and the names of its variables, such as `zip -> city`.
std::string summarize_rule(const RuleTree& rule);

}  // namespace ree
