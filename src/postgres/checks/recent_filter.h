// Parses and plans ree_check's argument `recent`, a conjunction of predicates on one row. Its
// expressions are evaluated at parse time, in the current time zone.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "postgres/scan/read_plan.h"
#include "ree/rule/rule_tree.h"

namespace ree::pg {

// Returns `recent` as a single-row rule on each of `tables` that has all its columns, and adds
// those columns to `reads`. The rows in the support of such a rule are the recent rows.
std::map<TableId, RuleTree> plan_recent_filter(const std::string& recent,
                                               const std::vector<TableId>& tables, ReadPlan& reads);

// The SQL condition on t0 for a filter that plan_recent_filter returned.
std::string format_recent_condition(const RuleTree& filter);
// The same for `recent` on `table`, or nullopt if that lacks one of its columns.
std::optional<std::string> format_recent_condition(const std::string& recent, Oid table);

// Throws the error that names a column of `recent` which `table` lacks.
void reject_recent_filter(const std::string& recent, TableId table, ReadPlan& reads);

}  // namespace ree::pg
