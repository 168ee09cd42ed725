// The SQL functions ree_watch and ree_watch_schema, which choose the checks of tables and schedule
// them, and ree_load_history.
#include <format>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/extension_schema.h"
#include "postgres/catalog/rulesets.h"
#include "postgres/catalog/stored_names.h"
#include "postgres/checks/parameters.h"
#include "postgres/discovery/schema_joins.h"
#include "postgres/monitoring/parameters.h"
#include "postgres/monitoring/watch_setup.h"
#include "postgres/monitoring/watch_store.h"
#include "postgres/runtime/query.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <commands/extension.h>
#include <utils/timestamp.h>
}

namespace ree::pg {
namespace {

constexpr const char* kSelectChosenRule = R"(
  SELECT rule, CASE origin WHEN 'metric' THEN origin ELSE ree_store.get_rule_kind(rule) END, tables
  FROM ree_store.rules WHERE rule_id = $1 AND status <> 'rejected')";

double get_false_alarm_rate(const Arguments& arguments) {
  return arguments
      .get_number("false_alarm_rate", kWatch.min_false_alarm_rate, kWatch.max_false_alarm_rate,
                  "Give a fraction from 0.000001 to 0.5, such as 0.02.")
      .value_or(kChecks.default_false_alarm_rate);
}

// The name of the argument's column. As in ree_discover, it needs no quotes.
std::optional<std::string> get_arrival(const Arguments& arguments, const TableInfo& table) {
  std::optional<std::string> text = arguments.get_text("arrival");
  if (!text || table.find(*text) != nullptr) return text;
  const std::vector<std::string> parts = split_identifiers(*text);
  return parts.size() == 1 ? parts[0] : *text;
}

// The table's default set, unless that watches another table.
std::string choose_watch_ruleset(const TableInfo& table) {
  std::string ruleset = get_default_ruleset(table);
  const std::optional<std::string> source = find_watched_table(ruleset);
  return source && *source != table.qualified_name() ? get_tenant_ruleset(table.qualified_name())
                                                     : ruleset;
}

void require_scheduler(const Arguments& arguments) {
  if (!arguments.has("schedule") ||
      guarded([] { return get_extension_oid("pg_cron", true); }) != InvalidOid)
    return;
  throw Failure(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                R"(argument "schedule" needs extension pg_cron)",
                "It is not installed in this database.",
                "Run CREATE EXTENSION pg_cron, or leave the argument out and pass ree_check to "
                "cron.schedule_in_database in pg_cron's own database.");
}

// pg_cron replaces the caller's job of the same name.
void schedule_checks(const Arguments& arguments, const std::string& subject,
                     const std::vector<std::string>& rulesets) {
  if (!arguments.has("schedule") || rulesets.empty()) return;
  const std::string check = qualify_extension_object("ree_check");
  const std::string command =
      rulesets.size() == 1 ? std::format("SELECT {}({})", check, quote_sql_literal(rulesets[0]))
                           : std::format("SELECT {}(pg_catalog.unnest({}::pg_catalog.text[]))",
                                         check, quote_sql_literal(format_array(rulesets)));
  with_argument_context("schedule", [&] {
    with_new_snapshot([&] {
      for_each_row(
          std::format("SELECT cron.schedule({}, {}, {})", quote_sql_literal("ree_watch " + subject),
                      quote_sql_literal(arguments.get_required("schedule")),
                      quote_sql_literal(command)),
          [](const QueriedRow&) { return true; });
    });
  });
}

// With `table`, each row starts with it. Rules that the user has rejected are left out.
void return_checks(const std::vector<ChosenCheck>& checks, std::optional<Oid> table,
                   ResultSet& result) {
  for (const ChosenCheck& check : checks) {
    for (const QueryRow& row : run_catalog_query(kSelectChosenRule, {check.rule_id})) {
      const std::string rule =
          localize_rule_text(get_text_array(row[2].datum), get_text(row[0].datum));
      const auto loads = static_cast<int>(check.backtest_loads);
      const auto alarms = static_cast<int>(check.backtest_alarms);
      if (table) {
        result.add({SqlValue(REGCLASSOID, ObjectIdGetDatum(*table)), check.rule_id, rule, row[1],
                    check.detects, loads, alarms});
      } else {
        result.add({check.rule_id, rule, row[1], check.detects, loads, alarms});
      }
    }
  }
}

Datum execute_watch(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  require_writable("");
  check_ruleset_name(arguments);
  require_scheduler(arguments);
  const TableInfo table = TableInfo::open(arguments.get_table("source"));
  WatchRequest request{
      table.oid,
      arguments.has("ruleset") ? get_tenant_ruleset(arguments.get_required("ruleset"))
                               : choose_watch_ruleset(table),
      get_arrival(arguments, table), get_false_alarm_rate(arguments), std::vector<std::string>()};
  std::vector<std::string> related;
  for (const Oid other : arguments.get_tables("related"))
    related.push_back(TableInfo::open(other).qualified_name());
  if (!related.empty())
    request.discovery_arguments->push_back("related => " +
                                           quote_sql_literal(format_array(related)));
  // Before the search, so that an invalid schedule fails at once.
  schedule_checks(arguments, request.ruleset, {request.ruleset});
  return_checks(start_watch(request), std::nullopt, result);
  return 0;
}

Datum execute_watch_schema(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  if (call->args[0].isnull) reject_argument("source", "NULL", "Name a schema.");
  require_writable("");
  require_scheduler(arguments);
  const double false_alarm_rate = get_false_alarm_rate(arguments);
  const SchemaGraph graph = build_schema_graph(DatumGetObjectId(call->args[0].value));
  if (graph.tables.empty()) report_message(NOTICE, "the schema has no table that you may read");
  std::vector<std::string> rulesets;
  for (std::size_t source = 0; source < graph.tables.size(); ++source) {
    const TableInfo& table = graph.tables[source];
    const std::string ruleset = choose_watch_ruleset(table);
    std::vector<ChosenCheck> checks;
    const auto watch_table = [&](const std::vector<std::size_t>& tables) {
      // The tables are checked together, so they share the budget.
      checks = start_watch({table.oid, ruleset, std::nullopt,
                            false_alarm_rate / static_cast<double>(graph.tables.size()),
                            format_relation_arguments(graph, tables, true)});
    };
    if (!search_schema_table(graph, source, watch_table)) continue;
    rulesets.push_back(ruleset);
    return_checks(checks, table.oid, result);
  }
  if (!graph.tables.empty())
    schedule_checks(arguments, "schema " + graph.tables[0].schema, rulesets);
  return 0;
}

Datum execute_load_history(FunctionCallInfo call) {
  ResultSet result(call);
  const std::string ruleset = resolve_ruleset_name(Arguments(call).get_required("ruleset"));
  const std::vector<std::int64_t> ids = get_ruleset_rule_ids(ruleset);
  const std::optional<StoredWatch> watch = ids.empty() ? std::nullopt : load_watch(ids[0]);
  if (!watch) {
    throw Failure(ERRCODE_UNDEFINED_OBJECT,
                  "rule set " + quote_for_message(ruleset) + " has no watch", "",
                  "ree_watches shows the watches that you may see.");
  }
  int number = 0;
  for (const monitoring::LoadProfile& load : watch->state.loads) {
    const ScratchMemory scratch;
    constexpr double kMaxDays = 1e6;
    const bool has_time = std::abs(load.time) < kMaxDays;
    SqlValue time(
        TIMESTAMPOID,
        TimestampGetDatum(has_time ? std::llround(load.time * SECS_PER_DAY) * USECS_PER_SEC : 0));
    time.is_null = !has_time;
    const char* kind = load.kind == monitoring::LoadKind::kBacktest ? "backtest"
                       : load.is_reference                          ? "acknowledged"
                                                                    : "passed";
    ++number;
    for (const auto& [name, measures] : std::views::zip(watch->columns, load.columns)) {
      for (const auto& [definition, measure] : std::views::zip(monitoring::kStatistics, measures)) {
        if (measure.row_count == 0) continue;
        result.add({number, kind, time, static_cast<std::int64_t>(load.row_count), name,
                    definition.name, std::round(measure.mean * 1e6) / 1e6});
      }
    }
  }
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_watch, ree::pg::execute_watch)
REE_FUNCTION(ree_watch_schema, ree::pg::execute_watch_schema)
REE_FUNCTION(ree_load_history, ree::pg::execute_load_history)
