// Converts PostgreSQL's raw parse tree of an expression to an Expression. It accepts only the
// syntax that rules may use, and evaluates nothing. Types and functions are checked later, by
// expressions/type_checker.h.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "postgres/parser/fragment.h"
#include "ree/rule/expression.h"

namespace ree::pg {

// The columns that $1, $2, ... stand for in the text of a stored expression. Absent for text that a
// user typed, which names its columns.
using StoredColumns = std::optional<std::span<const ast::Column>>;

class ExpressionParser {
 public:
  explicit ExpressionParser(const Fragment& fragment, StoredColumns stored_columns = {})
      : fragment_(fragment), stored_columns_(stored_columns) {}

  // `node` is part of the fragment. Columns that are named have a qualifier, but no variable yet.
  // Throws if all the expressions of this parser together exceed kRuleLimits.
  Expression parse(const Node* node);

 private:
  Expression parse_node(const Node* node);
  Expression make_expression(ast::Node node, int location,
                             const std::vector<const Node*>& operands);
  Expression parse_column(const ::ColumnRef& reference);
  Expression parse_parameter(const ParamRef& reference);
  Expression parse_operation(const A_Expr& operation);
  Expression parse_function(const FuncCall& call);
  Expression parse_cast(const TypeCast& cast);
  Expression parse_case(const CaseExpr& choice);
  Expression parse_indirection(const A_Indirection& indirection);
  [[noreturn]] void reject(int location, const std::string& construct,
                           const std::string& hint = {}) const;

  const Fragment& fragment_;
  StoredColumns stored_columns_;
  std::size_t node_count_ = 0;
  std::size_t depth_ = 0;
};

ast::Column make_column(Var var, const std::string& name);

// Whether the literal `text` has a word such as now or today, which date types read as a time.
bool is_relative_time(const std::string& text);

// The hint for code that a rule may not run.
inline constexpr const char* kFunctionModelHint =
    "Make it a column of a view, or call it through a model of the kind 'function'.";

}  // namespace ree::pg
