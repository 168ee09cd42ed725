// The SQL functions ree_export, ree_export_dbt, ree_ruleset and ree_describe.
#include <algorithm>
#include <format>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/given_rule.h"
#include "postgres/catalog/rulesets.h"
#include "postgres/export/dbt_project.h"
#include "postgres/export/export_scripts.h"
#include "postgres/export/rule_description.h"
#include "postgres/monitoring/metrics.h"

namespace ree::pg {
namespace {

enum class ExportFormat { kJson, kSql, kConstraints, kDbt, kGraphviz };

constexpr const char* kRankRules = R"(
  SELECT rule_id FROM ree_store.rules
  WHERE rule_id = ANY ($1) AND status = ANY ($2)
  ORDER BY score DESC, rule COLLATE "C", meaning)";

// Returns the rules that the arguments rule_ids and only_accepted select, by descending score.
std::vector<std::int64_t> select_ranked_rule_ids(const std::string& ruleset,
                                                 const Arguments& arguments, bool with_rejected) {
  std::vector<std::int64_t> ids = get_ruleset_rule_ids(ruleset);
  if (arguments.has("rule_ids")) {
    std::vector<std::int64_t> selected_ids;
    for (const std::string& id : arguments.get_list("rule_ids")) {
      if (!std::ranges::binary_search(ids, selected_ids.emplace_back(std::stoll(id)))) {
        reject_argument("rule_ids", id,
                        "Give rules of rule set " + quote_for_message(ruleset) + ".");
      }
    }
    ids = std::move(selected_ids);
  }
  std::vector<std::string> statuses = {"accepted"};
  if (!arguments.get_flag("only_accepted").value_or(false)) {
    statuses.emplace_back("discovered");
    if (with_rejected) statuses.emplace_back("rejected");
  }
  return get_first_column_ids(run_catalog_query(kRankRules, {ids, statuses}));
}

std::vector<StoredRule> load_rules_in_order(const std::vector<std::int64_t>& ids) {
  std::map<std::int64_t, std::size_t> ranks;
  for (const std::int64_t id : ids) ranks.emplace(id, ranks.size());
  std::vector<StoredRule> rules = load_rules(ids);
  std::ranges::sort(rules, {}, [&](const StoredRule& rule) { return ranks.at(rule.id); });
  return rules;
}

void remove_metrics(std::vector<StoredRule>& rules) {
  const auto is_metric = [](const StoredRule& rule) { return rule.origin == kMetricOrigin; };
  if (const std::size_t metric_count = std::erase_if(rules, is_metric)) {
    report_message(NOTICE, std::format("left out {} load metrics", metric_count),
                   "They need the history of loads, which only ree_check has.");
  }
}

Datum export_ruleset(const Arguments& arguments) {
  const auto format = static_cast<ExportFormat>(
      arguments.get_choice("format", {"json", "sql", "constraints", "dbt", "graphviz"})
          .value_or(0));
  const std::string ruleset = resolve_ruleset_name(arguments.get_required("ruleset"));
  const std::vector<std::int64_t> ids =
      select_ranked_rule_ids(ruleset, arguments, format == ExportFormat::kJson);
  if (ids.empty())
    report_message(NOTICE, "rule set " + quote_for_message(ruleset) + " has no rule to export");
  if (format == ExportFormat::kJson) {
    return run_catalog_query("SELECT ree_store.write_document($1, $2, $3)",
                             {get_caller_key(), ruleset, ids})[0][0]
        .datum;
  }
  if (format == ExportFormat::kGraphviz) {
    return run_catalog_query("SELECT ree_store.graphviz($1, $2)", {ruleset, ids})[0][0].datum;
  }
  std::vector<StoredRule> rules = load_rules_in_order(ids);
  remove_metrics(rules);
  if (format == ExportFormat::kDbt) return SqlValue(write_dbt_test(rules)).datum;
  return SqlValue(
             format_comment("Rule set " + quote_for_message(ruleset) + ", written by ree_export.") +
             (format == ExportFormat::kSql ? write_sql_script(rules)
                                           : write_constraints_script(rules)))
      .datum;
}

Datum export_function(FunctionCallInfo call) {
  Datum text = 0;
  with_one_snapshot([&] { text = export_ruleset(Arguments(call)); });
  return text;
}

Datum execute_export_dbt(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  if (arguments.get_list("rulesets").empty())
    reject_argument("rulesets", "an empty list", "Name at least one rule set.");
  with_one_snapshot([&] {
    std::vector<std::int64_t> ids;
    for (const std::string& name : arguments.get_list("rulesets"))
      ids.append_range(select_ranked_rule_ids(resolve_ruleset_name(name), arguments, false));
    std::vector<StoredRule> rules = load_rules(ids);
    remove_metrics(rules);
    for (const auto& [path, content] : write_dbt_project(rules, arguments.get_list("models")))
      result.add({path, content});
  });
  return 0;
}

Datum ruleset_function(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  std::int64_t rank = 0;
  for (const std::int64_t id : select_ranked_rule_ids(
           resolve_ruleset_name(arguments.get_required("ruleset")), arguments, false)) {
    result.add({id, ++rank});
  }
  return 0;
}

Datum describe_function(FunctionCallInfo call) {
  return SqlValue(describe_rule(get_rule_argument(Arguments(call)).rule)).datum;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_export, ree::pg::export_function)
REE_FUNCTION(ree_export_dbt, ree::pg::execute_export_dbt)
REE_FUNCTION(ree_ruleset, ree::pg::ruleset_function)
REE_FUNCTION(ree_describe, ree::pg::describe_function)
