// Reduces a predicate with expressions to a simple one on derived columns, each of which is an
// expression on one row. The engine and the SQL generator then count it like any other predicate:
//
//   t0.a + t0.b > 0                    d(t0) = true
//   lower(t0.a) = lower(t1.a)          d(t0) = d(t1)
//   lower(t0.a) = _                    d(t0) = _
//   t0.a IS NOT DISTINCT FROM t1.a     d(t0) = d(t1), where d is ARRAY[a]
//   UNIQUE (lower(t0.a), t0.b)         UNIQUE (d(t0), t0.b)
#pragma once

#include <functional>
#include <optional>

#include "postgres/expressions/type_checker.h"

namespace ree::pg {

// Whether `expression` can be a derived column: it is on one variable, without a wildcard or model.
bool is_row_expression(const Expression& expression);

// Takes an expression on one variable, and returns the derived column that holds its values.
using ColumnDeriver = std::function<Expression(const Expression&)>;

enum class LoweringMode {
  kFewestColumns,  // a predicate on one row becomes one boolean column
  kOperands,       // a comparison or NULL test keeps its operator, as in a discovery
};

// Returns nullopt, without calling `derive`, for an aggregate, for a wildcard inside an expression,
// and for an expression that mixes the columns of several variables in any other way than above.
std::optional<Expression> lower_predicate(const Expression& predicate, const RuleScope& scope,
                                          const ColumnDeriver& derive,
                                          LoweringMode mode = LoweringMode::kFewestColumns);

// Returns `rule` with the constants of its tableau in place, if that has exactly one pattern.
RuleTree inline_single_pattern(RuleTree rule);

// Whether the engine cannot count the rule, because one of its predicates cannot be lowered. The
// rule must have been planned.
bool requires_sql(const RuleTree& rule, const ReadPlan& plan);

// The type of the constants of each slot of the tableau.
std::map<std::size_t, Oid> get_slot_types(const RuleTree& rule, const RuleScope& scope);

// Returns the type of a column or expression. Throws Failure if that type has no equality.
ValueType require_value_type(const Expression& operand, const RuleScope& scope);

}  // namespace ree::pg
