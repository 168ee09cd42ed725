#include "postgres/checks/recent_filter.h"

#include <algorithm>

#include "postgres/parser/binding.h"
#include "postgres/parser/predicate_parser.h"
#include "postgres/runtime/arguments.h"
#include "postgres/sqlgen/rule_deparser.h"

namespace ree::pg {
namespace {

RuleTree parse_recent_filter(const std::string& recent) {
  RuleTree filter;
  filter.source_text = recent;
  with_argument_context("recent", [&] {
    filter.precondition = parse_predicates(filter.source_text, 0, static_cast<int>(recent.size()),
                                           ConstantFolding::kExpressions);
  });
  if (filter.precondition.empty() ||
      std::ranges::any_of(filter.precondition, contains_node<ast::Wildcard>)) {
    reject_argument("recent", recent, "Give a condition, such as created_at > current_date - 1.");
  }
  filter.consequence = filter.precondition.back();
  filter.precondition.pop_back();
  return filter;
}

bool has_all_columns(const TableInfo& table, const RuleTree& filter) {
  return std::ranges::all_of(filter.get_column_names(Var(0)),
                             [&](const std::string& name) { return table.find(name) != nullptr; });
}

RuleTree plan_filter_on_table(RuleTree filter, TableId table, ReadPlan& reads) {
  filter.variables = {{reads.info(table).schema, reads.info(table).name}};
  with_argument_context("recent", [&] { plan_rule(filter, reads); });
  return filter;
}

}  // namespace

std::map<TableId, RuleTree> plan_recent_filter(const std::string& recent,
                                               const std::vector<TableId>& tables,
                                               ReadPlan& reads) {
  const RuleTree filter = parse_recent_filter(recent);
  std::map<TableId, RuleTree> filters;
  for (const TableId table : tables) {
    if (!filters.contains(table) && has_all_columns(reads.info(table), filter)) {
      filters[table] = plan_filter_on_table(filter, table, reads);
    }
  }
  return filters;
}

std::string format_recent_condition(const RuleTree& filter) {
  StoredRule stored;
  stored.rule = filter;
  std::vector<Expression> conditions = filter.precondition;
  conditions.push_back(filter.consequence);
  std::string sql;
  with_argument_context("recent",
                        [&] { sql = RuleDeparser(stored).format_conjunction(conditions, Var(0)); });
  return sql;
}

std::optional<std::string> format_recent_condition(const std::string& recent, Oid table) {
  ReadPlan reads;
  const auto filters = plan_recent_filter(recent, {reads.add_table(table)}, reads);
  if (filters.empty()) return std::nullopt;
  return format_recent_condition(filters.begin()->second);
}

void reject_recent_filter(const std::string& recent, TableId table, ReadPlan& reads) {
  plan_filter_on_table(parse_recent_filter(recent), table, reads);
}

}  // namespace ree::pg
