#include "rule_rows.h"

#include <algorithm>
#include <format>

#include "row_set.h"
#include "text.h"

namespace ree::cli {
namespace {

Result spell_missing_values(Result result) {
  for (Result::Row& row : result.rows) {
    row.resize(result.columns.size());
    for (std::optional<std::string>& value : row) {
      if (!value || value->empty()) value = value ? "''" : "NULL";
    }
  }
  return result;
}

// `cells` has a row number, a column name and a value in each row, ordered by the row number.
Result pivot_cells(const Result& cells) {
  Result table;
  for (std::size_t i = 0; i < cells.rows.size(); ++i) {
    const Result::Row& cell = cells.rows[i];
    if (i == 0 || cell[0] != cells.rows[i - 1][0]) table.rows.emplace_back();
    const std::size_t column = std::ranges::find(table.columns, *cell[1]) - table.columns.begin();
    if (column == table.columns.size()) table.columns.push_back(*cell[1]);
    table.rows.back().resize(table.columns.size());
    table.rows.back()[column] = cell[2];
  }
  return table;
}

// Returns the table whose rows the rule judges, quoted by the server, and the rule's set.
std::pair<std::string, std::string> fetch_judged_table(Connection& connection,
                                                       const std::string& rule_id) {
  const Result found = connection.run(
      std::format("SELECT pg_catalog.regclass(coalesce(left_table, tables[1])), ruleset FROM {} r "
                  "LEFT JOIN {} p "
                  "ON p.rule_id = {} AND is_consequence AND part = 1 WHERE r.rule_id = {}",
                  connection.qualify_name("ree_rules"), connection.qualify_name("ree_predicates"),
                  rule_id, rule_id));
  if (found.rows.empty()) throw QueryError("rule " + rule_id + " does not exist", "");
  return {found.value(), *found.rows[0][1]};
}

}  // namespace

Result fetch_blamed_rows(Connection& connection, const std::string& rule_id, std::size_t max_rows,
                         bool only_new) {
  return spell_missing_values(pivot_cells(connection.run(
      std::format(R"(
      SELECT v.ordinality, c.key, c.value
      FROM {}({}, {}) WITH ORDINALITY v,
           LATERAL (SELECT 1 AS part, * FROM pg_catalog.jsonb_each_text(v.row_key)
                    UNION ALL SELECT 2, * FROM pg_catalog.jsonb_each_text(v.row_values)) c
      WHERE v.blamed AND (v.is_new IS NOT FALSE OR NOT {}) ORDER BY v.ordinality, c.part, c.key)",
                  connection.qualify_name("ree_violations"), rule_id, max_rows, only_new))));
}

Result fetch_first_rows(Connection& connection, const std::string& rule_id, std::size_t max_rows) {
  const std::string table = fetch_judged_table(connection, rule_id).first;
  const Result columns = connection.run(std::format(R"(
      SELECT pg_catalog.quote_ident(name)
      FROM {}, LATERAL (VALUES (left_table, left_column), (right_table, right_column)) AS term (relation, name)
      WHERE rule_id = {} AND name IS NOT NULL AND pg_catalog.regclass(relation)::text = {}
      GROUP BY name ORDER BY pg_catalog.min(ordinal), pg_catalog.min(part), name)",
                                                    connection.qualify_name("ree_predicates"),
                                                    rule_id, connection.quote_literal(table)));
  if (columns.rows.empty()) return {};
  return spell_missing_values(
      connection.run(std::format("SELECT {} FROM {} LIMIT {}",
                                 join_strings(columns.get_first_column(), ", "), table, max_rows)));
}

Corrections fetch_corrections(Connection& connection, const std::string& rule_id) {
  const auto [table, ruleset] = fetch_judged_table(connection, rule_id);
  const std::string source = connection.quote_literal(table);
  // Throws if the table cannot be repaired, as without a key.
  connection.run("SELECT FROM " +
                 connection.format_call("ree_repair", {{"source", source}, {"cells", "NULL"}}));
  Result cells = connection.run(std::format(
      R"(
      WITH blamed AS MATERIALIZED (
        SELECT row_key, pg_catalog.jsonb_object_keys(row_values) AS column_name
        FROM {}({}) WHERE blamed AND is_new IS NOT FALSE)
      SELECT {}, column_name, value, suggestion,
             pg_catalog.trunc(probability::numeric, 2) AS prob, pg_catalog.row_to_json(e)
      FROM {} e
      WHERE suggestion IS NOT NULL AND value IS NOT NULL AND (row_key, column_name) IN (TABLE blamed)
      ORDER BY e.probability, e.row_key)",
      connection.qualify_name("ree_violations"), rule_id, format_brief_key("row_key"),
      connection.format_call(
          "ree_errors", {{"source", source}, {"ruleset", connection.quote_literal(ruleset)}})));
  std::vector<std::string> objects;
  cells.columns.pop_back();
  for (Result::Row& row : cells.rows) {
    objects.push_back(*row.back());
    row.pop_back();
  }
  const std::string array = connection.quote_literal("[" + join_strings(objects, ",") + "]");
  return {spell_missing_values(std::move(cells)),
          "SELECT repair_id, status FROM " +
              connection.format_call("ree_repair",
                                     {{"source", source}, {"cells", array}, {"apply", "true"}})};
}

}  // namespace ree::cli
