// The canonical form of a rule is the least of its normalized forms under all renamings of its
// variables.
#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "ree/rule/rule.h"

namespace ree {
namespace {

bool is_term_equality(const Predicate& predicate) {
  return predicate.form == Predicate::Form::kTerms && predicate.op == Op::kEq &&
         predicate.left != predicate.right;
}

Predicate orient_comparison(const Predicate& predicate) {
  if (predicate.form != Predicate::Form::kTerms || predicate.left <= predicate.right) {
    return predicate;
  }
  return Predicate::terms(predicate.right, commute_operator(predicate.op), predicate.left);
}

// Rewrites each class of equal terms as equalities with its least term.
void close_equalities(std::vector<Predicate>& precondition) {
  std::map<Term, Term> representatives;
  for (const Predicate& predicate : precondition) {
    if (!is_term_equality(predicate)) continue;
    const Term a = representatives.try_emplace(predicate.left, predicate.left).first->second;
    const Term b = representatives.try_emplace(predicate.right, predicate.right).first->second;
    for (auto& [term, representative] : representatives) {
      if (representative == a || representative == b) representative = std::min(a, b);
    }
  }
  std::erase_if(precondition, is_term_equality);
  for (const auto& [term, representative] : representatives) {
    if (term != representative)
      precondition.push_back(Predicate::terms(representative, Op::kEq, term));
  }
}

Rule rename_variables(const Rule& rule, const std::vector<std::size_t>& new_indexes) {
  Rule result = rule;
  for (std::size_t v = 0; v < new_indexes.size(); ++v) {
    result.variables[new_indexes[v]] = rule.variables[v];
  }
  for_each_predicate(result, [&](Predicate& predicate) {
    predicate.left.var = Var(new_indexes[predicate.left.var]);
    predicate.right.var = Var(new_indexes[predicate.right.var]);
    predicate = orient_comparison(predicate);
  });
  close_equalities(result.precondition);
  std::ranges::sort(result.precondition);
  result.precondition.erase(std::unique(result.precondition.begin(), result.precondition.end()),
                            result.precondition.end());
  return result;
}

}  // namespace

Rule canonical(const Rule& rule) {
  std::vector<std::size_t> new_indexes(rule.variables.size());
  std::iota(new_indexes.begin(), new_indexes.end(), 0);
  Rule best = rename_variables(rule, new_indexes);
  while (std::next_permutation(new_indexes.begin(), new_indexes.end())) {
    Rule other = rename_variables(rule, new_indexes);
    if (other.variables[0] == rule.variables[0] && other < best) best = std::move(other);
  }
  return best;
}

}  // namespace ree
