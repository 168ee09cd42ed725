// The verdicts of the rules whose consequence has several variables: by window functions where the
// rule compares the same columns of two rows, and otherwise by a join of cells.
#include <algorithm>
#include <bit>
#include <ranges>

#include "postgres/parser/expression_parser.h"
#include "postgres/sqlgen/count_query_builder.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

// Inclusion-exclusion doubles the number of windows with each `<>`.
constexpr std::size_t kMaxWindowInequalities = 4;

}  // namespace

bool CountQueryBuilder::can_use_windows() const {
  if (!skeleton_ || skeleton_->variables.size() != 2 ||
      skeleton_->variables[0] != skeleton_->variables[1]) {
    return false;
  }
  std::size_t inequality_count = 0;
  std::size_t order_count = 0;
  bool compares_same_columns = true;
  std::array<std::size_t, 2> wildcard_counts{};
  for_each_predicate(*skeleton_, [&](const Predicate& predicate) {
    wildcard_counts.at(predicate.left.var) += predicate.is_wildcard() ? 1 : 0;
    if (predicate.on_one_row()) return;
    compares_same_columns &= predicate.form == Predicate::Form::kTerms &&
                             predicate.left.column == predicate.right.column;
    inequality_count += predicate.op == Op::kNe && &predicate != &skeleton_->consequence ? 1 : 0;
    order_count += is_order_operator(predicate.op) ? 1 : 0;
  });
  return compares_same_columns && inequality_count <= kMaxWindowInequalities && order_count <= 1 &&
         (get_symmetric_precondition(*skeleton_) || wildcard_counts.at(bound_variables_[1]) == 0);
}

// A frame that excludes a cell's peers is summed anew for each cell, so `<` is `<=` and `<>`.
void CountQueryBuilder::PairComparison::add(const ast::Column& column, Op op) {
  if (op == Op::kEq) return equal.push_back(column);
  if (operator_implies(op, Op::kNe)) unequal.push_back(column);
  if (!is_order_operator(op)) return;
  ordered = column;
  is_descending = operator_implies(op, Op::kLe);
}

// Under a symmetric precondition, two rows match one pattern if they are equal in its columns.
CountQueryBuilder::PairComparison CountQueryBuilder::get_pair_comparison(
    std::optional<Var> lookup) const {
  PairComparison result;
  const bool is_symmetric = monotone_ || get_symmetric_precondition(skeleton_.value()).has_value();
  const auto is_left = [&](const ast::Column& column) {
    return column.var == subject_ || column.var == lookup;
  };
  for (const Expression& predicate : rule_.precondition) {
    const std::vector<ast::Column> columns = get_columns(predicate);
    const Op op = get_predicate_operator(predicate).value();
    if (is_symmetric && contains_node<ast::Wildcard>(predicate) && is_left(columns.front())) {
      result.equal.push_back(columns.front());
    } else if (is_left(columns.front()) != is_left(columns.back())) {
      is_left(columns.front()) ? result.add(columns.front(), op)
                               : result.add(columns.back(), commute_operator(op));
    }
  }
  result.where = format_not_null(result.equal) + format_not_null(result.unequal) +
                 format_not_null(get_operand_columns(rule_.consequence, 0)) +
                 deparser_.format_exemption_filter();
  if (result.ordered) result.where.append_range(format_not_null({*result.ordered}));
  if (is_symmetric) result.where.append_range(format_tableau_filter(lookup));
  return result;
}

// Counts the other rows that satisfy `comparison` with the current cell. `factor` is empty, or
// multiplies a cell's weight by 0 or 1.
std::string CountQueryBuilder::format_partner_count(const PairComparison& comparison,
                                                    const std::string& factor) const {
  std::string total;
  for (unsigned subset = 0; subset < 1U << comparison.unequal.size(); ++subset) {
    SqlList partition = comparison.equal | std::views::transform(RuleDeparser::format_column) |
                        std::ranges::to<SqlList>();
    for (std::size_t i = 0; i < comparison.unequal.size(); ++i) {
      if ((subset >> i & 1U) != 0)
        partition.push_back(RuleDeparser::format_column(comparison.unequal[i]));
    }
    if (subset > 0) total += std::popcount(subset) % 2 == 0 ? " + " : " - ";
    SqlList window;
    if (!partition.empty()) window.push_back("PARTITION BY " + join_strings(partition, ", "));
    if (comparison.ordered) {
      window.push_back("ORDER BY " + RuleDeparser::format_column(*comparison.ordered) +
                       (comparison.is_descending ? " DESC" : ""));
    }
    total += "sum(" + weight_ + factor + ") OVER (" + join_strings(window, " ") + ")";
  }
  // Without a `<>`, the windows include the row itself.
  return comparison.unequal.empty() ? total + " - 1" + factor : total;
}

void CountQueryBuilder::add_window_verdicts() {
  PairComparison comparison = get_pair_comparison(std::nullopt);
  SqlList left_conditions = format_conditions_on(subject_);
  SqlList right_conditions;
  for (const Expression& predicate : rule_.precondition) {
    if (contains_node<ast::Wildcard>(predicate) || get_variables(predicate).contains(subject_))
      continue;
    const std::string condition = deparser_.format_predicate(move_to_variable(predicate, subject_));
    (std::erase(left_conditions, condition) > 0 ? comparison.where : right_conditions)
        .push_back(condition);
  }
  const std::string factor =
      right_conditions.empty()
          ? ""
          : " * ((" + join_strings(right_conditions, " AND ") + ") IS TRUE)::int";
  const std::string partners = deparser_.make_unique_name("partners");
  const std::string agreeing = deparser_.make_unique_name("agreeing");
  SqlList columns = format_cell_columns() +
                    SqlList{weight_, format_partner_count(comparison, factor) + " AS " + partners};
  const Op op = skeleton_.value().consequence.op;
  comparison.add(rule_.consequence.operands[0].get<ast::Column>(), op == Op::kNe ? Op::kEq : op);
  columns.push_back(format_partner_count(comparison, factor) + " AS " + agreeing);
  add_step("cells", make_cells(subject_, format_cell_columns(), comparison.where));
  add_step("paired", {columns, {"cells " + format_variable(subject_)}});
  const std::string differing = partners + " - " + agreeing;
  if (!get_symmetric_precondition(*skeleton_))
    left_conditions.append_range(format_tableau_filter(std::nullopt));
  add_step("verdicts", {op == Op::kNe ? make_verdict(weight_, differing, agreeing)
                                      : make_verdict(weight_, agreeing, differing),
                        {"paired " + format_variable(subject_)},
                        left_conditions});
}

// The step `pairs` has one row for each combination of cells of the consequence's variables.
void CountQueryBuilder::add_join_verdicts() {
  const auto get_cell_id = [&](Var var) { return format_variable(var) + "." + cell_id_; };
  std::map<TableId, std::string> cell_steps;
  Select pairs{{}, {}, format_conditions([](const Expression&) { return true; })};
  SqlList other_ids;
  SqlList factors;  // the rows that each other variable can take, given those before it
  for (const auto& [index, var] : std::views::enumerate(bound_variables_)) {
    std::set<std::string> names;
    std::string rows = format_variable(var) + "." + weight_;
    for (const auto& [other_index, other] : std::views::enumerate(bound_variables_)) {
      if (deparser_.get_table_id(other) != deparser_.get_table_id(var)) continue;
      names.merge(deparser_.get_grouping_columns(other));
      if (other_index < index)
        rows += " - (" + get_cell_id(other) + " = " + get_cell_id(var) + ")::int";
    }
    const std::string step = index == 0   ? "cells"
                             : index == 1 ? "other_cells"
                                          : "other_cells_" + std::to_string(index);
    const auto [entry, is_new] = cell_steps.try_emplace(deparser_.get_table_id(var), step);
    if (is_new) {
      SqlList columns;
      for (const std::string& name : names)
        columns.push_back(RuleDeparser::format_column(make_column(var, name)));
      add_numbered_cells(step, var, columns,
                         index == 0 ? deparser_.format_exemption_filter() : SqlList{});
    }
    pairs.from.push_back(entry->second + " " + format_variable(var));
    if (index == 0) continue;
    other_ids.push_back(get_cell_id(var));
    factors.push_back(bound_variables_.size() == 2 ? rows : "(" + rows + ")");
  }

  const std::string partners = deparser_.make_unique_name("partners");
  const std::string holds = deparser_.make_unique_name("holds");
  const std::string partner_count = join_strings(factors, " * ");
  const SqlList cell = SqlList{get_cell_id(subject_), format_variable(subject_) + "." + weight_} +
                       format_cell_columns();
  std::string result = deparser_.format_predicate(rule_.consequence);
  const SqlList existential_tables = format_existential_tables(true);
  if (!existential_tables.empty()) {
    pairs.from.append_range(existential_tables);
    pairs.group_by = cell + other_ids + SqlList{partner_count};
    result = "bool_and(" + result + ")";
  }
  pairs.columns = cell + SqlList{partner_count + " AS " + partners, result + " AS " + holds};
  // OFFSET 0 keeps the planner from evaluating an expression more than once for a pair.
  add_step("pairs", pairs.format("\n  ") + (rule_.has_expression() ? "\n  OFFSET 0" : ""));
  add_step("verdicts", {make_verdict(weight_, "sum(" + partners + " * " + holds + "::int)",
                                     "sum(" + partners + " * (NOT " + holds + ")::int)"),
                        {"pairs " + format_variable(subject_)},
                        {},
                        SqlList{cell_id_, weight_} + format_cell_columns()});
}

}  // namespace ree::pg
