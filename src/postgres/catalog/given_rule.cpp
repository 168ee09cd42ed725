#include "postgres/catalog/given_rule.h"

#include <algorithm>

#include "postgres/catalog/catalog_query.h"
#include "postgres/parser/rule_parser.h"

namespace ree::pg {
namespace {

// A discovery locks its set before any rule. Using the same order here prevents a deadlock.
constexpr const char* kLockSets = R"(
  SELECT FROM ree_store.runs
  WHERE owner = $1 AND ruleset IN (SELECT ruleset FROM ree_store.rules WHERE rule_id = ANY ($2))
  ORDER BY ruleset FOR NO KEY UPDATE)";

constexpr const char* kLockRules = R"(
  SELECT rule_id FROM ree_store.rules WHERE owner = $1 AND rule_id = ANY ($2)
    AND ree_store.is_same_tenant(reads)
  ORDER BY rule_id FOR UPDATE)";

}  // namespace

StoredRule require_rule(std::int64_t id) {
  std::vector<StoredRule> stored = load_rules({id});
  if (!stored.empty()) return std::move(stored[0]);
  throw Failure(ERRCODE_UNDEFINED_OBJECT, "rule " + std::to_string(id) + " does not exist", "",
                "ree_rules shows the rules that you may see.");
}

StoredRule get_rule_argument(const Arguments& arguments) {
  if (arguments.has("rule_id")) return require_rule(std::stoll(arguments.get_required("rule_id")));
  if (!arguments.has("rule")) {
    throw Failure(ERRCODE_NULL_VALUE_NOT_ALLOWED, "the rule must not be null", "",
                  "A rule that was found with save => false has no rule_id. Pass its text.");
  }
  StoredRule typed;
  typed.rule = parse_concrete_rule(arguments.get_required("rule"));
  return typed;
}

std::vector<std::int64_t> lock_rule_id_arguments(const Arguments& arguments) {
  require_writable("");
  std::vector<std::int64_t> ids;
  for (const std::string& id : arguments.get_list("rule_ids")) ids.push_back(std::stoll(id));
  if (arguments.has("rule_id")) ids.push_back(std::stoll(arguments.get_required("rule_id")));
  std::vector<std::int64_t> own = lock_own_rules(ids);
  for (const std::int64_t id : ids) {
    if (std::ranges::binary_search(own, id)) continue;
    require_rule(id);
    throw Failure(ERRCODE_INSUFFICIENT_PRIVILEGE, "must be owner of rule " + std::to_string(id), "",
                  "Use SET ROLE to become the owner that ree_rules shows.");
  }
  return own;
}

void lock_own_set(const std::string& ruleset) {
  run_catalog_query(
      "SELECT FROM ree_store.runs WHERE owner = $1 AND ruleset = $2 FOR NO KEY UPDATE",
      {get_caller_key(), ruleset});
}

std::vector<std::int64_t> lock_own_rules(const std::vector<std::int64_t>& ids) {
  run_catalog_query(kLockSets, {get_caller_key(), ids});
  return get_first_column_ids(run_catalog_query(kLockRules, {get_caller_key(), ids}));
}

}  // namespace ree::pg
