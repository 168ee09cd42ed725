#include "postgres/checks/null_columns.h"

#include <format>

#include "postgres/checks/recent_filter.h"
#include "postgres/expressions/lowering.h"
#include "postgres/parser/expression_parser.h"
#include "postgres/runtime/query.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/runtime/time_zone.h"
#include "postgres/sqlgen/rule_deparser.h"

namespace ree::pg {
namespace {

NullColumn count_null_rows(const StoredRule& stored, const std::optional<std::string>& recent) {
  const RuleDeparser deparser(stored);
  const RuleTree& rule = deparser.get_source_rule();
  const Var subject = rule.get_subject_variable();
  const TableInfo& table = deparser.get_table_info(subject);
  SqlList may_apply = {"true"};
  for (const Expression& predicate : rule.precondition) {
    // `a IS NOT NULL` is how a rule on equal columns is stored, and is what a lost column fails.
    if (is_row_expression(predicate) && get_variables(predicate).contains(subject) &&
        !predicate.is<ast::NullTest>() && !can_raise_error(predicate)) {
      may_apply.push_back("(" + deparser.format_conjunction({predicate}, Var(0)) +
                          ") IS NOT FALSE");
    }
  }
  const std::vector<std::string> names(std::from_range, rule.get_column_names(subject));
  if (names.empty()) return {};
  SqlList columns;
  columns.reserve(names.size());
  for (const std::string& name : names)
    columns.push_back(RuleDeparser::format_column(make_column(Var(0), name)));
  const auto format_count = [&](const std::string& list, const std::string& filter) {
    return std::format("count(*) FILTER (WHERE num_nulls({}) > 0 AND {})", list, filter);
  };
  const std::string filter = join_strings(may_apply, " AND ");
  Select query{{format_count(join_strings(columns, ", "), filter)},
               {table.qualified_name() + " t0"}};
  for (const std::string& column : columns)
    query.columns.append_range(SqlList{format_count(column, filter), format_count(column, "true")});
  if (recent) query.where = {format_recent_condition(*recent, table.oid).value_or("true")};
  NullColumn result;
  with_new_snapshot([&] {
    for_each_row(query.format(), [&](const QueriedRow& row) {
      std::size_t best = 0;
      for (std::size_t i = 1; i < names.size(); ++i) {
        if (row.count(1 + 2 * i) > row.count(1 + 2 * best)) best = i;
      }
      result = {names[best], static_cast<double>(row.count(2 + 2 * best)),
                static_cast<double>(row.count(0))};
      return true;
    });
  });
  return result;
}

}  // namespace

NullColumn find_null_column(const StoredRule& rule, const std::optional<std::string>& recent) {
  NullColumn result;
  run_in_subtransaction(
      [&] { with_time_zone(rule.time_zone, [&] { result = count_null_rows(rule, recent); }); });
  return result;
}

}  // namespace ree::pg
