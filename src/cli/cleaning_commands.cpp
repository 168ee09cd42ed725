// The commands that find and correct wrong data: errors, repair, undo and resolve.
#include <algorithm>
#include <format>

#include "commands.h"
#include "output.h"
#include "row_set.h"
#include "sql_arguments.h"
#include "targets.h"

namespace ree::cli {
namespace {

constexpr const char* kProbabilityColumn =
    "pg_catalog.trunc(probability::numeric, 3) AS probability";

std::string format_brief_changes() {
  return std::format("{}, column_name, {}, {}, status", format_brief_key("row_key"),
                     format_brief_value("old_value"), format_brief_value("new_value"));
}

void fetch_for_each_table(const Request& request, Connection& connection,
                          const std::string& function, RowSet& rows) {
  const std::vector<std::string> tables = select_tables(request, connection);
  if (tables.empty()) print_note(request, "the schema has no table that you may read");
  for (const std::string& table : tables) {
    rows.fetch(table, format_request_call(request, connection, function, "source", table));
  }
}

// Returns a condition on pg_class c: an accepted rule of the role can correct its cells.
std::string format_accepted_rule_condition(const Connection& connection) {
  // Arrays are evaluated once. A join would evaluate the views again for each row.
  return std::format(
      R"(pg_catalog.format('%s.%I', relnamespace::pg_catalog.regnamespace, relname) = ANY (ARRAY(
      SELECT left_table FROM {}
      WHERE is_consequence AND part = 1 AND operator NOT IN ('UNIQUE', 'REFERENCES', 'ree_match')
        AND rule_id = ANY (ARRAY(SELECT rule_id FROM {} WHERE status = 'accepted' AND owner = current_user)))))",
      connection.qualify_name("ree_predicates"), connection.qualify_name("ree_rules"));
}

// Returns the elements of the JSON array `cells` that are about `table`; both are SQL literals. The
// output of errors for several tables names each cell's source_table.
std::string format_table_cells(const std::string& cells, const std::string& table) {
  return std::format(R"((
      SELECT pg_catalog.jsonb_agg(cell) FROM pg_catalog.jsonb_array_elements({0}) AS cells (cell)
      WHERE coalesce(cell ->> 'source_table', {1})::pg_catalog.regclass::oid = {1}::pg_catalog.regclass::oid))",
                     cells, table);
}

// `cells` has the repair_id of each cell, which is NULL unless it was changed.
void print_undo_note(const Request& request, const std::vector<Result::Row>& cells) {
  std::vector<std::string> repair_ids;
  std::size_t cell_count = 0;
  for (const Result::Row& cell : cells) {
    if (!cell[0]) continue;
    ++cell_count;
    if (repair_ids.empty() || repair_ids.back() != *cell[0]) repair_ids.push_back(*cell[0]);
  }
  print_note(request, "repaired " + format_count(cell_count, "cell") +
                          (repair_ids.empty() ? ""
                                              : "; \"ree undo " + join_strings(repair_ids, " ") +
                                                    "\" takes that back"));
}

ExitStatus list_repairs(const Request& request, Connection& connection) {
  RowSet rows(
      request, connection,
      {.label = "", .full = "repair_id, source, cells, repaired_at::timestamptz(0), owner"});
  rows.fetch("",
             "(SELECT repair_id, source, pg_catalog.count(*) AS cells, "
             "pg_catalog.min(repaired_at) AS repaired_at, owner FROM " +
                 connection.qualify_name("ree_repairs") +
                 " WHERE undone_at IS NULL GROUP BY repair_id, source, owner ORDER BY 1)");
  rows.print();
  print_note(request, rows.size() == 0 ? "there is no repair to undo"
                                       : "nothing was undone; give a repair_id to undo it");
  return rows.finish();
}

}  // namespace

ExitStatus run_errors(const Request& request, Connection& connection) {
  RowSet rows(
      request, connection,
      {.label = "source_table",
       .full =
           std::format("row_key, column_name, value, suggestion, {}, evidence", kProbabilityColumn),
       .brief = format_brief_key("row_key") + ", column_name, " + format_brief_value("value") +
                ", suggestion, pg_catalog.trunc(probability::numeric, "
                "2) AS prob, evidence"});
  fetch_for_each_table(request, connection, "ree_errors", rows);
  rows.print();
  if (get_row_format(request) == RowFormat::kBrief && rows.is_complete()) {
    print_note(request, format_count(rows.size(), "suspect cell"));
  }
  return rows.finish(request.has("exit_code") && rows.size() > 0);
}

ExitStatus run_repair(const Request& request, Connection& connection) {
  const bool applies = request.has("apply");
  RowSet rows(request, connection,
              {.label = "source_table",
               .full = std::format("repair_id, row_key, column_name, old_value, new_value, {}, "
                                   "rule_id, status",
                                   kProbabilityColumn),
               .brief = format_brief_changes(),
               .internal = {"repair_id"}});
  SqlArguments arguments = build_sql_arguments(request, connection);
  const std::vector<std::string> tables =
      select_tables(request, connection, format_accepted_rule_condition(connection));
  for (const std::string& table : tables) {
    arguments["source"] = connection.quote_literal(table);
    if (request.has("cells")) {
      arguments["cells"] = format_table_cells(
          connection.quote_literal(read_file(request.get("cells"))), arguments["source"]);
    }
    rows.fetch(table, connection.format_call("ree_repair", arguments));
  }
  rows.print();
  if (tables.empty()) {
    print_note(request,
               "no table of the schema has an accepted rule; use \"ree review\" or \"ree accept\"");
  } else if (applies) {
    print_undo_note(request, rows.get_internal_rows());
  } else if (rows.size() == 0 && rows.is_complete()) {
    print_note(request, "no cell to repair");
  } else if (rows.size() > 0 && get_row_format(request) == RowFormat::kBrief) {
    print_note(request, "nothing was changed; add --apply to repair");
  }
  return rows.finish(request.has("exit_code") && rows.size() > 0);
}

ExitStatus run_undo(const Request& request, Connection& connection) {
  if (request.operands.empty()) return list_repairs(request, connection);
  RowSet rows(request, connection,
              {.label = "repair_id",
               .label_type = "int8",
               .full = "row_key, column_name, old_value, new_value, status",
               .brief = format_brief_changes(),
               .internal = {"status <> 'restored'"}});
  // A later repair may have changed the cell of an earlier one.
  std::vector<std::string> ids = get_id_operands(request);
  std::ranges::sort(ids, std::greater(),
                    [](const std::string& id) { return std::pair(id.size(), id); });
  for (const std::string& id : ids) {
    rows.fetch(id,
               connection.format_call("ree_undo", {{"repair_id", connection.quote_literal(id)}}));
  }
  rows.print();
  return rows.finish(rows.count_true(0) > 0);
}

ExitStatus run_resolve(const Request& request, Connection& connection) {
  std::string function = "ree_resolve";
  RowColumns columns{
      .label = "source_table",
      .full = "entity_id, left_key, right_key, pg_catalog.trunc(score::numeric, 3) AS score, rule",
      .brief = "entity_id, " + format_brief_key("left_key") + ", " + format_brief_key("right_key") +
               ", pg_catalog.trunc(score::numeric, 3) AS score",
      .internal = {"true"}};
  if (request.has("entities") || request.has("golden")) {
    function = request.has("golden") ? "ree_golden_records" : "ree_entities";
    columns.full = request.has("golden") ? "entity_id, row_count, record"
                                         : "entity_id, row_key, representative_key, row_count";
    columns.brief.clear();
    columns.brief_condition = "row_count > 1";
    columns.internal = {"row_count > 1"};
  } else if (request.has("save")) {
    throw std::invalid_argument("--no-save needs --entities or --golden");
  }
  RowSet rows(request, connection, columns);
  fetch_for_each_table(request, connection, function, rows);
  rows.print();
  if (get_row_format(request) == RowFormat::kBrief && rows.is_complete()) {
    print_note(request, function == "ree_resolve"
                            ? format_count(rows.size(), "matching pair")
                            : "only entities of several rows are listed; --full lists all");
  }
  return rows.finish(request.has("exit_code") && rows.count_true(0) > 0);
}

}  // namespace ree::cli
