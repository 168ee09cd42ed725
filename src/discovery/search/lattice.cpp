#include "discovery/search/lattice.h"

#include <algorithm>
#include <map>
#include <utility>

namespace ree {
namespace {

bool has_common_subject(const std::vector<std::uint64_t>& a, const std::vector<std::uint64_t>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

bool is_source_constant(const Predicate& predicate) {
  return predicate.is_wildcard() && predicate.op == Op::kEq && predicate.left.var == 0;
}

bool are_incompatible(const Atom& a, const Atom& b) {
  return (a.is_exclusive && b.is_exclusive) || has_common_subject(a.subjects, b.subjects) ||
         (a.is_semi_join && !is_source_constant(b.predicates[0])) ||
         (b.is_semi_join && !is_source_constant(a.predicates[0]));
}

}  // namespace

void Level::add(Node node) {
  indexes_.emplace(node.precondition, nodes_.size());
  nodes_.push_back(std::move(node));
}

const Node* Level::find(const Template& t) const {
  const auto found = indexes_.find(t);
  return found == indexes_.end() ? nullptr : &nodes_[found->second];
}

Lattice::Lattice(const PredicateSpace& space, std::size_t max_predicates, std::size_t max_variables,
                 std::span<const std::size_t> search_depths)
    : space_(space),
      max_predicates_(max_predicates),
      max_variables_(max_variables),
      search_depths_(search_depths) {
  for (const Shape& shape : space.shapes) {
    ShapeIndex& index = shape_indexes_.emplace_back();
    const std::size_t consequences = shape.consequences.size();

    HashMap<std::uint64_t, std::vector<std::size_t>> by_subject;
    for (std::size_t c = 0; c < consequences; ++c) {
      const RoleSet& roles = shape.consequences[c].roles;
      auto same =
          std::ranges::find(index.by_roles, roles, &std::pair<RoleSet, ConsequenceSet>::first);
      if (same == index.by_roles.end())
        same = index.by_roles.emplace(same, roles, ConsequenceSet(consequences));
      same->second.set(c);
      for (const std::uint64_t subject : shape.consequences[c].subjects)
        by_subject[subject].push_back(c);
    }
    for (const Atom& atom : shape.atoms) {
      ConsequenceSet& allowed = index.allowed.emplace_back(consequences).set();
      for (const std::uint64_t subject : atom.subjects) {
        for (const std::size_t c : by_subject[subject]) allowed.reset(c);
      }
      for (std::size_t c = 0; atom.is_semi_join && c < consequences; ++c) {
        if (!is_source_constant(shape.consequences[c].predicate)) allowed.reset(c);
      }
    }
  }
}

void Lattice::apply_size_limits(Node& node) const {
  const ShapeIndex& index = shape_indexes_[node.precondition.shape];
  const RoleSet precondition_roles = space_.get_roles(node.precondition);
  for (const auto& [roles, consequences] : index.by_roles) {
    const RoleSet all_roles = precondition_roles | roles;
    if (all_roles.count() > max_variables_ ||
        node.precondition.atoms.size() +
                (all_roles & space_.shapes[node.precondition.shape].joined).count() >
            max_predicates_) {
      node.open -= consequences;
    }
  }
}

// A limited search also takes no constants beyond the second level.
bool Lattice::is_within_depth(const Atom& atom, std::size_t template_size) const {
  return search_depths_.empty() || !atom.attribute ||
         (template_size <= search_depths_[*atom.attribute] &&
          (template_size <= 2 || atom.values.empty()));
}

std::vector<Node> Lattice::get_roots() const {
  std::vector<Node> roots;
  for (ShapeId shape; shape < space_.shapes.size(); ++shape) {
    roots.push_back({{shape, {}},
                     ConsequenceSet(space_.shapes[shape].consequences.size()).set(),
                     std::nullopt});
    apply_size_limits(roots.back());
  }
  return roots;
}

std::vector<std::vector<const Node*>> Lattice::get_families(const Level& level,
                                                            const Job& job) const {
  std::map<Ranks, std::vector<const Node*>> by_ranks;
  std::size_t steps = 0;
  for (const Node& node : level.get_nodes()) {
    job.check_interrupts(++steps);
    by_ranks[space_.get_ranks(node.precondition)].push_back(&node);
  }
  std::vector<std::vector<const Node*>> families;
  families.reserve(by_ranks.size());
  for (auto& [ranks, family] : by_ranks) families.push_back(std::move(family));
  return families;
}

void Lattice::add_children(const Node& parent, const Level& level,
                           std::vector<Node>& children) const {
  const Atoms& atoms = parent.precondition.atoms;
  const Shape& shape = space_.shapes[parent.precondition.shape];
  const auto fits_child = [&](AtomId id) {
    return is_within_depth(shape.atoms[id], atoms.size() + 1);
  };
  if (!std::ranges::all_of(atoms, fits_child)) return;
  for (AtomId id(atoms.empty() ? 0 : atoms.back() + 1); id < shape.atoms.size(); ++id) {
    const Atom& atom = shape.atoms[id];
    if (!fits_child(id)) continue;
    if (std::ranges::any_of(
            atoms, [&](AtomId other) { return are_incompatible(atom, shape.atoms[other]); }))
      continue;
    Template t = parent.precondition;
    t.atoms.push_back(id);
    boost::container::static_vector<const Node*, kMaxAtoms> others;
    for (std::size_t i = 0; i < atoms.size() && others.size() == i; ++i) {
      if (const Node* other = level.find(remove_atom(t, i))) others.push_back(other);
    }
    if (others.size() < atoms.size()) continue;
    Node child{t, parent.open, std::nullopt};
    child.open &= shape_indexes_[t.shape].allowed[id];
    for (const Node* other : others) child.open &= other->open;
    apply_size_limits(child);
    if (child.open.any()) children.push_back(std::move(child));
  }
}

bool Lattice::contains(const Candidate& candidate) const {
  const Template& t = candidate.precondition;
  Node node{t, candidate.consequences, std::nullopt};
  for (std::size_t i = 0; i < t.atoms.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (t.atoms[j] >= t.atoms[i] ||
          are_incompatible(space_.get_atom(t, j), space_.get_atom(t, i)))
        return false;
    }
    node.open &= shape_indexes_[t.shape].allowed[t.atoms[i]];
  }
  apply_size_limits(node);
  for_each_member(node.open,
                  [&](ConsequenceId id) { node.open[id] = space_.is_admissible(t, id); });
  return node.open.any() && node.open == candidate.consequences;
}

}  // namespace ree
