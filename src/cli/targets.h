// Expands a request's operands, or its --schema, to the tables, rule sets or rules to work on.
// All operands are validated first, so that a misspelled name fails before anything is changed.
#pragma once

#include <string>
#include <vector>

#include "command_table.h"

namespace ree::cli {

// False if the request names exactly one target. Otherwise rows start with the name of theirs.
inline bool has_several_targets(const Request& request) { return request.operands.size() != 1; }

// Returns the distinct tables, as regclass prints them. For --schema, they are the tables and
// materialized views that the role may read, and that satisfy `condition` on pg_class c.
std::vector<std::string> select_tables(const Request& request, Connection& connection,
                                       const std::string& condition = "true");

// Returns the named rule sets, or the role's own on the tables of --schema, or else all of the
// role's own. Throws if there is none.
std::vector<std::string> select_rulesets(const Request& request, Connection& connection);

// Returns the operands without validating them, or the sets of --schema. These include the sets
// that the views hide because the role may no longer read their table, so that a check reports
// that.
std::vector<std::string> select_checked_rulesets(const Request& request, Connection& connection);

// Returns the operands, which must all be ids. Throws std::invalid_argument otherwise.
const std::vector<std::string>& get_id_operands(const Request& request);

struct RuleSelection {
  std::vector<std::string> rule_ids;
  std::vector<std::string> rulesets;
};

// An operand of digits is a rule's id. The others are rule sets, as in select_rulesets.
RuleSelection select_rules(const Request& request, Connection& connection);

// Returns the condition on ree_rules r for the options --kind, --exact and --status.
std::string build_rule_filter(const Request& request, const Connection& connection);

// A sort key on ree_rules r. Rules on one column are many and obvious, so they follow the others.
inline constexpr const char* kRuleKindOrder =
    "r.kind = 'metric', r.kind IN ('not_null', 'domain', 'range', 'format')";

// Returns the ids among the operands, and then those of the rule sets' undecided rules that pass
// build_rule_filter, best first.
std::vector<std::string> select_undecided_rules(const Request& request, Connection& connection,
                                                bool includes_metrics);

// Returns a bigint[] literal of `ids`, which consist of digits.
std::string format_id_array(const std::vector<std::string>& ids);

}  // namespace ree::cli
