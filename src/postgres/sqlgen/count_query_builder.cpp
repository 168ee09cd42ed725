// The parts that all queries share, and the steps for dependencies. The verdicts are in
// row_verdicts.cpp, pair_verdicts.cpp and monotone_sql.cpp.
#include "postgres/sqlgen/count_query_builder.h"

#include <algorithm>

#include "postgres/parser/expression_parser.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

SqlList format_named_columns(Var var, const std::set<std::string>& names) {
  SqlList columns;
  for (const std::string& name : names)
    columns.push_back(RuleDeparser::format_column(make_column(var, name)));
  return columns;
}

bool uses_only(const Expression& predicate, Var var, std::optional<Var> other) {
  return std::ranges::all_of(get_variables(predicate),
                             [&](Var used) { return used == var || used == other; });
}

}  // namespace

CountQueryBuilder::CountQueryBuilder(const RuleDeparser& deparser)
    : deparser_(deparser),
      rule_(deparser.get_lowered_rule()),
      skeleton_(deparser.make_skeleton()),
      subject_(deparser.get_subject_variable()),
      bound_variables_{subject_},
      dependency_(skeleton_ ? get_dependency_form(*skeleton_) : std::nullopt),
      monotone_(skeleton_ ? get_monotone_form(*skeleton_) : std::nullopt) {
  for (const ast::Column& column : get_unaggregated_columns(rule_.consequence)) {
    if (!std::ranges::contains(bound_variables_, column.var))
      bound_variables_.push_back(column.var);
  }
}

void CountQueryBuilder::add_step(const std::string& name, const std::string& query,
                                 bool is_materialized) {
  steps_.push_back(name + (is_materialized ? " AS MATERIALIZED (\n  " : " AS (\n  ") + query +
                   "\n)");
}

void CountQueryBuilder::add_step(const std::string& name, const Select& query) {
  add_step(name, query.format("\n  "));
}

std::string CountQueryBuilder::finish(const Select& last) const {
  return "WITH " + join_strings(steps_, ", ") + "\n" + last.format("\n");
}

// The variables of the consequence that range over one table share their cells, so that a cell's
// number tells whether two of them may be on the same row.
std::set<std::string> CountQueryBuilder::get_cell_columns() const {
  std::set<std::string> columns = deparser_.get_grouping_columns(subject_);
  for (const Var var : bound_variables_) {
    if (!rule_.is_key() && deparser_.get_table_id(var) == deparser_.get_table_id(subject_)) {
      columns.merge(deparser_.get_grouping_columns(var));
    }
  }
  return columns;
}

SqlList CountQueryBuilder::format_cell_columns() const {
  return format_named_columns(subject_, get_cell_columns());
}

SqlList CountQueryBuilder::format_own_columns(Var var) const {
  return format_named_columns(var, deparser_.get_grouping_columns(var));
}

SqlList CountQueryBuilder::format_conditions(
    const std::function<bool(const Expression&)>& filter) const {
  SqlList conditions;
  for (std::size_t index = 0; index < rule_.precondition.size(); ++index) {
    if (filter(rule_.precondition[index])) conditions.push_back(deparser_.format_condition(index));
  }
  return conditions;
}

SqlList CountQueryBuilder::format_conditions_on(Var var, std::optional<Var> other) const {
  return format_conditions([&](const Expression& predicate) {
    return !contains_node<ast::Wildcard>(predicate) && uses_only(predicate, var, other);
  });
}

SqlList CountQueryBuilder::format_pattern_conditions(std::optional<Var> lookup) const {
  return format_conditions([&](const Expression& predicate) {
    return contains_node<ast::Wildcard>(predicate) && uses_only(predicate, subject_, lookup);
  });
}

SqlList CountQueryBuilder::format_tableau_filter(std::optional<Var> lookup) const {
  const SqlList conditions = format_pattern_conditions(lookup);
  if (conditions.empty()) return {};
  return {"EXISTS (" + Select{{}, {deparser_.format_tableau()}, conditions}.format() + ")"};
}

SqlList CountQueryBuilder::format_not_null(const std::vector<ast::Column>& columns) const {
  SqlList tests;
  for (const ast::Column& column : columns) {
    tests.push_back(deparser_.format_predicate({ast::NullTest{Op::kIsNotNull}, {{column}}}));
  }
  return tests;
}

// The FROM items for the variables outside the consequence, and for the tableau.
SqlList CountQueryBuilder::format_existential_tables(bool is_distinct) const {
  SqlList from;
  for (Var var; var < rule_.variables.size(); ++var) {
    if (std::ranges::contains(bound_variables_, var)) continue;
    const SqlList columns = format_own_columns(var);
    const std::string distinct_rows =
        Select{columns, {deparser_.format_table(var)}, {}, columns}.format();
    from.push_back(is_distinct ? "(" + distinct_rows + (columns.empty() ? " LIMIT 1) " : ") ") +
                                     format_variable(var)
                               : deparser_.format_table(var));
  }
  if (!rule_.tableau.empty()) from.push_back(deparser_.format_tableau());
  return from;
}

Select CountQueryBuilder::make_cells(Var var, const SqlList& columns, const SqlList& where) const {
  return {columns + SqlList{deparser_.format_count(var) + " AS " + weight_},
          {deparser_.format_table(var)},
          where,
          columns};
}

void CountQueryBuilder::add_numbered_cells(const std::string& name, Var var, const SqlList& columns,
                                           const SqlList& where) {
  Select query = make_cells(var, columns, where);
  query.columns.push_back("row_number() OVER () AS " + cell_id_);
  add_step(name, query.format("\n  "), true);
}

SqlList CountQueryBuilder::make_verdict(const std::string& weight, const std::string& supporting,
                                        const std::string& violating) const {
  return format_cell_columns() + SqlList{weight + " AS " + weight_,
                                         supporting + " AS " + supporting_,
                                         violating + " AS " + violating_};
}

void CountQueryBuilder::add_verdicts() {
  if (rule_.is_key()) {
    add_key_verdicts();
  } else if (rule_.is_aggregate()) {
    add_aggregate_verdicts();
  } else if (bound_variables_.size() == 1) {
    add_row_verdicts();
  } else if (monotone_) {
    add_monotone_verdicts({}, {});
  } else if (rule_.has_expression() && has_only_key_lookups()) {
    add_lookup_verdicts();
  } else if (can_use_windows()) {
    add_window_verdicts();
  } else {
    add_join_verdicts();
  }
}

Select CountQueryBuilder::join_rows_to_verdicts(const std::string& filter,
                                                const SqlList& extra_columns) {
  // A row in a binding is not NULL in any column that a simple predicate compares.
  std::set<std::string> not_null_columns;
  for_each_predicate(rule_, [&](const Expression& predicate) {
    if (!is_simple_predicate(predicate) || predicate.is<ast::NullTest>() || rule_.is_aggregate())
      return;
    for (const ast::Column& column : get_columns(predicate)) {
      if (column.var == subject_) not_null_columns.insert(column.name);
    }
  });
  add_verdicts();
  if (row_results_) return select_row_results(filter, extra_columns);
  SqlList columns =
      SqlList{supporting_ + "::bigint AS supporting", violating_ + "::bigint AS violating"} +
      extra_columns;
  Select rows{{}, {deparser_.format_table(subject_)}, deparser_.format_exemption_filter()};
  for (const std::string& name : get_cell_columns()) {
    const ast::Column column = make_column(subject_, name);
    const std::string key = "k" + std::to_string(columns.size());
    columns.push_back(RuleDeparser::format_column(column) + " AS " + key);
    rows.where.push_back(not_null_columns.contains(name)
                             ? deparser_.format_equality(column, "v." + key)
                             : RuleDeparser::format_null_safe_equality(column, "v." + key));
  }
  add_step("cell_verdicts", {columns, {"verdicts " + format_variable(subject_)}});
  rows.from.push_back("(SELECT DISTINCT * FROM cell_verdicts WHERE " + filter + ") AS v");
  return rows;
}

std::vector<ast::Column> CountQueryBuilder::get_dependency_columns() const {
  std::vector<ast::Column> columns = get_pair_comparison(dependency_.value().lookup).equal;
  columns.push_back(rule_.consequence.operands[0].get<ast::Column>());
  return columns;
}

Select CountQueryBuilder::make_dependency_rows() const {
  const std::optional<Var> lookup = dependency_.value().lookup;
  Select rows{{},
              {deparser_.format_table(subject_)},
              format_conditions_on(subject_, lookup) + get_pair_comparison(lookup).where};
  if (lookup) rows.from.push_back(deparser_.format_table(*lookup));
  for (const ast::Column& column : get_dependency_columns())
    rows.columns.push_back(RuleDeparser::format_column(column));
  return rows;
}

SqlList CountQueryBuilder::add_value_counts(bool by_pattern) {
  Select values = make_dependency_rows();
  if (by_pattern) {
    values.columns.insert(values.columns.begin(), "p.number");
    values.from.push_back(deparser_.format_tableau(true));
    values.where.append_range(format_pattern_conditions(dependency_.value().lookup));
  }
  values.group_by = values.columns;
  SqlList keys;
  for (std::string& column : values.columns) {
    keys.push_back("k" + std::to_string(keys.size() + 1));
    column += " AS " + keys.back();
  }
  values.columns.push_back(deparser_.format_count(subject_) + " AS n");
  add_step("value_counts", values);
  keys.pop_back();
  return keys;
}

std::optional<std::string> CountQueryBuilder::make_duplicate_key_query() const {
  if (!dependency_ || !dependency_->lookup) return std::nullopt;
  const Var lookup = *dependency_->lookup;
  std::set<std::string> names;
  std::vector<ast::Column> columns;
  for (const ColumnId id : dependency_->key) {
    columns.push_back(make_column(lookup, deparser_.get_column_name({lookup, id})));
    names.insert(columns.back().name);
  }
  const std::vector<std::string>& primary_key = deparser_.get_table_info(lookup).primary_key;
  const auto is_in_key = [&](const std::string& name) { return names.contains(name); };
  if (!primary_key.empty() && std::ranges::all_of(primary_key, is_in_key)) return std::nullopt;
  const Select keys{{},
                    {deparser_.format_table(lookup)},
                    format_not_null(columns),
                    format_named_columns(lookup, names)};
  return keys.format() + " HAVING " + deparser_.format_count(lookup) + " > 1";
}

}  // namespace ree::pg
