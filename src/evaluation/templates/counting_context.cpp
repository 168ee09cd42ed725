#include "evaluation/templates/counting_context.h"

#include <algorithm>

#include "ree/evaluation/row_evaluator.h"

namespace ree {
namespace {

// Returns whether every source variable other than t0 that has a constant is bound to min_rows
// rows. In a symmetric rule, t1 is bound to the same rows as t0.
bool do_other_variables_have_min_rows(const CountingContext& context, const RuleInstance& instance,
                                      std::optional<std::uint64_t> t1_rows) {
  const Template& t = instance.precondition;
  const Shape& shape = context.space.shapes[t.shape];
  const bool is_symmetric =
      shape.kind == Shape::Kind::kPair && context.space.get_consequence(instance).attribute &&
      std::ranges::all_of(t.atoms, [&](AtomId id) { return shape.atoms[id].mirror == id; });
  const auto needs_rows = [&](const Predicate& predicate, TableId table) {
    return predicate.form == Predicate::Form::kConstant && table == 0 &&
           predicate.left.var > (is_symmetric ? 1 : 0);
  };
  const bool has_constant = std::ranges::any_of(t.atoms, [&](AtomId id) {
    const Predicate& last = shape.atoms[id].predicates.back();
    return needs_rows(last, shape.roles[last.left.var].table);
  });
  if (!has_constant) return true;
  const Rule rule = context.space.to_concrete_rule(instance);
  return std::ranges::all_of(rule.precondition, [&](const Predicate& predicate) {
    const Var var = predicate.left.var;
    if (!needs_rows(predicate, rule.variables[var])) return true;
    return (var == 1 && t1_rows ? *t1_rows
                                : count_supporting_rows(*context.rows.db, rule, var,
                                                        context.job)) >= context.criteria.min_rows;
  });
}

}  // namespace

bool CountingContext::read_constants(const Template& t, Row row, Constants& values) const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Atom& atom = space.get_atom(t, i);
    if (atom.kind != Atom::Kind::kCondition || !atom.attribute) continue;
    values[i] = rows.codes[*atom.attribute][row];
    if (!std::ranges::binary_search(atom.values, values[i])) return false;
  }
  return true;
}

void CountingContext::report_rule(const CountingTask& task, const RuleInstance& instance,
                                  const Tally& tally, std::optional<std::uint64_t> t1_rows) const {
  const bool valid = is_valid(space, criteria, instance, tally);
  if (task.candidate->report_all ||
      (valid &&
       tally.counts.confidence() >=
           get_confidence_floor(instance.precondition, space.get_chance_confidence(instance)))) {
    task.result->rules.push_back(
        {instance, tally,
         valid && (rows.is_sample || do_other_variables_have_min_rows(*this, instance, t1_rows))});
  }
}

}  // namespace ree
