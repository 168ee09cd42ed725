#include "ree/evaluation/templates/predicate_space.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>
#include <utility>

#include "ree/common/hash.h"

namespace ree {
namespace {

// Returns whether no link's columns are a subset of an adjacent link's, and some link lacks the
// consequence's column.
bool is_minimal_chain(const Shape& shape, const Atoms& atoms, const Consequence& consequence) {
  const std::size_t links = shape.roles.size() - 1;
  std::array<boost::container::static_vector<ColumnId, kMaxAtoms>, kMaxVariables> columns;
  for (const AtomId id : atoms) {
    columns.at(shape.atoms[id].link).push_back(shape.atoms[id].predicates[0].left.column);
  }
  const auto has_column = [&](std::size_t link, ColumnId column) {
    return std::ranges::find(columns.at(link), column) != columns.at(link).end();
  };
  const auto is_subset = [&](std::size_t inner, std::size_t outer) {
    return std::ranges::all_of(columns.at(inner), [&](ColumnId c) { return has_column(outer, c); });
  };
  bool implied = has_column(0, consequence.predicate.left.column);
  for (std::size_t link = 1; link < links; ++link) {
    if (is_subset(link, link - 1) || is_subset(link - 1, link)) return false;
    implied = implied && has_column(link, consequence.predicate.left.column);
  }
  return !implied;
}

}  // namespace

Attribute::Attribute(const EncodedColumnView& row_codes,
                     const std::vector<std::uint64_t>* value_hashes)
    : codes(row_codes.pack()), hashes(value_hashes) {
  std::vector<std::uint32_t> rows(codes.limit());
  for (std::size_t row = 0; row < codes.size(); ++row) ++rows[codes[row]];
  counts_ = std::make_shared<const std::vector<std::uint32_t>>(std::move(rows));
  summarize();
}

Attribute::Attribute(const Column& column)
    : codes(EncodedColumnView::from_column(column)),
      hashes(&column.hashes),
      counts_(std::shared_ptr<void>(), &column.counts) {
  summarize();
}

void Attribute::summarize() {
  const std::vector<std::uint32_t>& counts = *counts_;
  non_null_rows = codes.size() - counts[kNull];
  for (Value value{1}; value < counts.size(); ++value) {
    const std::uint64_t rows = counts[value];
    if (rows == 0) continue;
    ++distinct_count;
    agreeing_pairs += rows * (rows - 1);
    if (mode == kNull || rows > counts[mode] ||
        (rows == counts[mode] && hashes != nullptr && (*hashes)[value] < (*hashes)[mode])) {
      mode = value;
    }
  }
  if (non_null_rows > 1)
    agreement = static_cast<double>(agreeing_pairs) /
                static_cast<double>(non_null_rows * (non_null_rows - 1));
}

bool Shape::has_ungroupable_attribute_atom() const {
  return is_pairwise() && std::ranges::any_of(atoms, [](const Atom& atom) {
           return atom.kind == Atom::Kind::kOther && atom.attribute;
         });
}

std::size_t hash_value(const Template& t) {
  std::uint64_t hash = t.shape + 1;
  for (const AtomId atom : t.atoms) hash = hash * 0x9e3779b97f4a7c15ULL + atom;
  return hash;
}

std::size_t hash_value(const RuleInstance& instance) {
  std::uint64_t hash = mix_bits(hash_value(instance.precondition)) +
                       pack_codes(instance.consequence, instance.value);
  for (const Value value : instance.values) hash = hash * 0x9e3779b97f4a7c15ULL + value;
  return hash;
}

Template remove_atom(Template t, std::size_t position) {
  t.atoms.erase(t.atoms.begin() + static_cast<std::ptrdiff_t>(position));
  return t;
}

RuleInstance remove_atom(RuleInstance instance, std::size_t position) {
  instance.precondition = remove_atom(instance.precondition, position);
  instance.values.erase(instance.values.begin() + static_cast<std::ptrdiff_t>(position));
  return instance;
}

RoleSet PredicateSpace::get_roles(const Template& t) const {
  RoleSet roles;
  for (const AtomId id : t.atoms) roles |= shapes[t.shape].atoms[id].roles;
  return roles;
}

Ranks PredicateSpace::get_ranks(const Template& t) const {
  Ranks ranks;
  for (const AtomId id : t.atoms) ranks.push_back(shapes[t.shape].atoms[id].rank);
  return ranks;
}

std::size_t PredicateSpace::count_predicates(const Template& t, ConsequenceId consequence) const {
  const Shape& shape = shapes[t.shape];
  if (shape.joined.none()) return t.atoms.size();
  return t.atoms.size() +
         ((get_roles(t) | shape.consequences[consequence].roles) & shape.joined).count();
}

bool PredicateSpace::has_condition(const Template& t) const {
  return std::ranges::any_of(t.atoms,
                             [&](AtomId id) { return !shapes[t.shape].atoms[id].values.empty(); });
}

bool PredicateSpace::has_only_conditions(const Template& t) const {
  return std::ranges::all_of(
      t.atoms, [&](AtomId id) { return shapes[t.shape].atoms[id].kind == Atom::Kind::kCondition; });
}

bool PredicateSpace::has_inequality() const {
  return std::ranges::any_of(shapes, [](const Shape& shape) {
    return std::ranges::any_of(shape.atoms, &Atom::is_inequality);
  });
}

std::vector<ConditionCodes> PredicateSpace::encode_conditions() const {
  std::vector<ConditionCodes> by_attribute(attributes.size());
  for (const Shape& shape : shapes) {
    for (const Atom& atom : shape.atoms) {
      if (!atom.attribute || atom.values.empty()) continue;
      auto& [by_value, limit] = by_attribute[*atom.attribute];
      by_value.resize(attributes[*atom.attribute].codes.limit());
      for (const Value value : atom.values) {
        if (by_value[value] == kNull) by_value[value] = Value(limit++);
      }
    }
  }
  return by_attribute;
}

std::vector<EncodedColumnView> PredicateSpace::gather_codes(std::span<const Row> rows,
                                                            Job& job) const {
  std::vector<EncodedColumnView> codes(attributes.size());
  job.parallel_for(codes.size(),
                   [&](std::size_t id) { codes[id] = attributes[id].codes.gather_rows(rows); });
  return codes;
}

std::uint64_t PredicateSpace::get_max_rows(const Template& t, const Constants& values) const {
  std::uint64_t rows = UINT32_MAX;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Atom& atom = get_atom(t, i);
    if (atom.kind != Atom::Kind::kEqual && atom.kind != Atom::Kind::kCondition) continue;
    const Attribute& attribute = attributes[*atom.attribute];
    rows = std::min<std::uint64_t>(
        rows, values[i] == kNull ? attribute.non_null_rows : attribute.get_counts()[values[i]]);
  }
  return rows;
}

bool PredicateSpace::is_groupable(const Template& t) const {
  const Shape& shape = shapes[t.shape];
  return (shape.kind == Shape::Kind::kRow || shape.kind == Shape::Kind::kPair) &&
         std::ranges::all_of(t.atoms, [&](AtomId id) {
           const Atom::Kind kind = shape.atoms[id].kind;
           return kind == Atom::Kind::kEqual || kind == Atom::Kind::kCondition;
         });
}

bool PredicateSpace::is_admissible(const Template& t, ConsequenceId consequence) const {
  const Shape& shape = shapes[t.shape];
  if (shape.kind == Shape::Kind::kChain)
    return is_minimal_chain(shape, t.atoms, shape.consequences[consequence]);
  return shape.consequences[consequence].is_standalone ||
         std::ranges::any_of(t.atoms, [&](AtomId id) { return shape.atoms[id].is_connecting; });
}

Template PredicateSpace::get_mirror(const Template& t) const {
  Template mirror = t;
  for (AtomId& id : mirror.atoms) id = shapes[t.shape].atoms[id].mirror;
  std::sort(mirror.atoms.begin(), mirror.atoms.end());
  return mirror;
}

RuleInstance PredicateSpace::get_mirror(const RuleInstance& instance) const {
  RuleInstance mirror = instance;
  mirror.precondition = get_mirror(instance.precondition);
  const Atoms& atoms = mirror.precondition.atoms;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const auto index =
        std::ranges::find(atoms, get_atom(instance.precondition, i).mirror) - atoms.begin();
    mirror.values[static_cast<std::size_t>(index)] = instance.values[i];
  }
  return mirror;
}

double PredicateSpace::get_chance_confidence(const RuleInstance& instance) const {
  const Consequence& target = get_consequence(instance);
  if (target.chance && (!target.attribute || instance.precondition.atoms.empty()))
    return *target.chance;
  const Attribute& attribute = attributes[*target.attribute];
  switch (target.kind) {
    case Consequence::Kind::kAgree:
      return attribute.agreement;
    case Consequence::Kind::kDiffer:
      return 1 - attribute.agreement;
    case Consequence::Kind::kEqualsConstant:
      return attribute.get_frequency(instance.value);
    default:
      return 1 - attribute.get_frequency(instance.value);
  }
}

Rule PredicateSpace::assemble_rule(ShapeId shape, const RoleSet& roles,
                                   const std::vector<Predicate>& precondition,
                                   const Predicate& consequence) const {
  Rule rule;
  std::array<Var, kMaxRoles> variable;
  for (std::size_t role = 0; role < shapes[shape].roles.size(); ++role) {
    if (!roles[role]) continue;
    const Role& definition = shapes[shape].roles[role];
    variable.at(role) = Var(rule.variables.size());
    rule.variables.push_back(definition.table);
    rule.precondition.insert(rule.precondition.end(), definition.join.begin(),
                             definition.join.end());
  }
  rule.precondition.insert(rule.precondition.end(), precondition.begin(), precondition.end());
  rule.consequence = consequence;
  for_each_predicate(rule, [&](Predicate& predicate) {
    predicate.left.var = variable.at(predicate.left.var);
    predicate.right.var = variable.at(predicate.right.var);
  });
  return rule;
}

Rule PredicateSpace::to_rule(const RuleInstance& instance) const {
  const Template& t = instance.precondition;
  // Conditions come first, and otherwise the order is that of the table's columns.
  std::vector<std::size_t> order(t.atoms.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    const Atom& atom = get_atom(t, i);
    return std::tuple(atom.link, atom.values.empty(), atom.predicates[0].left, atom.predicates[0]);
  });

  Pattern pattern;
  const auto assign_slot = [&](Predicate predicate) {
    if (predicate.is_wildcard()) predicate.slot = static_cast<std::uint8_t>(pattern.size());
    return predicate;
  };
  std::vector<Predicate> precondition;
  for (const std::size_t i : order) {
    const Atom& atom = get_atom(t, i);
    for (const Predicate& predicate : atom.predicates)
      precondition.push_back(assign_slot(predicate));
    if (atom.predicates[0].is_wildcard()) {
      pattern.push_back(atom.constant != kNull ? atom.constant : instance.values[i]);
    }
  }
  const Consequence& target = get_consequence(instance);
  Rule rule = assemble_rule(t.shape, get_roles(t) | target.roles, precondition,
                            assign_slot(target.predicate));
  if (target.predicate.is_wildcard()) pattern.push_back(instance.value);
  if (!pattern.empty()) rule.tableau = {std::move(pattern)};
  if (rule.precondition.empty()) {
    rule.precondition = {Predicate::null_test(rule.consequence.left, Op::kIsNotNull)};
  }
  return rule;
}

Rule PredicateSpace::to_concrete_rule(const RuleInstance& instance) const {
  Rule rule = to_rule(instance);
  return rule.tableau.empty() ? rule : instantiate(rule, rule.tableau[0]);
}

}  // namespace ree
