// The commands that run checks and follow up on a failure: check, violations and acknowledge.
#include <format>

#include "commands.h"
#include "junit.h"
#include "output.h"
#include "row_set.h"
#include "sql_arguments.h"
#include "targets.h"

namespace ree::cli {
namespace {

constexpr std::size_t kBriefViolationCount = 20;

std::string format_rule_lookup(const Connection& connection, const std::string& column) {
  return "(SELECT " + column + " FROM " + connection.qualify_name("ree_rules") +
         " saved WHERE saved.rule_id = r.rule_id)";
}

void fetch_checks(const Request& request, Connection& connection, RowSet& rows) {
  if (request.has("schema") || !request.operands.empty()) {
    for (const std::string& ruleset : select_checked_rulesets(request, connection)) {
      rows.fetch(ruleset,
                 format_request_call(request, connection, "ree_check", "ruleset", ruleset));
    }
    return;
  }
  // Without `ruleset`, ree_check also finds the sets that the views hide after a REVOKE.
  rows.fetch("", "(SELECT " + format_rule_lookup(connection, "ruleset") + ", * FROM " +
                     connection.format_call("ree_check", build_sql_arguments(request, connection)) +
                     " r)");
}

std::string format_failures(const std::vector<CheckedRule>& rules, std::size_t width) {
  std::string text;
  for (const CheckedRule& rule : rules) {
    if (!rule.has_failed) continue;
    const std::string heading =
        std::format("{}{}rule {} ({}): {}", rule.ruleset, rule.ruleset.empty() ? "" : ", ",
                    rule.rule_id, rule.status, rule.summary);
    text += format_paragraph(escape_control_characters(heading), width) +
            format_paragraph(escape_control_characters(rule.detail), width, "  ");
  }
  return text;
}

std::string format_passed_summary(const std::vector<CheckedRule>& rules) {
  std::map<std::string, std::size_t> counts;
  for (const CheckedRule& rule : rules) ++counts[rule.status];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) parts.push_back(std::to_string(count) + " " + status);
  return format_count(rules.size(), "rule") + " passed: " + join_strings(parts, ", ") + "\n";
}

}  // namespace

ExitStatus run_check(const Request& request, Connection& connection) {
  const bool is_brief = get_row_format(request) == RowFormat::kBrief;
  const std::string needs_summary = request.has("junit") ? "true" : is_brief ? "failed" : "false";
  RowSet rows(
      request, connection,
      {.label = "ruleset",
       .full = "rule_id, status, exceptions, new_rows, "
               "pg_catalog.concat_ws('  -- ', rule, detail) AS rule",
       .internal = {
           "failed",
           has_several_targets(request) ? "ruleset" : connection.quote_literal(request.operands[0]),
           "rule_id", "status",
           "CASE WHEN " + needs_summary + " THEN " +
               format_rule_lookup(connection, "coalesce(summary, saved.rule)") + " END",
           "rule", "detail"}});
  fetch_checks(request, connection, rows);
  // A CI job with the wrong role or database must not pass.
  if (rows.size() == 0 && request.operands.empty() && rows.is_complete()) {
    throw std::runtime_error(
        "no rule was checked\nHINT:  Choose checks with \"ree watch\", or name another role's rule "
        "set.");
  }
  rows.move_to_front(0);
  std::vector<CheckedRule> rules;
  for (const Result::Row& row : rows.get_internal_rows()) {
    rules.emplace_back(row[0] == "t", row[1].value_or(""), *row[2], *row[3], row[4].value_or(""),
                       row[5].value_or(""), row[6].value_or(""));
  }
  const std::size_t failure_count = rows.count_true(0);
  const std::string output = request.get("output", "-");
  if (request.has("junit"))
    write_file(request.get("junit"), format_junit(rules, rows.get_statements()));
  if (request.get("junit") != output) {
    if (is_brief) {
      write_file(output, failure_count > 0 || rules.empty()
                             ? format_failures(rules, get_output_width(request))
                             : format_passed_summary(rules));
    } else {
      rows.print();
    }
  }
  if (failure_count > 0) {
    print_message(std::format("{} of {} rules failed{}", failure_count, rules.size(),
                              is_brief && !request.has("quiet")
                                  ? "; \"ree review --failures\" shows and fixes their rows"
                                  : ""));
  }
  return rows.finish(failure_count > 0);
}

ExitStatus run_violations(const Request& request, Connection& connection) {
  RowSet rows(request, connection,
              {.label = "rule_id",
               .label_type = "int8",
               .full = "row_key, blamed, is_new, conflicts, row_values",
               .brief = format_brief_key("row_key") + ", blamed, is_new, " +
                        format_brief_object("row_values")});
  SqlArguments arguments = build_sql_arguments(request, connection);
  const bool is_limited =
      get_row_format(request) == RowFormat::kBrief &&
      arguments.emplace("max_rows", std::to_string(kBriefViolationCount)).second;
  bool reached_limit = false;
  for (const std::string& id : get_id_operands(request)) {
    arguments["rule_id"] = id;
    const std::size_t previous_size = rows.size();
    rows.fetch(id, connection.format_call("ree_violations", arguments));
    reached_limit |= is_limited && rows.size() - previous_size == kBriefViolationCount;
  }
  rows.print();
  if (reached_limit) print_note(request, "there may be more rows; use --max-rows or --full");
  if (rows.size() == 0 && rows.is_complete()) print_note(request, "no row breaks the rule");
  return rows.finish(request.has("exit_code") && rows.size() > 0);
}

ExitStatus run_acknowledge(const Request& request, Connection& connection) {
  const auto [rule_ids, rulesets] = select_rules(request, connection);
  const std::string function = connection.qualify_name("ree_acknowledge");
  std::vector<std::string> calls;
  if (!rule_ids.empty()) calls.push_back(function + "(VARIADIC " + format_id_array(rule_ids) + ")");
  for (const std::string& ruleset : rulesets) {
    calls.push_back(function + "(ruleset => " + connection.quote_literal(ruleset) + ")");
  }
  write_file("-", "Rules acknowledged: " +
                      connection.run("SELECT " + join_strings(calls, " + ")).value() + "\n");
  return kSuccess;
}

}  // namespace ree::cli
