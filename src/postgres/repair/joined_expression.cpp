#include "postgres/repair/joined_expression.h"

#include "postgres/expressions/evaluator.h"
#include "postgres/scan/dataset_numbers.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <executor/executor.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <utils/fmgrprotos.h>
#include <utils/numeric.h>
}

namespace ree::pg {
namespace {

[[noreturn]] void reject_rule_form(const std::string& detail) {
  throw Failure(ERRCODE_FEATURE_NOT_SUPPORTED, "the rule cannot be evaluated row by row", detail);
}

struct AggregateReplacement {
  int input_count;
  List* variables;  // that have replaced an Aggref
};

// Replaces each Aggref by a further input.
Node* replace_aggregates(Node* node, void* context) {
  if (node == nullptr) return nullptr;
  auto& replacement = *static_cast<AggregateReplacement*>(context);
  if (IsA(node, Aggref)) {
    auto* variable = makeVar(1, static_cast<AttrNumber>(++replacement.input_count), exprType(node),
                             -1, exprCollation(node), 0);
    replacement.variables = lappend(replacement.variables, variable);
    return reinterpret_cast<Node*>(variable);
  }
#if PG_VERSION_NUM >= 160000
  const auto mutator = replace_aggregates;
#else  // The callback is declared without a prototype.
  const auto mutator =
      reinterpret_cast<Node* (*)()>(reinterpret_cast<void (*)()>(&replace_aggregates));
#endif
  return expression_tree_mutator(node, mutator, context);
}

}  // namespace

bool is_equijoin(const Expression& predicate) {
  return compares_column_with<ast::Column>(predicate) &&
         get_predicate_operator(predicate) == Op::kEq && get_variables(predicate).size() == 2;
}

RuleJoins::RuleJoins(const RuleTree& rule, const Dataset& dataset)
    : scope(RuleScope::create(rule, dataset.plan())), lookups_(rule.variables.size()) {
  const Database& db = dataset.db();
  if (rule.has_model() || rule.is_key() || (rule.is_aggregate() && rule.variables.size() != 2))
    reject_rule_form("It has a model or a key, or aggregates over several tables.");
  for (Var var{1}; var < rule.variables.size(); ++var) {
    std::optional<EncodedColumnPair> key;
    for (const Expression& predicate : rule.precondition) {
      if (!is_equijoin(predicate) || *get_variables(predicate).rbegin() != var) continue;
      std::vector<ast::Column> sides = get_columns(predicate);
      if (sides[0].var == var) std::swap(sides[0], sides[1]);
      const ColumnRef parent = dataset.column(scope.tables[sides[0].var], sides[0].name);
      const ColumnRef own = dataset.column(scope.tables[var], sides[1].name);
      const Alignment& alignment = db.get_alignment(parent, own, false);
      const std::size_t limit =
          std::max(get_code_limit(alignment.left), get_code_limit(alignment.right));
      EncodedColumnPair part{
          EncodedColumnView::from_column(db.column(parent)).recode(alignment.left, limit),
          EncodedColumnView::from_column(db.column(own)).recode(alignment.right, limit)};
      if (sides[0].var == 0) join_columns_.push_back(parent.column);
      if (sides[0].var != 0) part.left = part.left.gather_rows(lookups_[sides[0].var]);
      key = key ? combine_codes(*key, part, dataset.job()) : part;
    }
    if (!key) reject_rule_form("One of its tables is not joined by equal columns.");
    const RowMask all_rows(key->right.size(), 1);
    if (rule.is_aggregate()) {
      keys_ = key->left;
      children_ = RowBuckets(key->right, all_rows, dataset.job());
    } else if (auto rows = find_matching_rows(*key, all_rows, dataset.job())) {
      lookups_[var] = *std::move(rows);
    } else {
      reject_rule_form("One of its joins matches several rows.");
    }
  }
  for (const Expression& predicate : rule.precondition) {
    if (is_equijoin(predicate)) continue;
    const bool is_on_child = rule.is_aggregate() && get_variables(predicate).contains(Var(1));
    (is_on_child ? child_conditions : conditions).push_back(predicate);
  }
}

bool RuleJoins::has_all_lookups(Row row) const {
  return std::ranges::all_of(
      lookups_, [&](const std::vector<Row>& rows) { return rows.empty() || rows[row] != kNoRow; });
}

JoinedExpression::JoinedExpression(const Expression& expression, const RuleJoins& joins,
                                   Dataset& dataset)
    : joins_(joins), dataset_(dataset) {
  const TypedExpression typed = check_expression(expression, joins.scope);
  type_ = typed.type;
  AggregateReplacement replacement{static_cast<int>(typed.inputs.size()), NIL};
  Node* tree = guarded([&] { return replace_aggregates(typed.tree, &replacement); });
  std::vector<const Expression*> aggregates;
  for_each_subexpression(expression, [&](const Expression& part) {
    if (part.is<ast::Aggregate>()) aggregates.push_back(&part);
  });
  if (std::ssize(aggregates) != list_length(replacement.variables))
    reject_rule_form("An aggregate is an operand of BETWEEN or IN.");

  std::vector<Oid> types;
  for (const ast::Column& column : typed.inputs) {
    types.push_back(joins.scope.get_attribute(column).declared_type);
    auto& input = inputs_.emplace_back();
    if (aggregates.empty() || column.var == 0)
      input = {column.var, dataset.column(joins.scope.tables[column.var], column.name)};
  }
  for (const Expression* aggregate : aggregates) {
    const auto index = static_cast<int>(aggregates_.size());
    types.push_back(static_cast<::Var*>(list_nth(replacement.variables, index))->vartype);
    add_aggregate(*aggregate, types.back(), dataset);
  }
  guarded([&] {
    TupleDesc descriptor = CreateTemplateTupleDesc(static_cast<int>(types.size()));
    for (std::size_t i = 0; i < types.size(); ++i)
      TupleDescInitEntry(descriptor, static_cast<AttrNumber>(i + 1), nullptr, types[i], -1, 0);
    context_ = CreateStandaloneExprContext();
    context_->ecxt_scantuple =
        ExecStoreAllNullTuple(MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual));
    state_ = ExecInitExpr(expression_planner(reinterpret_cast<Expr*>(tree)), nullptr);
  });
}

void JoinedExpression::add_aggregate(const Expression& aggregate, Oid type, Dataset& dataset) {
  const auto& node = aggregate.get<ast::Aggregate>();
  std::vector<Expression> conditions = joins_.child_conditions;
  if (node.has_filter) conditions.push_back(aggregate.operands.back());
  const bool counts_rows = aggregate.operands.size() == (node.has_filter ? 1 : 0);
  Expression argument = counts_rows ? make_unquoted_constant("1") : aggregate.operands[0];
  if (node.name == "sum" || node.name == "avg") argument = {ast::Cast{"numeric"}, {argument}};
  if (!conditions.empty()) argument = {ast::Case{}, {make_junction("AND", conditions), argument}};
  const std::set<Var> variables = get_variables(argument);
  if (node.is_distinct || variables.contains(Var(0)))
    reject_rule_form("An aggregate has DISTINCT, or uses a column of the outer row.");
  const TableId table = joins_.scope.tables[1];
  if (variables.empty()) {
    // count(*) needs no column. A constant argument of any other aggregate would.
    if (node.name != "count" || !counts_rows || !conditions.empty())
      reject_rule_form("An aggregate uses no column.");
    aggregates_.push_back({"count(*)", {table, ColumnId(0)}, type});
    return;
  }
  const ColumnRef column = argument.is<ast::Column>()
                               ? dataset.column(table, argument.get<ast::Column>().name)
                               : derive_column(argument, joins_.scope, dataset).column;
  const bool is_extreme = node.name == "min" || node.name == "max";
  if (is_extreme && (dataset.db().column(column).type == TypeClass::kText ||
                     DatasetNumbers(dataset).get_type(column) == NumberType::kNone)) {
    reject_rule_form("It takes the least or greatest value of other than numbers or times.");
  }
  aggregates_.push_back({node.name, column, type});
}

std::optional<Datum> JoinedExpression::compute_aggregate(const AggregateInput& aggregate,
                                                         Row row) const {
  const std::span<const Row> children = joins_.get_children(row);
  if (aggregate.function == "count(*)") return Int64GetDatum(std::ssize(children));
  const PackedCodes& codes = dataset_.db().column(aggregate.argument).codes;
  std::vector<Value> values;
  for (const Row child : children) {
    if (codes[child] != kNull) values.push_back(codes[child]);
  }
  if (aggregate.function == "count") return Int64GetDatum(std::ssize(values));
  if (values.empty()) return std::nullopt;
  const ColumnValues& dictionary = dataset_.values(aggregate.argument);
  if (aggregate.function == "min" || aggregate.function == "max") {
    const DatasetNumbers numbers(dataset_);
    const auto [least, greatest] = std::ranges::minmax(
        values, {}, [&](Value value) { return numbers.get_number(aggregate.argument, value); });
    return dictionary.datum(aggregate.function == "min" ? least : greatest);
  }
  Datum sum = dictionary.datum(values[0]);
  for (std::size_t i = 1; i < values.size(); ++i) {
    dataset_.job().check_interrupts(i);
    const Datum term = dictionary.datum(values[i]);
    sum = guarded([&] { return DirectFunctionCall2(numeric_add, sum, term); });
  }
  if (aggregate.function == "avg") {
    sum = guarded([&] {
      return DirectFunctionCall2(numeric_div, sum,
                                 NumericGetDatum(int64_to_numeric(std::ssize(values))));
    });
  }
  return aggregate.type == NUMERICOID ? sum
                                      : parse_datum(aggregate.type, format_datum(NUMERICOID, sum));
}

std::optional<Datum> JoinedExpression::load_input(
    const Input& input, Row row, std::span<const clean::CellChange> changes) const {
  const ColumnValues& values = dataset_.values(input.column);
  Value value = dataset_.db().column(input.column).codes[joins_.get_row(input.var, row)];
  const auto change = std::ranges::find(changes, input.column.column, &clean::CellChange::column);
  if (input.var == 0 && change != changes.end()) {
    if (!change->value) return parse_datum(values.type().oid, change->text);
    value = *change->value;
  }
  return value == kNull ? std::nullopt : std::optional(values.datum(value));
}

std::optional<Datum> JoinedExpression::evaluate(Row row,
                                                std::span<const clean::CellChange> changes) {
  TupleTableSlot& slot = *context_->ecxt_scantuple;
  std::size_t index = 0;
  const auto store = [&](std::optional<Datum> datum) {
    slot.tts_isnull[index] = !datum;
    slot.tts_values[index++] = datum.value_or(0);
  };
  for (const std::optional<Input>& input : inputs_)
    store(input ? load_input(*input, row, changes) : std::nullopt);
  for (const AggregateInput& aggregate : aggregates_) store(compute_aggregate(aggregate, row));
  bool is_null = false;
  const Datum result = guarded([&] { return ExecEvalExpr(state_, context_, &is_null); });
  return is_null ? std::nullopt : std::optional(result);
}

}  // namespace ree::pg
