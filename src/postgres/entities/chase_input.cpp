#include "postgres/entities/chase_input.h"

#include <algorithm>
#include <set>

#include "postgres/catalog/exemptions.h"
#include "postgres/catalog/rulesets.h"
#include "postgres/parser/binding.h"
#include "postgres/runtime/error_prefix.h"
#include "postgres/runtime/time_zone.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

// The columns of one variable on one side of a predicate.
struct Operand {
  Var var;
  std::set<std::string> columns;
};

std::optional<Operand> get_operand(const Expression& side) {
  if (!side.is<ast::Column>() && !side.is<ast::RowConstructor>()) return std::nullopt;
  Operand operand;
  for_each_node<ast::Column>(side, [&](const ast::Column& column) {
    operand.var = column.var;
    operand.columns.insert(column.name);
  });
  return operand;
}

bool is_column_equality(const Expression& predicate) {
  return compares_column_with<ast::Column>(predicate) &&
         predicate.get<ast::Comparison>().op == Op::kEq;
}

// What a rule deduces about the rows of two variables.
struct Deduction {
  Var left;
  Var right;
  TableInfo left_table;
  TableInfo right_table;
  std::optional<std::string>
      column{};  // whose cells are equated; nullopt if the rows are identified
};

struct DeducingRule {
  StoredRule stored;
  Deduction deduction;
};

// Returns nullopt unless the consequence is an equality or a model between the keys of two rows, or
// an equality of one column with itself.
std::optional<Deduction> find_deduction(const RuleTree& rule) {
  const Expression& consequence = rule.consequence;
  const bool is_equality = is_column_equality(consequence);
  if (!is_equality && (!consequence.is<ast::Model>() || consequence.operands.size() != 2))
    return std::nullopt;
  const std::optional<Operand> left = get_operand(consequence.operands[0]);
  const std::optional<Operand> right = get_operand(consequence.operands[1]);
  if (!left || !right || left->var == right->var) return std::nullopt;
  const auto open_table = [&](Var var) {
    return TableInfo::open(find_table(rule.variables[var].schema, rule.variables[var].table));
  };
  Deduction deduction{left->var, right->var, open_table(left->var), open_table(right->var)};
  const auto is_key = [](const Operand& operand, const TableInfo& table) {
    return std::ranges::is_permutation(operand.columns, choose_key(table));
  };
  if (is_key(*left, deduction.left_table) && is_key(*right, deduction.right_table))
    return deduction;
  if (!is_equality || deduction.left_table.oid != deduction.right_table.oid ||
      left->columns != right->columns)
    return std::nullopt;
  deduction.column = *left->columns.begin();
  return deduction;
}

// Whether an equality in the precondition of `rule` compares the column that `deduction` equates.
bool compares_equated_column(const RuleTree& rule, const Deduction& deduction) {
  return std::ranges::any_of(rule.precondition, [&](const Expression& predicate) {
    return is_column_equality(predicate) &&
           std::ranges::any_of(predicate.operands, [&](const Expression& operand) {
             const auto& column = operand.get<ast::Column>();
             const RuleVariable& variable = rule.variables[column.var];
             return column.name == deduction.column &&
                    variable.table == deduction.left_table.name &&
                    variable.schema == deduction.left_table.schema;
           });
  });
}

void with_stored_rule_context(const StoredRule& stored, const std::function<void()>& body) {
  with_error_prefix("rule " + std::to_string(stored.id) + ": ",
                    [&] { with_time_zone(stored.time_zone, body); });
}

// Returns the accepted rules that identify rows, and those that equate cells which such rules
// compare, directly or through further rules.
std::vector<DeducingRule> load_deducing_rules(const std::string& ruleset) {
  std::vector<DeducingRule> selected;
  std::vector<DeducingRule> unused;
  for (StoredRule& stored : load_rules(get_ruleset_rule_ids(resolve_ruleset_name(ruleset)))) {
    if (stored.status != "accepted") continue;
    std::optional<Deduction> deduction;
    with_stored_rule_context(stored, [&] { deduction = find_deduction(stored.rule); });
    if (deduction)
      (deduction->column ? unused : selected).push_back({std::move(stored), *std::move(deduction)});
  }
  for (std::size_t i = 0; i < selected.size(); ++i) {
    for (auto rule = unused.begin(); rule != unused.end();) {
      if (compares_equated_column(selected[i].stored.rule, rule->deduction)) {
        selected.push_back(std::move(*rule));
        rule = unused.erase(rule);
      } else {
        ++rule;
      }
    }
  }
  std::ranges::sort(selected, {}, [](const DeducingRule& rule) { return rule.stored.id; });
  return selected;
}

// Returns the tables whose rows a rule identifies with rows of `table`.
std::set<Oid> find_matched_tables(const std::vector<DeducingRule>& rules, Oid table) {
  std::set<Oid> tables;
  for (const auto& [stored, deduction] : rules) {
    if (deduction.column) continue;
    if (deduction.left_table.oid == table) tables.insert(deduction.right_table.oid);
    if (deduction.right_table.oid == table) tables.insert(deduction.left_table.oid);
  }
  return tables;
}

void require_matching_rule(const std::vector<DeducingRule>& rules, const std::string& ruleset,
                           const TableInfo& table) {
  if (!find_matched_tables(rules, table.oid).empty()) return;
  const Names key = choose_key(table);
  const std::string column = key.empty() ? "id" : quote_sql_identifier(key[0]);
  throw Failure(
      ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
      "rule set " + quote_for_message(ruleset) + " has no accepted matching rule for table " +
          quote_for_message(table.name),
      "A matching rule concludes an equality or a model on the keys of two rows, such as t0." +
          column + " = t1." + column + ".",
      key.empty() ? "Add a primary key, or use a view whose first column is called \"id\"."
                  : "Add one with ree_add_rule, or accept one with ree_accept.");
}

// The consequence is not evaluated, so a test that costs nothing replaces it.
RuleTree remove_consequence(RuleTree rule) {
  rule.consequence = {ast::NullTest{Op::kIsNotNull},
                      {{get_unaggregated_columns(rule.consequence).front()}}};
  return rule;
}

// Adds the declared foreign keys of one column that lead to a key of the task, and then the columns
// that a precondition equates with such a key.
void find_references(const Dataset& data, match::ChaseTask& task) {
  const auto is_key = [&](ColumnRef column) {
    return task.keys[column.table] == std::vector{column};
  };
  for (TableId table; table < task.keys.size(); ++table) {
    for (const ForeignKey& foreign_key : data.info(table).foreign_keys) {
      const std::optional<TableId> target = data.plan().find(foreign_key.target);
      if (!target || foreign_key.columns.size() != 1 ||
          foreign_key.target_columns != choose_key(data.info(*target)) ||
          !data.plan().entries()[table].columns.contains(foreign_key.columns[0]))
        continue;
      task.references.emplace(data.column(table, foreign_key.columns[0]), task.keys[*target][0]);
    }
  }
  for (const match::ChaseRule& rule : task.rules) {
    for (const Predicate& predicate : rule.rule.precondition) {
      if (predicate.form != Predicate::Form::kTerms || predicate.op != Op::kEq) continue;
      const ColumnRef left = rule.rule.column(predicate.left);
      const ColumnRef right = rule.rule.column(predicate.right);
      if (is_key(left) != is_key(right))
        task.references.emplace(is_key(left) ? right : left, is_key(left) ? left : right);
    }
  }
}

// Whether the chase may make an equality in the precondition of `rule` true of further rows: one of
// its columns is equated, is a key, or is compared with or refers to a key.
bool has_chased_equality(const RuleTree& rule, const std::vector<DeducingRule>& rules,
                         const ReadPlan& plan) {
  std::set<std::string> chased_columns;  // by name alone, which errs on the safe side
  for (const ReadPlan::Entry& entry : plan.entries()) {
    chased_columns.insert_range(choose_key(entry.info));
    for (const ForeignKey& foreign_key : entry.info.foreign_keys)
      chased_columns.insert_range(foreign_key.columns);
  }
  const auto is_chased = [&](const Expression& predicate) {
    return is_column_equality(predicate) &&
           std::ranges::any_of(predicate.operands, [&](const Expression& operand) {
             return chased_columns.contains(operand.get<ast::Column>().name);
           });
  };
  for (const auto& [stored, deduction] : rules) {
    if (deduction.column) chased_columns.insert(*deduction.column);
    for (const Expression& predicate : stored.rule.precondition) {
      if (!is_chased(predicate)) continue;
      for (const Expression& operand : predicate.operands)
        chased_columns.insert(operand.get<ast::Column>().name);
    }
  }
  return std::ranges::any_of(rule.precondition, is_chased);
}

}  // namespace

ChaseInput::ChaseInput(const std::string& ruleset, const MatchRequest& request, Job& job) {
  ReadPlan plan;
  task.source = plan.add_table(request.source);
  std::vector<DeducingRule> deducing_rules = load_deducing_rules(ruleset);
  require_matching_rule(deducing_rules, ruleset, plan.info(task.source));
  const std::set<Oid> matched_tables = find_matched_tables(deducing_rules, request.source);
  if (request.other != InvalidOid) {
    task.other = plan.add_table(request.other);
    require_matching_rule(deducing_rules, ruleset, plan.info(task.other));
  }
  for (const DeducingRule& rule : deducing_rules)
    with_stored_rule_context(rule.stored, [&] { plan_saved_rule(rule.stored, plan); });
  if (request.other == InvalidOid)
    task.other = matched_tables.size() == 1 ? plan.add_table(*matched_tables.begin()) : task.source;
  for (TableId table; table < plan.entries().size(); ++table) {
    for (const std::string& column : choose_key(plan.info(table))) plan.add_column(table, column);
  }
  if (request.reads_all_columns) add_readable_columns(plan, task.source);

  Dataset& data = data_.emplace(plan, job);
  for (TableId table; table < plan.entries().size(); ++table)
    task.keys.push_back(get_column_refs(data, table, choose_key(plan.info(table))));
  for (const auto& [stored, deduction] : deducing_rules) {
    with_stored_rule_context(stored, [&] {
      // The matchers of a search are complete, whereas others cover only the pairs that satisfy the
      // equalities of the rule before the chase.
      const bool needs_complete_matchers = has_chased_equality(stored.rule, deducing_rules, plan);
      match::ChaseRule rule{
          bind_rule(remove_consequence(stored.rule), data, needs_complete_matchers), deduction.left,
          deduction.right};
      if (deduction.column)
        rule.column = data.column(rule.rule.variables[rule.left], *deduction.column).column;
      if (!stored.exemptions.empty()) rule.is_exempt = find_exempt_rows(stored, data);
      task.rules.push_back(std::move(rule));
    });
  }
  find_references(data, task);
  for (DeducingRule& rule : deducing_rules) rules.push_back(std::move(rule.stored));
}

}  // namespace ree::pg
