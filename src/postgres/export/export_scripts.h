// Writes the export formats that are SQL scripts. Except for rules with models, the scripts run
// without the extension.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "postgres/checks/rule_evaluation.h"

namespace ree::pg {

// Returns one query for each rule, which yields the rule's text and counts.
std::string write_sql_script(const std::vector<StoredRule>& rules);

// Returns one dbt singular test, whose baseline is the current data.
std::string write_dbt_test(const std::vector<StoredRule>& rules);

// Returns DDL that adds a constraint for each rule that one can enforce.
std::string write_constraints_script(const std::vector<StoredRule>& rules);

// Returns `text` as a single-line SQL comment. Line breaks become spaces.
std::string format_comment(std::string text);

// Returns comments that describe `rule`, followed by the result of `write`. If `write` fails, a
// comment gives the reason instead, and `omitted_count` is incremented.
std::string write_script_entry(const StoredRule& rule, const std::function<std::string()>& write,
                               std::size_t& omitted_count);

// Sends a message at `level` unless `omitted_count` is 0.
void report_omitted_rules(int level, std::size_t omitted_count, std::size_t rule_count);

}  // namespace ree::pg
