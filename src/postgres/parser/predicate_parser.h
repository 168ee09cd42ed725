// Parses the predicates of rule text, and normalizes them: a constant goes to the right of a
// comparison, a boolean column becomes `column = true`, and a constant that a column is compared
// with is evaluated. Columns get their qualifiers here, and their variables from the caller.
#pragma once

#include <string_view>
#include <vector>

#include "postgres/parser/expression_parser.h"

namespace ree::pg {

// What is evaluated at once when a column is compared with it.
enum class ConstantFolding {
  kLiterals,     // a literal under any casts and signs
  kExpressions,  // any expression without a column, with the caller's rights and search_path
};

// Parses the bytes of `text` from `begin` to `end` as predicates joined by AND, of which `true` is
// left out.
std::vector<Expression> parse_predicates(std::string_view text, int begin, int end,
                                         ConstantFolding folding = ConstantFolding::kLiterals);

inline std::vector<Expression> parse_predicates(std::string_view text) {
  return parse_predicates(text, 0, static_cast<int>(text.size()));
}

// Parses `text` from `begin` on as one predicate, which may be a conjunction.
Expression parse_predicate(std::string_view text, int begin);

}  // namespace ree::pg
