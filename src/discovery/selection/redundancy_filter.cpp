#include "discovery/selection/redundancy_filter.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "discovery/candidates/pair_statistics.h"
#include "discovery/parameters.h"

namespace ree {
namespace {

// Whether two columns of unique values sort the rows in the same order.
bool have_same_order(const Database& db, ColumnRef a, ColumnRef b, const Job& job) {
  const Alignment& ranks = db.get_alignment(a, b, true);
  std::vector<Value> b_by_a(ranks.left.size() + ranks.right.size());
  for (std::size_t row = 0; row < db.tables[0].rows; ++row) {
    job.check_interrupts(row);
    b_by_a[ranks.left[db.column(a).codes[row]]] = ranks.right[db.column(b).codes[row]];
  }
  std::erase(b_by_a, kNull);
  return std::is_sorted(b_by_a.begin(), b_by_a.end());
}

// Returns the first source column of the join that reaches `role`, if it starts at t0.
std::optional<ColumnId> get_foreign_key_column(const Role& role) {
  if (role.join.empty() || role.join[0].left.var != 0) return std::nullopt;
  return role.join[0].left.column;
}

}  // namespace

RedundancyFilter::RedundancyFilter(const Problem& problem, const PredicateSpace& space,
                                   const Job& job)
    : problem_(problem), space_(space), representatives_(space.attributes.size()) {
  std::iota(representatives_.begin(), representatives_.end(), AttributeId{});
  if (!problem.has_selectors()) {
    find_representatives(job);
    if (problem.options.kinds.order) find_serial_columns(job);
  }
  for (const Shape& shape : space.shapes) {
    ConsequenceMasks& masks = masks_.emplace_back();
    for (const Consequence& consequence : shape.consequences) {
      masks.allows_precondition.push_back(!is_alias(consequence.attribute) &&
                                          !compares_serial_column(consequence.predicate));
      masks.is_pair_inequality.push_back(consequence.kind == Consequence::Kind::kDiffer);
      masks.needs_two_rows.push_back(!consequence.attribute);
    }
  }
}

// Considers only source columns of the pair shape, so that the output states each equivalence.
void RedundancyFilter::find_representatives(const Job& job) {
  const auto shape = std::ranges::find(space_.shapes, Shape::Kind::kPair, &Shape::kind);
  if (shape == space_.shapes.end()) return;
  std::vector<AttributeId> representatives;
  for (const Atom& atom : shape->atoms) {
    if (atom.kind != Atom::Kind::kEqual || atom.roles.count() > 2) continue;
    const Attribute& attribute = space_.attributes[*atom.attribute];
    if (attribute.distinct_count < 2 || attribute.agreeing_pairs < problem_.criteria.min_support)
      continue;
    const auto equivalent = std::ranges::find_if(representatives, [&](AttributeId id) {
      return have_same_partition(space_.attributes[id], attribute, job);
    });
    if (equivalent == representatives.end()) {
      representatives.push_back(*atom.attribute);
    } else {
      representatives_[*atom.attribute] = *equivalent;
    }
  }
}

// Finds the integer primary key, or else the first unique integer, and the columns in its order.
void RedundancyFilter::find_serial_columns(const Job& job) {
  const Table& table = problem_.db.tables[0];
  std::vector<ColumnId> unique;
  for (ColumnId id; id < table.columns.size(); ++id) {
    const Column& column = table.columns[id];
    if (column.type == TypeClass::kInteger && !column.has_nulls() &&
        std::ranges::max(column.counts) == 1)
      unique.insert(table.primary_key == std::vector{id} ? unique.begin() : unique.end(), id);
  }
  std::ranges::copy_if(unique, std::back_inserter(serial_columns_), [&](ColumnId id) {
    return id == unique[0] ||
           have_same_order(problem_.db, {TableId{}, unique[0]}, {TableId{}, id}, job);
  });
}

// Comparing a serial number with a quantity only separates early rows from late ones.
bool RedundancyFilter::compares_serial_column(const Predicate& predicate) const {
  return predicate.op == Op::kLe &&
         (std::ranges::contains(serial_columns_, predicate.left.column) ||
          std::ranges::contains(serial_columns_, predicate.right.column));
}

// Returns the consequences that relate the only atom of `t` to its alias or its representative.
ConsequenceSet RedundancyFilter::get_equivalences(const Template& t) const {
  const Shape& shape = space_.shapes[t.shape];
  ConsequenceSet equivalences(shape.consequences.size());
  if (space_.get_atom(t, 0).kind != Atom::Kind::kEqual) return equivalences;
  const AttributeId left = *space_.get_atom(t, 0).attribute;
  for (std::size_t i = 0; i < equivalences.size(); ++i) {
    if (shape.consequences[i].kind != Consequence::Kind::kAgree) continue;
    const AttributeId right = *shape.consequences[i].attribute;
    equivalences[i] = representatives_[left] == right || representatives_[right] == left;
  }
  return equivalences;
}

// Whether the rule leads from a lookup's columns to its foreign key or to a copy of its column.
bool RedundancyFilter::belongs_to_lookup_table(const Template& t, ConsequenceId id) const {
  const Shape& shape = space_.shapes[t.shape];
  const Predicate& consequence = shape.consequences[id].predicate;
  if (shape.kind == Shape::Kind::kJoin || consequence.form == Predicate::Form::kModel) return false;
  const ColumnId target = consequence.left.column;
  const RoleSet used_roles = space_.get_roles(t);
  for (std::size_t i = 0; i < shape.roles.size(); ++i) {
    const Role& role = shape.roles[i];
    const std::optional<ColumnId> foreign_key = get_foreign_key_column(role);
    if (!used_roles[i] || !foreign_key) continue;
    if (std::ranges::any_of(role.join,
                            [&](const Predicate& p) { return p.left.column == target; }) ||
        copied_columns_.contains({target, role.table, *foreign_key}))
      return true;
  }
  return false;
}

// Allows one `<>` or one column with one-sided constants, the latter only without conditions.
// `<>` on both sides of a rule is the contrapositive of a dependency.
void RedundancyFilter::prune_asymmetric(const Template& t, ConsequenceSet& allowed) const {
  std::size_t inequality_count = 0;
  bool has_condition = false;
  std::set<AttributeId> one_sided;
  for (std::size_t i = 0; i < t.atoms.size(); ++i) {
    const Atom& atom = space_.get_atom(t, i);
    if (atom.kind == Atom::Kind::kCondition) {
      has_condition = true;
    } else if (!atom.is_connecting) {
      one_sided.insert(*atom.attribute);
    } else if (atom.predicates[0].op == Op::kNe) {
      ++inequality_count;
      allowed -= masks_[t.shape].is_pair_inequality;
      if (space_.attributes[*atom.attribute].agreement < kDiscovery.min_agreement_for_inequality)
        allowed.reset();
    }
  }
  if (inequality_count + one_sided.size() > 1 || (!one_sided.empty() && has_condition))
    allowed.reset();
}

// A chain's pairs include those of each link. A link that does not determine `target` only adds
// violations, and if all links do, they imply the chain unless it passes through a NULL.
bool RedundancyFilter::is_chain_informative(const Template& t, AttributeId target) const {
  const auto determinants = determinants_.find(target);
  if (determinants == determinants_.end() ||
      space_.attributes[target].non_null_rows == problem_.row_count)
    return false;
  std::array<std::vector<AttributeId>, kMaxVariables> links;
  for (std::size_t i = 0; i < t.atoms.size(); ++i)
    links.at(space_.get_atom(t, i).link).push_back(*space_.get_atom(t, i).attribute);
  return std::ranges::all_of(links, [&](const std::vector<AttributeId>& link) {
    return link.empty() || std::ranges::contains(determinants->second, link);
  });
}

bool RedundancyFilter::has_single_row_equivalent(const Template& t) const {
  return space_.shapes[t.shape].kind == Shape::Kind::kPair &&
         problem_.options.consequences.empty() && space_.has_only_conditions(t);
}

void RedundancyFilter::prune_subtree(Candidate& candidate) const {
  const Template& t = candidate.precondition;
  const Shape& shape = space_.shapes[t.shape];
  ConsequenceSet allowed = masks_[t.shape].allows_precondition;
  for (const AtomId id : t.atoms) {
    const Atom& atom = shape.atoms[id];
    if (is_alias(atom.attribute) || compares_serial_column(atom.predicates[0]) ||
        (atom.attribute && space_.attributes[*atom.attribute].distinct_count < 2))
      allowed.reset();
  }
  if (shape.kind == Shape::Kind::kPair && !problem_.has_selectors()) prune_asymmetric(t, allowed);
  if (t.atoms.size() == 1) allowed |= get_equivalences(t);
  candidate.consequences &= allowed;
  if (shape.joined.none()) return;
  for_each_member(candidate.consequences, [&](ConsequenceId id) {
    candidate.consequences[id] = !belongs_to_lookup_table(t, id);
  });
}

void RedundancyFilter::prune_candidate(Candidate& candidate) const {
  const Template& t = candidate.precondition;
  const Shape& shape = space_.shapes[t.shape];
  if (has_single_row_equivalent(t)) candidate.consequences &= masks_[t.shape].needs_two_rows;
  if (shape.kind != Shape::Kind::kChain) return;
  for_each_member(candidate.consequences, [&](ConsequenceId id) {
    candidate.consequences[id] = is_chain_informative(t, *shape.consequences[id].attribute);
  });
}

void RedundancyFilter::add_rule(const RuleInstance& accepted) {
  const Template& t = accepted.precondition;
  const Consequence& consequence = space_.get_consequence(accepted);
  const Shape& shape = space_.shapes[t.shape];
  if (t.atoms.empty() && consequence.predicate.op == Op::kEq) {
    for (std::size_t i = 0; i < shape.roles.size(); ++i) {
      const std::optional<ColumnId> foreign_key = get_foreign_key_column(shape.roles[i]);
      if (!consequence.roles[i] || !foreign_key) continue;
      copied_columns_.emplace(consequence.predicate.left.column, shape.roles[i].table,
                              *foreign_key);
    }
  }
  if (consequence.kind != Consequence::Kind::kAgree) return;
  std::vector<AttributeId> determinant;
  for (const AtomId id : t.atoms) {
    if (shape.atoms[id].kind != Atom::Kind::kEqual) return;
    determinant.push_back(*shape.atoms[id].attribute);
  }
  determinants_[*consequence.attribute].push_back(std::move(determinant));
}

}  // namespace ree
