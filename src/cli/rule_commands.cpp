// The commands that find, list and decide on rules: discover, watch, rules, add, accept and reject.
#include <format>

#include "commands.h"
#include "output.h"
#include "row_set.h"
#include "sql_arguments.h"
#include "targets.h"

namespace ree::cli {
namespace {

// Calls `function` for each table, or its _schema variant once.
void fetch_table_rows(const Request& request, Connection& connection, const std::string& function,
                      RowSet& rows) {
  if (request.has("schema")) {
    rows.fetch("", format_request_call(request, connection, function + "_schema", "source",
                                       request.get("schema")));
    return;
  }
  for (const std::string& table : select_tables(request, connection)) {
    rows.fetch(table, format_request_call(request, connection, function, "source", table));
  }
}

// `checks` has the table and the kind of each check.
Result summarize_checks(const std::vector<Result::Row>& checks) {
  std::map<std::string, std::map<std::string, std::size_t>> counts;
  for (const Result::Row& check : checks) ++counts[*check[0]][check[1].value_or("")];
  Result summary{{"table", "metrics", "rules", "kinds"}, {}};
  for (auto& [table, kinds] : counts) {
    const std::size_t metric_count = kinds["metric"];
    kinds.erase("metric");
    std::size_t rule_count = 0;
    std::vector<std::string> parts;
    for (const auto& [kind, count] : kinds) {
      rule_count += count;
      parts.push_back(std::to_string(count) + " " + kind);
    }
    summary.rows.push_back({table, std::to_string(metric_count), std::to_string(rule_count),
                            join_strings(parts, ", ")});
  }
  return summary;
}

ExitStatus decide_rules(const Request& request, Connection& connection, const std::string& function,
                        const std::vector<std::string>& rule_ids, const std::string& label) {
  const std::string count = rule_ids.empty()
                                ? "0"
                                : connection
                                      .run("SELECT " + connection.qualify_name(function) +
                                           "(VARIADIC " + format_id_array(rule_ids) + ")")
                                      .value();
  write_file("-", label + ": " + count + "\n");
  if (rule_ids.empty())
    print_note(request, "no undecided rule matches; \"ree rules\" lists the rules");
  return kSuccess;
}

}  // namespace

ExitStatus run_discover(const Request& request, Connection& connection) {
  RowSet rows(request, connection,
              {.label = "source_table",
               .full = "rule_id, pg_catalog.round(score::numeric, 3) AS score, "
                       "pg_catalog.trunc(confidence::numeric, 4) AS confidence, exceptions, "
                       "patterns, rule",
               .brief = "rule_id, kind, exceptions, summary"});
  fetch_table_rows(request, connection, "ree_discover", rows);
  rows.print();
  if (get_row_format(request) == RowFormat::kBrief && rows.size() > 0 && !request.has("save")) {
    print_note(request, "saved the rules; \"ree review\" steps through them");
  }
  return rows.finish();
}

ExitStatus run_watch(const Request& request, Connection& connection) {
  const std::string table =
      has_several_targets(request) ? "source_table" : connection.quote_literal(request.operands[0]);
  RowSet rows(request, connection,
              {.label = "source_table",
               .full = "rule_id, kind, backtest_loads, backtest_alarms, rule",
               .internal = {table, "kind"}});
  fetch_table_rows(request, connection, "ree_watch", rows);
  if (get_row_format(request) != RowFormat::kBrief) {
    rows.print();
  } else if (rows.size() > 0) {
    write_file(request.get("output", "-"),
               format_table(summarize_checks(rows.get_internal_rows()), get_output_width(request)));
    print_note(request, "saved " + format_count(rows.size(), "check") +
                            "; \"ree rules\" lists them, and \"ree check\" runs them");
  }
  return rows.finish();
}

ExitStatus run_rules(const Request& request, Connection& connection) {
  RowSet rows(request, connection,
              {.label = "",
               .full = "ruleset, rule_id, status, kind, exceptions, rule",
               .brief = std::string(has_several_targets(request) ? "ruleset, " : "") +
                        "rule_id, status, kind, exceptions, coalesce(summary, rule) AS summary"});
  std::vector<std::string> names;
  for (const std::string& ruleset : select_rulesets(request, connection)) {
    names.push_back(connection.quote_literal(ruleset));
  }
  // ree_ruleset resolves a name and ranks the rules, but leaves out the rejected ones. The
  // conditions with ANY reach the view's table, so that it does not parse every saved rule.
  rows.fetch("", std::format(R"((
      WITH named AS (SELECT * FROM pg_catalog.unnest(ARRAY[{0}]) AS n (name)),
           ranked AS (SELECT DISTINCT s.* FROM named, {1}(name) s),
           sets AS (SELECT ruleset, owner FROM {2}
                    WHERE rule_id = ANY (ARRAY(SELECT rule_id FROM ranked WHERE place = 1))
                    UNION SELECT name, current_user FROM named)
      SELECT ruleset, owner, rule_id, status, kind, summary, rule, support, violations, confidence,
             exceptions, score, tolerance, note
      FROM {2} r LEFT JOIN ranked USING (rule_id)
      WHERE ruleset = ANY (ARRAY(SELECT ruleset FROM sets)) AND (ruleset, owner) IN (TABLE sets) AND {3}
      ORDER BY ruleset, {4}, place, rule_id))",
                             join_strings(names, ", "), connection.qualify_name("ree_ruleset"),
                             connection.qualify_name("ree_rules"),
                             build_rule_filter(request, connection), kRuleKindOrder));
  rows.print();
  if (rows.size() == 0) print_note(request, "no rule matches");
  return rows.finish();
}

ExitStatus run_add(const Request& request, Connection& connection) {
  const Result id =
      connection.run("SELECT " + format_request_call(request, connection, "ree_add_rule", "rule",
                                                     request.operands[0]));
  write_file("-", "Rule added: " + id.value() + "\n");
  return kSuccess;
}

ExitStatus run_accept(const Request& request, Connection& connection) {
  return decide_rules(request, connection, "ree_accept",
                      select_undecided_rules(request, connection, false), "Rules accepted");
}

ExitStatus run_reject(const Request& request, Connection& connection) {
  return decide_rules(request, connection, "ree_reject",
                      select_undecided_rules(request, connection, true), "Rules rejected");
}

}  // namespace ree::cli
