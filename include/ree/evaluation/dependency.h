// Classifies rules as dependencies, monotone rules or others. The class determines which rows are
// blamed for violations, in the engine and in generated SQL alike.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ree/common/job.h"
#include "ree/rule/rule.h"
#include "ree/storage/database.h"
#include "ree/storage/encoded_column_view.h"

namespace ree {

// Returns true if `predicate` is `t.a = u.a` for two different variables.
bool equates_one_column(const Predicate& predicate);

// A precondition that has the same conditions on both rows of a pair and compares them only by
// equalities, so that it partitions the rows into groups. Each row may have one lookup.
struct SymmetricPrecondition {
  std::optional<Var> lookup;  // the lookup variable of the consequence's left variable
  std::vector<ColumnId> key;  // the join columns of the lookup table
};
std::optional<SymmetricPrecondition> get_symmetric_precondition(const Rule& rule);

// Returns the group of each row, or kNull for a row in no group. `rule` must have two variables and
// a symmetric precondition.
EncodedColumnView get_symmetric_groups(const Database& db, const Rule& rule, const Job& job);

// A dependency concludes `t0.a = t1.a` from a symmetric precondition whose lookup key, if it has
// one, is unique. get_dependency_form() tests everything but that uniqueness, which needs the data.
std::optional<SymmetricPrecondition> get_dependency_form(const Rule& rule);
bool is_dependency(const Database& db, const Rule& rule, const Job& job);

// If `rule` is a dependency, returns the group of each row of the consequence's table, or kNull for
// a row in no group.
std::optional<EncodedColumnView> get_dependency_groups(const Database& db, const Rule& rule,
                                                       const Job& job);

// The majority value of a group is the one with the highest rank: the highest `row_count`, and
// among ties the lowest `value_hash`.
constexpr auto get_majority_rank(std::uint64_t row_count, std::uint64_t value_hash) {
  return std::pair(row_count, ~value_hash);
}

// A monotone rule has two variables and concludes `t0.y < t1.y` from `t0.x < t1.x` and a symmetric
// precondition. Each `<` stands for any of `<`, `<=`, `>` and `>=`.
struct MonotoneForm {
  struct Axis {
    ColumnId column;
    bool is_descending = false;  // `>` or `>=`, with the consequence's left variable on the left
    bool is_strict = false;      // `<` or `>`

    friend bool operator==(const Axis&, const Axis&) = default;
  };
  Axis x;
  Axis y;
  Rule grouping;  // the rule without its comparison on x
};
std::optional<MonotoneForm> get_monotone_form(const Rule& rule);

// The rows that Counts::exceptions counts.
enum class BlamePolicy : std::uint8_t {
  kViolatingRows,   // every row of the consequence's left variable that is in a violation
  kGroupMinority,   // dependency: the rows that do not have the majority value of their group
  kMinimumRemoval,  // monotone rule: a smallest set of rows whose removal satisfies the rule
};

// Depends only on the form of `rule`. If the lookup key of a kGroupMinority rule is not unique, the
// rule is no dependency and kViolatingRows applies.
BlamePolicy get_blame_policy(const Rule& rule);

}  // namespace ree
