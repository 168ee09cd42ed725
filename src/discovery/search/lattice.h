// The lattice of templates that RMiner traverses: its levels, and the generation of each level from
// the previous one.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "ree/common/hash.h"
#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

// The paper's work unit: the selected predicates, and the consequences that are still open for
// them.
struct Node {
  Template precondition;
  ConsequenceSet open;
  std::optional<TemplateCoverage> coverage;
};

class Level {
 public:
  void add(Node node);
  [[nodiscard]] const Node* find(const Template& t) const;
  [[nodiscard]] std::span<const Node> get_nodes() const { return nodes_; }

 private:
  std::vector<Node> nodes_;
  HashMap<Template, std::size_t> indexes_;
};

class Lattice {
 public:
  Lattice(const PredicateSpace& space, std::size_t max_predicates, std::size_t max_variables,
          std::span<const std::size_t> search_depths = {});

  // Returns the empty precondition of each shape.
  [[nodiscard]] std::vector<Node> get_roots() const;

  // Groups the nodes of `level` into families whose atoms have equal ranks, and so the same
  // columns. A child's mirror image and its weaker templates of equal size descend from the same
  // family.
  [[nodiscard]] std::vector<std::vector<const Node*>> get_families(const Level& level,
                                                                   const Job& job) const;

  // Appends the nodes that extend `parent` by an atom with a higher id. A consequence stays open
  // only if it is open in every parent.
  void add_children(const Node& parent, const Level& level, std::vector<Node>& children) const;

  // Returns whether a search can generate `candidate`, whose ids must be in range.
  [[nodiscard]] bool contains(const Candidate& candidate) const;

 private:
  struct ShapeIndex {
    std::vector<ConsequenceSet> allowed;  // by atom
    std::vector<std::pair<RoleSet, ConsequenceSet>> by_roles;
  };

  void apply_size_limits(Node& node) const;
  [[nodiscard]] bool is_within_depth(const Atom& atom, std::size_t template_size) const;

  const PredicateSpace& space_;
  std::size_t max_predicates_;
  std::size_t max_variables_;
  std::span<const std::size_t> search_depths_;  // see Problem
  std::vector<ShapeIndex> shape_indexes_;
};

}  // namespace ree
