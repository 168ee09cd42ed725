#include "postgres/report/expected_values.h"

#include <algorithm>

#include "postgres/runtime/query.h"
#include "postgres/sqlgen/rule_deparser.h"
#include "postgres/sqlgen/sql_counting.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

// The consequence as `subject op value`, where `subject` depends only on the offending row.
struct SolvedConsequence {
  Expression subject;
  Op op;
  Expression value;
};

// Returns `a - b` if the comparison is `abs(a - b) <= tolerance`, or else null.
const Expression* find_bounded_difference(const Expression& comparison) {
  const Expression& left = comparison.operands[0];
  const auto* function = left.get_if<ast::Function>();
  if (function == nullptr || function->sql_name != "abs" ||
      !operator_implies(comparison.get<ast::Comparison>().op, Op::kLe) ||
      !get_columns(comparison.operands[1]).empty()) {
    return nullptr;
  }
  const Expression& difference = left.operands.at(0);
  const auto* op = difference.get_if<ast::Operator>();
  const bool is_difference = op != nullptr && op->symbol == "-" && difference.operands.size() == 2;
  return is_difference && !get_columns(difference.operands[1]).empty() ? &difference : nullptr;
}

std::optional<SolvedConsequence> solve_consequence(const Expression& consequence, Var subject) {
  if (!consequence.is<ast::Comparison>()) return std::nullopt;
  const Expression* difference = find_bounded_difference(consequence);
  const std::vector<Expression>& sides =
      (difference != nullptr ? *difference : consequence).operands;
  const Op op = difference != nullptr ? Op::kEq : consequence.get<ast::Comparison>().op;
  // A plain column makes a better subject than an expression.
  const auto get_rank = [&](const Expression& side) {
    if (get_variables(side) != std::set{subject}) return 0;
    return side.is<ast::Column>() ? 2 : 1;
  };
  if (get_rank(sides[1]) > get_rank(sides[0]))
    return SolvedConsequence{sides[1], commute_operator(op), sides[0]};
  if (get_rank(sides[0]) > 0) return SolvedConsequence{sides[0], op, sides[1]};
  return std::nullopt;
}

// A lone column gives its name, which is then a key of ExampleRow::values.
std::string format_subject(Expression expression) {
  if (const auto* column = expression.get_if<ast::Column>()) return column->name;
  for_each_subexpression(expression, [](Expression& part) {
    if (const auto* column = part.get_if<ast::Column>())
      part.node = ast::Parameter{std::string(column->sql_name)};
  });
  return deparse_expression(expression);
}

// For a consequence that only restricts its first operand, such as IN (1, 2), or a key.
std::optional<std::string> format_restriction(const RuleTree& rule) {
  Expression condition = rule.consequence;
  if (const auto* key = condition.get_if<ast::Key>()) {
    if (key->op == Op::kUnique) return "unique";
    const std::vector<ast::Column> targets = get_operand_columns(condition, 1);
    return "found in " + rule.variables[targets.at(0).var].table;
  }
  if (const auto* test = condition.get_if<ast::NullTest>())
    return test->op == Op::kIsNull ? "NULL" : "NOT NULL";
  const auto* op = condition.get_if<ast::Operator>();
  const bool has_subject = condition.is<ast::In>() || condition.is<ast::Between>() ||
                           (op != nullptr && op->syntax == ast::Operator::Syntax::kInfix &&
                            op->symbol != "AND" && op->symbol != "OR");
  if (!has_subject) return std::nullopt;
  condition.operands[0] = {ast::Parameter{}};
  if (!get_columns(condition).empty() || contains_node<ast::Wildcard>(condition))
    return std::nullopt;
  const std::string text = deparse_expression(condition);
  return text.substr(text.find_first_not_of(' '));
}

// The FROM item of the subject variable: the examples, with their index in `index_column`.
std::string format_example_table(const RuleDeparser& deparser, const std::vector<ExampleRow>& rows,
                                 const std::string& index_column) {
  const Var subject = deparser.get_subject_variable();
  SqlList tuples;
  for (const ExampleRow& row : rows) {
    SqlList cells = {std::to_string(tuples.size()) + "::bigint"};
    for (const auto& [name, text] : row.values) {
      cells.push_back(
          (text ? quote_sql_literal(*text) : "NULL") +
          "::" + format_portable_type(deparser.get_table_info(subject).find(name)->declared_type));
    }
    tuples.push_back("(" + join_strings(cells, ", ") + ")");
  }
  SqlList names = {index_column};
  for (const auto& entry : rows.at(0).values) names.push_back(quote_sql_identifier(entry.first));
  return "(VALUES " + join_strings(tuples, ", ") + ") " + format_variable(subject) + " (" +
         join_strings(names, ", ") + ")";
}

// Returns the index and the expected value of each example. Of the rows that contradict an example,
// the tightest bound or the most frequent value counts.
std::string build_expected_value_query(const RuleDeparser& deparser,
                                       const SolvedConsequence& solved,
                                       const std::vector<ExampleRow>& rows) {
  const RuleTree& rule = deparser.get_source_rule();
  const Var subject = deparser.get_subject_variable();
  const std::string index_column = deparser.make_new_column_name("example");
  const std::string index = format_variable(subject) + "." + index_column;
  Select query{{index}, {format_example_table(deparser, rows, index_column)}, {}, {index}};
  for (Var var; var < rule.variables.size(); ++var) {
    if (var != subject)
      query.from.push_back(deparser.get_table_info(var).qualified_name() + " " +
                           format_variable(var));
  }
  if (!rule.tableau.empty()) query.from.push_back(deparser.format_tableau());
  for (const Expression& predicate : rule.precondition)
    query.where.push_back(deparser.format_predicate(predicate));
  std::string value = "(" + deparse_expression(deparser.make_portable(solved.value)) + ")";
  if (rule.is_aggregate()) {
    for (const ast::Column& column : get_unaggregated_columns(solved.value))
      query.group_by.push_back(RuleDeparser::format_column(column));
  } else {
    query.where.push_back("NOT (" + deparser.format_predicate(rule.consequence) + ")");
    value = !is_order_operator(solved.op) ? "mode() WITHIN GROUP (ORDER BY " + value + "::text)"
            : operator_implies(solved.op, Op::kLe) ? "min" + value
                                                   : "max" + value;
  }
  query.columns.push_back(value + "::text");
  return query.format();
}

}  // namespace

void add_expected_values(const StoredRule& stored, RuleExamples& examples) {
  const RuleDeparser deparser(stored);
  const RuleTree& rule = deparser.get_source_rule();
  const std::optional<SolvedConsequence> solved =
      solve_consequence(rule.consequence, deparser.get_subject_variable());
  if (!solved) {
    const std::optional<std::string> restriction = format_restriction(rule);
    if (!restriction) return;
    const Expression& subject = rule.consequence.operands[0];
    examples.expected_subject = format_subject(
        rule.is_key() && subject.operands.size() == 1 ? subject.operands[0] : subject);
    for (ExampleRow& row : examples.rows) row.expected = restriction;
    return;
  }
  examples.expected_subject = format_subject(solved->subject);
  if (examples.rows.at(0).expected) return;
  const std::string prefix =
      solved->op == Op::kEq ? "" : std::string(get_operator(solved->op).sql) + " ";
  if (const auto* constant = solved->value.get_if<ast::Constant>()) {
    for (ExampleRow& row : examples.rows) row.expected = prefix + constant->text;
    return;
  }
  // A model is not indexable, so the query would compare each example with every row.
  if (rule.has_model()) return;
  const std::string sql = build_expected_value_query(deparser, *solved, examples.rows);
  with_counting_snapshot(deparser.get_scope().plan, [&] {
    with_expression_settings([&] {
      for_each_row(sql, [&](const QueriedRow& row) {
        if (!row.nulls[1])
          examples.rows.at(row.count(0)).expected = prefix + get_text(row.datums[1]);
        return true;
      });
    });
  });
}

}  // namespace ree::pg
