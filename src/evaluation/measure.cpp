#include "ree/evaluation/measure.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <ranges>
#include <tuple>

#include "ree/evaluation/dependency.h"
#include "ree/evaluation/monotone.h"
#include "ree/evaluation/row_evaluator.h"

namespace ree {
namespace {

// Constants are faster to evaluate than a join with a one-row tableau.
Rule inline_single_pattern(const Rule& rule) {
  return rule.tableau.size() == 1 ? instantiate(rule, rule.tableau[0]) : rule;
}

// Returns a key that is equal for rules that can share the cached state of one RowEvaluator.
Rule get_sharing_key(Rule rule) {
  Predicate& consequence = rule.consequence;
  if (rule.on_key() || consequence.is_wildcard()) return rule;
  const bool is_equality = consequence.op == Op::kEq || consequence.op == Op::kNe;
  const Op op = equates_one_column(consequence) ? Op::kEq : is_equality ? Op::kNe : Op::kLt;
  consequence = Predicate::terms({consequence.left.var, {}}, op, {consequence.right.var, {}});
  std::ranges::sort(rule.precondition);
  return rule;
}

}  // namespace

RowCounts measure_rows(const Database& db, const Rule& rule, Job& job) {
  const Rule inlined = inline_single_pattern(rule);
  return RowEvaluator(db, inlined, job).evaluate(inlined.consequence);
}

Counts measure_rule(const Database& db, const Rule& rule, Job& job) {
  const RowCounts rows = measure_rows(db, rule, job);
  return {std::ranges::fold_left(rows.support, std::uint64_t{0}, std::plus()),
          std::ranges::fold_left(rows.violations, std::uint64_t{0}, std::plus()),
          static_cast<std::uint64_t>(std::count(rows.blamed.begin(), rows.blamed.end(), true))};
}

void measure_rules(const Database& db, std::span<const Rule> rules, Job& job,
                   const std::function<void(std::size_t, RowCounts)>& visit) {
  std::vector<Rule> inlined;
  std::map<Rule, std::vector<std::size_t>> indexes_by_key;
  for (const Rule& rule : rules) {
    job.check_interrupts();
    prepare_alignments(db, rule);
    inlined.push_back(inline_single_pattern(rule));
    indexes_by_key[get_sharing_key(inlined.back())].push_back(inlined.size() - 1);
  }
  auto batches = indexes_by_key | std::views::values | std::ranges::to<std::vector>();
  // Longest processing time first, for load balance.
  std::ranges::stable_sort(batches, std::greater(), [&](const std::vector<std::size_t>& batch) {
    return batch.size() + inlined[batch[0]].precondition.size();
  });

  std::atomic<std::size_t> done_count = 0;
  job.parallel_for(batches.size(), [&](std::size_t batch) {
    RowEvaluator evaluator(db, inlined[batches[batch][0]], job);
    for (const std::size_t index : batches[batch]) {
      job.check_interrupts();
      visit(index, evaluator.evaluate(inlined[index].consequence));
      job.report_progress("count",
                          static_cast<double>(++done_count) / static_cast<double>(rules.size()));
    }
  });
}

void prepare_alignments(const Database& db, const Rule& rule) {
  const auto cache_alignment = [&](Term left_term, Term right_term, bool ordered) {
    const ColumnRef left = rule.column(left_term);
    const ColumnRef right = rule.column(right_term);
    if (ordered || left != right) std::ignore = db.get_alignment(left, right, ordered);
  };
  for_each_predicate(rule, [&](const Predicate& predicate) {
    if (predicate.form == Predicate::Form::kModel) return;
    cache_alignment(predicate.left, predicate.right, is_order_operator(predicate.op));
  });
  for (const auto& [source, target] : rule.key) cache_alignment(source, target, false);
  if (const auto form = get_monotone_form(rule); form && rejects_duplicates(*form)) {
    for (const ColumnId column : db.tables[rule.variables[0]].primary_key) {
      cache_alignment({Var{0}, column}, {Var{0}, column}, true);
    }
  }
}

}  // namespace ree
