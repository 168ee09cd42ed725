#include "ree/cleaning/detection/inversion.h"

#include <algorithm>

namespace ree::clean {
namespace {

std::size_t count_uses(const Expression& expression, const std::string& name) {
  return std::ranges::count_if(get_columns(expression), [&](const ast::Column& column) {
    return column.var == 0 && column.name == name;
  });
}

Expression make_quotient(Expression dividend, Expression divisor) {
  return make_infix({ast::Cast{"numeric"}, {std::move(dividend)}}, "/",
                    {ast::Function{"nullif"}, {std::move(divisor), make_unquoted_constant("0")}});
}

// Returns the value of operand `index` of `expression` at which that has the value `result`.
std::optional<Expression> invert_step(const Expression& expression, std::size_t index,
                                      Expression result) {
  if (const auto* cast = expression.get_if<ast::Cast>())
    return cast->sql_type == "numeric" ? std::optional(result) : std::nullopt;
  if (const auto* function = expression.get_if<ast::Function>()) {
    const std::string& name = function->sql_name;
    if (index == 0 && (name == "coalesce" || name == "nullif")) return result;
    const auto* field = index == 1 ? expression.operands[0].get_if<ast::Constant>() : nullptr;
    if (!name.contains("extract") || field == nullptr || field->text != "epoch")
      return std::nullopt;
    return make_infix(std::move(result), "*",
                      {ast::Cast{"interval"}, {make_string_constant("1 second")}});
  }
  const auto* op = expression.get_if<ast::Operator>();
  if (op == nullptr) return std::nullopt;
  if (op->syntax == ast::Operator::Syntax::kPrefix && op->symbol == "-")
    return Expression{*op, {std::move(result)}};
  if (op->syntax != ast::Operator::Syntax::kInfix || expression.operands.size() != 2)
    return std::nullopt;
  const Expression& other = expression.operands[1 - index];
  if (op->symbol == "+") return make_infix(std::move(result), "-", other);
  if (op->symbol == "*") return make_quotient(std::move(result), other);
  if (op->symbol == "-")
    return index == 0 ? make_infix(std::move(result), "+", other) : make_infix(other, "-", result);
  if (op->symbol == "/")
    return index == 0 ? make_infix(std::move(result), "*", other) : make_quotient(other, result);
  return std::nullopt;
}

}  // namespace

std::optional<std::pair<Expression, Expression>> get_comparison_sides(const Expression& predicate) {
  if (!predicate.is<ast::Comparison>()) return std::nullopt;
  const Expression& left = predicate.operands[0];
  const auto* function = left.get_if<ast::Function>();
  const Op op = predicate.get<ast::Comparison>().op;
  if (function != nullptr && function->sql_name == "abs" && (op == Op::kLe || op == Op::kLt) &&
      predicate.operands[1].is<ast::Constant>()) {
    const Expression& difference = left.operands[0];
    const auto* minus = difference.get_if<ast::Operator>();
    if (minus != nullptr && minus->symbol == "-" && difference.operands.size() == 2)
      return std::pair(difference.operands[0], difference.operands[1]);
  }
  return std::pair(left, predicate.operands[1]);
}

std::optional<Expression> solve_for_column(const Expression& predicate, const std::string& name) {
  auto sides = get_comparison_sides(predicate);
  if (!sides || count_uses(predicate, name) != 1) return std::nullopt;
  if (count_uses(sides->first, name) == 0) std::swap(sides->first, sides->second);
  std::optional<Expression> result = sides->second;
  for (const Expression* side = &sides->first; result && !side->is<ast::Column>();) {
    const auto operand = std::ranges::find_if(
        side->operands, [&](const Expression& part) { return count_uses(part, name) > 0; });
    result = invert_step(*side, operand - side->operands.begin(), *std::move(result));
    side = &*operand;
  }
  return result;
}

}  // namespace ree::clean
