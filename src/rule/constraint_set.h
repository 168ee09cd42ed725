// A conjunction of predicates over the rows of one valuation, with a sound but incomplete test for
// satisfiability. It is the state of the chase.
//
// Columns and constants are nodes of a union-find structure. Other comparisons are edges, whose
// order is transitive. IN and NOT BETWEEN are disjunctions, which are solved by unit propagation
// and one level of case splitting.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "ree/rule/rule.h"
#include "ree/storage/database.h"

namespace ree {

// A Bloom filter with two bits per (column, constant). Constant hash 0 stands for any constraint.
using FeatureFilter = std::array<std::uint64_t, 4>;
void add_feature(FeatureFilter& filter, ColumnRef column, std::uint64_t constant_hash);

// Returns the IN list or range that `predicate` tests through a derived column, or nullptr.
const ValueSet* find_value_set(const Database& db, const Rule& rule, const Predicate& predicate);

// Returns the two columns whose ordered alignment ranks the constants that `predicate` involves, or
// nullopt if it has no order comparison that ConstraintSet can chain.
std::optional<std::pair<ColumnRef, ColumnRef>> find_ordered_columns(const Database& db,
                                                                    const Rule& rule,
                                                                    const Predicate& predicate);

class ConstraintSet {
 public:
  // Predicates are on the variables of `rule`. Both arguments must outlive the set.
  ConstraintSet(const Database& db, const Rule& rule) : db_(db), rule_(rule) {}

  [[nodiscard]] bool is_contradictory() const { return is_contradictory_; }

  // Adds that `predicate` has the value `truth`, and therefore is not NULL.
  void assume(const Predicate& predicate, bool truth);
  // Returns true if `predicate` is known to be true.
  bool entails(const Predicate& predicate);
  // Returns true if `predicate` is known not to be NULL.
  bool is_decided(const Predicate& predicate);

  // The columns and constants that are constrained, to compare with Premise::required_features.
  [[nodiscard]] FeatureFilter get_features() const;

 private:
  using ConstantKey = std::pair<std::uint32_t, std::uint64_t>;  // domain and hash

  // A term or a constant. The members after `parent` are valid in the root of a class.
  struct Node {
    std::optional<Term> term;
    std::size_t parent;
    std::optional<ConstantKey> constant;
    std::size_t class_size = 1;
    bool is_not_null = false;
    bool is_null = false;
  };
  struct Edge {
    std::size_t left;
    Op op;
    std::size_t right;
    // Edges can be chained only if they have the same sort order. 0 means that it is unknown.
    std::uint64_t order_id;
  };
  struct ConstantUse {
    ColumnRef column;
    Value value;
    std::size_t node;
  };
  struct ModelFact {
    Predicate predicate;
    bool truth;
  };

  [[nodiscard]] std::size_t find_root(std::size_t node) const;
  std::size_t get_term_node(Term term);
  std::size_t get_constant_node(ColumnRef column, Value value);
  Edge make_edge(const Predicate& predicate);
  void merge_nodes(std::size_t left, std::size_t right);
  void add_edge(const Edge& edge);
  void add_value_set(Var var, const ValueSet& set, bool is_member);
  void order_constants();
  void propagate();
  void split_cases();

  // Returns the orderings (kLessThan, ...) of the two nodes of `edge` that remain possible.
  [[nodiscard]] unsigned get_orderings(const Edge& edge) const;
  [[nodiscard]] unsigned get_path_orderings(std::size_t from, std::size_t to,
                                            std::uint64_t order_id) const;
  [[nodiscard]] bool has_same_model_inputs(const Predicate& a, const Predicate& b) const;
  [[nodiscard]] bool is_model_known(const Predicate& predicate, bool truth) const;

  const Database& db_;
  const Rule& rule_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> term_nodes_;  // by column and variable: the node plus 1, or 0
  std::vector<Edge> edges_;
  std::vector<std::vector<Edge>> disjunctions_;
  std::vector<ConstantUse> constants_;
  std::set<std::pair<ColumnRef, ColumnRef>> ordered_columns_;
  std::vector<Edge> constant_order_;  // derived from the two members above
  std::vector<ModelFact> model_facts_;
  bool is_contradictory_ = false;
};

}  // namespace ree
