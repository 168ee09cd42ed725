// A rule set has one row in ree_store.runs, and saving writes that row first. Its row lock thus
// orders concurrent runs on one set, and runs on different sets never wait for each other.
#include "postgres/catalog/run_store.h"

#include <algorithm>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/rule_store.h"
#include "postgres/checks/rule_check.h"
#include "postgres/discovery/discovery_request.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/security/visibility.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

// The rules that an earlier run of the same method saved, and that nobody has checked or curated.
constexpr const char* kSelectStaleRules = R"(
  SELECT rule_id FROM ree_store.rules r
  WHERE owner = $1 AND ruleset = $2 AND run_id <> $3 AND origin = $4 AND status = 'discovered'
    AND note IS NULL AND NOT has_tolerance
    AND NOT EXISTS (SELECT FROM ree_store.exceptions WHERE rule_id = r.rule_id)
    AND NOT EXISTS (SELECT FROM ree_store.baselines WHERE rule_id = r.rule_id)
    AND NOT EXISTS (SELECT FROM ree_store.checks WHERE rule_id = r.rule_id))";

constexpr const char* kSelectCheckedRules = R"(
  SELECT rule_id FROM ree_store.rules r
  WHERE owner = $1 AND ruleset = $2 AND status = 'discovered' AND origin NOT IN ('watch', 'metric')
    AND EXISTS (SELECT FROM ree_store.checks WHERE rule_id = r.rule_id))";

// Marks each rule of method $3 as gone until kCloseChanges sees that the run found it again.
constexpr const char* kOpenChanges = R"(
  INSERT INTO ree_store.changes (rule_id, ruleset, change, rule, previous_support,
      previous_violations, previous_patterns, owner, tables, meaning, reads)
  SELECT rule_id, ruleset, CASE origin WHEN $3 THEN 'gone' ELSE 'changed' END, rule, support,
         violations, patterns, owner, tables, meaning, reads
  FROM ree_store.rules WHERE owner = $1 AND ruleset = $2)";

constexpr const char* kCloseChanges = R"(
  MERGE INTO ree_store.changes c
  USING (SELECT * FROM ree_store.rules WHERE owner = $1 AND ruleset = $2) r ON c.rule_id = r.rule_id
  WHEN MATCHED AND c.change = 'gone' AND r.run_id IS DISTINCT FROM $3 THEN DO NOTHING
  WHEN MATCHED AND c.meaning = r.meaning AND c.previous_violations = r.violations THEN DELETE
  WHEN MATCHED THEN
    UPDATE SET (change, rule, support, violations, patterns, meaning, reads)
      = ('changed', r.rule, r.support, r.violations, r.patterns, r.meaning, c.reads || r.reads)
  WHEN NOT MATCHED THEN
    INSERT (rule_id, ruleset, change, rule, support, violations, patterns, owner, tables, meaning, reads)
    VALUES (r.rule_id, r.ruleset, 'new', r.rule, r.support, r.violations, r.patterns, r.owner,
            r.tables, r.meaning, r.reads))";

constexpr const char* kSelectArguments = R"(
  SELECT key, CASE jsonb_typeof(value) WHEN 'array'
              THEN ARRAY(SELECT jsonb_array_elements_text(value)) ELSE ARRAY[value #>> '{}'] END
  FROM (SELECT ree_store.get_arguments(reads, source, arguments) AS arguments FROM ree_store.runs
        WHERE owner = $1 AND method = 'discover' AND ree_store.is_same_tenant(reads)
          AND coalesce(ruleset = $2, ree_store.get_table_name(reads, source) = $3)
        ORDER BY run_id DESC LIMIT 1) AS run,
       jsonb_each(arguments))";

constexpr const char* kSelectPruningModel = R"(
  SELECT data FROM ree_store.pruning_models
  WHERE owner = $1 AND ruleset IN ($3, $4) AND ree_store.get_table_name(reads, source) = $2
    AND ree_store.is_same_tenant(reads)
  ORDER BY run_id DESC LIMIT 1)";

constexpr const char* kSavePruningModel = R"(
  INSERT INTO ree_store.pruning_models (owner, ruleset, source, run_id, source_rows, reads, data)
  SELECT owner, ruleset, source, run_id, source_rows, reads, $3
  FROM ree_store.runs WHERE owner = $1 AND ruleset = $2
  ON CONFLICT (ruleset, owner) DO UPDATE SET (source, run_id, trained_at, source_rows, reads, data)
    = (excluded.source, excluded.run_id, excluded.trained_at, excluded.source_rows, excluded.reads,
       excluded.data))";

std::vector<std::string> format_joins(const Dataset& dataset, const std::vector<Join>& joins) {
  const auto format_column = [&](ColumnRef column) {
    return quote_qualified_name(dataset.info(column.table).name, dataset.db().column(column).name);
  };
  std::vector<std::string> texts;
  for (const Join& join : joins) {
    std::vector<std::string> parts;
    parts.reserve(join.left.size());
    for (std::size_t i = 0; i < join.left.size(); ++i) {
      parts.push_back(format_column(join.left[i]) + " = " + format_column(join.right[i]));
    }
    texts.push_back(join_strings(parts, " AND "));
  }
  return texts;
}

SqlValue make_phase_seconds(const std::vector<PhaseTime>& phases) {
  std::map<std::string, double> totals;
  for (const PhaseTime& phase : phases) totals[phase.phase] += phase.seconds;
  std::vector<std::string> members;
  members.reserve(totals.size());
  for (const auto& [phase, seconds] : totals) {
    members.push_back(quote_json_string(phase) + ":" +
                      format_number(std::round(seconds * 1e6) / 1e6));
  }
  return SqlValue::jsonb("{" + join_strings(members, ",") + "}");
}

SqlValue make_run_reads(const Dataset& dataset) {
  ReadSet reads;
  for (MatcherId id; id < dataset.db().matchers.size(); ++id)
    reads.add_model(dataset.model_name(id));
  for (const ReadPlan::Entry& entry : dataset.plan().entries()) {
    reads.add(entry.info);
    for (const Attribute& column : entry.info.attributes) {
      // The arguments may name a column that was not read, as in exclude_columns.
      entry.columns.contains(column.name) ? reads.add(entry.info, column.name)
                                          : reads.add_name(entry.info, column.name);
    }
  }
  return {TEXTARRAYOID, parse_datum(TEXTARRAYOID, reads.format_array())};
}

// The checked rules of `ruleset` that would fail a check now. A run must not replace their patterns
// or counts, since the bad rows would then pass as known.
std::vector<std::int64_t> find_failing_rules(const std::string& ruleset) {
  std::vector<std::int64_t> ids =
      get_first_column_ids(run_catalog_query(kSelectCheckedRules, {get_caller_key(), ruleset}));
  if (ids.empty()) return ids;
  for (const CheckedRule& rule :
       check_saved_rules(load_rules(ids), make_default_policy(ids.size()))) {
    if (!rule.status.failed) std::erase(ids, rule.stored.id);
  }
  return ids;
}

}  // namespace

Run::Run(std::string method, Arguments arguments)
    : method_(std::move(method)),
      arguments_(std::move(arguments)),
      saves_(arguments_.get_flag("save").value_or(true)) {
  check_ruleset_name(arguments_);
  if (saves_) require_writable("Use save => false.");
}

double Run::seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

std::optional<std::int64_t> Run::upsert_run(const std::string& ruleset, const Dataset& dataset,
                                            const Discovery& discovery) const {
  const std::vector<std::pair<std::string, SqlValue>> fields = {
      {"owner", get_caller_key()},
      {"ruleset", ruleset},
      {"method", method_},
      {"source", dataset.info(TableId(0)).qualified_name()},
      {"arguments", SqlValue::jsonb(arguments_.to_json())},
      {"source_rows", discovery.source_rows.value_or(dataset.db().tables[0].rows)},
      {"rules", discovery.rank_entries().size()},
      {"min_support", discovery.min_support},
      {"min_rows", discovery.min_rows},
      {"min_confidence", arguments_.get_number("min_confidence", 0, 1, "")},
      {"max_variables", discovery.max_variables},
      {"joins", format_joins(dataset, discovery.joins)},
      {"sampling", sampling_names().at(static_cast<std::size_t>(discovery.sample.method))},
      {"sample_ratio", discovery.sample.ratio},
      {"rounds", discovery.sample.rounds},
      {"pruning", pruning_names().at(static_cast<std::size_t>(discovery.pruning))},
      {"seconds", seconds()},
      {"phase_seconds", make_phase_seconds(discovery.phases)},
      {"candidates_counted", discovery.candidates_counted},
      {"candidates_pruned", discovery.candidates_pruned},
      {"threads", dataset.job().thread_count()},
      {"peak_memory", MemoryBudget::get_peak_bytes()},
      {"exhaustive", discovery.exhaustive},
      {"timed_out", discovery.timed_out},
      {"reads", make_run_reads(dataset)}};
  std::vector<std::string> names;
  std::vector<std::string> placeholders;
  std::vector<SqlValue> parameters = {arguments_.has("ruleset")};
  for (const auto& [name, value] : fields) {
    parameters.push_back(value);
    names.push_back(name);
    placeholders.push_back("$" + std::to_string(parameters.size()));
  }
  const std::string columns = join_strings(names, ", ");
  const std::string values = join_strings(placeholders, ", ");
  const std::vector<std::int64_t> ids = get_first_column_ids(
      run_catalog_query("INSERT INTO ree_store.runs AS r (" + columns + ") VALUES (" + values +
                            ") ON CONFLICT (owner, ruleset) DO UPDATE SET (run_id, saved_at, " +
                            columns + ") = (excluded.run_id, excluded.saved_at, " + values +
                            ") WHERE $1 OR ree_store.get_table_name(r.reads, r.source) = "
                            "excluded.source RETURNING run_id",
                        parameters));
  return ids.empty() ? std::nullopt : std::optional(ids[0]);
}

std::vector<std::int64_t> Run::save(Dataset& dataset, const Discovery& discovery) const {
  if (!saves_) return {};
  dataset.job().report_progress("save", 0);
  const TableInfo& source = dataset.info(TableId(0));
  const std::string ruleset = arguments_.has("ruleset")
                                  ? get_tenant_ruleset(arguments_.get_required("ruleset"))
                                  : get_default_ruleset(source);
  const std::optional<std::int64_t> run_id = upsert_run(ruleset, dataset, discovery);
  if (!run_id) {
    throw Failure(ERRCODE_DUPLICATE_OBJECT,
                  "rule set " + quote_for_message(ruleset) + " is about another table", "",
                  "Give a name in argument \"ruleset\".");
  }
  if (!discovery.pruning_model.empty()) {
    const SqlValue model(BYTEAOID, SqlValue(discovery.pruning_model).datum);
    run_catalog_query(kSavePruningModel, {get_caller_key(), ruleset, model});
  }
  update_renamed_rules(ruleset);
  run_catalog_query("DELETE FROM ree_store.changes WHERE owner = $1 AND ruleset = $2",
                    {get_caller_key(), ruleset});
  run_catalog_query(kOpenChanges, {get_caller_key(), ruleset, method_});
  std::vector<std::int64_t> ids = store_rules(dataset, discovery.rank_entries(), ruleset, method_,
                                              run_id, find_failing_rules(ruleset));
  run_catalog_query(kCloseChanges, {get_caller_key(), ruleset, run_id});
  // A timeout or an empty table, as during a reload, is no evidence against a rule.
  const auto is_empty = [](const Table& table) { return table.rows == 0; };
  if (discovery.timed_out || std::ranges::any_of(dataset.db().tables, is_empty)) {
    run_catalog_query(
        "DELETE FROM ree_store.changes WHERE owner = $1 AND ruleset = $2 AND change = 'gone'",
        {get_caller_key(), ruleset});
    return ids;
  }
  delete_rules(get_first_column_ids(
      run_catalog_query(kSelectStaleRules, {get_caller_key(), ruleset, run_id, method_})));
  return ids;
}

// Only the caller's own: the predicates in another role's arguments would run with the caller's
// privileges.
std::optional<Arguments> load_run_arguments(const std::optional<std::string>& ruleset,
                                            const TableInfo& source) {
  const std::vector<QueryRow> rows =
      run_catalog_query(kSelectArguments, {get_caller_key(), ruleset, source.qualified_name()});
  if (rows.empty()) return std::nullopt;
  Arguments arguments;
  for (const QueryRow& row : rows)
    arguments.set(get_text(row[0].datum), get_text_array(row[1].datum));
  return arguments;
}

std::string load_pruning_model(const Arguments& arguments, const TableInfo& source) {
  if (!arguments.get_flag("save").value_or(true)) return {};
  const std::optional<std::string> ruleset = arguments.get_text("ruleset");
  const std::vector<QueryRow> rows =
      run_catalog_query(kSelectPruningModel,
                        {get_caller_key(), source.qualified_name(), ruleset.value_or(source.name),
                         ruleset.value_or(source.qualified_name())});
  return rows.empty() ? std::string() : get_text(rows[0][0].datum);
}

}  // namespace ree::pg
