#include "discovery/candidates/shape_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ree/common/assert.h"
#include "ree/common/hash.h"
#include "ree/evaluation/measure.h"

namespace ree {
namespace {

constexpr std::uint32_t kModelSubject = UINT32_MAX;

// Returns the permutation of 0 ... count - 1 that stably sorts by `get_key`, and its inverse.
template <class Index>
std::pair<std::vector<Index>, std::vector<Index>> sort_indexes(std::size_t count, auto get_key) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), Index{});
  std::ranges::stable_sort(order, {}, get_key);
  std::vector<Index> inverse(count);
  for (Index i{}; i < count; ++i) inverse[order[i]] = i;
  return {std::move(order), std::move(inverse)};
}

// The order is: models by family, other atoms without an attribute, attributes by selectivity.
void sort_atoms(const Database& db, const std::vector<Attribute>& attributes, Shape& shape) {
  const std::vector<std::size_t> attribute_ranks =
      sort_indexes<std::size_t>(attributes.size(), [&](std::size_t id) {
        return attributes[id].agreeing_pairs;
      }).second;
  for (Atom& atom : shape.atoms) {
    atom.rank = db.matchers.size();
    if (atom.attribute) {
      atom.rank += 1 + attribute_ranks[*atom.attribute];
    } else if (atom.predicates[0].form == Predicate::Form::kModel) {
      atom.rank = get_model_family(db, atom.predicates[0].matcher);
    }
  }
  std::vector<Atom> unsorted = std::exchange(shape.atoms, {});
  const auto [order, new_ids] =
      sort_indexes<AtomId>(unsorted.size(), [&](AtomId id) { return unsorted[id].rank; });
  for (const AtomId id : order) {
    Atom& atom = shape.atoms.emplace_back(std::move(unsorted[id]));
    atom.mirror = new_ids[atom.mirror];
    if (atom.weaker) atom.weaker = new_ids[*atom.weaker];
  }
}

}  // namespace

Var ShapeBuilder::add_role(TableId table) {
  REE_ASSERT(shape_.roles.size() < kMaxRoles);
  paths_.emplace_back().set(shape_.roles.size());
  shape_.roles.push_back({table, {}});
  return Var(shape_.roles.size() - 1);
}

Var ShapeBuilder::add_joined_role(Var parent, const Join& join) {
  REE_ASSERT(shape_.roles[parent].table == join.left[0].table);
  const Var role = add_role(join.right[0].table);
  paths_[role] |= paths_[parent];
  shape_.joined.set(role);
  for (std::size_t i = 0; i < join.left.size(); ++i) {
    shape_.roles[role].join.push_back(
        Predicate::terms({parent, join.left[i].column}, Op::kEq, {role, join.right[i].column}));
  }
  return role;
}

// A model on several columns is its own subject, so that a rule may also have equalities on them.
void ShapeBuilder::add_roles_and_subjects(const Predicate& predicate, RoleSet& roles,
                                          std::vector<std::uint64_t>& subjects) const {
  roles |= paths_[predicate.left.var] | paths_[predicate.right.var];
  if (shape_.kind == Shape::Kind::kChain) {
    for (const RoleSet& path : paths_) roles |= path;
  } else if (predicate.form != Predicate::Form::kModel) {
    subjects.push_back(pack_codes(predicate.left.var, predicate.left.column));
    subjects.push_back(pack_codes(predicate.right.var, predicate.right.column));
  } else if (const Matcher& matcher = db_.matchers[predicate.matcher];
             matcher.left_columns.size() > 1) {
    subjects.push_back(pack_codes(kModelSubject, get_model_family(db_, predicate.matcher)));
  } else {
    subjects.push_back(pack_codes(predicate.left.var, matcher.left_columns[0].column));
    for (const ColumnRef column : matcher.right_columns)
      subjects.push_back(pack_codes(predicate.right.var, column.column));
  }
}

AtomId ShapeBuilder::add_atom(Atom atom) {
  REE_ASSERT(!atom.predicates.empty() && std::is_sorted(atom.values.begin(), atom.values.end()));
  for (const Predicate& predicate : atom.predicates)
    add_roles_and_subjects(predicate, atom.roles, atom.subjects);
  atom.mirror = AtomId(shape_.atoms.size());
  return shape_.atoms.emplace_back(std::move(atom)).mirror;
}

void ShapeBuilder::add_consequence(Consequence consequence) {
  add_roles_and_subjects(consequence.predicate, consequence.roles, consequence.subjects);
  shape_.consequences.push_back(std::move(consequence));
}

void ShapeBuilder::set_mirrors(AtomId a, AtomId b) {
  shape_.atoms[a].mirror = b;
  shape_.atoms[b].mirror = a;
}

void ShapeBuilder::add_to_space(PredicateSpace& space) && {
  if (shape_.consequences.empty()) return;
  sort_atoms(db_, space.attributes, shape_);
  Rule all_predicates;
  for (const Role& role : shape_.roles) {
    all_predicates.variables.push_back(role.table);
    all_predicates.precondition.append_range(role.join);
  }
  for (const Atom& atom : shape_.atoms) all_predicates.precondition.append_range(atom.predicates);
  for (const Consequence& consequence : shape_.consequences)
    all_predicates.precondition.push_back(consequence.predicate);
  all_predicates.consequence = all_predicates.precondition.back();
  prepare_alignments(db_, all_predicates);
  space.shapes.push_back(std::move(shape_));
}

}  // namespace ree
