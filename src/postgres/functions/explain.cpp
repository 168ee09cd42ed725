// ree_explain: reruns a saved or default discovery and reports its verdict on one rule.
#include "ree/discovery/explain.h"
#include "postgres/catalog/run_store.h"
#include "postgres/checks/rule_counting.h"
#include "postgres/discovery/discovery_request.h"
#include "postgres/discovery/generated_verdict.h"
#include "postgres/expressions/lowering.h"
#include "postgres/parser/binding.h"
#include "postgres/parser/rule_parser.h"
#include "postgres/runtime/settings.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

// Returns the arguments of the saved run, or else the defaults for the tables in `rule_plan`.
Arguments get_discovery_arguments(const std::optional<std::string>& ruleset,
                                  const ReadPlan& rule_plan) {
  const TableInfo& source = rule_plan.info(TableId(0));
  if (std::optional<Arguments> saved = load_run_arguments(ruleset, source)) return *saved;
  if (ruleset) {
    reject_argument("ruleset", quote_for_message(*ruleset),
                    "Name a rule set that you saved with ree_discover; ree_runs lists them.");
  }
  std::vector<std::string> related;
  for (TableId table(1); table < rule_plan.entries().size(); ++table) {
    related.push_back(rule_plan.info(table).qualified_name());
  }
  Arguments arguments;
  arguments.set("source", {source.qualified_name()});
  arguments.set("related", related);
  return arguments;
}

// Returns the reason if a discovery over `searched` cannot reach the rule's tables.
std::optional<std::string> check_tables_searched(const ReadPlan& rule_plan,
                                                 const ReadPlan& searched) {
  for (const ReadPlan::Entry& entry : rule_plan.entries()) {
    if (!searched.find(entry.info.oid)) {
      return "Table " + entry.info.sql_name + " was neither the source nor related.";
    }
  }
  const TableInfo& source = searched.info(TableId(0));
  if (rule_plan.info(TableId(0)).oid == source.oid) return std::nullopt;
  return "The first variable does not range over the source, " + source.sql_name + ".";
}

Datum execute_explain(FunctionCallInfo call) {
  const Arguments given(call);
  const RuleTree named = parse_rule(given.get_required("rule"));
  ReadPlan rule_plan;
  plan_rule(named, rule_plan);
  const Arguments arguments = get_discovery_arguments(given.get_text("ruleset"), rule_plan);
  const DiscoveryRequest request(arguments);
  Job job(make_job_settings());
  bool has_wildcard = false;
  for_each_rule_node<ast::Wildcard>(named, [&](const ast::Wildcard&) { has_wildcard = true; });
  const auto count_rule = [&] {
    StoredRule typed;
    typed.rule = named;
    return has_wildcard ? Counts{} : measure_saved_rules({typed}, job)[0];
  };
  const auto make_row = [&](const GeneratedVerdict& verdict, const Counts& counts) {
    return make_result_row(call, {verdict.verdict, verdict.reason, verdict.because, counts.support,
                                  counts.violations, counts.confidence()});
  };
  if (const auto reason = check_tables_searched(rule_plan, request.plan())) {
    return make_row({"not searched", *reason}, count_rule());
  }

  ReadPlan plan = request.plan();
  plan_rule(named, plan);
  Dataset dataset(plan, job);
  const bool is_in_lattice = !requires_sql(named, rule_plan) && !named.is_key();
  const std::optional<Rule> rule =
      is_in_lattice ? std::optional(bind_rule(named, dataset, true)) : std::nullopt;
  DiscoverOptions options = request.bind(dataset, true);
  options.deadline.reset();
  options.pruning_model = load_pruning_model(arguments, dataset.info(TableId(0)));
  const Explanation explanation =
      rule ? explain(dataset.db(), options, *rule, job)
           : Explanation{
                 "not searched", "The search does not cover rules of this kind.", {}, count_rule()};
  GeneratedVerdict verdict{explanation.verdict, explanation.reason};
  for (const Rule& other : explanation.because)
    verdict.because.push_back(deparse_rule(dataset.db(), other));
  if (!has_wildcard && (verdict.verdict == "not searched" ||
                        (verdict.verdict == "implied" && verdict.because.empty()))) {
    verdict = explain_generated_rule(named, explanation.counts, dataset, options).value_or(verdict);
  }
  return make_row(verdict, explanation.counts);
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_explain, ree::pg::execute_explain)
