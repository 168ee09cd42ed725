#include "postgres/monitoring/failure_causes.h"

#include <algorithm>
#include <format>

#include "postgres/catalog/catalog_query.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

using monitoring::Metric;

// The metrics in force of the caller's watches of the tables $3, other than the set $2.
constexpr const char* kSelectOtherMetrics = R"(
  SELECT ruleset, array_agg(rule_id)
  FROM ree_store.watches w JOIN ree_store.rules r USING (owner, ruleset)
  WHERE owner = $1 AND ruleset <> $2 AND origin = 'metric' AND status <> 'rejected'
    AND ree_store.is_same_tenant(w.reads)
    AND ruleset = ANY (ARRAY(SELECT ruleset FROM ree_store.watches
                             WHERE owner = $1 AND ree_store.get_table_name(reads, source) = ANY ($3)))
  GROUP BY ruleset ORDER BY ruleset COLLATE "C")";

// Whether a change in the number of rows of `table` can make `effect` fail. It cannot make a value
// wrong, so it does not explain the failures that earlier loads have left.
bool follows_from_row_count(const CheckedRule& effect, const RuleVariable& table,
                            bool has_duplicates) {
  const RuleTree& rule = effect.stored.rule;
  if (const std::optional<MetricCall> call = get_metric_call(rule))
    return call->metric == Metric::kFreshness && effect.status.new_rows == 0U;
  for (Var var; var < rule.variables.size(); ++var) {
    if (rule.variables[var].schema != table.schema || rule.variables[var].table != table.table)
      continue;
    const bool is_subject = var == rule.get_subject_variable();
    if (has_duplicates ? rule.is_key() || rule.variables.size() > 1
                       : effect.status.name != "new" ||
                             (!is_subject && (rule.is_aggregate() || rule.is_key()))) {
      return true;
    }
  }
  return false;
}

// `outcome` is the failure of `metric`.
bool explains_failure(const StoredRule& metric, const MetricCheck::Outcome& outcome,
                      const CheckedRule& effect) {
  if (!effect.status.failed || effect.stored.rule.variables.empty()) return false;
  const RuleVariable& table = metric.rule.variables[0];
  if (uses_any_column(effect.stored.rule, table, outcome.columns)) return true;
  if (effect.result.error || !outcome.load_rows)
    return effect.status.detail == outcome.status.detail;
  const Metric kind = get_metric_call(metric.rule)->metric;
  return (kind == Metric::kVolume || kind == Metric::kDuplicates) &&
         follows_from_row_count(effect, table, kind == Metric::kDuplicates);
}

// Whole-table metrics are the more basic causes, and NULLs more basic than distributions.
auto get_cause_rank(const StoredRule& rule) {
  const std::optional<MetricCall> call = get_metric_call(rule.rule);
  return std::tuple(!call, call ? call->metric : Metric{}, rule.id);
}

void name_cause(CheckedRule& effect, const std::string& cause) {
  effect.status.detail =
      std::format("Follows from rule {}. {}", cause, effect.status.detail.value_or(""));
}

}  // namespace

void group_by_cause(std::vector<CheckedRule>& rules,
                    const std::optional<MetricCheck>& metric_check) {
  std::ranges::sort(rules, {}, [](const CheckedRule& rule) {
    return std::pair(!rule.status.failed, rule.status.failed
                                              ? get_cause_rank(rule.stored)
                                              : std::tuple(true, Metric{}, rule.stored.id));
  });
  for (auto cause = rules.begin(); cause != rules.end() && cause->status.failed;) {
    auto end = cause + 1;
    if (cause->stored.origin == kMetricOrigin) {
      const MetricCheck::Outcome outcome = metric_check->get_outcome(cause->stored);
      end = std::stable_partition(end, rules.end(), [&](const CheckedRule& rule) {
        return explains_failure(cause->stored, outcome, rule);
      });
      for (auto effect = cause + 1; effect != end; ++effect) {
        effect->cause_id = cause->stored.id;
        name_cause(*effect, std::to_string(cause->stored.id));
      }
    }
    cause = end;
  }
}

void find_causes_in_other_sets(std::vector<CheckedRule>& rules, const std::string& ruleset,
                               const std::optional<std::string>& recent, double max_drop) {
  std::vector<CheckedRule*> effects;
  std::vector<std::string> tables;
  for (CheckedRule& rule : rules) {
    if (!rule.status.failed || rule.cause_id || rule.stored.origin == kMetricOrigin) continue;
    effects.push_back(&rule);
    for (const RuleVariable& variable : rule.stored.rule.variables)
      tables.push_back(quote_qualified_name(variable.schema, variable.table));
  }
  if (tables.empty()) return;
  for (const QueryRow& row :
       run_catalog_query(kSelectOtherMetrics, {get_caller_key(), ruleset, tables})) {
    std::vector<StoredRule> metrics = load_metrics(row[1].datum);
    if (metrics.empty() || effects.empty()) continue;
    std::ranges::sort(metrics, {}, get_cause_rank);
    const MetricCheck check(metrics, recent, max_drop);
    for (const StoredRule& metric : metrics) {
      const MetricCheck::Outcome outcome = check.get_outcome(metric);
      std::erase_if(effects, [&](CheckedRule* effect) {
        if (!outcome.status.failed || !explains_failure(metric, outcome, *effect)) return false;
        effect->other_set_cause_id = metric.id;
        name_cause(*effect, std::format("{} of rule set {}", metric.id,
                                        quote_for_message(get_text(row[0].datum))));
        return true;
      });
    }
  }
}

void sort_by_cause(std::vector<CheckedRule>& rules) {
  // For each failure, the position of its cause, or else its own.
  std::map<std::int64_t, std::size_t> positions;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (rules[i].status.failed)
      positions[rules[i].stored.id] = rules[i].cause_id ? positions.at(*rules[i].cause_id) : i;
  }
  std::ranges::stable_sort(rules, {}, [&](const CheckedRule& rule) {
    if (!rule.status.failed) return std::pair(SIZE_MAX, false);
    const auto cause = positions.find(rule.other_set_cause_id.value_or(0));
    return cause != positions.end() ? std::pair(cause->second, true)
                                    : std::pair(positions.at(rule.stored.id), false);
  });
}

}  // namespace ree::pg
