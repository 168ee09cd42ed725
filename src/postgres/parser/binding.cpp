#include "postgres/parser/binding.h"

#include <algorithm>
#include <ranges>

#include "postgres/expressions/evaluator.h"
#include "postgres/expressions/lowering.h"
#include "postgres/models/model_binding.h"
#include "postgres/parser/expression_parser.h"
#include "postgres/parser/rule_parser.h"
#include "postgres/types/comparison.h"
#include "postgres/types/datum_values.h"
#include "postgres/types/sql_text.h"
#include "ree/evaluation/row_evaluator.h"
#include "ree/rule/deparse.h"

extern "C" {
#include <catalog/pg_collation_d.h>
}

namespace ree::pg {
namespace {

// Returns `term op c` as a predicate on `nearest`, the value of the column's type next to c.
Predicate compare_with_nearest(Term term, Op op, Value nearest, bool is_nearest_greater) {
  if (!is_order_operator(op)) return Predicate::terms(term, negate_operator(op), term);
  if (op == Op::kLt || op == Op::kLe) {
    return Predicate::with_constant(term, is_nearest_greater ? Op::kLt : Op::kLe, nearest);
  }
  return Predicate::with_constant(term, is_nearest_greater ? Op::kGe : Op::kGt, nearest);
}

// Returns the type of `constant`. `column` is null for a derived column.
ValueType require_comparable(const ast::Constant& constant, const ValueType& column_type,
                             const ast::Column* column) {
  const std::optional<ValueType> type = ValueType::lookup(
      constant.type_id,
      column_type.collation != InvalidOid ? column_type.collation : DEFAULT_COLLATION_OID);
  if (type && Comparison::is_possible(column_type, *type)) return *type;
  if (constant.is_implicit) {
    throw Failure(
        ERRCODE_DATATYPE_MISMATCH,
        "a column of type " + get_type_name(column_type.oid) + " is no predicate by itself", "",
        "To say that a determines b, write: t t0, t t1: t0.a = t1.a -> t0.b = t1.b");
  }
  std::string hint = "Cast the column to " + get_type_name(constant.type_id) + ".";
  if (column_type.type_class != TypeClass::kText) {
    hint = "Write a constant of type " + get_type_name(column_type.oid) +
           " in single quotes, or cast the column.";
  } else if (column != nullptr && type &&
             (type->type_class == TypeClass::kInteger || type->type_class == TypeClass::kNumber)) {
    hint = make_numeric_cast_hint(*column);
  }
  throw Failure(ERRCODE_DATATYPE_MISMATCH,
                "cannot compare " + get_type_name(column_type.oid) + " with " +
                    get_type_name(constant.type_id),
                "", hint);
}

void check_comparable(const Expression& left, const Expression& right, int offset,
                      const RuleScope& scope) {
  const ValueType left_type = require_value_type(left, scope);
  const ValueType right_type = require_value_type(right, scope);
  with_error_location({scope.source_text, offset},
                      [&] { return Comparison(left_type, right_type); });
}

void check_predicate(const Expression& predicate, const RuleScope& scope) {
  const std::vector<Expression>& operands = predicate.operands;
  const int offset = get_start_offset(predicate);
  if (predicate.is<ast::Key>()) {
    for (const auto& [own, referenced] :
         std::views::zip(operands.front().operands, operands.back().operands)) {
      check_comparable(own, referenced, predicate.offset, scope);
    }
  } else if (compares_column_with<ast::Column>(predicate)) {
    check_comparable(operands[0], operands[1], offset, scope);
  } else if (compares_column_with<ast::Constant>(predicate)) {
    const auto& constant = operands[1].get<ast::Constant>();
    const ValueType type = require_value_type(operands[0], scope);
    if (constant.type_id == InvalidOid || constant.type_id == type.oid) return;
    with_error_location({scope.source_text, std::max(offset, operands[1].offset)}, [&] {
      require_comparable(constant, type, operands[0].get_if<ast::Column>());
    });
  } else if (!is_simple_predicate(predicate)) {
    const Oid type = check_expression(predicate, scope).type;
    if (type == BOOLOID) return;
    throw_at_location({scope.source_text, offset},
                      Failure(ERRCODE_DATATYPE_MISMATCH,
                              "a predicate must be of type boolean, not " + get_type_name(type), "",
                              "Compare the expression with something."));
  }
}

// Compiles the predicates of one rule, in order.
class RuleBinder {
 public:
  RuleBinder(const RuleTree& tree, Dataset& dataset, bool for_search)
      : tree_(tree),
        dataset_(dataset),
        scope_(RuleScope::create(tree, dataset.plan())),
        for_search_(for_search) {
    rule_.variables = scope_.tables;
    for (const std::vector<std::string>& constants : tree.tableau)
      rule_.tableau.emplace_back(constants.size());
  }

  Rule bind() && {
    for (const Expression& predicate : tree_.precondition) {
      rule_.precondition.push_back(bind_simple_predicate(lower(predicate)));
    }
    rule_.consequence = bind_simple_predicate(lower(tree_.consequence));
    return std::move(rule_);
  }

  // Returns a rule whose precondition holds all the simple predicates, the consequence included.
  Rule bind_simple_predicates() && {
    for_each_predicate(tree_, [&](const Expression& predicate) {
      if (is_simple_predicate(predicate))
        rule_.precondition.push_back(bind_simple_predicate(predicate));
    });
    return std::move(rule_);
  }

 private:
  Expression lower(const Expression& predicate) {
    if (is_simple_predicate(predicate)) return predicate;
    const auto derive = [&](const Expression& operand) {
      return with_error_location({tree_.source_text, get_start_offset(operand)},
                                 [&] { return derive_guarded_column(operand); });
    };
    std::optional<Expression> lowered =
        lower_predicate(predicate, scope_, derive,
                        for_search_ ? LoweringMode::kOperands : LoweringMode::kFewestColumns);
    if (lowered) return *std::move(lowered);
    throw Failure(ERRCODE_FEATURE_NOT_SUPPORTED, "rule cannot be evaluated in memory",
                  "It has an aggregate, or an expression that combines several rows.");
  }

  // An error counts only on the rows that pass the predicates bound so far.
  Expression derive_guarded_column(const Expression& expression) {
    const Var var = *get_variables(expression).begin();
    const DerivedColumn& derived =
        derive_column(expression, scope_, dataset_,
                      rule_.precondition.empty() ? OnError::kThrow : OnError::kRecord);
    if (!derived.failed_rows.empty()) {
      const RowMask is_bound = find_bound_rows(dataset_.db(), rule_, var, dataset_.job());
      dataset_.clear_alignments();  // later predicates may still add constants
      for (const Row row : derived.failed_rows) {
        if (is_bound[row] != 0) throw_row_error(derived, row, dataset_);
      }
    }
    return {make_column(var, dataset_.db().column(derived.column).name)};
  }

  [[nodiscard]] Term bind_column(const Expression& operand) const {
    const auto& column = operand.get<ast::Column>();
    return {column.var, dataset_.column(rule_.variables[column.var], column.name).column};
  }

  Predicate bind_simple_predicate(const Expression& predicate) {
    const std::vector<Expression>& operands = predicate.operands;
    const bool has_constant = compares_column_with<ast::Constant>(predicate);
    const int offset =
        std::max(get_start_offset(predicate), has_constant ? operands[1].offset : -1);
    return with_error_location({tree_.source_text, offset}, [&] {
      if (predicate.is<ast::Key>()) return bind_key(predicate);
      if (predicate.is<ast::Model>()) {
        return for_search_ ? bind_model(predicate, rule_.variables, dataset_)
                           : bind_model(predicate, rule_.variables, dataset_, tree_.precondition);
      }
      const Op op = get_predicate_operator(predicate).value();
      const Term left = bind_column(operands[0]);
      if (predicate.is<ast::NullTest>()) return Predicate::null_test(left, op);
      if (operands[1].is<ast::Column>())
        return Predicate::terms(left, op, bind_column(operands[1]));
      ColumnValues& values = dataset_.values(rule_.column(left));
      if (const auto* wildcard = operands[1].get_if<ast::Wildcard>())
        bind_slot(wildcard->slot, values);
      return bind_constant(left, values, op, operands[1]);
    });
  }

  void bind_slot(std::size_t slot, ColumnValues& values) {
    for (auto&& [pattern, constants] : std::views::zip(rule_.tableau, tree_.tableau)) {
      dataset_.job().check_interrupts();
      if (pattern.at(slot) == kNull) pattern[slot] = values.intern(constants.at(slot));
    }
  }

  Predicate bind_key(const Expression& key) {
    std::set<std::pair<Term, Term>> parts;
    for (const auto& [own, referenced] :
         std::views::zip(key.operands.front().operands, key.operands.back().operands)) {
      parts.emplace(bind_column(own), bind_column(referenced));
    }
    rule_.set_key(key.get<ast::Key>().op, {parts.begin(), parts.end()});
    return rule_.consequence;
  }

  const RuleTree& tree_;
  Dataset& dataset_;
  RuleScope scope_;
  bool for_search_;
  Rule rule_;
};

void normalize_expression(Expression& predicate, const RuleScope& scope) {
  if (!predicate.is<ast::Key>()) return normalize_time_literals(predicate, scope);
  for (Expression& side : predicate.operands) {
    for (Expression& part : side.operands) normalize_time_literals(part, scope);
  }
}

std::string deparse_qualified_rule(RuleTree rule) {
  for (RuleVariable& variable : rule.variables) {
    variable.sql_name = quote_qualified_name(variable.schema, variable.table);
  }
  return deparse_rule(rule);
}

// Returns `rule` with its simple predicates replaced by the precondition of `compiled`.
RuleTree replace_simple_predicates(RuleTree rule, const Rule& compiled, const Database& db) {
  auto next = compiled.precondition.begin();
  for_each_predicate(rule, [&](Expression& predicate) {
    if (is_simple_predicate(predicate)) predicate = decompile_predicate(db, compiled, *next++);
  });
  return rule;
}

// Sets the type of each slot of `result`, and rewrites the tableau as those types print it.
void normalize_tableau(NormalizedRule& result, const RuleScope& scope) {
  result.slot_types = get_slot_types(result.generalized, scope) | std::views::values |
                      std::ranges::to<std::vector>();
  for (std::vector<std::string>& pattern : result.generalized.tableau) {
    const ScratchMemory scratch;
    for (auto&& [constant, type] : std::views::zip(pattern, result.slot_types)) {
      constant = format_datum(type, parse_datum(type, constant));
      if (type == BOOLOID) constant = constant == "t" ? "true" : "false";
    }
  }
}

}  // namespace

void plan_expression(const Expression& expression, const std::vector<TableId>& tables,
                     std::string_view source_text, ReadPlan& plan) {
  for_each_subexpression(expression, [&](const Expression& part) {
    const auto* column = part.get_if<ast::Column>();
    if (column == nullptr) return;
    with_error_location({source_text, part.offset},
                        [&] { plan.add_expression_input(tables.at(column->var), column->name); });
  });
}

void plan_rule(const RuleTree& rule, ReadPlan& plan) {
  validate_rule(rule);
  RuleScope scope{plan, {}, rule.source_text};
  for (const RuleVariable& variable : rule.variables) {
    with_error_location({rule.source_text, variable.offset}, [&] {
      scope.tables.push_back(plan.add_table(find_table(variable.schema, variable.table)));
    });
  }
  for_each_predicate(rule, [&](const Expression& predicate) {
    const bool is_simple = is_simple_predicate(predicate);
    for_each_subexpression(predicate, [&](const Expression& part) {
      const auto* column = part.get_if<ast::Column>();
      if (column == nullptr || !is_simple) return;
      const TableId table = scope.tables.at(column->var);
      with_error_location({rule.source_text, part.offset}, [&] {
        predicate.is<ast::NullTest>() ? plan.add_null_tested_column(table, column->name)
                                      : plan.add_column(table, column->name);
      });
    });
    if (!is_simple) plan_expression(predicate, scope.tables, rule.source_text, plan);
    check_predicate(predicate, scope);
  });
}

Rule bind_rule(const RuleTree& rule, Dataset& dataset, bool for_search) {
  if (!rule.has_expression()) return RuleBinder(rule, dataset, for_search).bind();
  const RuleTree inlined = inline_single_pattern(rule);
  return RuleBinder(inlined, dataset, for_search).bind();
}

Predicate bind_constant(Term term, ColumnValues& values, Op op, const Expression& right) {
  if (const auto* wildcard = right.get_if<ast::Wildcard>()) {
    return Predicate::with_wildcard(term, op, wildcard->slot);
  }
  const auto& constant = right.get<ast::Constant>();
  const ValueType& type = values.type();
  if (constant.type_id == InvalidOid || constant.type_id == type.oid) {
    return Predicate::with_constant(term, op, values.intern(constant.text));
  }
  const Comparison comparison(type, require_comparable(constant, type, nullptr));
  const Datum exact = parse_datum(constant.type_id, constant.text);
  std::vector<Datum> converted = {exact};
  cast_datums(converted, constant.type_id, type.oid);
  const std::vector<Value> ranks = comparison.compute_ranks(converted, {exact}, Job());
  const Value nearest = values.intern(converted[0]);
  if (ranks[0] == ranks[1]) return Predicate::with_constant(term, op, nearest);
  return compare_with_nearest(term, op, nearest, ranks[0] > ranks[1]);
}

NormalizedRule normalize_rule(const Rule& rule, const Dataset& dataset) {
  dataset.job().check_interrupts();
  const Rule generalized = rule.tableau.empty() ? generalize(rule) : rule;
  NormalizedRule result{decompile_rule(dataset.db(), generalized), {}, rule.variables, {}};
  result.text = deparse_qualified_rule(
      generalized.tableau.size() == 1
          ? decompile_rule(dataset.db(), instantiate(generalized, generalized.tableau[0]))
          : result.generalized);
  for (const ColumnRef column : generalized.slots()) {
    result.slot_types.push_back(dataset.values(column).type().oid);
  }
  return result;
}

NormalizedRule normalize_rule(const RuleTree& rule, Dataset& dataset) {
  if (!rule.has_expression()) return normalize_rule(bind_rule(rule, dataset), dataset);
  const RuleScope scope = RuleScope::create(rule, dataset.plan());
  RuleTree tree = inline_single_pattern(rule);
  for (Var var; var < tree.variables.size(); ++var) {
    tree.variables[var] = {dataset.info(scope.tables[var]).schema,
                           dataset.info(scope.tables[var]).name};
  }
  for_each_predicate(tree, [&](Expression& predicate) {
    if (!is_simple_predicate(predicate)) normalize_expression(predicate, scope);
  });
  const Rule compiled = RuleBinder(tree, dataset, false).bind_simple_predicates();
  NormalizedRule result{
      replace_simple_predicates(tree, compiled, dataset.db()), {}, scope.tables, {}};
  result.text = deparse_qualified_rule(result.generalized);
  if (tree.tableau.empty()) {
    const Rule generalized = generalize(compiled);
    result.generalized = replace_simple_predicates(tree, generalized, dataset.db());
    result.generalized.tableau = decompile_tableau(dataset.db(), generalized);
  }
  normalize_tableau(result, scope);
  return result;
}

}  // namespace ree::pg
