#include "ree/rule/rule_tree.h"

#include <algorithm>
#include <utility>

namespace ree {
namespace {

Expression decompile_model(const Database& db, const Predicate& predicate) {
  const Matcher& matcher = db.matchers[predicate.matcher];
  Expression model{ast::Model{matcher.model_name, matcher.threshold}};
  const auto add_argument = [&](const std::vector<ColumnRef>& columns, Var var) {
    Expression row{ast::RowConstructor{}};
    for (const ColumnRef column : columns) {
      row.operands.push_back(make_column_expression(db.column(column), var));
    }
    if (!columns.empty()) model.operands.push_back(columns.size() == 1 ? row.operands[0] : row);
  };
  add_argument(matcher.left_columns, predicate.left.var);
  add_argument(matcher.right_columns, predicate.right.var);
  return model;
}

}  // namespace

bool RuleTree::has_model() const {
  return consequence.is<ast::Model>() ||
         std::ranges::any_of(precondition, &Expression::is<ast::Model>);
}

bool RuleTree::has_expression() const {
  return !is_simple_predicate(consequence) ||
         !std::ranges::all_of(precondition, is_simple_predicate);
}

Var RuleTree::get_subject_variable() const {
  const std::vector<ast::Column> columns = get_unaggregated_columns(consequence);
  return columns.empty() ? Var(0) : columns[0].var;
}

std::set<std::string> RuleTree::get_column_names(Var var) const {
  std::set<std::string> names;
  for_each_rule_node<ast::Column>(*this, [&](const ast::Column& column) {
    if (column.var == var) names.insert(column.name);
  });
  return names;
}

std::vector<ast::Column> get_unaggregated_columns(const Expression& expression) {
  if (const auto* column = expression.get_if<ast::Column>()) return {*column};
  std::vector<ast::Column> columns;
  if (expression.is<ast::Aggregate>()) return columns;
  for (const Expression& operand : expression.operands) {
    columns.append_range(get_unaggregated_columns(operand));
  }
  return columns;
}

Expression make_column_expression(const Column& column, Var var) {
  if (column.definition) return move_to_variable(*column.definition, var);
  return {ast::Column{var, column.name, column.sql_name}};
}

Expression make_constant_expression(const Database& db, ColumnRef column, Value value) {
  return {ast::Constant{db.values->text(column, value), db.values->literal(column, value)}};
}

Expression decompile_predicate(const Database& db, const Rule& rule, const Predicate& predicate) {
  const auto decompile_term = [&](Term term) {
    return make_column_expression(db.column(rule.column(term)), term.var);
  };
  switch (predicate.form) {
    case Predicate::Form::kTerms:
      return make_comparison(decompile_term(predicate.left), predicate.op,
                             decompile_term(predicate.right));
    case Predicate::Form::kConstant: {
      Expression left = decompile_term(predicate.left);
      Expression right =
          predicate.is_wildcard()
              ? Expression{ast::Wildcard{predicate.slot}}
              : make_constant_expression(db, rule.column(predicate.left), predicate.constant);
      const auto* constant = right.get_if<ast::Constant>();
      const bool is_boolean_expression = !left.is<ast::Column>() && predicate.op == Op::kEq &&
                                         constant != nullptr && constant->sql == "true";
      if (is_boolean_expression) return left;
      return make_comparison(std::move(left), predicate.op, std::move(right));
    }
    case Predicate::Form::kNullTest:
      return {ast::NullTest{predicate.op}, {decompile_term(predicate.left)}};
    case Predicate::Form::kModel:
      return decompile_model(db, predicate);
    case Predicate::Form::kKey: {
      Expression key{ast::Key{predicate.op}, {{ast::RowConstructor{}}, {ast::RowConstructor{}}}};
      for (const auto& [referencing, referenced] : rule.key) {
        key.operands[0].operands.push_back(decompile_term(referencing));
        key.operands[1].operands.push_back(decompile_term(referenced));
      }
      if (predicate.op == Op::kUnique) key.operands.pop_back();
      return key;
    }
  }
  std::unreachable();
}

std::vector<std::vector<std::string>> decompile_tableau(const Database& db, const Rule& rule) {
  const std::vector<ColumnRef> slots = rule.slots();
  std::vector<std::vector<std::string>> tableau;
  for (const Pattern& pattern : rule.tableau) {
    std::vector<std::string>& constants = tableau.emplace_back();
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      constants.push_back(db.values->text(slots[slot], pattern[slot]));
    }
  }
  return tableau;
}

RuleTree decompile_rule(const Database& db, const Rule& rule) {
  RuleTree tree{{}, {}, decompile_predicate(db, rule, rule.consequence)};
  for (const TableId id : rule.variables) {
    const Table& table = db.tables[id];
    tree.variables.push_back({table.schema, table.name, table.sql_name});
  }
  for (const Predicate& predicate : rule.precondition) {
    tree.precondition.push_back(decompile_predicate(db, rule, predicate));
  }
  tree.tableau = decompile_tableau(db, rule);
  return tree;
}

}  // namespace ree
