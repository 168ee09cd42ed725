#include "discovery/rule_lookup.h"

#include <algorithm>
#include <set>

#include "ree/evaluation/row_evaluator.h"

namespace ree {
namespace {

// Backtracking search over the atoms that match a predicate of the rule.
class SpaceLookup {
 public:
  SpaceLookup(const PredicateSpace& space, const Rule& rule)
      : space_(space), rule_(rule), canonical_rule_(canonical(rule)) {}

  [[nodiscard]] std::optional<RuleInstance> find_instance() const {
    for (ShapeId shape; shape < space_.shapes.size(); ++shape) {
      for (ConsequenceId id; id < space_.shapes[shape].consequences.size(); ++id) {
        const Consequence& consequence = space_.shapes[shape].consequences[id];
        if (!matches_predicate(shape, consequence.predicate, rule_.consequence)) continue;
        Value value = consequence.values.empty() ? kNull : consequence.values[0];
        if (consequence.predicate.is_wildcard()) value = rule_.consequence.constant;
        if (value != kNull && !std::ranges::binary_search(consequence.values, value)) continue;
        if (RuleInstance instance{{shape, {}}, {}, id, value}; add_atoms(instance)) return instance;
      }
    }
    return std::nullopt;
  }

 private:
  // Whether the predicates are equal but for their variables and constants.
  [[nodiscard]] bool matches_predicate(ShapeId shape, const Predicate& in_space,
                                       const Predicate& in_rule) const {
    if (in_space.form != in_rule.form) return false;
    if (in_space.form == Predicate::Form::kModel) return in_space.matcher == in_rule.matcher;
    const std::vector<Role>& roles = space_.shapes[shape].roles;
    const ColumnRef left{roles[in_space.left.var].table, in_space.left.column};
    const ColumnRef right{roles[in_space.right.var].table, in_space.right.column};
    const std::pair columns{rule_.column(in_rule.left), rule_.column(in_rule.right)};
    return (in_space.op == in_rule.op && columns == std::pair{left, right}) ||
           (in_space.op == commute_operator(in_rule.op) && columns == std::pair{right, left});
  }

  // Extends the precondition until `instance` equals the rule. On failure it is unchanged.
  bool add_atoms(RuleInstance& instance) const {
    Template& precondition = instance.precondition;
    Atoms& atoms = precondition.atoms;
    const RoleSet roles = space_.get_roles(precondition) | space_.get_consequence(instance).roles;
    if (roles.count() > rule_.variables.size()) return false;
    if (space_.is_admissible(precondition, instance.consequence) &&
        canonical(space_.to_concrete_rule(instance)) == canonical_rule_)
      return true;
    if (atoms.size() >= std::min(kMaxAtoms, rule_.precondition.size())) return false;
    const Shape& shape = space_.shapes[precondition.shape];
    for (AtomId id(atoms.empty() ? 0 : atoms.back() + 1); id < shape.atoms.size(); ++id) {
      for (const Value value : get_matching_values(precondition.shape, shape.atoms[id])) {
        atoms.push_back(id);
        instance.values.push_back(value);
        if (add_atoms(instance)) return true;
        atoms.pop_back();
        instance.values.pop_back();
      }
    }
    return false;
  }

  [[nodiscard]] std::set<Value> get_matching_values(ShapeId shape, const Atom& atom) const {
    std::set<Value> values;
    for (const Predicate& predicate : rule_.precondition) {
      if (!matches_predicate(shape, atom.predicates[0], predicate)) continue;
      if (!atom.predicates[0].is_wildcard() || atom.constant != kNull) {
        values.insert(atom.values.empty() ? kNull : atom.values[0]);
      } else if (std::ranges::binary_search(atom.values, predicate.constant)) {
        values.insert(predicate.constant);
      }
    }
    return values;
  }

  const PredicateSpace& space_;
  const Rule& rule_;
  Rule canonical_rule_;
};

// Returns kNull if `rows` has no other value. Ties go by hash, which is independent of row order.
Value find_most_frequent_value(const Column& column, const RowMask& rows) {
  std::vector<std::size_t> counts(column.value_limit());
  for (std::size_t row = 0; row < rows.size(); ++row) counts[column.codes[row]] += rows[row];
  counts[kNull] = 0;
  const auto get_key = [&](Value value) { return std::pair(counts[value], column.hashes[value]); };
  Value mode = kNull;
  for (Value value{1}; value < counts.size(); ++value) {
    if (counts[value] > 0 && get_key(value) > get_key(mode)) mode = value;
  }
  return mode;
}

}  // namespace

std::optional<RuleInstance> find_in_space(const PredicateSpace& space, const Rule& rule) {
  return SpaceLookup(space, rule).find_instance();
}

std::optional<Pattern> match_pattern(const Rule& rule_template, const Rule& concrete) {
  if (rule_template.precondition.size() != concrete.precondition.size()) return std::nullopt;
  std::map<ColumnRef, std::set<Value>> constants;
  for_each_predicate(concrete, [&](const Predicate& predicate) {
    if (predicate.form == Predicate::Form::kConstant)
      constants[concrete.column(predicate.left)].insert(predicate.constant);
  });
  const std::vector<ColumnRef> slots = rule_template.slots();
  const Rule expected = canonical(concrete);
  Pattern pattern(slots.size());
  const auto bind_slots = [&](this const auto& self, std::size_t slot) -> bool {
    if (slot == slots.size()) return canonical(instantiate(rule_template, pattern)) == expected;
    return std::ranges::any_of(constants[slots[slot]], [&](Value value) {
      pattern[slot] = value;
      return self(slot + 1);
    });
  };
  return bind_slots(0) ? std::optional(pattern) : std::nullopt;
}

std::optional<Pattern> find_frequent_pattern(const Database& db, const Rule& rule_template,
                                             const Job& job) {
  Rule bound{rule_template.variables,
             rule_template.precondition,
             Predicate::null_test({}, Op::kIsNull),
             {}};
  std::erase_if(bound.precondition, std::mem_fn(&Predicate::is_wildcard));
  Pattern pattern(rule_template.slots().size());
  for_each_predicate(rule_template, [&](const Predicate& predicate) {
    if (!predicate.is_wildcard()) return;
    const RowMask rows = find_bound_rows(db, bound, predicate.left.var, job);
    const Value mode = find_most_frequent_value(db.column(bound.column(predicate.left)), rows);
    pattern[predicate.slot] = mode;
    bound.precondition.push_back(Predicate::with_constant(predicate.left, predicate.op, mode));
  });
  return std::ranges::contains(pattern, kNull) ? std::nullopt : std::optional(pattern);
}

}  // namespace ree
