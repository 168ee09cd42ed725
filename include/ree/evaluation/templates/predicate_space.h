// The predicate space of a search, and the compact form of the rules in it.
//
// A Shape fixes the tuple variables and lists the Atoms and Consequences that its rules may use. A
// Template is a set of atoms with unbound constants. A RuleInstance adds one pattern and one
// consequence, and converts to a Rule.
#pragma once

#include <bitset>
#include <boost/container/static_vector.hpp>
#include <boost/dynamic_bitset.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "ree/common/job.h"
#include "ree/rule/rule.h"
#include "ree/storage/encoded_column_view.h"

namespace ree {

using AttributeId = Id<struct AttributeTag>;
using ShapeId = Id<struct ShapeTag>;
using AtomId = Id<struct AtomTag>;                // within a shape
using ConsequenceId = Id<struct ConsequenceTag>;  // within a shape
using ConsequenceSet = boost::dynamic_bitset<>;

// Calls visit(id) for each member of the set.
template <class Visit>
void for_each_member(const ConsequenceSet& set, Visit&& visit) {
  for (std::size_t i = set.find_first(); i != ConsequenceSet::npos; i = set.find_next(i)) {
    visit(ConsequenceId(i));
  }
}

// One code per source row: a column of the source or of a table joined by key, or the truth value
// of a single-row predicate.
struct Attribute {
  EncodedColumnView codes;
  const std::vector<std::uint64_t>* hashes = nullptr;  // by code, if it is a column
  std::size_t distinct_count = 0;
  std::uint64_t non_null_rows = 0;   // rows that are not NULL
  Value mode;                        // the most common code
  std::uint64_t agreeing_pairs = 0;  // ordered agreeing_pairs of rows that agree
  double agreement = 0;              // the probability that two non-NULL rows agree

  Attribute() = default;
  explicit Attribute(const Column& column);
  Attribute(const EncodedColumnView& row_codes, const std::vector<std::uint64_t>* value_hashes);

  // Returns the number of rows per code.
  [[nodiscard]] const std::vector<std::uint32_t>& get_counts() const { return *counts_; }
  // Returns a hash that does not depend on the scan order.
  [[nodiscard]] std::uint64_t get_hash(Value value) const {
    return hashes != nullptr ? (*hashes)[value] : std::uint64_t{value};
  }
  [[nodiscard]] double get_frequency(Value value) const {
    return non_null_rows == 0
               ? 0
               : static_cast<double>(get_counts()[value]) / static_cast<double>(non_null_rows);
  }

  // Returns the value of more than half of the non-NULL rows, or kNull.
  [[nodiscard]] Value get_majority_value() const {
    return get_frequency(mode) > 0.5 ? mode : kNull;
  }

 private:
  void summarize();

  std::shared_ptr<const std::vector<std::uint32_t>> counts_;  // not owned if they are a column's
};

// A tuple variable that the rules of a shape may use. Within a shape, a Term's Var is a role index.
struct Role {
  TableId table;
  std::vector<Predicate> join;  // the equalities that bind it; they count as one predicate
};

inline constexpr std::size_t kMaxRoles = 256;
using RoleSet = std::bitset<kMaxRoles>;

// One predicate of a precondition, as max_predicates counts them, with an unbound constant.
struct Atom {
  enum class Kind : std::uint8_t {
    kEqual,          // the two rows agree on the attribute
    kCondition,      // the attribute has one of `values`, in the row or in both rows
    kLeftCondition,  // the same, but only in t0 of a rule with several variables
    kOther,
  };

  Kind kind = Kind::kOther;
  std::vector<Predicate> predicates{};
  RoleSet roles{};  // including those on the join path
  std::optional<AttributeId> attribute{};
  // The admissible values of a condition, in ascending order. The value is substituted for the
  // wildcard, unless `constant` is set.
  std::vector<Value> values{};
  Value constant{};

  // Identifies the columns of the atom. The predicates of a rule must have disjoint subjects.
  std::vector<std::uint64_t> subjects{};
  // Atom ids ascend with the rank, the most selective first. Atoms on one column have equal ranks.
  std::size_t rank = 0;
  std::optional<AtomId> weaker{};  // an implied atom of the same rank
  AtomId mirror{};                 // the atom with t0 and t1 swapped
  bool is_connecting = true;       // suffices as a precondition
  bool is_exclusive = false;       // a precondition has at most one such atom
  bool is_semi_join = false;       // combines only with `= constant` on t0
  std::uint8_t link = 0;           // its index in a chain

  // Returns whether the atom is `t0.a <> t1.a`.
  [[nodiscard]] bool is_inequality() const {
    return kind == Kind::kOther && attribute && values.empty();
  }
};

struct Consequence {
  enum class Kind : std::uint8_t {
    kAgree,                // the two rows agree on the attribute
    kDiffer,               // they differ
    kEqualsConstant,       // the attribute has one of `values`
    kDiffersFromConstant,  // the attribute differs from one of `values`
    kOther,
  };

  Kind kind = Kind::kOther;
  Predicate predicate{};
  RoleSet roles{};
  std::optional<AttributeId> attribute{};
  std::vector<Value> values{};  // in ascending order
  std::vector<std::uint64_t> subjects{};
  bool is_standalone = false;  // admissible without a connecting atom
  // The probability that it holds for random rows, if `attribute` does not determine that.
  std::optional<double> chance{};

  // Returns whether t1 is the left argument of a model, in which case rows of t1 are counted.
  [[nodiscard]] bool is_reversed() const { return predicate.left.var != 0; }
};

// One arrangement of tuple variables. docs/rules.md describes the shapes.
struct Shape {
  enum class Kind : std::uint8_t { kRow, kPair, kJoin, kChain };

  Kind kind = Kind::kRow;
  std::vector<Role> roles;
  RoleSet joined;  // the roles that have a join
  std::vector<Atom> atoms;
  std::vector<Consequence> consequences;

  // Returns whether the consequences compare two source rows.
  [[nodiscard]] bool is_pairwise() const { return kind == Kind::kPair || kind == Kind::kChain; }
  // Returns whether the shape is pairwise and has an atom on an attribute that a PLI cannot count.
  [[nodiscard]] bool has_ungroupable_attribute_atom() const;
};

inline constexpr std::size_t kMaxAtoms = 8;
using Atoms = boost::container::static_vector<AtomId, kMaxAtoms>;
using Ranks = boost::container::static_vector<std::size_t, kMaxAtoms>;
using Constants = boost::container::static_vector<Value, kMaxAtoms>;

// A precondition with unbound constants.
struct Template {
  ShapeId shape;
  Atoms atoms;  // in ascending order

  friend bool operator==(const Template&, const Template&) = default;
  friend std::size_t hash_value(const Template& t);
};

// One rule with one pattern.
struct RuleInstance {
  Template precondition;
  Constants values;  // one per atom; kNull if the atom is not a condition
  ConsequenceId consequence;
  Value value;  // the constant of the consequence, or kNull

  friend bool operator==(const RuleInstance&, const RuleInstance&) = default;
  friend std::size_t hash_value(const RuleInstance& instance);
};

// Returns a copy without the atom at `position`.
Template remove_atom(Template t, std::size_t position);
RuleInstance remove_atom(RuleInstance instance, std::size_t position);

// Dense codes, from 1, for the values of an attribute that conditions may use.
struct ConditionCodes {
  std::vector<Value> by_value;  // kNull for any other value; empty if there is no condition
  std::size_t limit = 1;        // one past the highest code
};

struct PredicateSpace {
  std::vector<Attribute> attributes;
  std::vector<Shape> shapes;

  [[nodiscard]] const Atom& get_atom(const Template& t, std::size_t position) const {
    return shapes[t.shape].atoms[t.atoms[position]];
  }
  // Returns a view of the atoms of `t`, which must outlive it.
  [[nodiscard]] auto get_atoms(const Template& t) const {
    return t.atoms | std::views::transform([atoms = shapes[t.shape].atoms.data()](
                                               AtomId id) -> const Atom& { return atoms[id]; });
  }
  [[nodiscard]] const Consequence& get_consequence(const RuleInstance& instance) const {
    return shapes[instance.precondition.shape].consequences[instance.consequence];
  }
  [[nodiscard]] RoleSet get_roles(const Template& t) const;
  // Templates with equal ranks use the same columns.
  [[nodiscard]] Ranks get_ranks(const Template& t) const;
  [[nodiscard]] ConsequenceSet make_singleton_set(ShapeId shape, ConsequenceId consequence) const {
    return ConsequenceSet(shapes[shape].consequences.size()).set(consequence);
  }
  // Returns the number of predicates in the precondition, including joins.
  [[nodiscard]] std::size_t count_predicates(const Template& t, ConsequenceId consequence) const;
  [[nodiscard]] bool has_condition(const Template& t) const;
  [[nodiscard]] bool has_only_conditions(const Template& t) const;
  // Returns whether any shape has an atom `t0.a <> t1.a`.
  [[nodiscard]] bool has_inequality() const;

  // Both results are indexed by attribute.
  [[nodiscard]] std::vector<ConditionCodes> encode_conditions() const;
  [[nodiscard]] std::vector<EncodedColumnView> gather_codes(std::span<const Row> rows,
                                                            Job& job) const;

  // Returns an upper bound on the rows of t0 that match a pattern, from single attributes.
  [[nodiscard]] std::uint64_t get_max_rows(const Template& t, const Constants& values) const;

  // Returns whether the precondition partitions the rows, so that a PLI represents it: every atom
  // is an equality, or a condition on all variables.
  [[nodiscard]] bool is_groupable(const Template& t) const;

  // Returns whether `t` is a complete precondition for `consequence`.
  [[nodiscard]] bool is_admissible(const Template& t, ConsequenceId consequence) const;

  // Returns the equivalent with t0 and t1 swapped.
  [[nodiscard]] Template get_mirror(const Template& t) const;
  [[nodiscard]] RuleInstance get_mirror(const RuleInstance& instance) const;

  // Returns the probability that the consequence holds for random rows.
  [[nodiscard]] double get_chance_confidence(const RuleInstance& instance) const;

  // Returns a rule over `roles`, with their joins ahead of `precondition`.
  [[nodiscard]] Rule assemble_rule(ShapeId shape, const RoleSet& roles,
                                   const std::vector<Predicate>& precondition,
                                   const Predicate& consequence) const;
  // Returns the rule in output form: constants are wildcards, with a tableau of one pattern.
  [[nodiscard]] Rule to_rule(const RuleInstance& instance) const;
  // Returns the rule with its constants substituted.
  [[nodiscard]] Rule to_concrete_rule(const RuleInstance& instance) const;
};

}  // namespace ree
