// The size limits of a rule. Text beyond one of them is refused before any table is opened.
#pragma once

#include <cstddef>
#include <string>

#include "postgres/runtime/guard.h"

namespace ree::pg {

struct RuleLimits {
  // Leaves room for long constants, and bounds the time that the scanner takes.
  std::size_t max_text_bytes = std::size_t{4} << 20U;
  // Each predicate is a pass over the rows, and a guard of every later one in generated SQL.
  std::size_t max_predicates = 200;
  // For the precondition, and again for the consequence. Admits IN lists of some thousand values.
  std::size_t max_expression_nodes = 10'000;
  // Admits a sum of 100 columns, and keeps recursion over a tree far from the stack limit.
  std::size_t max_expression_depth = 128;
};
inline constexpr RuleLimits kRuleLimits;

// `unit` is empty or starts with a space.
inline Failure make_limit_error(const std::string& message, std::size_t limit,
                                const std::string& unit = {}) {
  return {ERRCODE_PROGRAM_LIMIT_EXCEEDED, message,
          "The limit is " + std::to_string(limit) + unit + "."};
}

}  // namespace ree::pg
