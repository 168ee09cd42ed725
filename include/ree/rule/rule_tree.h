// A rule as expression trees over named tables and columns: the form that is parsed, stored and
// printed. It is compiled to a Rule (rule.h) for evaluation, and decompile_rule converts back.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "ree/rule/expression.h"
#include "ree/rule/rule.h"
#include "ree/storage/database.h"

namespace ree {

// The table that a tuple variable ranges over.
struct RuleVariable {
  std::string schema;  // empty if the search_path decides
  std::string table;
  std::string sql_name{};  // as rule text shows it
  int offset = -1;         // in RuleTree::source_text
};

struct RuleTree {
  std::vector<RuleVariable> variables;   // indexed by Var
  std::vector<Expression> precondition;  // a conjunction
  Expression consequence;
  std::vector<std::vector<std::string>> tableau{};  // each pattern's constants as text, by slot
  std::string source_text{};                        // empty unless the rule was parsed

  [[nodiscard]] bool is_key() const { return consequence.is<ast::Key>(); }
  [[nodiscard]] bool is_aggregate() const { return contains_node<ast::Aggregate>(consequence); }
  [[nodiscard]] bool has_model() const;
  // Whether some predicate is not simple; see is_simple_predicate.
  [[nodiscard]] bool has_expression() const;
  // The variable whose rows are counted as exceptions: that of the consequence's first column
  // outside any aggregate, or t0 if there is none.
  [[nodiscard]] Var get_subject_variable() const;
  // The names of the columns of `var` that the rule uses.
  [[nodiscard]] std::set<std::string> get_column_names(Var var) const;
};

// Calls visit(node) for each node of the type `Node` in the precondition, then in the consequence.
template <class Node, class AnyRuleTree, class Visit>
void for_each_rule_node(AnyRuleTree& rule, Visit&& visit) {
  for_each_predicate(rule, [&](auto& predicate) { for_each_node<Node>(predicate, visit); });
}

// The columns of `expression` that are not inside an aggregate.
std::vector<ast::Column> get_unaggregated_columns(const Expression& expression);

// A reference to `column` on the row of `var`, or its definition if it is a derived column.
Expression make_column_expression(const Column& column, Var var);

// These call the ValueSource, so worker threads must not use them.
Expression make_constant_expression(const Database& db, ColumnRef column, Value value);
Expression decompile_predicate(const Database& db, const Rule& rule, const Predicate& predicate);
std::vector<std::vector<std::string>> decompile_tableau(const Database& db, const Rule& rule);
RuleTree decompile_rule(const Database& db, const Rule& rule);

}  // namespace ree
