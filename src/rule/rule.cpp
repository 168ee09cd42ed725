#include "ree/rule/rule.h"

#include <algorithm>

namespace ree {

Predicate Predicate::terms(Term left, Op op, Term right) {
  Predicate predicate;
  predicate.op = op;
  predicate.left = left;
  predicate.right = right;
  return predicate;
}

Predicate Predicate::with_constant(Term left, Op op, Value constant) {
  Predicate predicate = terms(left, op, left);
  predicate.form = Form::kConstant;
  predicate.constant = constant;
  return predicate;
}

Predicate Predicate::with_wildcard(Term left, Op op, std::size_t slot) {
  Predicate predicate = with_constant(left, op, kWildcard);
  predicate.slot = static_cast<std::uint8_t>(slot);
  return predicate;
}

Predicate Predicate::null_test(Term left, Op op) {
  Predicate predicate = terms(left, op, left);
  predicate.form = Form::kNullTest;
  return predicate;
}

Predicate Predicate::model(MatcherId matcher, Var left, Var right) {
  Predicate predicate = terms({left, ColumnId{}}, Op::kMatch, {right, ColumnId{}});
  predicate.form = Form::kModel;
  predicate.matcher = matcher;
  return predicate;
}

void Rule::set_key(Op op, std::vector<std::pair<Term, Term>> columns) {
  key = std::move(columns);
  consequence = Predicate::terms(key.at(0).first, op, key.at(0).second);
  consequence.form = Predicate::Form::kKey;
}

std::vector<ColumnRef> Rule::slots() const {
  std::vector<ColumnRef> columns;
  for_each_predicate(*this, [&](const Predicate& predicate) {
    if (!predicate.is_wildcard()) return;
    columns.resize(std::max<std::size_t>(columns.size(), predicate.slot + 1U));
    columns[predicate.slot] = column(predicate.left);
  });
  return columns;
}

Rule instantiate(const Rule& rule, const Pattern& pattern) {
  Rule concrete{rule.variables, rule.precondition, rule.consequence, {}, rule.key};
  for_each_predicate(concrete, [&](Predicate& predicate) {
    if (!predicate.is_wildcard()) return;
    predicate = Predicate::with_constant(predicate.left, predicate.op, pattern[predicate.slot]);
  });
  return concrete;
}

Rule generalize(const Rule& rule) {
  Rule result = rule;
  std::vector<Predicate> first_in_slot;
  Pattern pattern;
  for_each_predicate(result, [&](Predicate& predicate) {
    if (predicate.form != Predicate::Form::kConstant || predicate.is_wildcard()) return;
    const auto same_condition = std::ranges::find_if(first_in_slot, [&](const Predicate& other) {
      return rule.column(other.left) == rule.column(predicate.left) && other.op == predicate.op &&
             other.constant == predicate.constant;
    });
    const auto slot = static_cast<std::size_t>(same_condition - first_in_slot.begin());
    if (slot == pattern.size()) {
      first_in_slot.push_back(predicate);
      pattern.push_back(predicate.constant);
    }
    predicate = Predicate::with_wildcard(predicate.left, predicate.op, slot);
  });
  if (!pattern.empty()) result.tableau = {pattern};
  return result;
}

}  // namespace ree
