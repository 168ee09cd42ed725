#include "postgres/repair/constraint_builder.h"

#include "postgres/catalog/exemptions.h"
#include "postgres/expressions/lowering.h"
#include "postgres/repair/expression_test.h"
#include "postgres/repair/joined_expression.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/runtime/time_zone.h"
#include "ree/cleaning/detection/inversion.h"
#include "ree/rule/classification.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

using clean::Constraint;

bool is_boolean_form(const Expression& expression) {
  return expression.is<ast::Comparison>() || expression.is<ast::NullTest>() ||
         expression.is<ast::In>();
}

// Whether the consequence equates two values that are computed from columns.
bool is_equation(const RuleTree& rule) {
  const auto sides = clean::get_comparison_sides(rule.consequence);
  if (!sides || is_boolean_form(sides->first) || get_columns(rule.consequence).size() < 2)
    return false;
  const bool has_tolerance =
      !sides->second.is<ast::Constant>() && rule.consequence.operands[1].is<ast::Constant>();
  return has_tolerance || get_predicate_operator(rule.consequence) == Op::kEq;
}

Constraint::Kind classify_constraint(const RuleTree& rule, const Dataset& dataset) {
  using Kind = Constraint::Kind;
  const std::string_view kind = get_rule_kind(rule);
  if (kind == "unique") return Kind::kKey;
  if (kind == "references") return Kind::kReference;
  if (kind == "monotone") return Kind::kSequence;
  if (is_equation(rule)) return Kind::kEquation;
  if (kind == "null") return Kind::kNullPattern;
  const std::vector<ast::Column> columns = get_unaggregated_columns(rule.consequence);
  const std::optional<Op> op = get_predicate_operator(rule.consequence);
  if (!op || !is_order_operator(*op) || get_columns(rule.consequence).size() < 2 || columns.empty())
    return Kind::kCondition;
  const TableId table = dataset.plan().get_table_id(rule.variables[columns[0].var]);
  const bool is_time =
      dataset.db().column(dataset.column(table, columns[0].name)).type == TypeClass::kTime;
  return is_time ? Kind::kTimeOrder : Kind::kQuantityOrder;
}

std::vector<Constraint::Operand> list_operands(const RuleTree& rule, Constraint::Kind kind,
                                               const Dataset& dataset) {
  using Role = Constraint::Role;
  std::vector<Constraint::Operand> operands;
  const auto add_columns = [&](const Expression& expression, Role role) {
    for (const ast::Column& column : get_columns(expression)) {
      if (column.var != 0) continue;
      const ColumnId id = dataset.column(TableId(0), column.name).column;
      if (!std::ranges::contains(operands, id, &Constraint::Operand::column))
        operands.push_back({id, role});
    }
  };
  const auto sides = clean::get_comparison_sides(rule.consequence);
  const bool has_target =
      kind == Constraint::Kind::kEquation || kind == Constraint::Kind::kSequence;
  if (sides && has_target && get_columns(sides->first).size() == 1)
    add_columns(sides->first, Role::kTarget);
  add_columns(rule.consequence, Role::kOperand);
  for (const Expression& predicate : rule.precondition)
    add_columns(predicate, get_variables(predicate).size() > 1 ? Role::kJoin : Role::kCondition);
  return operands;
}

std::vector<clean::Verdict> convert_to_verdicts(const RowCounts& counts) {
  std::vector<clean::Verdict> verdicts(counts.blamed.size());
  for (std::size_t row = 0; row < verdicts.size(); ++row) {
    if (counts.support[row] + counts.violations[row] == 0) continue;
    verdicts[row] = counts.blamed[row] ? clean::Verdict::kViolated : clean::Verdict::kHolds;
  }
  return verdicts;
}

}  // namespace

bool is_constraint_form(const RuleTree& rule) {
  if (rule.is_key()) return true;
  const bool compares_columns = compares_column_with<ast::Column>(rule.consequence);
  if (!rule.has_expression()) {
    return compares_columns && !rule.has_model() &&
           is_order_operator(rule.consequence.get<ast::Comparison>().op);
  }
  // A dependency or a lookup may have expressions in its precondition, each on one row.
  const auto is_on_one_row = [](const Expression& part) { return get_variables(part).size() <= 1; };
  return !is_equijoin(rule.consequence) ||
         !std::ranges::all_of(rule.precondition, [&](const Expression& predicate) {
           return is_on_one_row(predicate) ||
                  (get_predicate_operator(predicate) &&
                   std::ranges::all_of(predicate.operands, is_on_one_row));
         });
}

void ConstraintBuilder::add_rule(const StoredRule& stored, Constraint constraint) {
  RuleTree tree = inline_single_pattern(stored.rule);
  if (tree.get_subject_variable() != 0 || get_subject_table(tree, dataset_.plan()) != 0) return;
  constraint.kind = classify_constraint(tree, dataset_);
  constraint.operands = list_operands(tree, constraint.kind, dataset_);
  constraint.text = deparse_rule(tree);
  Entry entry{std::move(constraint), std::move(tree), stored.time_zone, {}, {}};
  with_time_zone(stored.time_zone, [&] {
    if (!requires_sql(stored.rule, dataset_.plan())) {
      entry.bound = bind_saved_rule(stored, dataset_);
      return;
    }
    if (!stored.exemptions.empty()) entry.exempt = find_exempt_rows(stored, dataset_);
    std::unique_ptr<ExpressionTest> test =
        make_expression_test(entry.tree, entry.time_zone, dataset_);
    dataset_.clear_alignments();
    entry.constraint.verdicts = test->evaluate_rows();
    entry.constraint.test = std::move(test);
  });
  for (std::size_t row = 0; row < entry.exempt.size(); ++row) {
    if (entry.exempt[row]) entry.constraint.verdicts[row] = clean::Verdict::kUntested;
  }
  entries_.push_back(std::move(entry));
}

void ConstraintBuilder::add_dependency(const Rule& rule) {
  Constraint& constraint = dependencies_.emplace_back();
  constraint.kind = Constraint::Kind::kDependency;
  constraint.reports_cells = false;
  constraint.test = clean::make_cross_row_test(dataset_.db(), rule, {}, numbers_, dataset_.job());
  for_each_predicate(rule, [&](const Predicate& predicate) {
    constraint.operands.push_back({predicate.left.column, Constraint::Role::kOperand});
  });
}

// A rule that has neither kind of test is still used, by its verdicts alone.
void ConstraintBuilder::attach_test(Entry& entry) {
  Constraint& constraint = entry.constraint;
  constraint.test = clean::make_cross_row_test(dataset_.db(), entry.bound.value(),
                                               constraint.verdicts, numbers_, dataset_.job());
  if (constraint.test) return;
  run_in_subtransaction([&] {
    with_time_zone(entry.time_zone, [&] {
      constraint.test = make_expression_test(entry.tree, entry.time_zone, dataset_);
    });
  });
}

std::vector<Constraint> ConstraintBuilder::build() && {
  const Database& db = dataset_.db();
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.bound && run_in_subtransaction([&] {
             with_time_zone(entry.time_zone, [&] { prepare_alignments(db, *entry.bound); });
           });
  });
  dataset_.job().parallel_for(entries_.size(), [&](std::size_t i) {
    if (const std::optional<Rule>& rule = entries_[i].bound)
      entries_[i].constraint.verdicts =
          convert_to_verdicts(measure_rows(db, *rule, dataset_.job()));
  });
  std::vector<Constraint> constraints = std::move(dependencies_);
  for (Entry& entry : entries_) {
    if (entry.bound) attach_test(entry);
    constraints.push_back(std::move(entry.constraint));
  }
  return constraints;
}

}  // namespace ree::pg
