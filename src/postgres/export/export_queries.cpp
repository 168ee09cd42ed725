// The export formats `sql` and `dbt`, which consist of counting queries.
#include <cmath>
#include <format>

#include "postgres/checks/parameters.h"
#include "postgres/export/dbt_text.h"
#include "postgres/export/export_scripts.h"
#include "postgres/sqlgen/rule_sql.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

// Returns a query that yields a row if the rule has more new violations than its tolerance, or if
// it covers too few rows, compared with `baseline`.
std::string build_failure_query(const StoredRule& rule, const CheckResult& baseline) {
  std::string new_rows = std::format("exceptions - {}", baseline.counts.exceptions);
  if (rule.tolerance > 0 && rule.tolerance < 1) {
    new_rows = std::format("({})::float8 / greatest(covered_rows, 1)", new_rows);
  }
  const auto min_covered_rows = static_cast<std::uint64_t>(std::ceil(
      (1 - kChecks.default_max_drop) * static_cast<double>(baseline.nonexempt_covered_rows)));
  return std::format(
      "SELECT {} AS rule, exceptions, {} AS known_exceptions, covered_rows, {} AS "
      "known_covered_rows\n"
      "FROM (\n{}\n) AS counts\nWHERE {} > {} OR covered_rows < {}\n",
      quote_sql_literal(rule.text), baseline.counts.exceptions, baseline.nonexempt_covered_rows,
      build_totals_sql(RuleDeparser(rule)), new_rows, rule.tolerance, min_covered_rows);
}

}  // namespace

std::string write_sql_script(const std::vector<StoredRule>& rules) {
  std::string script;
  std::size_t omitted_count = 0;
  for (const StoredRule& rule : rules) {
    const auto query = [&] {
      return "SELECT " + quote_sql_literal(rule.text) + " AS rule, counts.*\nFROM (\n" +
             build_counts_sql(RuleDeparser(rule)) + "\n) AS counts;\n";
    };
    script += write_script_entry(rule, query, omitted_count);
  }
  report_omitted_rules(WARNING, omitted_count, rules.size());
  return script;
}

std::string write_dbt_test(const std::vector<StoredRule>& rules) {
  const std::vector<CheckResult> results = evaluate_saved_rules(rules);
  std::string test =
      "SELECT NULL::text AS rule, NULL::bigint AS exceptions, NULL::bigint AS known_exceptions,\n"
      "       NULL::bigint AS covered_rows, NULL::bigint AS known_covered_rows\n"
      "WHERE false\n";
  std::size_t omitted_count = 0;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const auto query = [&] {
      if (results[i].error) throw Failure(*results[i].error);
      return "UNION ALL\n" + build_failure_query(rules[i], results[i]);
    };
    test += write_script_entry(rules[i], query, omitted_count);
  }
  report_omitted_rules(WARNING, omitted_count, rules.size());
  return "{{ config(tags=['ree']) }}\n" + escape_jinja(test);
}

}  // namespace ree::pg
