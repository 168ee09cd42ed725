// Has PostgreSQL's parse analysis resolve the types, operators and functions of an Expression, and
// checks the result against the allow-list. Every expression passes through here before it runs.
#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "postgres/scan/read_plan.h"
#include "ree/rule/rule_tree.h"

extern "C" {
#include <nodes/primnodes.h>
}

namespace ree::pg {

// What the columns of an expression refer to.
struct RuleScope {
  const ReadPlan& plan;
  std::vector<TableId> tables;     // indexed by Var
  std::string_view source_text{};  // that errors point into

  // The tables of `rule` must be in `plan`. Both must outlive the scope.
  static RuleScope create(const RuleTree& rule, const ReadPlan& plan);

  // The column must be in the plan.
  [[nodiscard]] const Attribute& get_attribute(const ast::Column& column) const;
  [[nodiscard]] bool has_equality(const ast::Column& column) const;
};

// Its nodes are in the current memory context.
struct TypedExpression {
  Node* tree = nullptr;
  Oid type = InvalidOid;
  Oid collation = InvalidOid;
  // The distinct columns. A Var of `tree` with attribute number n is inputs[n - 1].
  std::vector<ast::Column> inputs;
  // What each constant and wildcard of the Expression became.
  std::map<const Expression*, const Const*> constants;

  // Returns nullopt if values of the type cannot be grouped by equality.
  [[nodiscard]] std::optional<ValueType> get_value_type() const;
  [[nodiscard]] bool is_immutable() const;
};

// Throws an error that points into the scope's text if the expression is invalid or not allowed.
// It must have no model and no key, and its columns must be in the plan.
TypedExpression check_expression(const Expression& expression, const RuleScope& scope);

// The type that the context gives each wildcard of `expression`, by slot.
std::map<std::size_t, Oid> get_wildcard_types(const Expression& expression, const RuleScope& scope);

// Rewrites the date, time and interval literals of `expression` so that no setting changes them.
void normalize_time_literals(Expression& expression, const RuleScope& scope);

// The hint for comparing the text column `column` with a number, or computing with it.
std::string make_numeric_cast_hint(const ast::Column& column);

// Runs `body` with fixed settings for converting values to text and back, as expressions do.
void with_expression_settings(const std::function<void()>& body);

}  // namespace ree::pg
