#include "postgres/checks/rule_counting.h"

#include <algorithm>
#include <array>

#include "postgres/catalog/exemptions.h"
#include "postgres/checks/evaluation_plan.h"
#include "postgres/expressions/lowering.h"
#include "postgres/sqlgen/query_batch.h"

namespace ree::pg {
namespace {

std::vector<Counts> measure_in_memory(const std::vector<StoredRule>& rules, const ReadPlan& plan,
                                      Job& job) {
  Dataset dataset(plan, job);
  std::vector<Rule> bound;
  bound.reserve(rules.size());
  for (const StoredRule& rule : rules) bound.push_back(bind_saved_rule(rule, dataset));
  std::vector<Counts> counts;
  counts.reserve(rules.size());
  for (const Rule& rule : bound) counts.push_back(measure_rule(dataset.db(), rule, job));
  return counts;
}

std::vector<Counts> measure_batch(const std::vector<StoredRule>& rules, bool uses_sql, Job& job) {
  if (rules.empty()) return {};
  ReadPlan plan;
  for (const StoredRule& rule : rules) plan_saved_rule(rule, plan);
  try {
    if (!uses_sql) return measure_in_memory(rules, plan, job);
  } catch (const MemoryBudgetExceeded&) {
    // A query would call the model on every pair of rows.
    if (std::ranges::any_of(rules, &RuleTree::has_model, &StoredRule::rule)) throw;
  }
  Dataset empty_dataset(plan, make_empty_tables(plan), job);
  for (const StoredRule& rule : rules) validate_saved_rule(rule, empty_dataset);
  std::vector<Counts> counts;
  with_snapshot(plan, [&] { counts = count_beyond_memory(rules, job); });
  return counts;
}

}  // namespace

std::vector<std::expected<Counts, Failure>> try_count_beyond_memory(
    const std::vector<StoredRule>& rules, Job& job) {
  EvaluationPlan plan;
  plan.rules = rules;
  plan.tables.resize(rules.size());
  std::vector<CheckResult> results(rules.size());
  for_each_valid_rule(results, [&](std::size_t i) {
    plan_saved_rule(rules[i], plan.reads);
    plan.tables[i] = get_subject_table(rules[i].rule, plan.reads);
  });
  const std::vector<bool> is_streamed = evaluate_by_streaming(plan, false, results, job);
  std::vector<StoredRule> remaining;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (!is_streamed[i] && !results[i].error) remaining.push_back(rules[i]);
  }
  std::vector<std::expected<Totals, Failure>> totals;
  with_counting_plans([&] { totals = try_count_by_sql(remaining, job); });
  std::vector<std::expected<Counts, Failure>> counts;
  for (std::size_t i = 0, next = 0; i < rules.size(); ++i) {
    if (results[i].error) {
      counts.emplace_back(std::unexpected(*results[i].error));
    } else if (is_streamed[i]) {
      counts.emplace_back(results[i].counts);
    } else {
      counts.push_back(totals[next++].transform([](const Totals& own) { return own.counts; }));
    }
  }
  return counts;
}

std::vector<Counts> count_beyond_memory(const std::vector<StoredRule>& rules, Job& job) {
  std::vector<Counts> counts;
  for (const std::expected<Counts, Failure>& result : try_count_beyond_memory(rules, job)) {
    if (!result) throw Failure(result.error());
    counts.push_back(*result);
  }
  return counts;
}

std::vector<Counts> measure_saved_rules(const std::vector<StoredRule>& rules, Job& job) {
  std::array<std::vector<StoredRule>, 2> batches;  // indexed by whether SQL is required
  std::vector<std::pair<bool, std::size_t>> positions;
  ReadPlan plan;
  for (const StoredRule& rule : rules) {
    plan_saved_rule(rule, plan);
    const bool uses_sql = requires_sql(rule.rule, plan);
    positions.emplace_back(uses_sql, batches.at(uses_sql ? 1 : 0).size());
    batches.at(uses_sql ? 1 : 0).push_back(rule);
  }
  const std::vector<Counts> from_memory = measure_batch(batches[0], false, job);
  const std::vector<Counts> from_sql = measure_batch(batches[1], true, job);
  std::vector<Counts> counts;
  counts.reserve(rules.size());
  for (const auto& [uses_sql, index] : positions)
    counts.push_back((uses_sql ? from_sql : from_memory)[index]);
  return counts;
}

}  // namespace ree::pg
