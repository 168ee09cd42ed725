// The tables and columns that rules connect, for the graphs of the report. Tables go by their
// qualified names.
#pragma once

#include <vector>

#include "postgres/checks/rule_check.h"
#include "postgres/report/json.h"

namespace ree::pg {

// The members `table` (whose rows the rule judges), `columns` (all that it uses), `edges` (as in
// ree_dependencies) and `joins` (from a referring column to the one that it refers to).
Json::Members describe_rule_graph(const RuleTree& rule);

// An object for each existing table whose rows one of `rules` judges: its `name`, `row_count`,
// readable `columns` with their types, and the `joins` of its declared foreign keys.
std::vector<Json> describe_tables(const std::vector<CheckedRule>& rules);

}  // namespace ree::pg
