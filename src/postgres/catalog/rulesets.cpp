#include "postgres/catalog/rulesets.h"

#include <algorithm>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/given_rule.h"
#include "postgres/catalog/rule_store.h"
#include "postgres/catalog/stored_names.h"
#include "postgres/security/tenant.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <catalog/namespace.h>
}

namespace ree::pg {
namespace {

constexpr std::size_t kMaxRulesetBytes = 300;

constexpr const char* kSelectOtherTenantReads = R"(
  SELECT reads
  FROM (SELECT ruleset, owner, reads FROM ree_store.runs
        UNION ALL
        SELECT ruleset, owner, reads FROM ree_store.rules) AS entry
  WHERE owner = $1 AND ruleset = $2 AND NOT ree_store.is_same_tenant(reads) LIMIT 1)";

// $2 is the name as given, $3 its last part, and $4 the same as a qualified table name or NULL.
constexpr const char* kSelectRulesetByName = R"(
  SELECT ruleset
  FROM (SELECT ruleset, owner, reads, source FROM ree_store.runs
        UNION ALL
        SELECT ruleset, owner, reads, tables[1] FROM ree_store.rules WHERE run_id IS NULL) AS entry
  WHERE (ruleset = $2 OR ruleset = $4
         OR ruleset = $3 AND ($4 IS NULL OR ree_store.get_table_name(reads, source) = $4))
    AND (owner = $1 OR ree_store.may_read($1, owner, reads))
  ORDER BY owner = $1 DESC, ruleset = $2 DESC, ruleset LIMIT 1)";

// A set that is about table $2 and has one of its earlier names. With $3, only the caller's own.
constexpr const char* kSelectRulesetByEarlierName = R"(
  SELECT ruleset
  FROM (SELECT ruleset, owner, reads, source FROM ree_store.runs
        UNION ALL
        SELECT ruleset, owner, reads, tables[1] FROM ree_store.rules WHERE run_id IS NULL) AS entry
  WHERE ruleset = ANY (ARRAY(SELECT DISTINCT unnest(ARRAY[name, (parse_ident(name))[2]])
                             FROM ree_store.table_identities, unnest(recent_names || former_names) AS name
                             WHERE table_oid = to_regclass($2)))
    AND ree_store.get_table_name(reads, source) = $2
    AND (owner = $1 OR NOT $3 AND ree_store.may_read($1, owner, reads))
  ORDER BY owner = $1 DESC, ruleset LIMIT 1)";

constexpr const char* kSelectRulesetSource = R"(
  SELECT coalesce(
    (SELECT ree_store.get_table_name(reads, source) FROM ree_store.runs WHERE owner = $1 AND ruleset = $2),
    (SELECT ree_store.get_table_name(reads, tables[1]) FROM ree_store.rules
     WHERE owner = $1 AND ruleset = $2 AND (parse_ident(tables[1]))[2] = $2 ORDER BY rule_id LIMIT 1)))";

constexpr const char* kSelectRenamedRules = R"(
  SELECT rule_id FROM ree_store.rules
  WHERE owner = $1 AND ruleset = $2 AND rule <> ree_store.get_rule_text(reads, tables, rule))";

// Two rules may exchange identities, so each gives up its own before any gets the new one.
constexpr const char* kRenameRules = R"(
  WITH predicates AS (
    UPDATE ree_store.predicates p
    SET left_table = ree_store.get_table_name(r.reads, left_table),
        left_column = ree_store.get_column_name(r.reads, left_table, left_column),
        right_table = ree_store.get_table_name(r.reads, right_table),
        right_column = ree_store.get_column_name(r.reads, right_table, right_column)
    FROM ree_store.rules r WHERE r.rule_id = p.rule_id AND p.rule_id = ANY ($1))
  UPDATE ree_store.rules
  SET rule = ree_store.get_rule_text(reads, tables, rule), tables = ree_store.get_table_names(reads, tables),
      identity = gen_random_uuid()
  WHERE rule_id = ANY ($1)
  RETURNING rule_id, reads)";

// Changes nothing and returns no row if another rule of the set has the identity $2.
constexpr const char* kSetRuleDigests = R"(
  WITH previous AS (
    SELECT rule_id, meaning FROM ree_store.rules r
    WHERE rule_id = $1 AND NOT EXISTS (SELECT FROM ree_store.rules
                                       WHERE (ruleset, owner, identity) = (r.ruleset, r.owner, $2::uuid))),
  baselines AS (UPDATE ree_store.baselines SET meaning = $3::uuid WHERE (rule_id, meaning) IN (TABLE previous))
  UPDATE ree_store.rules SET identity = $2::uuid, meaning = $3::uuid, reads = $4::text[]
  WHERE rule_id = (SELECT rule_id FROM previous) RETURNING rule_id)";

constexpr const char* kConfirmTableNames = R"(
  SELECT ree_store.confirm_table_name(to_regclass(name))
  FROM (SELECT DISTINCT unnest(ree_store.get_table_names(reads, tables))
        FROM ree_store.rules WHERE rule_id = ANY ($1)) AS used (name))";

constexpr const char* kDeleteRuleset = R"(
  WITH run AS (DELETE FROM ree_store.runs WHERE owner = $1 AND ruleset = $2 RETURNING 1),
       model AS (DELETE FROM ree_store.pruning_models WHERE owner = $1 AND ruleset = $2),
       watch AS (DELETE FROM ree_store.watches WHERE owner = $1 AND ruleset = $2 RETURNING 1),
       changes AS (DELETE FROM ree_store.changes WHERE owner = $1 AND ruleset = $2)
  TABLE run UNION ALL TABLE watch)";

std::optional<std::string> query_optional_text(const char* sql,
                                               const std::vector<SqlValue>& parameters) {
  const std::vector<QueryRow> rows = run_catalog_query(sql, parameters);
  if (rows.empty() || rows[0][0].is_null) return std::nullopt;
  return get_text(rows[0][0].datum);
}

// resolve_ruleset(ruleset text)
Datum resolve_ruleset_function(FunctionCallInfo fcinfo) {
  return SqlValue(resolve_ruleset_name(get_text(PG_GETARG_DATUM(0)))).datum;
}

}  // namespace

void check_ruleset_name(const Arguments& arguments) {
  const std::optional<std::string> ruleset = arguments.get_text("ruleset");
  if (ruleset && (ruleset->empty() || ruleset->size() > kMaxRulesetBytes)) {
    reject_argument("ruleset", std::to_string(ruleset->size()) + " bytes",
                    "Give a name of 1 to " + std::to_string(kMaxRulesetBytes) + " bytes.");
  }
}

std::string get_tenant_ruleset(const std::string& name) {
  const std::vector<QueryRow> rows =
      run_catalog_query(kSelectOtherTenantReads, {get_caller_key(), name});
  if (rows.empty()) return name;
  return name + "@" + get_tenant_digest(StoredNames(rows[0][0].datum).get_entries());
}

std::string resolve_ruleset_name(const std::string& name) {
  const std::vector<std::string> parts = split_identifiers(name);
  if (parts.empty() || parts.size() > 2) return get_tenant_ruleset(name);
  std::optional<std::string> table;
  if (parts.size() == 2) table = quote_qualified_name(parts[0], parts[1]);
  std::optional<std::string> ruleset =
      query_optional_text(kSelectRulesetByName, {get_caller_key(), name, parts.back(), table});
  if (!ruleset && !table) {
    table = get_qualified_table_name(guarded([&] { return RelnameGetRelid(parts[0].c_str()); }));
  }
  if (!ruleset && !table->empty()) {
    ruleset = query_optional_text(kSelectRulesetByEarlierName, {get_caller_key(), table, false});
  }
  return get_tenant_ruleset(ruleset.value_or(name));
}

std::string get_default_ruleset(const TableInfo& source) {
  const std::string qualified = source.qualified_name();
  const std::optional<std::string> ruleset_source =
      query_optional_text(kSelectRulesetSource, {get_caller_key(), source.name});
  if (ruleset_source == qualified) return get_tenant_ruleset(source.name);
  if (const auto ruleset =
          query_optional_text(kSelectRulesetByEarlierName, {get_caller_key(), qualified, true})) {
    return get_tenant_ruleset(*ruleset);
  }
  if (!ruleset_source) return get_tenant_ruleset(source.name);
  report_message(NOTICE, "saving the rules as rule set " + quote_for_message(qualified),
                 "Rule set " + quote_for_message(source.name) + " is about another table.");
  return get_tenant_ruleset(qualified);
}

void update_renamed_rules(const std::string& ruleset) {
  const ScratchMemory scratch;
  std::vector<std::int64_t> ids =
      get_first_column_ids(run_catalog_query(kSelectRenamedRules, {get_caller_key(), ruleset}));
  if (ids.empty()) return;
  const std::vector<StoredRule> rules = load_rules(lock_own_rules(ids));
  ids.assign_range(rules | std::views::transform(&StoredRule::id));
  for (const QueryRow& row : run_catalog_query(kRenameRules, {ids})) {
    const StoredRule& rule =
        *std::ranges::lower_bound(rules, DatumGetInt64(row[0].datum), {}, &StoredRule::id);
    const RuleDigests digests = compute_rule_digests(rule);
    const std::string reads = format_read_entries(StoredNames(row[1].datum).translate_entries());
    int repeat = 0;
    while (run_catalog_query(
               kSetRuleDigests,
               {rule.id, make_rule_identity(digests.structure, repeat), digests.meaning, reads})
               .empty()) {
      ++repeat;
    }
  }
}

std::optional<std::size_t> delete_own_ruleset(const std::string& ruleset) {
  const bool had_entry = !run_catalog_query(kDeleteRuleset, {get_caller_key(), ruleset}).empty();
  const std::size_t deleted_count = delete_rules(get_first_column_ids(
      run_catalog_query("SELECT rule_id FROM ree_store.rules WHERE owner = $1 AND ruleset = $2",
                        {get_caller_key(), ruleset})));
  return had_entry || deleted_count > 0 ? std::optional(deleted_count) : std::nullopt;
}

void confirm_table_names(const std::vector<std::int64_t>& ids) {
  run_catalog_query(kConfirmTableNames, {ids});
}

}  // namespace ree::pg

REE_FUNCTION(ree_resolve_ruleset, ree::pg::resolve_ruleset_function)
