// The operators that the engine evaluates itself. kOperators is the only definition of each one:
// its SQL, its English description, its commutator, its negator and its result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ree {

enum class Op : std::uint8_t {
  kEq,
  kNe,
  kLt,
  kLe,
  kGt,
  kGe,
  kIsNull,
  kIsNotNull,
  kMatch,
  kUnique,
  kReferences
};

// The bits of OperatorDefinition::orderings: how the left operand compares with the right one.
inline constexpr unsigned kLessThan = 1;
inline constexpr unsigned kEqualTo = 2;
inline constexpr unsigned kGreaterThan = 4;

struct OperatorDefinition {
  Op op;
  const char* sql;
  const char* description;    // the verb phrase that ree_describe uses
  Op commutator;              // gives the same result with the operands exchanged
  std::optional<Op> negator;  // is true where `op` is false, and false where `op` is true
  unsigned orderings = 0;     // those for which a comparison is true; 0 for other operators
};

// Indexed by Op.
inline constexpr auto kOperators = std::to_array<OperatorDefinition>({
    {Op::kEq, "=", "is", Op::kEq, Op::kNe, kEqualTo},
    {Op::kNe, "<>", "is not", Op::kNe, Op::kEq, kLessThan | kGreaterThan},
    {Op::kLt, "<", "is below", Op::kGt, Op::kGe, kLessThan},
    {Op::kLe, "<=", "is at most", Op::kGe, Op::kGt, kLessThan | kEqualTo},
    {Op::kGt, ">", "is above", Op::kLt, Op::kLe, kGreaterThan},
    {Op::kGe, ">=", "is at least", Op::kLe, Op::kLt, kGreaterThan | kEqualTo},
    {Op::kIsNull, "IS NULL", "is missing", Op::kIsNull, Op::kIsNotNull},
    {Op::kIsNotNull, "IS NOT NULL", "is present", Op::kIsNotNull, Op::kIsNull},
    {Op::kMatch, "ree_match", "matches", Op::kMatch, std::nullopt},
    {Op::kUnique, "UNIQUE", "is unique", Op::kUnique, std::nullopt},
    {Op::kReferences, "REFERENCES", "occurs in", Op::kReferences, std::nullopt},
});
static_assert([] {
  std::size_t index = 0;
  for (const OperatorDefinition& definition : kOperators) {
    if (definition.op != static_cast<Op>(index++)) return false;
  }
  return true;
}());

constexpr const OperatorDefinition& get_operator(Op op) {
  return kOperators[static_cast<std::size_t>(op)];
}

constexpr std::optional<Op> find_operator(std::string_view sql) {
  for (const OperatorDefinition& definition : kOperators) {
    if (definition.sql == sql) return definition.op;
  }
  return std::nullopt;
}

constexpr Op commute_operator(Op op) { return get_operator(op).commutator; }

// `op` must be a comparison or a NULL test.
constexpr Op negate_operator(Op op) { return get_operator(op).negator.value(); }

// True for =, <>, <, <=, > and >=.
constexpr bool is_comparison_operator(Op op) { return get_operator(op).orderings != 0; }

// True for <, <=, > and >=, whose operands need a sort order.
constexpr bool is_order_operator(Op op) { return commute_operator(op) != op; }

// Whether `a premise b` implies `a conclusion b`.
constexpr bool operator_implies(Op premise, Op conclusion) {
  const unsigned orderings = get_operator(premise).orderings;
  return premise == conclusion ||
         (orderings != 0 && (orderings & ~get_operator(conclusion).orderings) == 0);
}

// Returns `left op right` for a comparison operator and two values that are not NULL.
template <class T>
constexpr bool evaluate_comparison(Op op, const T& left, const T& right) {
  const unsigned ordering = left < right ? kLessThan : left == right ? kEqualTo : kGreaterThan;
  return (get_operator(op).orderings & ordering) != 0;
}

}  // namespace ree
