#include "postgres/catalog/exemptions.h"

#include <algorithm>
#include <map>
#include <set>

#include "postgres/expressions/type_checker.h"
#include "postgres/monitoring/metrics.h"
#include "postgres/parser/binding.h"
#include "postgres/security/trust.h"
#include "postgres/types/constant_type.h"

namespace ree::pg {

TableId get_subject_table(const RuleTree& rule, const ReadPlan& plan) {
  return plan.get_table_id(rule.variables[rule.get_subject_variable()]);
}

void plan_saved_rule(const StoredRule& stored, ReadPlan& plan) {
  if (stored.load_error) throw Failure(*stored.load_error);
  if (stored.origin == kMetricOrigin) reject_metric();
  require_trust(stored, plan);
  plan_rule(stored.rule, plan);
  for_each_predicate(stored.rule, [&](const Expression& predicate) {
    if (!compares_column_with<ast::Wildcard>(predicate) || stored.slot_types.empty()) return;
    const Attribute& column = RuleScope::create(stored.rule, plan)
                                  .get_attribute(predicate.operands[0].get<ast::Column>());
    const std::size_t slot = predicate.operands[1].get<ast::Wildcard>().slot;
    for (const std::vector<std::string>& pattern : stored.rule.tableau) {
      require_compatible_constant(stored.slot_types[slot], column,
                                  !is_order_operator(predicate.get<ast::Comparison>().op),
                                  pattern[slot]);
    }
  });
  const TableId table = get_subject_table(stored.rule, plan);
  for (const Exemption& exemption : stored.exemptions) {
    for (const auto& entry : exemption) plan.add_column(table, entry.first);
  }
  if (stored.has_hidden_exemption) {
    throw Failure(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied for an exception of the rule",
                  "It is on a column that you may not read, or that has been replaced since.");
  }
}

std::vector<bool> find_exempt_rows(const StoredRule& stored, Dataset& dataset) {
  const TableId table = get_subject_table(stored.rule, dataset.plan());
  std::map<std::vector<ColumnId>, std::set<Pattern>> patterns_by_columns;
  for (const Exemption& exemption : stored.exemptions) {
    std::vector<ColumnId> columns;
    Pattern pattern;
    for (const auto& [name, text] : exemption) {
      const ColumnRef column = dataset.column(table, name);
      columns.push_back(column.column);
      pattern.push_back(text ? dataset.values(column).intern(*text) : kNull);
    }
    patterns_by_columns[columns].insert(std::move(pattern));
  }
  const Table& data = dataset.db().tables[table];
  std::vector<bool> exempt(data.rows);
  for (const auto& [columns, patterns] : patterns_by_columns) {
    Pattern values(columns.size());
    for (std::size_t row = 0; row < data.rows; ++row) {
      dataset.job().check_interrupts(row);
      for (std::size_t i = 0; i < columns.size(); ++i)
        values[i] = data.columns[columns[i]].codes[row];
      if (patterns.contains(values)) exempt[row] = true;
    }
  }
  return exempt;
}

MatcherId add_row_filter(const std::vector<bool>& is_exempt, Dataset& dataset) {
  constexpr Value kPassingValue{1};
  Matcher filter;
  filter.left.resize(is_exempt.size());
  for (std::size_t row = 0; row < is_exempt.size(); ++row)
    filter.left[row] = is_exempt[row] ? kNull : kPassingValue;
  filter.partial = true;  // excludes it from the predicates of a discovery
  filter.offsets = {0, 0, 1};
  filter.edges = {kPassingValue};
  return dataset.add_matcher("", std::move(filter));
}

Rule apply_row_filter(Rule rule, MatcherId filter) {
  const Var left = rule.consequence.left.var;
  const Var right = rule.consequence.right.var;
  rule.precondition.push_back(Predicate::model(filter, left, left));
  if (right != left && rule.variables[right] == rule.variables[left] && !rule.on_key()) {
    rule.precondition.push_back(Predicate::model(filter, right, right));
  }
  return rule;
}

Rule bind_saved_rule(const StoredRule& stored, Dataset& dataset) {
  Rule rule = bind_rule(stored.rule, dataset);
  if (stored.exemptions.empty()) return rule;
  return apply_row_filter(std::move(rule),
                          add_row_filter(find_exempt_rows(stored, dataset), dataset));
}

}  // namespace ree::pg
