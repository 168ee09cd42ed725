// Predicates compiled to dictionary codes, so that evaluating one is an integer comparison.
#pragma once

#include <cstddef>
#include <span>

#include "ree/rule/rule.h"
#include "ree/storage/database.h"
#include "ree/storage/encoded_column_view.h"

namespace ree {

// SQL's three-valued logic as codes; unknown is kNull.
inline constexpr Value kTrue{1};
inline constexpr Value kFalse{2};
inline constexpr std::size_t kTruthLimit = 3;

// A compiled predicate between two variables: an edge of the rule's join graph.
struct Link {
  std::size_t left_var = 0;
  std::size_t right_var = 0;
  Op op = Op::kEq;
  EncodedColumnPair codes;
  const Matcher* matcher = nullptr;  // for Op::kMatch

  // Evaluates the operator on two codes, neither of which may be kNull.
  [[nodiscard]] bool holds(Value left, Value right) const;
  // Returns kTrue, kFalse or kNull.
  [[nodiscard]] Value evaluate(std::size_t left_row, std::size_t right_row) const;

  [[nodiscard]] bool has_variable(std::size_t var) const {
    return left_var == var || right_var == var;
  }
  [[nodiscard]] std::size_t get_other_variable(std::size_t var) const {
    return left_var == var ? right_var : left_var;
  }
  [[nodiscard]] const EncodedColumnView& side(std::size_t var) const {
    return left_var == var ? codes.left : codes.right;
  }
  EncodedColumnView& side(std::size_t var) { return left_var == var ? codes.left : codes.right; }
  // Returns `codes`, oriented so that the side of `var` is on the left.
  [[nodiscard]] EncodedColumnPair get_codes_from(std::size_t var) const {
    return {side(var), side(get_other_variable(var))};
  }
};

// Returns the right input codes that match `left`, in ascending order.
std::span<const Value> get_matches(const Matcher& matcher, Value left);

// Returns the input codes of the left and right rows.
EncodedColumnPair get_matcher_codes(const Matcher& matcher);

// Translates two columns to the shared code space of `alignment`.
EncodedColumnPair align_codes(const EncodedColumnPair& columns, const Alignment& alignment);
// Returns two columns in a shared code space, which follows SQL order if `ordered`.
EncodedColumnPair get_aligned_codes(const Database& db, ColumnRef left, ColumnRef right,
                                    bool ordered);

// Returns true if `predicate` joins two variables. The tableau is an additional last variable whose
// rows are the patterns, so a wildcard predicate is a link too.
inline bool is_link(const Predicate& predicate) {
  return !predicate.on_one_row() || predicate.is_wildcard();
}

Link compile_link(const Database& db, const Rule& rule, const Predicate& predicate);

// Returns the truth value per row of a predicate that is not a link.
EncodedColumnView evaluate_rows(const Database& db, const Rule& rule, const Predicate& predicate);

// Returns the truth value of `link` between left row i and right row i, for each i.
EncodedColumnView evaluate_rows(const Link& link);

}  // namespace ree
