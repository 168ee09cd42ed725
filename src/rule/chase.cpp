// Assumes a valuation that violates the goal: its precondition is true and its consequence false.
// Applies each premise to the rows of that valuation, under every mapping of its variables, until a
// fixpoint. A contradiction proves the goal.
//
// A premise is not violated where its consequence is NULL, so it applies only to terms that are
// known not to be NULL: those of a true or false predicate, and those of columns without NULLs.
#include "ree/rule/chase.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "rule/constraint_set.h"

namespace ree {
namespace {

class ChaseState {
 public:
  ChaseState(const Database& db, const Rule& goal) : goal_(goal), constraints_(db, goal) {
    for (const Predicate& predicate : goal.precondition) constraints_.assume(predicate, true);
    constraints_.assume(goal.consequence, false);
  }

  [[nodiscard]] const ConstraintSet& get_constraints() const { return constraints_; }

  struct Outcome {
    bool is_changed = false;  // a constraint was added
    bool is_pending = false;  // further constraints may make the premise add one
  };

  // Applies `premise` under each mapping of its variables from `var` on.
  // NOLINTNEXTLINE(misc-no-recursion)
  void apply_premise(const Rule& premise, Outcome& outcome, std::size_t var = 0) {
    if (var == premise.variables.size()) return apply_mapped_premise(premise, outcome);
    for (Var target; target < goal_.variables.size(); ++target) {
      if (goal_.variables[target] != premise.variables[var]) continue;
      mapping_.at(var) = target;
      apply_premise(premise, outcome, var + 1);
    }
  }

 private:
  [[nodiscard]] Predicate map_variables(Predicate predicate) const {
    predicate.left.var = mapping_.at(predicate.left.var);
    predicate.right.var = mapping_.at(predicate.right.var);
    return predicate;
  }

  // A premise does not constrain the pair of a row with itself, and only the two rows of the goal's
  // consequence are known to be distinct. A reflexive consequence holds for such a pair anyway.
  [[nodiscard]] bool is_valid_mapping(const Rule& premise, const Predicate& mapped) const {
    const Predicate& original = premise.consequence;
    if (original.on_one_row() ||
        premise.variables[original.left.var] != premise.variables[original.right.var]) {
      return true;
    }
    if (mapped.on_one_row()) return false;
    const bool is_reflexive = original.form == Predicate::Form::kTerms &&
                              operator_implies(Op::kEq, original.op) &&
                              original.left.column == original.right.column;
    return is_reflexive || std::minmax(mapped.left.var, mapped.right.var) ==
                               std::minmax(goal_.consequence.left.var, goal_.consequence.right.var);
  }

  void apply_mapped_premise(const Rule& premise, Outcome& outcome) {
    const Predicate consequence = map_variables(premise.consequence);
    if (constraints_.is_contradictory() || !is_valid_mapping(premise, consequence)) return;
    const auto is_entailed = [&](const Predicate& predicate) {
      return constraints_.entails(map_variables(predicate));
    };
    if (!std::ranges::all_of(premise.precondition, is_entailed) ||
        !constraints_.is_decided(consequence)) {
      outcome.is_pending = true;
    } else if (!constraints_.entails(consequence)) {
      constraints_.assume(consequence, true);
      outcome.is_changed = true;
    }
  }

  const Rule& goal_;
  ConstraintSet constraints_;
  std::array<Var, kMaxVariables> mapping_{};
};

}  // namespace

Premise::Premise(const Database& db, Rule concrete) : rule(std::move(concrete)) {
  for_each_predicate(rule, [&](const Predicate& predicate) {
    if (const auto columns = find_ordered_columns(db, rule, predicate)) {
      std::ignore = db.get_alignment(columns->first, columns->second, true);
    }
  });
  for (const Predicate& predicate : rule.precondition) {
    const ColumnRef column = rule.column(predicate.left);
    if (const ValueSet* set = find_value_set(db, rule, predicate)) {
      add_feature(required_features, {column.table, set->column}, 0);
    } else if (predicate.form == Predicate::Form::kConstant) {
      add_feature(required_features, column,
                  predicate.op == Op::kEq ? db.column(column).hashes[predicate.constant] : 0);
    } else if (predicate.form == Predicate::Form::kTerms &&
               (rule.variables.size() == 2 || column != rule.column(predicate.right))) {
      // With more variables, both operands could map to one unconstrained term.
      add_feature(required_features, column, 0);
    }
  }
}

std::optional<std::vector<std::size_t>> chase(const Database& db, const Rule& goal,
                                              std::span<const Premise> premises,
                                              const std::function<bool(std::size_t)>& is_usable) {
  ChaseState state(db, goal);
  const ConstraintSet& constraints = state.get_constraints();
  std::vector<std::size_t> applied;
  std::vector<std::uint8_t> is_exhausted(premises.size());
  for (bool is_changed = true; is_changed && !constraints.is_contradictory();) {
    is_changed = false;
    FeatureFilter known = constraints.get_features();
    for (std::size_t i = 0; i < premises.size(); ++i) {
      const FeatureFilter& required = premises[i].required_features;
      const std::uint64_t missing = (required[0] & ~known[0]) | (required[1] & ~known[1]) |
                                    (required[2] & ~known[2]) | (required[3] & ~known[3]);
      if ((missing | is_exhausted[i]) != 0) continue;
      ChaseState::Outcome outcome;
      if (is_usable(i)) state.apply_premise(premises[i].rule, outcome);
      is_exhausted[i] = outcome.is_pending ? 0 : 1;
      if (!outcome.is_changed) continue;
      if (!std::ranges::contains(applied, i)) applied.push_back(i);
      if (constraints.is_contradictory()) break;
      known = constraints.get_features();
      is_changed = true;
    }
  }
  if (!constraints.is_contradictory()) return std::nullopt;
  return applied;
}

}  // namespace ree
