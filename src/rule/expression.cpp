#include "ree/rule/expression.h"

#include <algorithm>

#include "ree/common/assert.h"
#include "ree/rule/deparse.h"

namespace ree {
namespace {

bool is_column_list(const Expression& expression) {
  return expression.is<ast::Column>() ||
         (expression.is<ast::RowConstructor>() &&
          std::ranges::all_of(expression.operands, &Expression::is<ast::Column>));
}

Expression make_binary_expression(ast::Node node, Expression left, Expression right) {
  Expression result{std::move(node)};
  result.operands.reserve(2);
  result.operands.push_back(std::move(left));
  result.operands.push_back(std::move(right));
  return result;
}

}  // namespace

std::vector<ast::Column> get_columns(const Expression& expression) {
  std::vector<ast::Column> columns;
  for_each_node<ast::Column>(expression,
                             [&](const ast::Column& column) { columns.push_back(column); });
  return columns;
}

std::vector<ast::Column> get_operand_columns(const Expression& expression, std::size_t index) {
  if (index >= expression.operands.size()) return {};
  return get_columns(expression.operands[index]);
}

std::set<Var> get_variables(const Expression& expression) {
  std::set<Var> variables;
  for_each_node<ast::Column>(expression,
                             [&](const ast::Column& column) { variables.insert(column.var); });
  return variables;
}

int get_start_offset(const Expression& expression) {
  int start = -1;
  for_each_subexpression(expression, [&](const Expression& part) {
    if (part.offset >= 0 && (start < 0 || part.offset < start)) start = part.offset;
  });
  return start;
}

std::optional<Op> get_predicate_operator(const Expression& predicate) {
  if (const auto* comparison = predicate.get_if<ast::Comparison>()) return comparison->op;
  if (const auto* test = predicate.get_if<ast::NullTest>()) return test->op;
  if (const auto* key = predicate.get_if<ast::Key>()) return key->op;
  return predicate.is<ast::Model>() ? std::optional(Op::kMatch) : std::nullopt;
}

bool is_simple_predicate(const Expression& predicate) {
  if (const auto* key = predicate.get_if<ast::Key>()) {
    return !key->are_nulls_equal && std::ranges::all_of(predicate.operands, is_column_list);
  }
  return predicate.is<ast::Model>() ||
         (predicate.is<ast::NullTest>() && predicate.operands[0].is<ast::Column>()) ||
         compares_column_with<ast::Column>(predicate) ||
         compares_column_with<ast::Constant>(predicate) ||
         compares_column_with<ast::Wildcard>(predicate);
}

Expression move_to_variable(Expression expression, Var var) {
  for_each_node<ast::Column>(expression, [&](ast::Column& column) { column.var = var; });
  return expression;
}

Expression substitute_wildcards(Expression expression, const std::vector<std::string>& pattern) {
  for_each_subexpression(expression, [&](Expression& part) {
    if (const auto* wildcard = part.get_if<ast::Wildcard>()) {
      part.node = make_string_constant(pattern.at(wildcard->slot)).node;
    }
  });
  return expression;
}

Expression make_string_constant(std::string text) {
  std::string sql = format_string_literal(text);
  return {ast::Constant{std::move(text), std::move(sql)}};
}

Expression make_unquoted_constant(const std::string& text) {
  REE_ASSERT(text == "true" || text == "false" || text == "NULL" ||
             text.find_first_not_of("0123456789+-.eE") == std::string::npos);
  return {ast::Constant{text, text}};
}

Expression make_comparison(Expression left, Op op, Expression right) {
  REE_ASSERT(is_comparison_operator(op));
  return make_binary_expression(ast::Comparison{op}, std::move(left), std::move(right));
}

Expression make_infix(Expression left, std::string symbol, Expression right) {
  return make_binary_expression(ast::Operator{std::move(symbol)}, std::move(left),
                                std::move(right));
}

Expression make_junction(std::string symbol, std::vector<Expression> operands) {
  REE_ASSERT(!operands.empty());
  if (operands.size() == 1) return std::move(operands[0]);
  return {ast::Operator{std::move(symbol)}, std::move(operands)};
}

}  // namespace ree
