// Evaluates saved rules with SQL queries, if they can be neither held in memory nor
// streamed. The totals of all rules are computed in batches. A rule with violations needs a further
// query for its blamed rows.

#include <algorithm>

#include "postgres/catalog/exemptions.h"
#include "postgres/checks/evaluation_plan.h"
#include "postgres/expressions/lowering.h"
#include "postgres/parser/binding.h"
#include "postgres/runtime/arguments.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/scan/memory_estimate.h"
#include "postgres/sqlgen/sql_violation_reader.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

using Conditions = std::vector<Expression>;

StoredRule remove_exemptions(StoredRule rule) {
  rule.exemptions.clear();
  return rule;
}

// Binds each rule to empty tables, so that an invalid rule cannot fail the query of its batch.
void validate_rules(const std::vector<StoredRule>& rules, const EvaluationPlan& plan, Job& job,
                    std::vector<CheckResult>& results) {
  Dataset dataset(plan.reads, make_empty_tables(plan.reads), job);
  std::optional<std::size_t> model_bytes;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (results[i].error) continue;
    // A query would call the model on every pair of rows, so that is done only if it has to be.
    if (rules[i].rule.has_model() && !requires_sql(rules[i].rule, plan.reads)) {
      if (!model_bytes) model_bytes = estimate_required_memory(plan.reads);
      results[i].error = make_memory_error(*model_bytes);
    } else {
      results[i].error = run_in_subtransaction([&] { validate_saved_rule(rules[i], dataset); });
    }
  }
  with_argument_context("recent", [&] {
    for (const auto& entry : plan.recent_filters) bind_rule(entry.second, dataset);
  });
}

Conditions get_recent_conditions(const EvaluationPlan& plan, TableId table) {
  const auto filter = plan.recent_filters.find(table);
  if (filter == plan.recent_filters.end()) return {};
  Conditions conditions = filter->second.precondition;
  conditions.push_back(filter->second.consequence);
  return conditions;
}

std::uint64_t count_matching_rows(const RuleDeparser& rule, const Conditions& conditions) {
  const Var var = rule.get_subject_variable();
  Select count{{"count(*)"},
               {rule.get_table_info(var).qualified_name() + " " + format_variable(var)}};
  if (!conditions.empty()) count.where = {rule.format_conjunction(conditions, var)};
  std::uint64_t rows = 0;
  for_each_row(count.format(), [&](const QueriedRow& row) {
    rows = row.count(0);
    return true;
  });
  return rows;
}

void restrict_to_recent_rows(const StoredRule& rule, const Conditions& recent,
                             CheckResult& result) {
  const Totals totals = SqlViolationReader(RuleDeparser(rule)).count_matching_rows(recent);
  result.only_recent = true;
  result.counts = totals.counts;
  result.coverage.covered_rows = rule.exemptions.empty()
                                     ? totals.covered_rows
                                     : SqlViolationReader(RuleDeparser(remove_exemptions(rule)))
                                           .count_matching_rows(recent)
                                           .covered_rows;
  if (!result.blamed.empty()) {
    RuleDeparser nonrecent(rule);
    nonrecent.exclude_rows(recent);
    result.blamed = subtract_fingerprints(
        result.blamed, SqlViolationReader(std::move(nonrecent)).get_blamed_fingerprints());
  }
  result.counts.exceptions = result.blamed.size();
}

}  // namespace

std::vector<CheckResult> evaluate_beyond_memory(const EvaluationPlan& plan,
                                                std::vector<CheckResult> results) {
  const std::vector<StoredRule>& rules = plan.rules;
  Job job(make_job_settings());
  validate_rules(rules, plan, job, results);
  with_counting_snapshot(plan.reads, [&] {
    const std::vector<bool> is_streamed = evaluate_by_streaming(plan, true, results, job);
    std::vector<StoredRule> variants;
    for (std::size_t i = 0; i < rules.size(); ++i) {
      if (results[i].error || is_streamed[i]) continue;
      variants.push_back(rules[i]);
      if (!rules[i].exemptions.empty()) variants.push_back(remove_exemptions(rules[i]));
    }
    const std::vector<std::expected<Totals, Failure>> totals = try_count_by_sql(variants, job);
    auto next = totals.begin();
    std::map<TableId, std::uint64_t> table_rows;
    for_each_valid_rule(results, [&](std::size_t i) {
      if (is_streamed[i]) return;
      job.report_progress("blame", static_cast<double>(i) / static_cast<double>(rules.size()));
      const auto& nonexempt = *next++;
      const auto& all = rules[i].exemptions.empty() ? nonexempt : *next++;
      if (!nonexempt) throw Failure(nonexempt.error());
      const RuleDeparser rule(rules[i]);
      const TableId table = plan.tables[i];
      const Conditions recent = get_recent_conditions(plan, table);
      if (!table_rows.contains(table)) table_rows[table] = count_matching_rows(rule, recent);
      CheckResult result;
      result.counts = nonexempt->counts;
      result.total_bindings = result.counts.support + result.counts.violations;
      result.nonexempt_covered_rows = nonexempt->covered_rows;
      result.total_covered_rows = all.value_or(*nonexempt).covered_rows;
      result.coverage = {table_rows[table], result.total_covered_rows};
      try {
        if (result.counts.exceptions > 0)
          result.blamed = SqlViolationReader(rule).get_blamed_fingerprints();
        if (!recent.empty()) restrict_to_recent_rows(rules[i], recent, result);
      } catch (const MemoryBudgetExceeded&) {
        std::size_t rows = 0;
        for (const auto& own : totals) rows += own.value_or(Totals{}).counts.exceptions;
        throw MemoryBudgetExceeded(estimate_blame_memory(rows));
      }
      results[i] = std::move(result);
    });
  });
  return results;
}

}  // namespace ree::pg
