#include "postgres/checks/rule_evaluation.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "postgres/catalog/exemptions.h"
#include "postgres/checks/check_status.h"
#include "postgres/checks/evaluation_observer.h"
#include "postgres/checks/evaluation_plan.h"
#include "postgres/checks/recent_filter.h"
#include "postgres/cluster/work_order.h"
#include "postgres/expressions/lowering.h"
#include "postgres/monitoring/metrics.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/runtime/time_zone.h"
#include "ree/common/assert.h"
#include "ree/monitoring/sentences.h"

namespace ree::pg {
namespace {

// Comparisons between columns are cached for each scan, so each time zone needs its own scan.
struct TimeZoneBatch {
  std::vector<std::size_t> input_indexes;
  EvaluationPlan plan;
  std::vector<CheckResult> results;

  // Returns the tables of the rules that have no error.
  [[nodiscard]] std::vector<TableId> get_valid_tables() const {
    std::vector<TableId> tables;
    for (const auto& [table, result] : std::views::zip(plan.tables, results)) {
      if (!result.error) tables.push_back(table);
    }
    return tables;
  }
};

enum class Executor : std::uint8_t { kMemory, kSql, kIncremental };

struct BatchKey {
  std::string time_zone;
  Executor executor = Executor::kMemory;
  std::string table{};  // for kIncremental

  friend auto operator<=>(const BatchKey&, const BatchKey&) = default;
};

// An invalid rule gets its error from plan_batch.
BatchKey get_batch_key(const StoredRule& stored, bool is_incremental) {
  bool needs_sql = false;
  if (stored.rule.has_expression() &&
      (stored.rule.variables.size() > 1 || !stored.rule.tableau.empty())) {
    run_in_subtransaction([&] {
      ReadPlan plan;
      plan_saved_rule(stored, plan);
      needs_sql = requires_sql(stored.rule, plan);
    });
  }
  if (needs_sql) return {stored.time_zone, Executor::kSql};
  if (!is_incremental || !is_incremental_rule(stored.rule)) return {stored.time_zone};
  return {stored.time_zone, Executor::kIncremental,
          stored.rule.variables[stored.rule.get_subject_variable()].sql_name};
}

void plan_batch(const std::string& time_zone, TimeZoneBatch& batch) {
  EvaluationPlan& plan = batch.plan;
  plan.tables.resize(plan.rules.size());
  batch.results.resize(plan.rules.size());
  for_each_valid_rule(batch.results, [&](std::size_t i) {
    with_time_zone(time_zone, [&] { plan_saved_rule(plan.rules[i], plan.reads); });
    plan.tables[i] = get_subject_table(plan.rules[i].rule, plan.reads);
    plan.reads.add_primary_key(plan.tables[i]);
  });
}

// Throws Failure if no table has all the columns of `recent`.
void plan_recent_filters(const std::string& recent, std::map<BatchKey, TimeZoneBatch>& batches) {
  bool has_filter = false;
  for (auto& [key, batch] : batches) {
    const std::vector<TableId> tables = batch.get_valid_tables();
    if (tables.empty()) continue;
    with_time_zone(key.time_zone, [&] {
      batch.plan.recent_filters = plan_recent_filter(recent, tables, batch.plan.reads);
    });
    has_filter |= !batch.plan.recent_filters.empty();
  }
  for (TimeZoneBatch& batch : batches | std::views::values) {
    const std::vector<TableId> tables = batch.get_valid_tables();
    if (!has_filter && !tables.empty()) reject_recent_filter(recent, tables[0], batch.plan.reads);
  }
}

std::vector<CheckResult> evaluate_with_observer(const TimeZoneBatch& batch) {
  EvaluationPlan plan = batch.plan;
  plan.observer = active_evaluation_observer;
  for (const TableId table : batch.get_valid_tables())
    plan.observer->add_columns(plan.reads, table);
  return evaluate_in_memory(plan, batch.results);
}

std::vector<CheckResult> evaluate_batch(const TimeZoneBatch& batch, Executor executor) {
  try {
    if (executor == Executor::kMemory && active_evaluation_observer != nullptr)
      return evaluate_with_observer(batch);
    if (executor == Executor::kIncremental && !batch.plan.recent_filters.empty())
      return evaluate_incrementally(batch.plan, batch.results);
    if (executor != Executor::kSql) return evaluate_in_memory(batch.plan, batch.results);
  } catch (const MemoryBudgetExceeded&) {
    return evaluate_beyond_memory(batch.plan, batch.results);
  }
  return evaluate_beyond_memory(batch.plan, batch.results);
}

std::map<BatchKey, TimeZoneBatch> plan_batches(const std::vector<StoredRule>& rules,
                                               const std::set<std::int64_t>& incremental_ids) {
  std::map<BatchKey, TimeZoneBatch> batches;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    TimeZoneBatch& batch = batches[get_batch_key(rules[i], incremental_ids.contains(rules[i].id))];
    batch.input_indexes.push_back(i);
    batch.plan.rules.push_back(rules[i]);
  }
  for (auto& [key, batch] : batches) plan_batch(key.time_zone, batch);
  return batches;
}

std::vector<CheckResult> evaluate_batches(std::map<BatchKey, TimeZoneBatch>& batches,
                                          std::size_t rule_count) {
  std::vector<CheckResult> results(rule_count);
  for (auto& [key, batch] : batches) {
    if (!batch.get_valid_tables().empty())
      with_time_zone(key.time_zone, [&] { batch.results = evaluate_batch(batch, key.executor); });
    REE_ASSERT(batch.results.size() == batch.input_indexes.size());
    for (auto [index, result] : std::views::zip(batch.input_indexes, batch.results)) {
      results[index] = std::move(result);
    }
  }
  return results;
}

void report_new_known_rows(const StoredRule& rule, const Fingerprints& blamed,
                           const Fingerprints& known) {
  const std::size_t row_count = subtract_fingerprints(blamed, known).size();
  if (row_count == 0 || !are_comparable(blamed, known)) return;
  report_message(
      NOTICE, "new violations of an accepted rule are now known",
      std::format("Rule {} had {} more than its baseline. No later check fails for that.", rule.id,
                  monitoring::format_count(static_cast<double>(row_count), "row")),
      "ree_violations lists the rows, and ree_repair can correct them.");
}

std::map<std::int64_t, Failure> replace_baselines(std::vector<StoredRule> rules,
                                                  bool accepts_rates) {
  std::erase_if(rules, [](const StoredRule& rule) { return rule.origin == kMetricOrigin; });
  // On a copy, since the new baselines get the current version of fingerprints.
  std::vector<StoredRule> previous = rules;
  const std::map<std::int64_t, Baseline> baselines = load_baselines(previous);
  const std::map<std::int64_t, CheckHistory> histories = load_check_histories(previous);
  const std::vector<CheckResult> results = evaluate_saved_rules(rules);
  std::map<std::int64_t, Failure> errors;
  for (const auto& [rule, result] : std::views::zip(rules, results)) {
    if (result.error) {
      errors.emplace(rule.id, *result.error);
      continue;
    }
    if (accepts_rates) {
      const CheckHistory& history = histories.at(rule.id);
      const double rate = get_acknowledged_rate(
          rule, result, baselines.contains(rule.id) ? &baselines.at(rule.id) : nullptr, history);
      if (rate != history.acknowledged_rate) save_acknowledged_rate(rule, rate);
    }
    if (!accepts_rates && baselines.contains(rule.id) &&
        std::ranges::find(previous, rule.id, &StoredRule::id)->fingerprint_version ==
            rule.fingerprint_version)
      report_new_known_rows(rule, result.blamed, baselines.at(rule.id).blamed);
    save_baseline(rule, result.coverage, result.blamed);
  }
  return errors;
}

}  // namespace

void for_each_valid_rule(std::vector<CheckResult>& results,
                         const std::function<void(std::size_t)>& step) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].error) results[i].error = run_in_subtransaction([&] { step(i); });
  }
}

std::vector<CheckResult> evaluate_saved_rules(const std::vector<StoredRule>& rules,
                                              const std::optional<std::string>& recent,
                                              const std::set<std::int64_t>& incremental_ids,
                                              const std::optional<LoadLocation>& load_location) {
  std::map<BatchKey, TimeZoneBatch> batches = plan_batches(rules, incremental_ids);
  for (auto& entry : batches) entry.second.plan.load_location = load_location;
  if (recent) plan_recent_filters(*recent, batches);
  return evaluate_batches(batches, rules.size());
}

std::vector<CheckResult> backtest_saved_rules(const std::vector<StoredRule>& rules, Oid source,
                                              const std::optional<std::string>& arrival) {
  std::map<BatchKey, TimeZoneBatch> batches = plan_batches(rules, {});
  for (TimeZoneBatch& batch : batches | std::views::values) {
    batch.plan.counts_loads = true;
    const std::optional<TableId> table = batch.plan.reads.find(source);
    if (!table || !arrival) continue;
    batch.plan.reads.add_column(*table, *arrival);
    batch.plan.arrival = {*table, *arrival};
  }
  std::vector<CheckResult> results;
  with_stable_scans([&] { results = evaluate_batches(batches, rules.size()); });
  for (CheckResult& result : results) {
    if (result.loads.empty()) result.loads = {result.get_violation_count()};
  }
  return results;
}

bool uses_any_column(const RuleTree& rule, const RuleVariable& table,
                     const std::vector<std::string>& columns) {
  bool is_used = false;
  for_each_rule_node<ast::Column>(rule, [&](const ast::Column& column) {
    const RuleVariable& variable = rule.variables[column.var];
    is_used |= variable.schema == table.schema && variable.table == table.table &&
               std::ranges::contains(columns, column.name);
  });
  return is_used;
}

void take_baselines(std::vector<StoredRule> rules) {
  for (const auto& [id, error] : replace_baselines(std::move(rules), false))
    report_message(WARNING, std::format("rule {} cannot be counted: {}", id, error.what()));
}

std::map<std::int64_t, Failure> acknowledge_violations(std::vector<StoredRule> rules) {
  return replace_baselines(std::move(rules), true);
}

}  // namespace ree::pg
