#include "postgres/parser/predicate_parser.h"

#include <algorithm>
#include <ranges>

#include "postgres/expressions/node_walker.h"
#include "postgres/monitoring/metrics.h"
#include "postgres/parser/rule_limits.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <catalog/pg_type.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <parser/parse_collate.h>
#include <parser/parse_expr.h>
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

// Returns the literal under any number of casts and signs, or null.
const A_Const* find_literal(const Node* node) {
  while (true) {
    const auto* sign = REE_NODE_AS(A_Expr, node);
    if (const auto* cast = REE_NODE_AS(TypeCast, node)) {
      node = cast->arg;
    } else if (sign != nullptr && sign->lexpr == nullptr &&
               (get_unqualified_name(sign->name) == "-" ||
                get_unqualified_name(sign->name) == "+")) {
      node = sign->rexpr;
    } else {
      return REE_NODE_AS(A_Const, node);
    }
  }
}

bool is_true_literal(const Node* node) {
  const auto* literal = REE_NODE_AS(A_Const, node);
  return literal != nullptr && !literal->isnull && IsA(&literal->val, Boolean) &&
         literal->val.boolval.boolval;
}

const Const* evaluate_constant(const Node* node) {
  return guarded([&] {
    ParseState* state = make_parsestate(nullptr);
    Node* typed = transformExpr(state, const_cast<Node*>(node), EXPR_KIND_EXECUTE_PARAMETER);
    assign_expr_collations(state, typed);
    auto* planned = expression_planner(reinterpret_cast<Expr*>(typed));
    return reinterpret_cast<const Const*>(
        evaluate_expr(planned, exprType(typed), exprTypmod(typed), exprCollation(typed)));
  });
}

[[noreturn]] void reject_predicate(SourceLocation location, const std::string& message,
                                   const char* hint) {
  throw_at_location(location, Failure(ERRCODE_SYNTAX_ERROR, message, "", hint));
}

[[noreturn]] void reject_null_comparison(SourceLocation location) {
  reject_predicate(location, "a comparison with NULL is never true", "Use IS NULL or IS NOT NULL.");
}

bool is_constant_or_wildcard(const Expression& expression) {
  return expression.is<ast::Constant>() || expression.is<ast::Wildcard>();
}

Expression make_boolean_test(Expression column, bool value) {
  const std::string text = value ? "true" : "false";
  return make_comparison(
      std::move(column), Op::kEq,
      {ast::Constant{.text = text, .sql = text, .type_id = BOOLOID, .is_implicit = true}});
}

class PredicateParser {
 public:
  PredicateParser(std::string_view text, int begin, int end, ConstantFolding folding)
      : text_(text), fragment_(text, begin, end, Fragment::Clause::kWhere), folding_(folding) {}

  [[nodiscard]] const Node* get_root() const { return fragment_.get_condition(); }

  Expression parse(const Node* node) {
    const auto* call = REE_NODE_AS(FuncCall, node);
    if (call != nullptr && find_operator(get_unqualified_name(call->funcname)) == Op::kMatch) {
      return parse_model(*call);
    }
    std::optional<Expression> comparison = parse_constant_comparison(node);
    Expression predicate = comparison ? *std::move(comparison) : expressions_.parse(node);
    for_each_subexpression(predicate, [&](const Expression& part) {
      for (const Expression& operand : part.operands) {
        const auto* constant = operand.get_if<ast::Constant>();
        if (part.is<ast::Comparison>() && constant != nullptr && constant->sql == "NULL") {
          reject_null_comparison({text_, operand.offset});
        }
      }
    });
    if (!contains_node<ast::Column>(predicate) && !contains_node<ast::Aggregate>(predicate) &&
        !is_metric_expression(predicate)) {
      reject_predicate(fragment_.locate(node), "a predicate must use a column",
                       "To forbid a combination, negate one of its predicates after the arrow.");
    }
    return normalize(std::move(predicate));
  }

 private:
  static Expression normalize(Expression predicate) {
    if (predicate.is<ast::Column>()) return make_boolean_test(std::move(predicate), true);
    std::vector<Expression>& operands = predicate.operands;
    const auto* op = predicate.get_if<ast::Operator>();
    if (op != nullptr && op->symbol == "NOT" && operands[0].is<ast::Column>()) {
      return make_boolean_test(std::move(operands[0]), false);
    }
    auto* comparison = predicate.get_if<ast::Comparison>();
    if (comparison == nullptr) return predicate;
    if (is_constant_or_wildcard(operands[0])) {
      std::swap(operands[0], operands[1]);
      comparison->op = commute_operator(comparison->op);
    }
    const auto* constant = operands[1].get_if<ast::Constant>();
    const bool is_redundant = comparison->op == Op::kEq && constant != nullptr &&
                              constant->sql == "true" && !operands[0].is<ast::Column>();
    return is_redundant ? normalize(std::move(operands[0])) : std::move(predicate);
  }

  [[nodiscard]] bool is_foldable(const Node* node) const {
    if (folding_ == ConstantFolding::kLiterals) return find_literal(node) != nullptr;
    return std::ranges::none_of(collect_raw_nodes(node),
                                [](const Node* part) { return IsA(part, ColumnRef); });
  }

  // Returns nullopt unless `node` compares a column with something foldable.
  std::optional<Expression> parse_constant_comparison(const Node* node) {
    const auto* operation = REE_NODE_AS(A_Expr, node);
    if (operation == nullptr || operation->kind != AEXPR_OP || operation->lexpr == nullptr) {
      return std::nullopt;
    }
    const std::optional<Op> op = find_operator(get_unqualified_name(operation->name));
    const bool is_column_first = IsA(operation->lexpr, ColumnRef);
    const Node* column = is_column_first ? operation->lexpr : operation->rexpr;
    const Node* constant = is_column_first ? operation->rexpr : operation->lexpr;
    if (!op || !IsA(column, ColumnRef) || !is_foldable(constant)) return std::nullopt;
    return make_comparison(expressions_.parse(column),
                           is_column_first ? *op : commute_operator(*op), fold_constant(constant));
  }

  [[nodiscard]] Expression fold_constant(const Node* node) const {
    const SourceLocation location = fragment_.locate(node);
    const Const* value = with_error_location(location, [&] { return evaluate_constant(node); });
    if (value->constisnull) reject_null_comparison(location);
    const Oid type = guarded([&] { return getBaseType(value->consttype); });
    ast::Constant constant;
    const A_Const* literal = find_literal(node);
    constant.is_relative_time = literal != nullptr && IsA(&literal->val, String) &&
                                is_relative_time(literal->val.sval.sval);
    constant.text = format_datum(type, value->constvalue);
    if (type == BOOLOID) constant.text = DatumGetBool(value->constvalue) ? "true" : "false";
    constant.sql = quote_sql_literal(constant.text);
    if (type != UNKNOWNOID) {
      constant.type_id = type;
      const bool is_unquoted = IsA(node, A_Const) && type != BITOID;
      constant.sql = is_unquoted ? constant.text : constant.sql + "::" + get_type_name(type);
    }
    return {std::move(constant), {}, location.offset};
  }

  Expression parse_model(const FuncCall& call) {
    const SourceLocation location = fragment_.locate(call.location);
    std::vector<const Node*> arguments = get_list_nodes(call.args);
    ast::Model model;
    if (arguments.size() > 2 && find_literal(arguments.back()) != nullptr) {
      const std::string threshold = fold_constant(arguments.back()).get<ast::Constant>().text;
      model.threshold = with_error_location(fragment_.locate(arguments.back()), [&] {
        return DatumGetFloat8(parse_datum(FLOAT8OID, threshold));
      });
      arguments.pop_back();
    }
    if (arguments.size() < 2 || arguments.size() > 3 || find_literal(arguments[0]) == nullptr ||
        call.over != nullptr || call.agg_filter != nullptr || call.agg_order != NIL) {
      reject_predicate(location, "wrong arguments for ree_match",
                       "Write ree_match('model', t0.a [, t1.b] [, threshold]).");
    }
    model.name = fold_constant(arguments[0]).get<ast::Constant>().text;
    Expression predicate{std::move(model), {}, location.offset};
    for (const Node* argument : std::span(arguments).subspan(1)) {
      predicate.operands.push_back(parse_model_argument(argument));
    }
    return predicate;
  }

  Expression parse_model_argument(const Node* node) {
    Expression argument = expressions_.parse(node);
    const bool is_row = argument.is<ast::RowConstructor>() && !argument.operands.empty();
    const std::span<const Expression> columns =
        is_row ? argument.operands : std::span(&argument, 1);
    for (const Expression& column : columns) {
      if (column.is<ast::Column>()) continue;
      reject_predicate({text_, get_start_offset(column)}, "expected a column",
                       "To give a model an expression, make it a column of a view.");
    }
    return columns.size() == 1 ? columns[0] : argument;
  }

  std::string_view text_;
  Fragment fragment_;
  ConstantFolding folding_;
  ExpressionParser expressions_{fragment_};
};

}  // namespace

std::vector<Expression> parse_predicates(std::string_view text, int begin, int end,
                                         ConstantFolding folding) {
  PredicateParser parser(text, begin, end, folding);
  std::vector<Expression> predicates;
  std::vector<const Node*> pending = {parser.get_root()};
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    const auto* logic = REE_NODE_AS(BoolExpr, node);
    if (logic != nullptr && logic->boolop == AND_EXPR) {
      pending.append_range(get_list_nodes(logic->args) | std::views::reverse);
    } else if (!is_true_literal(node)) {
      predicates.push_back(parser.parse(node));
    }
    if (predicates.size() > kRuleLimits.max_predicates) {
      throw make_limit_error("too many predicates", kRuleLimits.max_predicates);
    }
  }
  return predicates;
}

Expression parse_predicate(std::string_view text, int begin) {
  PredicateParser parser(text, begin, static_cast<int>(text.size()), ConstantFolding::kLiterals);
  return parser.parse(parser.get_root());
}

}  // namespace ree::pg
