// The SQL function ree_import, which saves the rule set of a JSON document: its run, rules,
// statuses, exceptions and baselines.
#include <algorithm>
#include <ranges>
#include <set>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/extension_schema.h"
#include "postgres/catalog/run_store.h"
#include "postgres/checks/rule_evaluation.h"
#include "postgres/export/rule_document.h"
#include "postgres/monitoring/watch_setup.h"
#include "postgres/parser/binding.h"
#include "postgres/runtime/error_prefix.h"

#include "postgres/runtime/spi.h"
#include "postgres/runtime/time_zone.h"
#include "postgres/security/visibility.h"

#include "postgres/expressions/lowering.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <executor/spi.h>
}

namespace ree::pg {
namespace {

constexpr const char* kSelectOwnSet = R"(
  SELECT FROM ree_store.rules WHERE owner = $1 AND ruleset = $2
  UNION SELECT FROM ree_store.runs WHERE owner = $1 AND ruleset = $2)";

// If the schema $5 is set, it also replaces the schema of the tables in the run's arguments.
constexpr const char* kInsertRun = R"(
  WITH moved AS (
    SELECT jsonb_object_agg(key, CASE key WHEN 'source' THEN names -> 0 ELSE names END) AS tables
    FROM jsonb_each($3 #> '{run,arguments}'),
         LATERAL (SELECT jsonb_agg(format('%I.%I', $5, parts[cardinality(parts)])) AS names
                  FROM jsonb_array_elements_text('[]' || value) AS name, parse_ident(name) AS parts
                  WHERE key IN ('source', 'related') AND $5 IS NOT NULL) AS renamed
    WHERE names IS NOT NULL)
  INSERT INTO ree_store.runs
  SELECT run.* FROM moved, jsonb_populate_record(NULL::ree_store.runs, $3 -> 'run' || jsonb_build_object(
      'owner', $1, 'ruleset', $2, 'source', $4, 'reads', $6::text[],
      'arguments', $3 #> '{run,arguments}' || coalesce(tables, '{}'),
      'run_id', nextval($7::regclass))) AS run
  RETURNING run_id)";

constexpr const char* kSelectMissingField = R"(
  SELECT attname::text FROM pg_attribute
  WHERE attrelid = 'ree_store.runs'::regclass AND attnum > 0 AND attnotnull AND $1 -> 'run' ->> attname IS NULL
    AND attname NOT IN ('run_id', 'ruleset', 'owner', 'reads'))";

constexpr const char* kRestoreDecisions = R"(
  UPDATE ree_store.rules
  SET origin = coalesce(entry ->> 'origin', origin), status = coalesce(entry ->> 'status', 'accepted'),
      note = entry ->> 'note', tolerance = coalesce((entry ->> 'tolerance')::float8, 0),
      -- Release 0.1.0, which has no time_zone, wrote a tolerance for every rule.
      has_tolerance = entry ->> 'tolerance' IS NOT NULL AND (
          entry -> 'tolerance' > '0' OR entry ? 'time_zone' OR coalesce(entry ->> 'status', 'accepted') = 'accepted'),
      time_zone = zone
  FROM ROWS FROM (jsonb_array_elements($1 -> 'rules'), unnest($2), unnest($3)) AS listed (entry, id, zone)
  WHERE rule_id = id)";

constexpr const char* kRestoreBaselines = R"(
  INSERT INTO ree_store.baselines
      (rule_id, part, meaning, taken_at, table_rows, covered_rows, fingerprints,
       fingerprint_version)
  SELECT rule_id, part - 1, meaning, clock_timestamp(), (entry #>> '{baseline,table_rows}')::bigint,
         (entry #>> '{baseline,covered_rows}')::bigint, decode(bytes, 'base64'),
         coalesce((entry #>> '{baseline,fingerprint_version}')::int, 1)
  FROM ROWS FROM (jsonb_array_elements($1 -> 'rules'), unnest($2)) AS listed (entry, rule_id)
  JOIN ree_store.rules USING (rule_id),
  jsonb_array_elements_text(entry #> '{baseline,fingerprints}') WITH ORDINALITY AS parts (bytes, part))";

constexpr const char* kRestoreExpectations = R"(
  INSERT INTO ree_store.expectations (rule_id, usual_rate, dispersion)
  SELECT rule_id, least(greatest((entry #>> '{usual,rate}')::numeric, 1e-12), 1 - 1e-12),
         greatest((entry #>> '{usual,dispersion}')::numeric, 1e-6)
  FROM ROWS FROM (jsonb_array_elements($1 -> 'rules'), unnest($2)) AS listed (entry, rule_id)
  WHERE entry -> 'usual' <> 'null')";

constexpr const char* kSelectExempt = R"(
  SELECT place - 1, exempt -> 'matching', exempt ->> 'note'
  FROM jsonb_array_elements($1 -> 'rules') WITH ORDINALITY AS listed (entry, place),
       jsonb_array_elements(nullif(entry -> 'exempt', 'null')) AS exempt)";

constexpr const char* kSelectRepeated = R"(
  SELECT min(place), max(place)
  FROM unnest($1) WITH ORDINALITY AS listed (rule_id, place) JOIN ree_store.rules USING (rule_id)
  GROUP BY meaning HAVING count(*) > 1 ORDER BY 1 LIMIT 1)";

constexpr const char* kSelectWithoutBaseline = R"(
  SELECT rule_id FROM ree_store.rules r
  WHERE rule_id = ANY ($1) AND (status = 'accepted' OR origin = 'watch')
    AND NOT EXISTS (SELECT FROM ree_store.baselines WHERE rule_id = r.rule_id))";

// Calls one of the extension's SQL functions, with the caller's privileges.
void call_extension_function(const std::string& name, const std::vector<SqlValue>& arguments) {
  std::vector<std::string> placeholders;
  while (placeholders.size() < arguments.size())
    placeholders.push_back("$" + std::to_string(placeholders.size() + 1));
  SpiArguments packed(arguments);
  const std::string sql =
      "SELECT " + qualify_extension_object(name) + "(" + join_strings(placeholders, ", ") + ")";
  with_spi([&] {
    guarded([&] {
      SPI_execute_with_args(sql.c_str(), static_cast<int>(arguments.size()), packed.types.data(),
                            packed.datums.data(), packed.nulls.c_str(), false, 0);
    });
  });
}

void require_unambiguous_dates(const RuleTree& rule, const ReadPlan& plan) {
  const RuleScope scope = RuleScope::create(rule, plan);
  for (const auto& [slot, type] : get_slot_types(rule, scope)) {
    for (const auto& pattern : rule.tableau) require_unambiguous_date(type, pattern[slot]);
  }
  for_each_predicate(rule, [&](const Expression& predicate) {
    if (compares_column_with<ast::Constant>(predicate)) {
      require_unambiguous_date(require_value_type(predicate.operands[0], scope).oid,
                               predicate.operands[1].get<ast::Constant>().text);
    } else if (!is_simple_predicate(predicate) && !predicate.is<ast::Key>()) {
      for (const auto& [source, value] : check_expression(predicate, scope).constants) {
        if (source->is<ast::Constant>())
          require_unambiguous_date(value->consttype, source->get<ast::Constant>().text);
      }
    }
  });
}

class Importer {
 public:
  explicit Importer(Arguments arguments)
      : arguments_(std::move(arguments)),
        document_(parse_document(arguments_.get_required("document"))),
        should_recount_(arguments_.get_flag("recount").value_or(false)) {
    if (const std::optional<std::string> qualified_name = arguments_.get_text("schema")) {
      const std::vector<std::string> parts = split_identifiers(*qualified_name);
      schema_ = parts.size() == 1 ? parts[0] : *qualified_name;
    }
    if (const std::optional<std::string> name = get_member({"ruleset"});
        name && !arguments_.has("ruleset")) {
      arguments_.set("ruleset", {*name});
    }
    check_ruleset_name(arguments_);
    ruleset_ = get_tenant_ruleset(arguments_.get_required("ruleset"));
  }

  std::size_t run() {
    reserve_ruleset_name();
    const std::vector<DocumentRule> rules = read_document_rules(document_, schema_);
    const std::vector<std::int64_t> ids = save_rules(rules);
    for (const QueryRow& row : run_catalog_query(kSelectRepeated, {ids})) {
      reject_document("Rules " + std::to_string(DatumGetInt64(row[0].datum)) + " and " +
                      std::to_string(DatumGetInt64(row[1].datum)) + " are the same.");
    }
    const auto time_zones =
        rules | std::views::transform(&DocumentRule::time_zone) | std::ranges::to<std::vector>();
    run_catalog_query(kRestoreDecisions, {document_, ids, time_zones});
    for (const QueryRow& row : run_catalog_query(kSelectExempt, {document_})) {
      const auto index = static_cast<std::size_t>(DatumGetInt64(row[0].datum));
      with_rule_context(index, [&] {
        call_extension_function("ree_add_exception", {ids[index], row[1], row[2]});
      });
    }
    if (!should_recount_) run_catalog_query(kRestoreBaselines, {document_, ids});
    take_baselines(
        load_rules(get_first_column_ids(run_catalog_query(kSelectWithoutBaseline, {ids}))));
    run_catalog_query(kRestoreExpectations, {document_, ids});
    restore_watch();
    return ids.size();
  }

 private:
  // The history of loads is that of the table here, so the metrics are backtested on it.
  void restore_watch() const {
    const std::optional<std::string> source = get_member({"watch", "source"});
    if (!source) return;
    const auto [schema, table] = split_qualified_name(*source);
    const double rate = std::stod(get_member({"watch", "false_alarm_rate"}).value());
    with_error_prefix("the watch of the document: ", [&] {
      start_watch({find_table(schema_.value_or(schema), table), ruleset_,
                   get_member({"watch", "arrival"}), rate});
    });
  }

  [[nodiscard]] std::optional<std::string> get_member(const std::vector<std::string>& path) const {
    const SqlValue value = run_catalog_query("SELECT $1 #>> $2", {document_, path})[0][0];
    return value.is_null ? std::nullopt : std::optional(get_text(value.datum));
  }

  void reserve_ruleset_name() const {
    lock_name("import " + ruleset_ + " by " + format_datum(NAMEOID, get_caller_key().datum), true);
    if (run_catalog_query(kSelectOwnSet, {get_caller_key(), ruleset_}).empty()) return;
    if (!arguments_.get_flag("replace").value_or(false)) {
      throw Failure(ERRCODE_DUPLICATE_OBJECT,
                    "you already have a rule set " + quote_for_message(ruleset_), "",
                    "Use replace => true, or give another name in argument \"ruleset\".");
    }
    call_extension_function("ree_delete_ruleset", {ruleset_});
  }

  [[nodiscard]] std::optional<std::int64_t> save_run(const ReadPlan& plan) const {
    const std::optional<std::string> qualified_name = get_member({"run", "source"});
    if (!qualified_name) return std::nullopt;
    const auto name = split_qualified_name(*qualified_name);
    const TableInfo source = TableInfo::open(find_table(schema_.value_or(name.first), name.second));
    ReadSet reads;
    for (const Attribute& column : source.attributes) {
      if (column.usable()) reads.add(source, column.name);
    }
    for (const ReadPlan::Entry& entry : plan.entries()) {
      for (const std::string& column : entry.columns) reads.add(entry.info, column);
    }
    for (const QueryRow& row : run_catalog_query(kSelectMissingField, {document_})) {
      reject_document("Its run lacks " + quote_for_message(get_text(row[0].datum)) + ".");
    }
    std::int64_t id = 0;
    with_error_prefix("the run of the document: ", [&] {
      id = get_first_column_ids(run_catalog_query(
          kInsertRun, {get_caller_key(), ruleset_, document_, source.qualified_name(), schema_,
                       reads.format_array(), qualify_extension_object("ree_run_ids")}))[0];
    });
    return id;
  }

  // Returns the ids in the order of the document.
  [[nodiscard]] std::vector<std::int64_t> save_rules(const std::vector<DocumentRule>& rules) const {
    ReadPlan plan;
    for (std::size_t i = 0; i < rules.size(); ++i) {
      with_rule_context(i, [&] { plan_rule(rules[i].rule, plan); });
    }
    const std::optional<std::int64_t> run_id = save_run(plan);
    if (rules.empty()) return {};
    Job job;
    Dataset dataset(plan, make_empty_tables(plan), job);
    std::vector<NormalizedRule> normalized(rules.size());
    for (std::size_t i = 0; i < rules.size(); ++i) {
      with_rule_context(i, [&] {
        require_unambiguous_dates(rules[i].rule, plan);
        with_time_zone(rules[i].time_zone,
                       [&] { normalized[i] = normalize_rule(rules[i].rule, dataset); });
        const auto& tableau = normalized[i].generalized.tableau;
        if (std::set(tableau.begin(), tableau.end()).size() < tableau.size())
          reject_document("It has a pattern twice.");
      });
    }

    const std::vector<Counts> counts = get_rule_counts(rules);
    std::vector<std::int64_t> ids(rules.size());
    for (const bool typed : {false, true}) {
      std::vector<RuleRecord> records;
      for (std::size_t i = 0; i < rules.size(); ++i) {
        if (rules[i].is_typed == typed)
          records.push_back(make_record(rules[i], std::move(normalized[i]), counts[i]));
      }
      const std::vector<std::int64_t> stored = store_rules(
          plan, records, ruleset_, typed ? kTypedOrigin : "import", typed ? std::nullopt : run_id);
      for (std::size_t i = 0, next = 0; i < rules.size(); ++i) {
        if (rules[i].is_typed == typed) ids[i] = stored[next++];
      }
    }
    return ids;
  }

  [[nodiscard]] bool keeps_counts(const DocumentRule& rule) const {
    return rule.counts && !should_recount_;
  }

  // Evaluates only the rules whose counts are not taken from the document.
  [[nodiscard]] std::vector<Counts> get_rule_counts(const std::vector<DocumentRule>& rules) const {
    std::vector<StoredRule> uncounted;
    for (const DocumentRule& rule : rules) {
      if (keeps_counts(rule)) continue;
      uncounted.emplace_back().rule = rule.rule;
      uncounted.back().time_zone = rule.time_zone;
    }
    const std::vector<CheckResult> results = evaluate_saved_rules(uncounted);
    std::vector<Counts> counts;
    auto result = results.begin();
    for (const DocumentRule& rule : rules) {
      if (!keeps_counts(rule) && result->error) {
        with_rule_context(counts.size(), [&] { throw Failure(*result->error); });
      }
      counts.push_back(keeps_counts(rule) ? *rule.counts : result++->counts);
    }
    return counts;
  }

  [[nodiscard]] RuleRecord make_record(const DocumentRule& entry, NormalizedRule rule,
                                       const Counts& counts) const {
    return {std::move(rule),
            {counts, entry.score.value_or(counts.confidence().value_or(0))},
            keeps_counts(entry) ? entry.patterns : std::vector<ScoredCounts>()};
  }

  Arguments arguments_;
  SqlValue document_;
  bool should_recount_;
  std::optional<std::string> schema_;
  std::string ruleset_;
};

Datum import_function(FunctionCallInfo call) {
  require_writable("");
  return SqlValue(Importer(Arguments(call)).run()).datum;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_import, ree::pg::import_function)
