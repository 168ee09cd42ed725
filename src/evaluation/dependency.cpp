#include "ree/evaluation/dependency.h"

#include <algorithm>
#include <array>

#include "evaluation/query.h"
#include "ree/evaluation/keys.h"

namespace ree {
namespace {

// Maps each variable to its counterpart on the other side of the pair.
using VariableSwap = std::array<Var, kMaxVariables>;

bool has_swapped_predicate(const Rule& rule, Predicate predicate, const VariableSwap& swap) {
  predicate.left.var = swap[predicate.left.var];
  predicate.right.var = swap[predicate.right.var];
  return std::ranges::contains(rule.precondition, predicate) ||
         (predicate.form == Predicate::Form::kTerms &&
          std::ranges::contains(
              rule.precondition,
              Predicate::terms(predicate.right, commute_operator(predicate.op), predicate.left)));
}

// Tests for symmetry under the assumption that `lookup` belongs to the consequence's left variable.
std::optional<SymmetricPrecondition> match_symmetry(const Rule& rule, std::optional<Var> lookup) {
  const Var left = rule.consequence.left.var;
  const Var right = rule.consequence.right.var;
  VariableSwap swap{};
  const auto try_pair = [&](Var first, Var second) {
    swap[first] = second;
    swap[second] = first;
    return rule.variables[first] == rule.variables[second];
  };
  if (!try_pair(left, right)) return std::nullopt;
  static_assert(kMaxVariables == 4);
  constexpr std::size_t kSumOfVariables = 0 + 1 + 2 + 3;
  if (lookup && !try_pair(*lookup, Var(kSumOfVariables - left - right - *lookup))) {
    return std::nullopt;
  }

  SymmetricPrecondition result{lookup, {}};
  const auto is_left = [&](Term term) { return term.var == left || term.var == lookup; };
  for (const Predicate& predicate : rule.precondition) {
    if (is_left(predicate.left) != is_left(predicate.right)) {
      if (equates_one_column(predicate) && swap[predicate.left.var] == predicate.right.var)
        continue;
      return std::nullopt;
    }
    // Patterns are disjoint only if every wildcard is an equality.
    const bool may_overlap = predicate.is_wildcard() && predicate.op != Op::kEq;
    if (may_overlap || !has_swapped_predicate(rule, predicate, swap)) return std::nullopt;
    if (predicate.op == Op::kEq && !predicate.on_one_row() && is_left(predicate.left)) {
      result.key.push_back((predicate.left.var == left ? predicate.right : predicate.left).column);
    }
  }
  if (lookup && result.key.empty()) return std::nullopt;
  return result;
}

// Returns the axis of `predicate` if it orders two rows by one column, as seen from `left`.
std::optional<MonotoneForm::Axis> get_axis(const Predicate& predicate, Var left) {
  if (predicate.form != Predicate::Form::kTerms || !is_order_operator(predicate.op) ||
      predicate.on_one_row() || predicate.left.column != predicate.right.column) {
    return std::nullopt;
  }
  const Op op = predicate.left.var == left ? predicate.op : commute_operator(predicate.op);
  return MonotoneForm::Axis{predicate.left.column, op == Op::kGt || op == Op::kGe,
                            op == Op::kLt || op == Op::kGt};
}

}  // namespace

bool equates_one_column(const Predicate& predicate) {
  return predicate.form == Predicate::Form::kTerms && predicate.op == Op::kEq &&
         !predicate.on_one_row() && predicate.left.column == predicate.right.column;
}

std::optional<SymmetricPrecondition> get_symmetric_precondition(const Rule& rule) {
  if (rule.consequence.on_one_row() || rule.variables.size() == 3) return std::nullopt;
  if (rule.variables.size() == 2) return match_symmetry(rule, std::nullopt);
  for (Var lookup; lookup < rule.variables.size(); ++lookup) {
    if (lookup == rule.consequence.left.var || lookup == rule.consequence.right.var) continue;
    if (auto result = match_symmetry(rule, lookup)) return result;
  }
  return std::nullopt;
}

std::optional<SymmetricPrecondition> get_dependency_form(const Rule& rule) {
  return equates_one_column(rule.consequence) ? get_symmetric_precondition(rule) : std::nullopt;
}

bool is_dependency(const Database& db, const Rule& rule, const Job& job) {
  const std::optional<SymmetricPrecondition> form = get_dependency_form(rule);
  if (!form || !form->lookup) return form.has_value();
  std::vector<ColumnRef> columns;
  for (const ColumnId column : form->key) columns.push_back(rule.column({*form->lookup, column}));
  EncodedColumnView key = encode_key(db, columns, job);
  return find_matching_rows({EncodedColumnView(), key}, RowMask(key.size(), 1), job).has_value();
}

std::optional<EncodedColumnView> get_dependency_groups(const Database& db, const Rule& rule,
                                                       const Job& job) {
  if (!is_dependency(db, rule, job)) return std::nullopt;
  if (rule.variables.size() == 2) return get_symmetric_groups(db, rule, job);
  const PairVariables pair{rule.consequence.left.var, rule.consequence.right.var, true};
  return bind_pairs(ConjunctiveQuery(db, rule, job), pair, Op::kEq, job)->get_groups();
}

EncodedColumnView get_symmetric_groups(const Database& db, const Rule& rule, const Job& job) {
  // Two rows match the same pattern if one matches any and they are equal in the tableau's columns.
  Rule conditions{{rule.variables[0]}, {}, Predicate::null_test({}, Op::kIsNull), rule.tableau};
  std::vector<ColumnRef> columns;
  for (const Predicate& predicate : rule.precondition) {
    if (predicate.on_one_row() && predicate.left.var != 0) continue;
    if (predicate.on_one_row()) conditions.precondition.push_back(predicate);
    if (is_link(predicate)) columns.push_back(rule.column(predicate.left));
  }
  const std::size_t row_count = db.tables[rule.variables[0]].rows;
  EncodedColumnView key =
      columns.empty() ? EncodedColumnView::make_constant(row_count) : encode_key(db, columns, job);
  if (conditions.precondition.empty()) return key;
  const RowMask selected = find_bound_rows(ConjunctiveQuery(db, conditions, job), 0, job);
  Codes groups(row_count);
  for (std::size_t row = 0; row < row_count; ++row) groups[row] = Value(key[row] * selected[row]);
  return {std::move(groups), key.limit()};
}

std::optional<MonotoneForm> get_monotone_form(const Rule& rule) {
  const Var left = rule.consequence.left.var;
  const std::optional<MonotoneForm::Axis> y = get_axis(rule.consequence, left);
  if (!y || rule.variables.size() != 2) return std::nullopt;
  for (const Predicate& predicate : rule.precondition) {
    const std::optional<MonotoneForm::Axis> x = get_axis(predicate, left);
    if (!x) continue;
    Rule grouping = rule;
    std::erase_if(grouping.precondition,
                  [&](const Predicate& other) { return get_axis(other, left) == x; });
    if (!get_symmetric_precondition(grouping)) break;
    return MonotoneForm{*x, *y, std::move(grouping)};
  }
  return std::nullopt;
}

BlamePolicy get_blame_policy(const Rule& rule) {
  if (get_dependency_form(rule)) return BlamePolicy::kGroupMinority;
  return get_monotone_form(rule) ? BlamePolicy::kMinimumRemoval : BlamePolicy::kViolatingRows;
}

}  // namespace ree
