#include "targets.h"

#include <algorithm>
#include <format>

#include "output.h"

namespace ree::cli {
namespace {

constexpr std::string_view kUndefinedObject = "42704";

bool is_id(const std::string& text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
}

void append_distinct(std::vector<std::string>& values, const std::string& value) {
  if (!std::ranges::contains(values, value)) values.push_back(value);
}

std::string format_schema_oid(const Request& request, const Connection& connection) {
  return connection.quote_literal(request.get("schema")) +
         "::pg_catalog.regnamespace::pg_catalog.oid";
}

// Returns the FROM and WHERE clauses for the tables that ree_discover_schema would use.
std::string format_schema_tables(const Request& request, const Connection& connection) {
  return std::format(R"(
      FROM pg_catalog.pg_class c
      WHERE relnamespace = {} AND relkind IN ('r', 'p', 'm') AND relispopulated AND NOT relispartition
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE objid = c.oid AND deptype = 'e'))",
                     format_schema_oid(request, connection));
}

// Throws QueryError if no rule set has that name.
void require_ruleset(const std::string& name, Connection& connection) {
  connection.run(
      "SELECT FROM " +
      connection.format_call("ree_ruleset", {{"ruleset", connection.quote_literal(name)}}));
}

std::vector<std::string> select_own_rulesets(const Request& request, Connection& connection) {
  const bool has_schema = request.has("schema");
  const std::string condition =
      !has_schema ? "true"
                  : "(pg_catalog.parse_ident(source))[1] = (SELECT nspname::text FROM "
                    "pg_catalog.pg_namespace WHERE oid = " +
                        format_schema_oid(request, connection) + ")";
  std::vector<std::string> rulesets =
      connection
          .run(std::format(R"(
              SELECT DISTINCT ruleset COLLATE "C"
              FROM (SELECT ruleset, owner, source FROM {}
                    UNION ALL SELECT ruleset, owner, tables[1] FROM {} WHERE run_id IS NULL) AS entry
              WHERE owner = current_user AND {} ORDER BY 1)",
                           connection.qualify_name("ree_runs"),
                           connection.qualify_name("ree_rules"), condition))
          .get_first_column();
  if (rulesets.empty()) {
    throw std::runtime_error(
        "you have no rule set" + (has_schema ? " on schema " + request.get("schema") : "") +
        "\nHINT:  Make one with \"ree watch\" or \"ree discover\", or name another role's.");
  }
  return rulesets;
}

}  // namespace

std::vector<std::string> select_tables(const Request& request, Connection& connection,
                                       const std::string& condition) {
  if (request.has("schema")) {
    return connection
        .run("SELECT c.oid::pg_catalog.regclass " + format_schema_tables(request, connection) +
             " AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT') AND " + condition +
             " ORDER BY relname")
        .get_first_column();
  }
  std::vector<std::string> tables;
  for (const std::string& operand : request.operands) {
    append_distinct(tables, connection
                                .run("SELECT pg_catalog.regclass(" +
                                     connection.quote_literal(operand) + "::pg_catalog.text)")
                                .value());
  }
  return tables;
}

std::vector<std::string> select_rulesets(const Request& request, Connection& connection) {
  if (request.operands.empty()) return select_own_rulesets(request, connection);
  std::vector<std::string> rulesets;
  for (const std::string& operand : request.operands) {
    require_ruleset(operand, connection);
    append_distinct(rulesets, operand);
  }
  return rulesets;
}

std::vector<std::string> select_checked_rulesets(const Request& request, Connection& connection) {
  std::vector<std::string> rulesets;
  for (const std::string& operand : request.operands) append_distinct(rulesets, operand);
  if (!request.has("schema")) return rulesets;
  rulesets = select_own_rulesets(request, connection);
  const Result unreadable_tables = connection.run(
      "SELECT pg_catalog.format('%s.%I', relnamespace::pg_catalog.regnamespace, relname), "
      "relname " +
      format_schema_tables(request, connection) +
      " AND NOT pg_catalog.has_table_privilege(c.oid, 'SELECT') ORDER BY relname");
  for (const Result::Row& table : unreadable_tables.rows) {
    if (std::ranges::contains(rulesets, *table[0]) || std::ranges::contains(rulesets, *table[1]))
      continue;
    try {
      // Only ree_check finds a hidden set.
      connection.run(
          "SELECT FROM " +
          connection.format_call(
              "ree_check", {{"ruleset", connection.quote_literal(*table[0])}, {"save", "false"}}));
      rulesets.push_back(*table[0]);
    } catch (const QueryError& error) {
      if (error.sqlstate != kUndefinedObject) throw;
    }
  }
  return rulesets;
}

const std::vector<std::string>& get_id_operands(const Request& request) {
  for (const std::string& operand : request.operands) {
    if (is_id(operand)) continue;
    throw std::invalid_argument(request.command->operand.value_name + " must be a number, not \"" +
                                operand + "\"");
  }
  return request.operands;
}

RuleSelection select_rules(const Request& request, Connection& connection) {
  if (request.operands.empty()) return {{}, select_own_rulesets(request, connection)};
  RuleSelection selection;
  for (const std::string& operand : request.operands) {
    if (!is_id(operand)) require_ruleset(operand, connection);
    append_distinct(is_id(operand) ? selection.rule_ids : selection.rulesets, operand);
  }
  return selection;
}

std::string build_rule_filter(const Request& request, const Connection& connection) {
  std::string condition = request.has("exact") ? "r.violations = 0" : "true";
  for (const std::string column : {"kind", "status"}) {
    if (!request.has(column)) continue;
    condition += " AND r." + column + " = " + connection.quote_literal(request.get(column));
  }
  return condition;
}

std::vector<std::string> select_undecided_rules(const Request& request, Connection& connection,
                                                bool includes_metrics) {
  auto [rule_ids, rulesets] = select_rules(request, connection);
  for (const std::string& ruleset : rulesets) {
    const Result rules = connection.run(std::format(
        R"(
        WITH ranked AS (SELECT * FROM {})
        SELECT rule_id FROM ranked JOIN {} r USING (rule_id)
        WHERE r.rule_id = ANY (ARRAY(SELECT rule_id FROM ranked)) AND r.status = 'discovered'
          AND (r.origin <> 'metric' OR {}) AND {} ORDER BY {}, place)",
        connection.format_call("ree_ruleset", {{"ruleset", connection.quote_literal(ruleset)}}),
        connection.qualify_name("ree_rules"), includes_metrics,
        build_rule_filter(request, connection), kRuleKindOrder));
    for (const std::string& id : rules.get_first_column()) append_distinct(rule_ids, id);
  }
  return rule_ids;
}

std::string format_id_array(const std::vector<std::string>& ids) {
  return "'{" + join_strings(ids, ",") + "}'::pg_catalog.int8[]";
}

}  // namespace ree::cli
