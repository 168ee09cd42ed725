#include "postgres/parser/joins.h"

#include <ranges>

#include "postgres/parser/predicate_parser.h"
#include "postgres/types/comparison.h"

namespace ree::pg {
namespace {

// A name that matches in the source and in one other table means the other table's column.
NamedColumn resolve_join_column(const ReadPlan& plan, const Expression& operand) {
  const auto& column = operand.get<ast::Column>();
  std::vector<NamedColumn> columns = require_columns(plan, column);
  if (columns.size() > 1 && columns[0].table == 0) columns.erase(columns.begin());
  if (columns.size() == 1) return columns[0];
  throw Failure(ERRCODE_AMBIGUOUS_COLUMN,
                "column " + quote_for_message(column.name) + " is ambiguous", "",
                "Put the name of its table before it.");
}

}  // namespace

NamedJoin parse_join(const std::string& text, const ReadPlan& plan) {
  const Failure malformed(ERRCODE_INVALID_PARAMETER_VALUE,
                          quote_for_message(text) + " is not a join", "",
                          "Write equalities between two tables, such as a.x = b.x AND a.y = b.y.");
  NamedJoin join;
  for (const Expression& predicate : parse_predicates(text)) {
    with_error_location({text, get_start_offset(predicate)}, [&] {
      if (!compares_column_with<ast::Column>(predicate) ||
          get_predicate_operator(predicate) != Op::kEq) {
        throw Failure(malformed);
      }
      NamedColumn left = resolve_join_column(plan, predicate.operands[0]);
      NamedColumn right = resolve_join_column(plan, predicate.operands[1]);
      std::ignore = Comparison(*plan.info(left.table).require_column(left.name).type,
                               *plan.info(right.table).require_column(right.name).type);
      if (!join.left.empty() && left.table != join.left[0].table) std::swap(left, right);
      join.left.push_back(left);
      join.right.push_back(right);
      if (left == right || left.table != join.left[0].table || right.table != join.right[0].table) {
        throw Failure(malformed);
      }
    });
  }
  if (join.left.empty()) throw Failure(malformed);
  return join;
}

std::vector<NamedJoin> get_declared_joins(const ReadPlan& plan, bool includes_self_join) {
  std::vector<NamedJoin> joins;
  for (TableId table; table < plan.entries().size(); ++table) {
    for (const ForeignKey& key : plan.info(table).foreign_keys) {
      const std::optional<TableId> target = plan.find(key.target);
      if (!target || (*target == table && (table != 0 || !includes_self_join))) continue;
      NamedJoin join;
      for (std::size_t part = 0; part < key.columns.size(); ++part) {
        const Attribute& left = *plan.info(table).find(key.columns[part]);
        const Attribute& right = *plan.info(*target).find(key.target_columns[part]);
        if (!left.usable() || !right.usable() || !Comparison::is_possible(*left.type, *right.type))
          break;
        join.left.push_back({table, left.name});
        join.right.push_back({*target, right.name});
      }
      if (join.left.size() == key.columns.size()) joins.push_back(join);
    }
  }
  return joins;
}

Join bind_join(const NamedJoin& join, const Dataset& dataset) {
  Join bound;
  for (const auto& [left, right] : std::views::zip(join.left, join.right)) {
    bound.left.push_back(dataset.column(left.table, left.name));
    bound.right.push_back(dataset.column(right.table, right.name));
  }
  return bound;
}

}  // namespace ree::pg
