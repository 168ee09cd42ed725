#include "postgres/report/rule_graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "postgres/monitoring/metrics.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

using ColumnName = std::pair<std::string, std::string>;  // the table and the column

std::string get_qualified_name(const RuleVariable& variable) {
  return quote_qualified_name(variable.schema, variable.table);
}

Json make_edge(const ColumnName& from, const ColumnName& to) {
  return Json::make_object({{"from_table", from.first},
                            {"from_column", from.second},
                            {"to_table", to.first},
                            {"to_column", to.second}});
}

std::vector<Json> describe_foreign_keys(const TableInfo& table) {
  std::vector<Json> joins;
  for (const ForeignKey& key : table.foreign_keys) {
    // The key is left out if the caller may not read its target.
    run_in_subtransaction([&] {
      const std::string target = TableInfo::open(key.target).qualified_name();
      for (std::size_t i = 0; i < key.columns.size(); ++i)
        joins.push_back(
            make_edge({table.qualified_name(), key.columns[i]}, {target, key.target_columns[i]}));
    });
  }
  return joins;
}

}  // namespace

Json::Members describe_rule_graph(const RuleTree& rule) {
  const auto get_name = [&](const ast::Column& column) {
    return ColumnName(get_qualified_name(rule.variables[column.var]), column.name);
  };
  std::set<ColumnName> used;
  std::set<ColumnName> inputs;
  std::vector<Json> joins;
  for (const Expression& predicate : rule.precondition) {
    std::vector<ast::Column> columns = get_columns(predicate);
    const bool is_join = compares_column_with<ast::Column>(predicate) &&
                         get_predicate_operator(predicate) == Op::kEq &&
                         get_name(columns[0]).first != get_name(columns[1]).first;
    for (const ast::Column& column : columns) (is_join ? used : inputs).insert(get_name(column));
    if (!is_join) continue;
    // A rule looks up its later variables, but it aggregates the rows that refer to its first.
    if ((columns[0].var > columns[1].var) != rule.is_aggregate()) std::swap(columns[0], columns[1]);
    joins.push_back(make_edge(get_name(columns[0]), get_name(columns[1])));
  }
  const std::vector<ast::Column> concluded = get_columns(rule.consequence);
  for (const ast::Column& column : concluded) inputs.insert(get_name(column));
  if (get_predicate_operator(rule.consequence) == Op::kReferences) {
    const std::vector<ast::Column> referring = get_operand_columns(rule.consequence, 0);
    const std::vector<ast::Column> referred = get_operand_columns(rule.consequence, 1);
    for (std::size_t i = 0; i < std::min(referring.size(), referred.size()); ++i)
      joins.push_back(make_edge(get_name(referring[i]), get_name(referred[i])));
  }
  std::vector<Json> edges;
  for (const ColumnName& input : inputs) {
    if (!concluded.empty() && input != get_name(concluded[0]))
      edges.push_back(make_edge(input, get_name(concluded[0])));
  }
  used.merge(inputs);
  std::vector<Json> columns;
  columns.reserve(used.size());
  for (const auto& [table, column] : used)
    columns.push_back(Json::make_object({{"table", table}, {"column", column}}));
  return {{"table", get_qualified_name(rule.variables.at(rule.get_subject_variable()))},
          {"columns", columns},
          {"edges", edges},
          {"joins", joins}};
}

std::vector<Json> describe_tables(const std::vector<CheckedRule>& rules) {
  struct JudgedTable {
    const RuleVariable* variable = nullptr;
    std::optional<std::uint64_t> row_count;
  };
  std::map<std::string, JudgedTable> tables;
  for (const CheckedRule& rule : rules) {
    if (rule.result.error) continue;
    const RuleVariable& subject =
        rule.stored.rule.variables[rule.stored.rule.get_subject_variable()];
    JudgedTable& table = tables[get_qualified_name(subject)];
    table.variable = &subject;
    if (rule.stored.origin != kMetricOrigin) table.row_count = rule.result.coverage.row_count;
  }
  std::vector<Json> objects;
  for (const auto& [name, table] : tables) {
    run_in_subtransaction([&] {
      const TableInfo info =
          TableInfo::open(find_table(table.variable->schema, table.variable->table));
      std::vector<Json> columns;
      for (const Attribute& column : info.attributes) {
        if (column.readable)
          columns.push_back(Json::make_object(
              {{"name", column.name}, {"type", get_type_name(column.declared_type)}}));
      }
      objects.push_back(Json::make_object({{"name", name},
                                           {"row_count", table.row_count},
                                           {"columns", columns},
                                           {"joins", describe_foreign_keys(info)}}));
    });
  }
  return objects;
}

}  // namespace ree::pg
