#include "rule/constraint_set.h"

#include <algorithm>
#include <ranges>

#include "ree/common/hash.h"

namespace ree {
namespace {

// A longer IN list is treated as an opaque boolean column, because propagation is superlinear.
constexpr std::size_t kMaxValueSetSize = 64;
constexpr unsigned kAnyOrdering = kLessThan | kEqualTo | kGreaterThan;

// Returns a nonzero number that is equal for columns with the same sort order. Collatable columns
// of one domain may still differ in their collation, so each has its own number.
std::uint64_t get_order_id(const Database& db, ColumnRef ref) {
  const Column& column = db.column(ref);
  const bool may_have_collation =
      column.type == TypeClass::kText || column.type == TypeClass::kOther;
  return may_have_collation ? pack_codes(ref.table + 2U, ref.column) : pack_codes(1, column.domain);
}

}  // namespace

void add_feature(FeatureFilter& filter, ColumnRef column, std::uint64_t constant_hash) {
  const std::uint64_t hash = mix_bits(pack_codes(column.table, column.column) + constant_hash);
  for (const std::uint64_t bit : {hash % 256, hash >> 56U})
    filter.at(bit / 64) |= std::uint64_t{1} << (bit % 64);
}

const ValueSet* find_value_set(const Database& db, const Rule& rule, const Predicate& predicate) {
  if (predicate.form != Predicate::Form::kConstant || is_order_operator(predicate.op))
    return nullptr;
  const std::optional<ValueSet>& set = db.column(rule.column(predicate.left)).value_set;
  return set && set->values.size() <= kMaxValueSetSize ? &*set : nullptr;
}

std::optional<std::pair<ColumnRef, ColumnRef>> find_ordered_columns(const Database& db,
                                                                    const Rule& rule,
                                                                    const Predicate& predicate) {
  if (const ValueSet* set = find_value_set(db, rule, predicate); set != nullptr && set->is_range) {
    const ColumnRef column = rule.column({predicate.left.var, set->column});
    return std::pair(column, column);
  }
  if (!is_order_operator(predicate.op)) return std::nullopt;
  const ColumnRef left = rule.column(predicate.left);
  const ColumnRef right = rule.column(predicate.right);
  if (get_order_id(db, left) != get_order_id(db, right)) return std::nullopt;
  return std::pair(left, right);
}

std::size_t ConstraintSet::find_root(std::size_t node) const {
  while (nodes_[node].parent != node) node = nodes_[node].parent;
  return node;
}

std::size_t ConstraintSet::get_term_node(Term term) {
  const std::size_t index = term.column * rule_.variables.size() + term.var;
  if (index >= term_nodes_.size()) term_nodes_.resize(index + 1);
  if (term_nodes_[index] == 0) {
    const bool is_not_null = !db_.column(rule_.column(term)).has_nulls();
    nodes_.push_back({term, nodes_.size(), std::nullopt, 1, is_not_null});
    term_nodes_[index] = static_cast<std::uint32_t>(nodes_.size());
  }
  return find_root(term_nodes_[index] - 1);
}

std::size_t ConstraintSet::get_constant_node(ColumnRef column, Value value) {
  for (const ConstantUse& use : constants_) {
    if (use.column == column && use.value == value) return find_root(use.node);
  }
  const std::optional key =
      ConstantKey{db_.column(column).domain, db_.column(column).hashes[value]};
  const std::size_t node = std::ranges::find(nodes_, key, &Node::constant) - nodes_.begin();
  if (node == nodes_.size()) nodes_.push_back({std::nullopt, node, key, 1, true});
  constants_.push_back({column, value, node});
  return find_root(node);
}

ConstraintSet::Edge ConstraintSet::make_edge(const Predicate& predicate) {
  const ColumnRef column = rule_.column(predicate.left);
  const std::uint64_t order_id = get_order_id(db_, column);
  return {get_term_node(predicate.left), predicate.op,
          predicate.form == Predicate::Form::kTerms ? get_term_node(predicate.right)
                                                    : get_constant_node(column, predicate.constant),
          order_id == get_order_id(db_, rule_.column(predicate.right)) ? order_id : 0};
}

void ConstraintSet::merge_nodes(std::size_t left, std::size_t right) {
  Node& root = nodes_[find_root(left)];
  Node& child = nodes_[find_root(right)];
  if (&root == &child) return;
  is_contradictory_ |= (get_orderings({left, Op::kEq, right, 0}) & kEqualTo) == 0;
  child.parent = root.parent;
  root.class_size += child.class_size;
  root.is_null |= child.is_null;
  if (!root.constant) root.constant = child.constant;
}

void ConstraintSet::add_edge(const Edge& edge) {
  nodes_[find_root(edge.left)].is_not_null = nodes_[find_root(edge.right)].is_not_null = true;
  if (edge.op == Op::kEq) {
    merge_nodes(edge.left, edge.right);
  } else {
    edges_.push_back(edge);
  }
}

void ConstraintSet::add_value_set(Var var, const ValueSet& set, bool is_member) {
  const Term term{var, set.column};
  const std::size_t node = get_term_node(term);
  nodes_[node].is_not_null = true;
  // BETWEEN is a conjunction, IN is a disjunction, and negation turns each into the other.
  std::vector<Edge> edges;
  for (const auto [index, value] : std::views::enumerate(set.values)) {
    const Op op = !set.is_range ? Op::kEq : index == 0 ? Op::kGe : Op::kLe;
    edges.push_back(
        make_edge(Predicate::with_constant(term, is_member ? op : negate_operator(op), value)));
  }
  if (set.is_range == is_member) {
    for (const Edge& edge : edges) add_edge(edge);
  } else {
    disjunctions_.push_back(std::move(edges));
  }
}

void ConstraintSet::assume(const Predicate& predicate, bool truth) {
  if (predicate.form == Predicate::Form::kModel) {
    is_contradictory_ |= is_model_known(predicate, !truth);
    model_facts_.push_back({predicate, truth});
    return;
  }
  const Op op = truth ? predicate.op : negate_operator(predicate.op);
  if (predicate.form == Predicate::Form::kNullTest) {
    const std::size_t node = get_term_node(predicate.left);
    (op == Op::kIsNull ? nodes_[node].is_null : nodes_[node].is_not_null) = true;
  } else {
    Edge edge = make_edge(predicate);
    edge.op = op;
    add_edge(edge);
    if (const ValueSet* set = find_value_set(db_, rule_, predicate)) {
      const bool is_true = (op == Op::kEq) == (predicate.constant == set->true_value);
      add_value_set(predicate.left.var, *set, is_true != set->is_negated);
    }
    if (const auto columns = find_ordered_columns(db_, rule_, predicate)) {
      ordered_columns_.insert(*columns);
    }
  }
  order_constants();
  propagate();
  split_cases();
}

// Chains the constants of each pair of ordered columns in ascending order.
void ConstraintSet::order_constants() {
  constant_order_.clear();
  if (constants_.size() < 2) return;
  for (const auto& [left, right] : ordered_columns_) {
    const Alignment& alignment = db_.get_alignment(left, right, true);
    std::vector<std::pair<Value, std::size_t>> ranked_nodes;
    for (const ConstantUse& use : constants_) {
      const std::vector<Value>& ranks = use.column == left ? alignment.left : alignment.right;
      if ((use.column == left || use.column == right) && use.value < ranks.size()) {
        ranked_nodes.emplace_back(ranks[use.value], use.node);
      }
    }
    std::ranges::sort(ranked_nodes);
    for (const auto& [low, high] : ranked_nodes | std::views::pairwise) {
      const Op op = low.first < high.first ? Op::kLt : Op::kLe;
      constant_order_.push_back({low.second, op, high.second, get_order_id(db_, left)});
    }
  }
}

// Derives equalities from cycles and units from disjunctions until a fixpoint or a contradiction.
void ConstraintSet::propagate() {
  const auto is_refuted = [&](const Edge& edge) {
    return (get_orderings(edge) & get_operator(edge.op).orderings) == 0;
  };
  for (bool is_changed = true; is_changed && !is_contradictory_;) {
    is_changed = false;
    for (const Edge& edge : edges_) {
      const unsigned orderings = get_orderings(edge) & get_operator(edge.op).orderings;
      is_contradictory_ |= orderings == 0;
      if (orderings != kEqualTo || find_root(edge.left) == find_root(edge.right)) continue;
      merge_nodes(edge.left, edge.right);
      is_changed = true;
    }
    is_contradictory_ |= std::ranges::any_of(constant_order_, is_refuted);
    for (std::vector<Edge>& alternatives : disjunctions_) {
      std::erase_if(alternatives, is_refuted);
      is_contradictory_ |= alternatives.empty();
      if (alternatives.size() != 1) continue;
      add_edge(alternatives[0]);
      is_changed = true;
    }
    std::erase_if(disjunctions_, [](const auto& alternatives) { return alternatives.size() <= 1; });
  }
  for (const Node& node : nodes_) is_contradictory_ |= node.is_null && node.is_not_null;
}

// Unit propagation cannot refute two disjunctions on one term, such as an IN list and a NOT
// BETWEEN. Tries each alternative of the shortest disjunction that shares its term with another.
void ConstraintSet::split_cases() {
  if (is_contradictory_) return;
  const auto get_term = [&](const std::vector<Edge>& alternatives) {
    return find_root(alternatives[0].left);
  };
  const std::vector<Edge>* shortest = nullptr;
  for (const std::vector<Edge>& alternatives : disjunctions_) {
    if (std::ranges::count(disjunctions_, get_term(alternatives), get_term) < 2) continue;
    if (shortest == nullptr || alternatives.size() < shortest->size()) shortest = &alternatives;
  }
  is_contradictory_ = shortest != nullptr && std::ranges::all_of(*shortest, [&](const Edge& edge) {
                        ConstraintSet branch = *this;
                        branch.add_edge(edge);
                        branch.propagate();
                        return branch.is_contradictory_;
                      });
}

// Returns kLessThan if a path of `<` and `<=` edges with a `<` leads from `from` to `to`, adds
// kEqualTo if there are only paths without one, and also kGreaterThan if there is no path.
unsigned ConstraintSet::get_path_orderings(std::size_t from, std::size_t to,
                                           std::uint64_t order_id) const {
  std::vector<unsigned> orderings(nodes_.size(), kAnyOrdering);
  orderings[from] = kLessThan | kEqualTo;
  for (bool is_changed = true; is_changed;) {
    is_changed = false;
    for (const std::vector<Edge>* edges : {&edges_, &constant_order_}) {
      for (const Edge& edge : *edges) {
        if (edge.order_id != order_id || !is_order_operator(edge.op)) continue;
        const bool is_ascending = operator_implies(edge.op, Op::kLe);
        const unsigned low = orderings[find_root(is_ascending ? edge.left : edge.right)];
        unsigned& high = orderings[find_root(is_ascending ? edge.right : edge.left)];
        if (low == kAnyOrdering) continue;
        const unsigned narrowed = high & (operator_implies(edge.op, Op::kNe) ? kLessThan : low);
        is_changed |= std::exchange(high, narrowed) != narrowed;
      }
    }
  }
  return orderings[to];
}

unsigned ConstraintSet::get_orderings(const Edge& edge) const {
  const std::size_t left = find_root(edge.left);
  const std::size_t right = find_root(edge.right);
  if (left == right) return kEqualTo;
  unsigned orderings = kAnyOrdering;
  const std::optional<ConstantKey>& a = nodes_[left].constant;
  const std::optional<ConstantKey>& b = nodes_[right].constant;
  if (a && b && a->first == b->first && a->second != b->second) orderings &= ~kEqualTo;
  const auto restrict_by = [&](Op op, std::uint64_t order_id) {
    // An edge of another sort order tells only whether the values can be equal.
    const unsigned unknown = order_id == edge.order_id ? 0 : kLessThan | kGreaterThan;
    orderings &= get_operator(op).orderings | unknown;
  };
  for (const Edge& other : edges_) {
    const std::pair ends{find_root(other.left), find_root(other.right)};
    if (ends == std::pair{left, right}) restrict_by(other.op, other.order_id);
    if (ends == std::pair{right, left}) restrict_by(commute_operator(other.op), other.order_id);
  }
  if (edge.order_id == 0 || ordered_columns_.empty()) return orderings;
  const unsigned reverse = get_path_orderings(right, left, edge.order_id);
  if (reverse != kAnyOrdering) orderings &= kGreaterThan | (reverse & kEqualTo);
  return orderings & get_path_orderings(left, right, edge.order_id);
}

bool ConstraintSet::entails(const Predicate& predicate) {
  if (predicate.form == Predicate::Form::kModel) return is_model_known(predicate, true);
  if (predicate.form == Predicate::Form::kNullTest) {
    const std::size_t node = get_term_node(predicate.left);
    return predicate.op == Op::kIsNull ? nodes_[node].is_null : nodes_[node].is_not_null;
  }
  if (!is_decided(predicate)) return false;
  const Edge edge = make_edge(predicate);
  const bool is_set = find_value_set(db_, rule_, predicate) != nullptr;
  // propagate() has already merged the nodes that are known to be equal.
  if (!is_set && predicate.op == Op::kEq) return edge.left == edge.right;
  if ((get_orderings(edge) & ~get_operator(predicate.op).orderings) == 0) return true;
  if (!is_set && predicate.op == Op::kNe && ordered_columns_.empty() && disjunctions_.empty())
    return false;
  ConstraintSet negated = *this;
  negated.assume(predicate, false);
  return negated.is_contradictory_;
}

bool ConstraintSet::is_decided(const Predicate& predicate) {
  if (predicate.form == Predicate::Form::kNullTest) return true;
  if (predicate.form == Predicate::Form::kModel) {
    return std::ranges::any_of(model_facts_, [&](const ModelFact& fact) {
      return has_same_model_inputs(fact.predicate, predicate);
    });
  }
  const auto is_not_null = [&](Term term) {
    const std::size_t node = get_term_node(term);
    return nodes_[node].is_not_null;
  };
  const ValueSet* set = find_value_set(db_, rule_, predicate);
  return (is_not_null(predicate.left) && is_not_null(predicate.right)) ||
         (set != nullptr && is_not_null({predicate.left.var, set->column}));
}

FeatureFilter ConstraintSet::get_features() const {
  std::vector<bool> is_constrained(nodes_.size());
  for (const Edge& edge : edges_) {
    is_constrained[find_root(edge.left)] = is_constrained[find_root(edge.right)] = true;
  }
  for (const Edge& edge : disjunctions_ | std::views::join)
    is_constrained[find_root(edge.left)] = true;
  FeatureFilter features{};
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    if (!nodes_[node].term) continue;
    const ColumnRef column = rule_.column(*nodes_[node].term);
    const Node& root = nodes_[find_root(node)];
    if (root.class_size > 1 || is_constrained[root.parent]) add_feature(features, column, 0);
    if (root.constant) add_feature(features, column, root.constant->second);
  }
  return features;
}

bool ConstraintSet::has_same_model_inputs(const Predicate& a, const Predicate& b) const {
  return a.left.var == b.left.var && a.right.var == b.right.var &&
         db_.matchers[a.matcher].has_same_inputs(db_.matchers[b.matcher]);
}

// A match at one threshold is a match at every lower one.
bool ConstraintSet::is_model_known(const Predicate& predicate, bool truth) const {
  return std::ranges::any_of(model_facts_, [&](const ModelFact& fact) {
    if (fact.truth != truth || !has_same_model_inputs(fact.predicate, predicate)) return false;
    const std::optional<double>& known = db_.matchers[fact.predicate.matcher].threshold;
    const std::optional<double>& tested = db_.matchers[predicate.matcher].threshold;
    return known == tested || (known && tested && (*known > *tested) == truth);
  });
}

}  // namespace ree
