#include "postgres/parser/selectors.h"

#include <algorithm>
#include <ranges>

#include "postgres/expressions/evaluator.h"
#include "postgres/expressions/lowering.h"
#include "postgres/models/model_binding.h"
#include "postgres/parser/binding.h"
#include "postgres/parser/predicate_parser.h"
#include "postgres/parser/value_sets.h"
#include "postgres/runtime/arguments.h"
#include "postgres/types/comparison.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

// Whether `predicate` is an order comparison with a constant, such as `x > 14`.
bool is_bound(const Expression& predicate) {
  return get_predicate_operator(predicate).transform(is_order_operator).value_or(false) &&
         std::ranges::any_of(predicate.operands, &Expression::is<ast::Constant>);
}

class SelectorParser {
 public:
  SelectorParser(const std::string& text, ReadPlan& plan, SearchColumns& columns)
      : text_(text), plan_(plan), columns_(columns), scope_{plan, {}, text} {}

  [[nodiscard]] std::vector<NamedSelector> parse_column_name() const {
    std::vector<NamedSelector> selectors;
    for (const NamedColumn& column : require_searched(require_columns(plan_, text_))) {
      selectors.push_back({column, column});
    }
    return selectors;
  }

  std::vector<NamedSelector> parse_predicate() {
    std::vector<Expression> predicates = parse_predicates(text_);
    if (predicates.size() != 1) {
      throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                    quote_for_message(text_) + " is not one predicate", "",
                    "Give each predicate as an array element of its own.");
    }
    Expression& predicate = predicates[0];
    const bool tests_column = predicate.is<ast::NullTest>() && is_simple_predicate(predicate);
    if (is_bound(predicate)) {
      // The search has no such predicate, so it gets a column with the truth values.
      plan_and_check(predicate);
      const NamedColumn column = add_derived_column(predicate);
      return {{column, column,
               make_comparison({make_column(Var(0), column.name)}, Op::kEq,
                               make_unquoted_constant("true")),
               text_}};
    }
    if (is_simple_predicate(predicate) && !(tests_column && is_opaque(predicate.operands[0]))) {
      return expand_simple_predicate(predicate);
    }
    if (plan_and_check(predicate) != BOOLOID) {
      const NamedColumn column = add_derived_column(predicate);
      return {{column, column}};
    }
    const auto derive = [&](const Expression& operand) {
      return Expression{
          make_column(*get_variables(operand).begin(), add_derived_column(operand).name)};
    };
    const std::optional<Expression> lowered =
        lower_predicate(predicate, scope_, derive, LoweringMode::kOperands);
    if (!lowered) reject_expression();
    const std::vector<ast::Column> operands = get_columns(*lowered);
    const auto resolve = [&](const ast::Column& column) {
      return require_searched({{scope_.tables[column.var], column.name}})[0];
    };
    return {{resolve(operands.front()), resolve(operands.back()), lowered, text_}};
  }

  void parse_value_expression() {
    Expression expression = pg::parse_predicate(text_, 0);
    plan_and_check(expression);
    add_derived_column(expression);
  }

 private:
  [[noreturn]] void reject_expression() const {
    throw Failure(
        ERRCODE_FEATURE_NOT_SUPPORTED, "discovery cannot search " + quote_for_message(text_),
        "Each side of a comparison must be on one row, without an aggregate or a \"_\" inside it.",
        "Count such a rule with ree_measure.");
  }

  [[nodiscard]] bool is_opaque(const Expression& operand) const {
    const NamedColumn column = resolve_column(operand)[0];
    return !plan_.info(column.table).find(column.name)->type ||
           plan_.entries()[column.table].opaque_columns.contains(column.name);
  }

  [[nodiscard]] std::vector<NamedColumn> resolve_column(const Expression& operand) const {
    return with_error_location({text_, operand.offset},
                               [&] { return require_columns(plan_, operand.get<ast::Column>()); });
  }

  // Gives each qualifier a variable, on the first table that it matches. Returns the result type.
  Oid plan_and_check(Expression& expression) {
    std::vector<std::pair<TableId, std::vector<std::string>>> variables;
    for_each_subexpression(expression, [&](Expression& part) {
      auto* column = part.get_if<ast::Column>();
      if (column == nullptr) return;
      const std::pair variable{resolve_column(part)[0].table, column->qualifier};
      if (!std::ranges::contains(variables, variable)) variables.push_back(variable);
      if (variables.size() > kMaxVariables) reject_expression();
      column->var = Var(std::ranges::find(variables, variable) - variables.begin());
    });
    scope_.tables = variables | std::views::keys | std::ranges::to<std::vector>();
    plan_expression(expression, scope_.tables, text_, plan_);
    return check_expression(expression, scope_).type;
  }

  NamedColumn add_derived_column(Expression expression) {
    const std::set<Var> variables = get_variables(expression);
    if (variables.size() != 1 || contains_node<ast::Aggregate>(expression) ||
        contains_node<ast::Wildcard>(expression) || expression.is<ast::Model>()) {
      reject_expression();
    }
    require_value_type(expression, scope_);
    normalize_time_literals(expression, scope_);
    const TableId table = scope_.tables[*variables.begin()];
    const Expression definition = move_to_variable(std::move(expression), Var(0));
    NamedColumn column{table,
                       plan_.make_derived_column_name(table, deparse_expression(definition))};
    columns_.names.insert(column);
    columns_.definitions.emplace(column, definition);
    return column;
  }

  [[nodiscard]] std::vector<NamedColumn> require_searched(std::vector<NamedColumn> matches) const {
    const NamedColumn first = matches[0];
    std::erase_if(matches,
                  [&](const NamedColumn& column) { return !columns_.names.contains(column); });
    if (!matches.empty()) return matches;
    throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                  "column " +
                      quote_for_message(plan_.info(first.table).require_column(first.name).name) +
                      " is not among the columns to use",
                  "", R"(Add it to "columns", or take it out of "exclude_columns".)");
  }

  [[nodiscard]] std::vector<NamedSelector> expand_simple_predicate(
      const Expression& predicate) const {
    std::vector<std::vector<NamedColumn>> matches;  // for each column of the predicate
    for_each_subexpression(predicate, [&](const Expression& part) {
      if (!part.is<ast::Column>()) return;
      matches.push_back(with_error_location(
          {text_, part.offset}, [&] { return require_searched(resolve_column(part)); }));
    });
    if (predicate.is<ast::Model>()) {
      const std::size_t right = get_operand_columns(predicate, 0).size();
      return {{matches[0][0], right < matches.size() ? matches[right].back() : matches[0][0],
               predicate, text_}};
    }
    const auto get_type = [&](const NamedColumn& column) {
      return *plan_.info(column.table).require_column(column.name).type;
    };
    std::vector<NamedSelector> selectors;
    for (const NamedColumn& left : matches[0]) {
      for (const NamedColumn& right : matches.size() == 1 ? std::vector{left} : matches[1]) {
        if (Comparison::is_possible(get_type(left), get_type(right))) {
          selectors.push_back({left, right, predicate, text_});
        }
      }
    }
    if (selectors.empty())
      std::ignore = Comparison(get_type(matches[0][0]), get_type(matches.back()[0]));
    return selectors;
  }

  const std::string& text_;
  ReadPlan& plan_;
  SearchColumns& columns_;
  RuleScope scope_;
};

}  // namespace

void SearchColumns::derive_columns(Dataset& dataset) const {
  for (const auto& [column, definition] : definitions) {
    bind_value_set(derive_column(definition, {dataset.plan(), {column.table}}, dataset).column,
                   dataset);
  }
}

bool is_expression_argument(const std::string& text, const ReadPlan& plan) {
  if (!find_columns(plan, text).empty()) return false;
  const std::string lower_case = normalize_keyword(text);
  const auto has_keyword = [&](const char* keyword) { return lower_case.contains(keyword); };
  return lower_case.find_first_of("=<>([+-*/%^|~:'") != std::string::npos ||
         lower_case.starts_with("not ") || lower_case.ends_with("null") ||
         std::ranges::any_of(std::array{" between ", " is ", " or "}, has_keyword);
}

void add_search_expression(const std::string& text, ReadPlan& plan, SearchColumns& columns) {
  SelectorParser(text, plan, columns).parse_value_expression();
}

std::vector<NamedSelector> parse_selector(const std::string& text, ReadPlan& plan,
                                          SearchColumns& columns) {
  SelectorParser parser(text, plan, columns);
  return is_expression_argument(text, plan) ? parser.parse_predicate() : parser.parse_column_name();
}

Selector bind_selector(const NamedSelector& selector, Dataset& dataset) {
  const ColumnRef left = dataset.column(selector.left.table, selector.left.name);
  const ColumnRef right = dataset.column(selector.right.table, selector.right.name);
  if (!selector.predicate) return left;
  Expression predicate = *selector.predicate;
  std::vector<Expression>& operands = predicate.operands;
  if (predicate.is<ast::Model>()) {
    if (operands.size() == 2 &&
        get_columns(operands[0])[0].qualifier != get_columns(operands[1])[0].qualifier) {
      operands[1] = move_to_variable(std::move(operands[1]), Var(1));
    }
    return bind_model(predicate, {left.table, right.table}, dataset).matcher;
  }
  const Op op = get_predicate_operator(predicate).value();
  if (predicate.is<ast::NullTest>()) return PredicateSelector::null_test(left, op);
  if (operands[1].is<ast::Column>()) return PredicateSelector::comparison(left, op, right);
  return with_error_location({selector.source_text, operands[1].offset}, [&] {
    const Predicate bound = bind_constant({}, dataset.values(left), op, operands[1]);
    if (bound.form == Predicate::Form::kConstant) {
      return PredicateSelector::with_constant(left, bound.op, bound.constant);
    }
    throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                  "column " + quote_for_message(selector.left.name) + " cannot hold " +
                      deparse_expression(operands[1]),
                  "", "Put the constant in single quotes, without a cast.");
  });
}

}  // namespace ree::pg
