// Resolves the arguments `rule`, `rule_id` and `rule_ids` of an SQL function, and locks saved
// rules.
#pragma once

#include <cstdint>
#include <vector>

#include "postgres/catalog/rule_store.h"
#include "postgres/runtime/arguments.h"

namespace ree::pg {

// Throws Failure unless the caller may see the rule.
StoredRule require_rule(std::int64_t id);

// The rule of the argument `rule_id`, or else that of `rule`, whose id is 0.
StoredRule get_rule_argument(const Arguments& arguments);

// The argument `rule_ids` or `rule_id`, sorted and each once; none for NULL. Locks the rules, and
// throws Failure unless they are all the caller's own.
std::vector<std::int64_t> lock_rule_id_arguments(const Arguments& arguments);

// Waits for any discovery on the caller's set `ruleset`, and blocks later ones until commit.
void lock_own_set(const std::string& ruleset);

// Locks those of the rules that the caller owns against other writers, and returns their ids.
std::vector<std::int64_t> lock_own_rules(const std::vector<std::int64_t>& ids);

}  // namespace ree::pg
