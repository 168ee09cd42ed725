#include "ree/evaluation/row_evaluator.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "evaluation/dependency_counts.h"
#include "evaluation/query.h"
#include "ree/common/assert.h"
#include "ree/evaluation/dependency.h"
#include "ree/evaluation/keys.h"
#include "ree/evaluation/monotone.h"

namespace ree {
namespace {

PairVariables get_pair_variables(const Rule& rule) {
  const Predicate& consequence = rule.consequence;
  if (consequence.is_wildcard()) return {consequence.left.var, rule.variables.size(), false};
  return {consequence.left.var, consequence.right.var,
          rule.variables[consequence.left.var] == rule.variables[consequence.right.var]};
}

}  // namespace

RowEvaluator::RowEvaluator(const Database& db, Rule rule, Job& job)
    : db_(db), job_(job), rule_(std::move(rule)) {}

RowEvaluator::~RowEvaluator() = default;

const PairBindings& RowEvaluator::get_bindings(Op consequence_op) {
  const std::size_t index = consequence_op == Op::kMatch        ? 2
                            : is_order_operator(consequence_op) ? 1
                                                                : 0;
  std::unique_ptr<PairBindings>& bindings = bindings_.at(index);
  if (!bindings) {
    bindings = bind_pairs(ConjunctiveQuery(db_, rule_, job_), get_pair_variables(rule_),
                          consequence_op, job_);
  }
  return *bindings;
}

RowCounts RowEvaluator::count_single_rows() {
  if (!bound_rows_) bound_rows_ = find_bound_rows(db_, rule_, rule_.consequence.left.var, job_);
  const RowMask& bound = *bound_rows_;
  const EncodedColumnView truth = evaluate_rows(db_, rule_, rule_.consequence);
  RowCounts counts = RowCounts::make_zeroed(bound.size());
  for (std::size_t row = 0; row < bound.size(); ++row) {
    counts.support[row] = truth[row] == kTrue ? bound[row] : 0;
    counts.violations[row] = truth[row] == kFalse ? bound[row] : 0;
  }
  return counts;
}

RowCounts RowEvaluator::count_pairs() {
  const Link link = compile_link(db_, rule_, rule_.consequence);
  Degrees degrees = get_bindings(link.op).count_degrees(&link);
  RowCounts counts{std::move(degrees.support), std::move(degrees.decided), {}};
  counts.blamed.resize(counts.support.size());
  std::ranges::transform(counts.violations, counts.support, counts.violations.begin(),
                         std::minus());
  if (!rule_.consequence.is_wildcard()) return counts;
  // The right rows are the patterns of the tableau, and each left row counts once.
  for (std::size_t row = 0; row < counts.support.size(); ++row) {
    counts.violations[row] = std::min(counts.violations[row], 1U);
    counts.support[row] = std::min(counts.support[row], 1U - counts.violations[row]);
  }
  return counts;
}

RowCounts RowEvaluator::evaluate(const Predicate& consequence) {
  REE_ASSERT(consequence.left.var == rule_.consequence.left.var &&
             consequence.right.var == rule_.consequence.right.var);
  rule_.consequence = consequence;
  if (rule_.on_key()) return measure_key(db_, rule_, job_);
  const BlamePolicy policy = get_blame_policy(rule_);
  if (policy == BlamePolicy::kGroupMinority) {
    if (!dependency_groups_) dependency_groups_ = get_dependency_groups(db_, rule_, job_);
    const Column& column = db_.column(rule_.column(consequence.left));
    if (dependency_groups_) return count_dependency(*dependency_groups_, column, job_);
  }
  RowCounts counts = is_link(consequence) ? count_pairs() : count_single_rows();
  if (policy == BlamePolicy::kMinimumRemoval) {
    counts.blamed =
        find_monotone_exceptions(db_, *get_monotone_form(rule_), counts.violations, job_);
    return counts;
  }
  for (std::size_t row = 0; row < counts.violations.size(); ++row) {
    if (counts.violations[row] > 0) counts.blamed[row] = true;
  }
  return counts;
}

std::vector<std::uint32_t> RowEvaluator::get_degrees() {
  REE_ASSERT(is_link(rule_.consequence));
  return get_bindings(Op::kEq).count_degrees(nullptr).decided;
}

RowMask find_bound_rows(const Database& db, const Rule& rule, std::size_t var, const Job& job) {
  return find_bound_rows(ConjunctiveQuery(db, rule, job), var, job);
}

std::size_t count_supporting_rows(const Database& db, const Rule& rule, Var var, const Job& job) {
  Rule satisfied = rule;
  satisfied.precondition.push_back(rule.consequence);
  ConjunctiveQuery query(db, satisfied, job);
  const PairVariables pair = get_pair_variables(rule);
  if (pair.distinct && pair.left != pair.right) {
    const std::size_t row_count = query.rows[pair.left].size();
    Codes row_numbers(row_count);
    std::iota(row_numbers.begin(), row_numbers.end(), Value{1});
    const EncodedColumnView identity(std::move(row_numbers), row_count + 1);
    query.add_link({pair.left, pair.right, Op::kNe, {identity, identity}, nullptr}, job);
  }
  return std::ranges::count(find_bound_rows(std::move(query), var, job), 1);
}

}  // namespace ree
