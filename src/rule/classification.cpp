#include "ree/rule/classification.h"

#include <algorithm>
#include <ranges>

#include "ree/rule/deparse.h"

namespace ree {
namespace {

// Whether it is `t.x op u.x` for two rows of one table.
bool compares_two_rows(const RuleTree& rule, const Expression& predicate) {
  if (!predicate.is<ast::Comparison>()) return false;
  const std::set<Var> left = get_variables(predicate.operands[0]);
  const std::set<Var> right = get_variables(predicate.operands[1]);
  return left.size() == 1 && right.size() == 1 && left != right &&
         rule.variables[*left.begin()].table == rule.variables[*right.begin()].table &&
         deparse_expression(move_to_variable(predicate.operands[0], *right.begin())) ==
             deparse_expression(predicate.operands[1]);
}

bool is_join_predicate(const RuleTree& rule, const Expression& predicate) {
  return compares_column_with<ast::Column>(predicate) &&
         get_predicate_operator(predicate) == Op::kEq && get_variables(predicate).size() == 2 &&
         !compares_two_rows(rule, predicate);
}

// Discovery writes a comparison without a condition as `a IS NOT NULL -> a = b`.
bool is_vacuous_null_test(const RuleTree& rule, const Expression& predicate) {
  return get_predicate_operator(predicate) == Op::kIsNotNull &&
         rule.consequence.is<ast::Comparison>() &&
         deparse_expression(predicate.operands[0]) ==
             deparse_expression(rule.consequence.operands[0]);
}

bool has_operator(const Expression& expression, std::initializer_list<std::string_view> symbols) {
  bool is_found = false;
  for_each_node<ast::Operator>(expression, [&](const ast::Operator& op) {
    is_found |= std::ranges::contains(symbols, op.symbol);
  });
  return is_found;
}

bool has_order(const Expression& expression) {
  bool is_found = contains_node<ast::Between>(expression);
  for_each_node<ast::Comparison>(expression, [&](const ast::Comparison& comparison) {
    is_found |= is_order_operator(comparison.op);
  });
  return is_found;
}

// The kind of a rule without a precondition whose consequence is on one column.
const char* get_single_column_kind(const Expression& consequence) {
  if (get_predicate_operator(consequence) == Op::kIsNotNull) return "not_null";
  if (consequence.is<ast::In>() || get_predicate_operator(consequence) == Op::kEq) return "domain";
  if (has_operator(consequence, {"~", "~*", "!~", "!~*", "LIKE", "ILIKE", "NOT LIKE", "NOT ILIKE"}))
    return "format";
  return has_order(consequence) ? "range" : "expression";
}

// Whether an operand of the comparison applies a function other than those that tidy text.
bool has_derivation(const Expression& consequence) {
  bool is_found = has_operator(consequence, {"||"});
  for_each_node<ast::Function>(consequence, [&](const ast::Function& function) {
    is_found |= !std::ranges::contains(std::array{"lower", "btrim", "nullif"}, function.sql_name);
  });
  for_each_node<ast::Cast>(consequence, [&](const ast::Cast& cast) {
    is_found |= cast.sql_type == "date" && !has_order(consequence);
  });
  return is_found;
}

std::string print_without_variables(const RuleTree& rule, Expression expression, bool is_conjunct) {
  for_each_subexpression(expression, [&](Expression& part) {
    const auto* column = part.get_if<ast::Column>();
    if (column == nullptr) return;
    const std::string& table = rule.variables[column->var].table;
    const std::string prefix = column->var == 0                   ? ""
                               : table == rule.variables[0].table ? "other."
                                                                  : table + ".";
    part.node = ast::Parameter{prefix + column->sql_name};
  });
  if (get_predicate_operator(expression) == Op::kReferences &&
      expression.operands[0].operands.size() == 1) {
    return deparse_expression(expression.operands[0].operands[0]) + " REFERENCES " +
           deparse_expression(expression.operands[1].operands[0]);
  }
  return is_conjunct ? deparse_conjunct(expression) : deparse_expression(expression);
}

}  // namespace

const char* get_rule_kind(const RuleTree& rule) {
  const Expression& consequence = rule.consequence;
  if (rule.is_key()) return consequence.get<ast::Key>().op == Op::kUnique ? "unique" : "references";
  if (rule.is_aggregate()) return "aggregate";
  if (rule.has_model()) return "similar";
  std::vector<Expression> predicates = rule.precondition;
  std::erase_if(predicates, [&](const Expression& predicate) {
    return is_join_predicate(rule, predicate) || is_vacuous_null_test(rule, predicate);
  });
  const bool is_pair = compares_two_rows(rule, consequence) ||
                       std::ranges::any_of(predicates, [&](const Expression& p) {
                         return compares_two_rows(rule, p);
                       });
  const std::vector<ast::Column> columns = get_columns(consequence);
  if (predicates.empty() && rule.variables.size() == 1 &&
      std::ranges::all_of(
          columns, [&](const ast::Column& column) { return column.name == columns[0].name; })) {
    return get_single_column_kind(consequence);
  }
  predicates.push_back(consequence);
  const auto has_predicate = [&](auto test) { return std::ranges::any_of(predicates, test); };
  const auto is_unequal = [](const Expression& predicate) {
    return get_predicate_operator(predicate) == Op::kNe;
  };
  if (is_pair) {
    if (has_order(consequence)) return "monotone";
    if (has_predicate(is_unequal)) return "unequal";
    const auto is_condition_on = [&](Var var) {
      return
          [var](const Expression& predicate) { return get_variables(predicate) == std::set{var}; };
    };
    return std::ranges::count_if(predicates, is_condition_on(Var(0))) ==
                   std::ranges::count_if(predicates, is_condition_on(Var(1)))
               ? "equal"
               : "one_sided";
  }
  if (has_operator(consequence, {"+", "-", "*", "/", "%"})) return "arithmetic";
  if (has_predicate(contains_node<ast::NullTest>)) return "null";
  if (has_derivation(consequence)) return "derived";
  if (has_predicate(has_order)) return "order";
  if (has_predicate(is_unequal)) return "unequal";
  if (get_predicate_operator(consequence) != Op::kEq && !consequence.is<ast::In>())
    return "expression";
  return get_operand_columns(consequence, 1).empty() ? "constant" : "join";
}

std::string summarize_rule(const RuleTree& rule) {
  // `t0.a = t1.a` is written as `a`.
  const auto summarize = [&](const Expression& predicate, bool is_conjunct) {
    const bool is_grouping =
        get_predicate_operator(predicate) == Op::kEq && compares_two_rows(rule, predicate);
    return print_without_variables(rule, is_grouping ? predicate.operands[0] : predicate,
                                   is_conjunct);
  };
  const bool is_pair = compares_two_rows(rule, rule.consequence);
  std::vector<std::string> parts;
  for (const Expression& predicate : rule.precondition) {
    if (is_join_predicate(rule, predicate) || is_vacuous_null_test(rule, predicate)) continue;
    // A condition on both rows is written once.
    const std::set<Var> variables = get_variables(predicate);
    const bool is_on_second_row =
        is_pair && variables.size() == 1 &&
        rule.variables[*variables.begin()].table == rule.variables[0].table;
    if (is_on_second_row &&
        std::ranges::contains(parts, summarize(move_to_variable(predicate, Var(0)), true)))
      continue;
    std::string part = summarize(predicate, true);
    if (!std::ranges::contains(parts, part)) parts.push_back(std::move(part));
  }
  const std::string premise(std::from_range, parts | std::views::join_with(std::string_view(", ")));
  return (premise.empty() ? "" : premise + " -> ") + summarize(rule.consequence, false);
}

}  // namespace ree
