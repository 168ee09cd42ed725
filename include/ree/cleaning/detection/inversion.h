// Solves a comparison for one of its columns, by undoing its arithmetic step by step.
#pragma once

#include <optional>
#include <string>

#include "ree/rule/expression.h"

namespace ree::clean {

// Returns the two sides of `left op right`, or of `abs(left - right) <= tolerance`.
std::optional<std::pair<Expression, Expression>> get_comparison_sides(const Expression& predicate);

// Returns the expression for the column `name` of t0 at which the two sides of `predicate` are
// equal. It is nullopt unless the column occurs once, under +, -, *, /, a cast to numeric,
// coalesce, nullif or extract(epoch). The result is not type-checked, and not rounded.
std::optional<Expression> solve_for_column(const Expression& predicate, const std::string& name);

}  // namespace ree::clean
