// The expression tree that represents every predicate of a rule, by the names of its columns.
//
// The parser, the catalog and the candidate generators build trees; deparse.h prints them. An
// Expression is a node, which is one of the types in namespace ast, and that node's operands.
// PostgreSQL resolves the names of operators, functions and types, and evaluates them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ree/common/id.h"
#include "ree/rule/operator.h"

namespace ree {
namespace ast {

// A column of the row that `var` is bound to. No operands.
struct Column {
  Var var;
  std::string name;
  std::string sql_name;                  // `name` as quote_ident prints it
  std::vector<std::string> qualifier{};  // the names before it in the parsed text
};

// A literal. No operands.
struct Constant {
  std::string text;  // the input text of the value
  std::string sql;   // such as 'UK', 17, true, NULL or '2020-01-01'::date
  // The OID of its type, or 0 if it takes the type of the column that it is compared with.
  std::uint32_t type_id = 0;
  bool is_relative_time = false;  // `text` was written as 'today', 'now' or the like
  bool is_implicit = false;       // the parser added it to a column that stood alone
};

// `_`, which stands for entry `slot` of each pattern of the tableau. No operands.
struct Wildcard {
  std::size_t slot = 0;
};

// A value that the enclosing statement supplies, such as $1. Only in generated SQL. No operands.
struct Parameter {
  std::string sql;
};

// Operands: left and right. A constant or wildcard is the right one.
struct Comparison {
  Op op;
};

// IS [NOT] NULL. One operand.
struct NullTest {
  Op op;
};

// Any other operator, such as +, ~, LIKE, NOT, IS TRUE or IS DISTINCT FROM. An infix operator has
// two operands, or more if it is AND or OR; the others have one.
struct Operator {
  enum class Syntax : std::uint8_t { kInfix, kPrefix, kPostfix, kAny, kAll };

  std::string symbol;
  Syntax syntax = Syntax::kInfix;  // kAny is `left symbol ANY (right)`
};

// [NOT] IN. Operands: the tested value, then the elements of the list.
struct In {
  bool is_negated = false;
};

// [NOT] BETWEEN. Operands: the tested value, the lower bound and the upper bound.
struct Between {
  bool is_negated = false;
  bool is_symmetric = false;
};

// A call of a function, including coalesce, nullif, greatest and least. Operands: its arguments.
struct Function {
  std::string sql_name;
  bool is_keyword = false;  // such as current_date, which has no parentheses
};

// Operands: the argument unless it is count(*), then the FILTER condition if there is one.
struct Aggregate {
  std::string name;  // sum, count, min, max or avg
  bool is_distinct = false;
  bool has_filter = false;
  bool is_sorted = false;  // ORDER BY its argument; only in generated SQL
};

// Operands: the tested value if `has_subject`, each WHEN with its THEN, and the ELSE if `has_else`.
struct Case {
  bool has_subject = false;
  bool has_else = false;
};

// One operand.
struct Cast {
  std::string sql_type;
};

// One operand.
struct Collate {
  std::string sql_name;
};

// ROW(...). Operands: its fields.
struct RowConstructor {};

// ARRAY[...]. Operands: its elements.
struct ArrayConstructor {};

// Operands: an array or jsonb value, then one index for each dimension.
struct Subscript {};

// A field of a composite value. One operand.
struct Field {
  std::string sql_name;
};

// ree_match. Operands: one or two arguments, each a column or a RowConstructor of columns.
struct Model {
  std::string name;
  std::optional<double> threshold;
};

// UNIQUE or REFERENCES. Operands: a RowConstructor for the key, and one for the referenced key.
struct Key {
  Op op;
  bool are_nulls_equal = false;  // NULLS NOT DISTINCT
};

using Node = std::variant<Column, Constant, Wildcard, Parameter, Comparison, NullTest, Operator, In,
                          Between, Function, Aggregate, Case, Cast, Collate, RowConstructor,
                          ArrayConstructor, Subscript, Field, Model, Key>;

}  // namespace ast

struct Expression {
  ast::Node node;
  std::vector<Expression> operands{};
  int offset = -1;  // of the node's token in the parsed text, in bytes; -1 if it was not parsed

  template <class Node>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Node>(node);
  }
  // Returns null if the node has another type.
  template <class Node>
  [[nodiscard]] auto* get_if(this auto& self) {
    return std::get_if<Node>(&self.node);
  }
  // The node must have this type.
  template <class Node>
  [[nodiscard]] auto&& get(this auto&& self) {
    return std::get<Node>(std::forward<decltype(self)>(self).node);
  }
};

// Calls visit(subexpression) in the order of the text, each node before its operands.
template <class AnyExpression, class Visit>
void for_each_subexpression(AnyExpression& expression, Visit&& visit) {
  visit(expression);
  for (auto& operand : expression.operands) for_each_subexpression(operand, visit);
}

// Calls visit(node) for each node of the type `Node`, in the order of the text.
template <class Node, class AnyExpression, class Visit>
void for_each_node(AnyExpression& expression, Visit&& visit) {
  for_each_subexpression(expression, [&](auto& part) {
    if (auto* node = std::get_if<Node>(&part.node)) visit(*node);
  });
}

template <class Node>
bool contains_node(const Expression& expression) {
  bool is_found = false;
  for_each_node<Node>(expression, [&](const Node&) { is_found = true; });
  return is_found;
}

// Each use of a column, in the order of the text.
std::vector<ast::Column> get_columns(const Expression& expression);
// The same for operand `index`. Empty if there is no such operand.
std::vector<ast::Column> get_operand_columns(const Expression& expression, std::size_t index);
std::set<Var> get_variables(const Expression& expression);
// The least offset of any of its nodes, or -1 if none was parsed.
int get_start_offset(const Expression& expression);

// The operator of a Comparison, NullTest, Model or Key.
std::optional<Op> get_predicate_operator(const Expression& predicate);
// Whether it is a Comparison whose operands are a column and a `Right`.
template <class Right>
bool compares_column_with(const Expression& predicate) {
  return predicate.is<ast::Comparison>() && predicate.operands[0].is<ast::Column>() &&
         predicate.operands[1].is<Right>();
}
// Whether the operands of the predicate are only columns, and a constant or wildcard that one
// column is compared with. Such a predicate compiles to a Predicate without derived columns.
bool is_simple_predicate(const Expression& predicate);

// Returns `expression` with each column moved to the variable `var`.
Expression move_to_variable(Expression expression, Var var);
// Replaces each wildcard by a string constant from `pattern`, which is indexed by slot.
Expression substitute_wildcards(Expression expression, const std::vector<std::string>& pattern);

// A quoted literal, which takes its type from the context.
Expression make_string_constant(std::string text);
// An unquoted literal. `text` must be a finite number, true, false or NULL.
Expression make_unquoted_constant(const std::string& text);
Expression make_comparison(Expression left, Op op, Expression right);
Expression make_infix(Expression left, std::string symbol, Expression right);
// `symbol` is AND or OR. `operands` must not be empty; a single operand is returned as it is.
Expression make_junction(std::string symbol, std::vector<Expression> operands);

}  // namespace ree
