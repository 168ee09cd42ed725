// Assembles one Shape of a PredicateSpace for space_builder.cpp, from roles (tuple variables),
// atoms (candidate predicates of a precondition) and consequences. It derives the roles and columns
// (subjects) that each of those uses, and ranks the atoms by selectivity.
#pragma once

#include <vector>

#include "ree/discovery/options.h"
#include "ree/evaluation/templates/predicate_space.h"
#include "ree/storage/database.h"

namespace ree {

class ShapeBuilder {
 public:
  ShapeBuilder(const Database& db, Shape::Kind kind) : db_(db) { shape_.kind = kind; }

  Var add_role(TableId table);
  Var add_joined_role(Var parent, const Join& join);
  // The returned id is valid until add_to_space() renumbers the atoms.
  AtomId add_atom(Atom atom);
  void add_consequence(Consequence consequence);
  // Declares that exchanging t0 and t1 maps `a` to `b`.
  void set_mirrors(AtomId a, AtomId b);

  [[nodiscard]] const std::vector<Predicate>& get_join(Var role) const {
    return shape_.roles[role].join;
  }

  // Sorts the atoms by rank, prepares the predicates for evaluation on worker threads and moves
  // the shape into `space`, unless it has no consequence.
  void add_to_space(PredicateSpace& space) &&;

 private:
  void add_roles_and_subjects(const Predicate& predicate, RoleSet& roles,
                              std::vector<std::uint64_t>& subjects) const;

  const Database& db_;
  Shape shape_;
  std::vector<RoleSet> paths_;  // by role: the roles on the join path to it, itself included
};

}  // namespace ree
