// Describes a rule in one English sentence, for ree_describe and the report.
#pragma once

#include <string>

#include "postgres/catalog/rule_store.h"

namespace ree::pg {

std::string describe_rule(const RuleTree& rule);

// The column `summary` of ree_rules, or the rule's text if that does not parse.
std::string summarize_saved_rule(const StoredRule& stored);

}  // namespace ree::pg
