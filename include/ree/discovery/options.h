// The options of one discovery: the arguments of ree_discover, bound to a Database.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ree/discovery/number_source.h"
#include "ree/discovery/passes.h"
#include "ree/evaluation/templates/predicate_space.h"
#include "ree/rule/rule.h"
#include "ree/sampling/plan.h"

namespace ree {

inline constexpr std::size_t kMaxPredicates = kMaxAtoms;

// The argument `predicates`.
struct PredicateKinds {
  bool equal = false;
  bool constant = false;
  bool join = false;
  bool unequal = false;
  bool order = false;
  bool null = false;
  bool one_sided = false;
  bool unique = false;
  bool references = false;
};

// The kinds of rule that generators propose, beside the lattice search.
struct GeneratedKinds {
  bool arithmetic = false;
  bool aggregate = false;
  bool derived = false;
  bool order = false;
  bool monotone = false;
  bool null = false;
  bool unique = false;
  bool references = false;
  bool not_null = false;
  bool domain = false;
  bool range = false;
  bool format = false;

  friend bool operator==(const GeneratedKinds&, const GeneratedKinds&) = default;
};

inline constexpr GeneratedKinds kDefaultGeneratedKinds{.arithmetic = true,
                                                       .aggregate = true,
                                                       .derived = true,
                                                       .order = true,
                                                       .monotone = true,
                                                       .null = true,
                                                       .unique = true,
                                                       .references = true};

// Equalities between two tables that count as one predicate, such as a foreign key.
struct Join {
  std::vector<ColumnRef> left;
  std::vector<ColumnRef> right;

  [[nodiscard]] Join reversed() const { return {right, left}; }
  friend auto operator<=>(const Join&, const Join&) = default;
};

// One predicate, on a row t0 of `left_table` and, if it compares columns, a row t1 of
// `right_table`. A wildcard matches any constant.
struct PredicateSelector {
  Predicate predicate;
  TableId left_table;
  TableId right_table;

  static PredicateSelector comparison(ColumnRef left, Op op, ColumnRef right) {
    return {Predicate::terms({Var(0), left.column}, op, {Var(1), right.column}), left.table,
            right.table};
  }
  static PredicateSelector with_constant(ColumnRef column, Op op, Value constant) {
    return {Predicate::with_constant({Var(0), column.column}, op, constant), column.table,
            column.table};
  }
  static PredicateSelector null_test(ColumnRef column, Op op) {
    return {Predicate::null_test({Var(0), column.column}, op), column.table, column.table};
  }
  friend bool operator==(const PredicateSelector&, const PredicateSelector&) = default;
};

// An entry of `consequences` or `preconditions`: every predicate on a column that the kinds allow,
// one of Database::matchers, or one other predicate.
using Selector = std::variant<ColumnRef, MatcherId, PredicateSelector>;

enum class Pruning : std::uint8_t { kAuto, kNone, kGlance, kDqn, kGain, kRandom, kProbe };

struct DiscoverOptions {  // NOLINT(clang-analyzer-optin.performance.Padding): ordered by topic
  PredicateKinds kinds{.equal = true, .constant = true, .join = true};
  GeneratedKinds generated_kinds;
  bool has_default_kinds = false;  // all the kinds of a default search are among them
  // Generators, and the criterion for the lattice's rules, run only if it is set.
  std::shared_ptr<const NumberSource> numbers;
  // Columns that rules must not use, such as those read only for a join.
  std::vector<ColumnRef> excluded;
  // Empty means all. A selector for an explicit predicate allows it regardless of `kinds`.
  std::vector<Selector> consequences;
  std::vector<Selector> preconditions;

  // Foreign keys and the user's joins, in either direction. Ignored unless uses_joins().
  std::vector<Join> joins;

  // A count if at least 1, else a fraction. The default depends on the source's row count.
  std::optional<double> min_support;
  std::optional<double> min_rows;
  double min_confidence = 0.9;
  std::size_t max_predicates = 3;
  std::optional<std::size_t> max_variables;

  Sampling sampling = Sampling::kNone;
  std::optional<double> sample_ratio;
  std::optional<std::size_t> rounds;
  std::optional<double> recall;
  bool recover = true;  // take a sampled template's patterns from the whole table
  Pruning pruning = Pruning::kNone;
  std::string pruning_model;  // from an earlier discovery; ignored if it does not match the table

  bool reduce = true;
  bool child_rules = true;  // also the rules about each row of a table that refers to the source
  std::size_t max_rules = SIZE_MAX;
  std::uint64_t seed = 0;
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::vector<Pass> disabled_passes;  // for tests and benchmarks

  [[nodiscard]] bool follows_joins() const { return kinds.join || generated_kinds.aggregate; }
  [[nodiscard]] bool uses_joins() const { return follows_joins() || kinds.references; }
  [[nodiscard]] bool generates(bool GeneratedKinds::* kind) const {
    return numbers && generated_kinds.*kind;
  }
  // Whether the caller has left the choice of predicates and their number to discovery.
  [[nodiscard]] bool is_default_search() const {
    return numbers && has_default_kinds && max_predicates <= 3 && consequences.empty() &&
           preconditions.empty();
  }
  [[nodiscard]] bool applies_criterion() const { return numbers && reduce; }
};

}  // namespace ree
