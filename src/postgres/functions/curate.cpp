// The SQL functions that add, accept, reject, annotate and delete saved rules and their exceptions.
#include <algorithm>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/exemptions.h"
#include "postgres/catalog/given_rule.h"
#include "postgres/catalog/rulesets.h"
#include "postgres/checks/rule_evaluation.h"
#include "postgres/expressions/type_checker.h"
#include "postgres/monitoring/metrics.h"
#include "postgres/parser/binding.h"
#include "postgres/parser/rule_parser.h"
#include "postgres/runtime/settings.h"
#include "postgres/security/visibility.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <miscadmin.h>
}

namespace ree::pg {
namespace {

constexpr const char* kSetStatus = R"(
  UPDATE ree_store.rules SET status = $2 WHERE rule_id = ANY ($1) AND status <> $2
  RETURNING rule_id)";

constexpr const char* kAcceptTyped = R"(
  UPDATE ree_store.rules
  SET status = 'accepted', note = coalesce($2, note), tolerance = coalesce($3, tolerance),
      has_tolerance = has_tolerance OR $3 IS NOT NULL
  WHERE rule_id = $1)";

constexpr const char* kSetTolerance = R"(
  UPDATE ree_store.rules SET tolerance = coalesce($2, 0), has_tolerance = $2 IS NOT NULL WHERE rule_id = $1)";

// Transfers the set $2 to the caller if exactly one role has a set of that name.
constexpr const char* kTakeOverRuleset = R"(
  WITH owners AS (
    SELECT owner FROM ree_store.runs WHERE ruleset = $2 UNION SELECT owner FROM ree_store.rules WHERE ruleset = $2),
  previous AS (
    SELECT min(owner::text)::name FROM owners HAVING count(*) = 1),
  run AS (UPDATE ree_store.runs SET owner = $1 WHERE ruleset = $2 AND owner = (TABLE previous)),
  model AS (UPDATE ree_store.pruning_models SET owner = $1 WHERE ruleset = $2 AND owner = (TABLE previous)),
  watch AS (UPDATE ree_store.watches SET owner = $1 WHERE ruleset = $2 AND owner = (TABLE previous)),
  changes AS (UPDATE ree_store.changes SET owner = $1 WHERE ruleset = $2 AND owner = (TABLE previous))
  UPDATE ree_store.rules SET owner = $1 WHERE ruleset = $2 AND owner = (TABLE previous))";

constexpr const char* kSelectMatchingMembers = R"(
  SELECT key, value, jsonb_typeof($1 -> key) = 'array'
  FROM jsonb_each_text(CASE jsonb_typeof($1) WHEN 'object' THEN $1 END))";

constexpr const char* kDeleteException = R"(
  DELETE FROM ree_store.exceptions WHERE rule_id = $1 AND ree_store.rename_keys(reads, matching) = $2
  RETURNING 1)";

constexpr const char* kUpsertException = R"(
  WITH old AS (UPDATE ree_store.exceptions SET matching = $2, note = coalesce($3, note), reads = $4::text[]
               WHERE rule_id = $1 AND ree_store.rename_keys(reads, matching) = $2 RETURNING 1)
  INSERT INTO ree_store.exceptions (rule_id, matching, note, reads)
  SELECT $1, $2, $3, $4::text[] WHERE NOT EXISTS (TABLE old))";

std::optional<double> get_tolerance(const Arguments& arguments) {
  constexpr double kMaxTolerance = 1e18;
  return arguments.get_number("tolerance", 0, kMaxTolerance,
                              "Give a count of rows from 1 up, or a fraction from 0.");
}

std::int64_t lock_own_rule(const Arguments& arguments) {
  static_cast<void>(arguments.get_required("rule_id"));
  return lock_rule_id_arguments(arguments).at(0);
}

void reject_relative_times(const RuleTree& rule, const ReadPlan& plan) {
  for_each_predicate(rule, [&](const Expression& predicate) {
    if (!compares_column_with<ast::Constant>(predicate) ||
        !predicate.operands[1].get<ast::Constant>().is_relative_time)
      return;
    const Attribute& column =
        RuleScope::create(rule, plan).get_attribute(predicate.operands[0].get<ast::Column>());
    if (column.type->type_class != TypeClass::kTime) return;
    throw Failure(
        ERRCODE_FEATURE_NOT_SUPPORTED, "a saved rule cannot refer to the present time",
        "The constant for column " + quote_for_message(column.name) +
            " would keep the value that it has now.",
        "Write the date out, or use current_date or now(), which are evaluated at each check.");
  });
}

Datum add_rule_function(FunctionCallInfo call) {
  const Arguments arguments(call);
  require_writable("");
  check_ruleset_name(arguments);
  const std::optional<double> tolerance = get_tolerance(arguments);
  const RuleTree tree = parse_concrete_rule(arguments.get_required("rule"));
  ReadPlan plan;
  plan_rule(tree, plan);
  reject_relative_times(tree, plan);

  const std::string ruleset = arguments.has("ruleset")
                                  ? resolve_ruleset_name(arguments.get_required("ruleset"))
                                  : get_default_ruleset(plan.info(TableId(0)));
  Job job(make_job_settings());
  Dataset dataset(plan, make_empty_tables(plan), job);
  NormalizedRule rule = normalize_rule(tree, dataset);
  StoredRule typed;
  typed.rule = tree;
  const CheckResult result = evaluate_saved_rules({typed})[0];
  if (result.error) throw Failure(*result.error);
  const RuleRecord record{
      std::move(rule), {result.counts, result.counts.confidence().value_or(0)}, {}};

  update_renamed_rules(ruleset);
  const std::int64_t id = store_rules(plan, {&record, 1}, ruleset, kTypedOrigin, std::nullopt)[0];
  run_catalog_query(kAcceptTyped, {id, arguments.get_text("note"), tolerance});
  StoredRule saved = require_rule(id);
  if (load_baselines({&saved, 1}).empty()) save_baseline(saved, result.coverage, result.blamed);
  return SqlValue(id).datum;
}

Datum accept_function(FunctionCallInfo call) {
  const std::vector<std::int64_t> ids = lock_rule_id_arguments(Arguments(call));
  take_baselines(
      load_rules(get_first_column_ids(run_catalog_query(kSetStatus, {ids, "accepted"}))));
  return SqlValue(ids.size()).datum;
}

Datum reject_function(FunctionCallInfo call) {
  const std::vector<std::int64_t> ids = lock_rule_id_arguments(Arguments(call));
  run_catalog_query(kSetStatus, {ids, "rejected"});
  return SqlValue(ids.size()).datum;
}

Datum delete_rule_function(FunctionCallInfo call) {
  return SqlValue(delete_rules(lock_rule_id_arguments(Arguments(call)))).datum;
}

Datum delete_ruleset_function(FunctionCallInfo call) {
  require_writable("");
  const std::string ruleset = get_tenant_ruleset(Arguments(call).get_required("ruleset"));
  if (guarded(superuser)) run_catalog_query(kTakeOverRuleset, {get_caller_key(), ruleset});
  const std::optional<std::size_t> deleted_count = delete_own_ruleset(ruleset);
  if (!deleted_count) {
    throw Failure(ERRCODE_UNDEFINED_OBJECT, "you have no rule set " + quote_for_message(ruleset),
                  "", "ree_rules shows the rule sets and their owners.");
  }
  return SqlValue(*deleted_count).datum;
}

Datum annotate_function(FunctionCallInfo call) {
  const Arguments arguments(call);
  run_catalog_query("UPDATE ree_store.rules SET note = $2 WHERE rule_id = $1",
                    {lock_own_rule(arguments), arguments.get_text("note")});
  return 0;
}

Datum set_tolerance_function(FunctionCallInfo call) {
  const Arguments arguments(call);
  const std::int64_t id = lock_own_rule(arguments);
  for (const StoredRule& rule : load_rules({id})) {
    if (rule.origin == kMetricOrigin && arguments.has("tolerance")) reject_metric();
  }
  run_catalog_query(kSetTolerance, {id, get_tolerance(arguments)});
  return 0;
}

// The argument `matching`, with each value as its column's type prints it.
SqlValue normalize_matching(const Arguments& arguments, std::int64_t id, ReadSet& reads) {
  const std::string matching_text = arguments.get_required("matching");
  const std::vector<QueryRow> pairs =
      run_catalog_query(kSelectMatchingMembers, {SqlValue::jsonb(matching_text)});
  if (pairs.empty()) {
    reject_argument("matching", matching_text,
                    R"(Give columns and values, such as {"zip": "60601"}.)");
  }
  const RuleTree rule = require_rule(id).rule;
  const RuleVariable& subject = rule.variables[rule.get_subject_variable()];
  const TableInfo table = TableInfo::open(find_table(subject.schema, subject.table));
  std::vector<std::string> members;
  with_argument_context("matching", [&] {
    for (const QueryRow& pair : pairs) {
      const Attribute& column = table.require_column(get_text(pair[0].datum));
      const ValueType& type = *column.type;
      std::string value = "null";
      if (DatumGetBool(pair[2].datum) && type.oid != JSONBOID) {
        throw Failure(
            ERRCODE_INVALID_PARAMETER_VALUE,
            "column " + quote_for_message(column.name) + " is given a list", "",
            R"(Add an exception for each value. Write an SQL array as a string, such as "{1,2}".)");
      }
      if (!pair[1].is_null) {
        require_unambiguous_date(type.oid, get_text(pair[1].datum));
        const Datum datum = parse_datum(type.oid, get_text(pair[1].datum));
        value = format_datum(type.oid, datum);
        if (type.type_class != TypeClass::kInteger) value = quote_json_string(value);
        if (type.oid == BOOLOID) value = DatumGetBool(datum) ? "true" : "false";
      }
      members.push_back(quote_json_string(column.name) + ":" + value);
      reads.add(table, column.name);
    }
  });
  return SqlValue::jsonb("{" + join_strings(members, ",") + "}");
}

Datum add_exception_function(FunctionCallInfo call) {
  const Arguments arguments(call);
  const std::int64_t id = lock_own_rule(arguments);
  if (require_rule(id).origin == kMetricOrigin) reject_metric();
  ReadSet reads;
  const SqlValue matching = normalize_matching(arguments, id, reads);
  run_catalog_query(kUpsertException,
                    {id, matching, arguments.get_text("note"), reads.format_array()});
  return 0;
}

// Tries `matching` unnormalized first, since normalizing fails once its column has been dropped.
Datum delete_exception_function(FunctionCallInfo call) {
  const Arguments arguments(call);
  const std::int64_t id = lock_own_rule(arguments);
  const std::string matching_text = arguments.get_required("matching");
  ReadSet unused;
  if (run_catalog_query(kDeleteException, {id, SqlValue::jsonb(matching_text)}).empty() &&
      run_catalog_query(kDeleteException, {id, normalize_matching(arguments, id, unused)})
          .empty()) {
    throw Failure(ERRCODE_UNDEFINED_OBJECT,
                  "rule " + std::to_string(id) + " has no exception " + matching_text, "",
                  "ree_exceptions shows those that it has.");
  }
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_add_rule, ree::pg::add_rule_function)
REE_FUNCTION(ree_accept, ree::pg::accept_function)
REE_FUNCTION(ree_reject, ree::pg::reject_function)
REE_FUNCTION(ree_delete_rule, ree::pg::delete_rule_function)
REE_FUNCTION(ree_delete_ruleset, ree::pg::delete_ruleset_function)
REE_FUNCTION(ree_annotate, ree::pg::annotate_function)
REE_FUNCTION(ree_set_tolerance, ree::pg::set_tolerance_function)
REE_FUNCTION(ree_add_exception, ree::pg::add_exception_function)
REE_FUNCTION(ree_delete_exception, ree::pg::delete_exception_function)
