// The verdicts of the rules that are counted in rows: keys, aggregates, and a consequence on one
// variable or on its lookups.
#include <algorithm>
#include <ranges>

#include "postgres/sqlgen/count_query_builder.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

// Moves each aggregate of `expression` to `aggregates`, and refers to it as g.a1, g.a2, ...
void extract_aggregates(Expression& expression, std::vector<Expression>& aggregates) {
  for_each_subexpression(expression, [&](Expression& part) {
    if (!part.is<ast::Aggregate>()) return;
    const bool is_count = part.get<ast::Aggregate>().name == "count";
    const std::string column = "g.a" + std::to_string(aggregates.size() + 1);
    aggregates.push_back(
        std::exchange(part, {ast::Parameter{is_count ? "coalesce(" + column + ", 0)" : column}}));
  });
}

// Whether the values that equal one value of the other column are also equal to each other.
bool has_same_equality(const ValueType& left, const ValueType& right) {
  const bool is_same_class =
      left.type_class == right.type_class && left.bytewise && right.bytewise &&
      (left.type_class == TypeClass::kInteger ||
       (left.type_class == TypeClass::kText && left.oid != BPCHAROID && right.oid != BPCHAROID));
  return is_same_class || (left.oid == right.oid && left.collation == right.collation);
}

}  // namespace

// `source` gives one row for each `weight` rows, for which the consequence has the value `result`.
void CountQueryBuilder::add_boolean_verdicts(const std::string& weight, const std::string& result,
                                             Select source) {
  if (!deparser_.get_source_rule().has_expression()) {
    source.columns = make_verdict(weight, "(" + result + ")::int", "(NOT " + result + ")::int");
    return add_step("verdicts", source);
  }
  if (weight == "1" && source.group_by.empty()) {
    row_results_ = {{{result}, source.from, source.where}, steps_.size()};
  }
  // OFFSET 0 keeps the planner from evaluating `result` more than once, or before the conditions.
  const std::string holds = deparser_.make_unique_name("holds");
  source.columns =
      format_cell_columns() + SqlList{weight + " AS " + weight_, result + " AS " + holds};
  add_step("results", source.format("\n  ") + "\n  OFFSET 0");
  add_step("verdicts", {make_verdict(weight_, holds + "::int", "(NOT " + holds + ")::int"),
                        {"results " + format_variable(subject_)}});
}

// Replaces the verdicts by a step that has each row beside its result, so that no join is needed.
Select CountQueryBuilder::select_row_results(const std::string& filter,
                                             const SqlList& extra_columns) {
  auto [rows, step_count] = row_results_.value();
  steps_.resize(step_count);
  const std::string holds = deparser_.make_new_column_name("holds");
  rows.columns =
      deparser_.format_exposed_columns(subject_) + SqlList{rows.columns[0] + " AS " + holds};
  add_step("results", rows.format("\n  ") + "\n  OFFSET 0");
  const SqlList verdict = SqlList{holds + "::int::bigint AS supporting",
                                  "(NOT " + holds + ")::int::bigint AS violating"} +
                          extra_columns;
  return {{},
          {"results " + format_variable(subject_),
           std::format("LATERAL (SELECT * FROM (SELECT {}) AS v WHERE {}) AS v",
                       join_strings(verdict, ", "), filter)}};
}

void CountQueryBuilder::add_key_verdicts() {
  const Expression& key = rule_.consequence;
  const std::vector<ast::Column> own_key = get_columns(key.operands.front());
  const std::vector<ast::Column> target_key = get_columns(key.operands.back());
  const SqlList where = format_not_null(own_key) + format_conditions_on(subject_) +
                        deparser_.format_exemption_filter();
  SqlList targets =
      target_key | std::views::transform(RuleDeparser::format_column) | std::ranges::to<SqlList>();
  if (key.get<ast::Key>().op == Op::kUnique) {
    const std::string count = deparser_.format_count(subject_);
    const std::string key_count =
        rule_.precondition.empty()
            ? count
            : "sum(" + count + ") OVER (PARTITION BY " + join_strings(targets, ", ") + ")";
    add_boolean_verdicts(
        count, key_count + " = 1",
        {{}, {deparser_.format_table(subject_)}, where, format_own_columns(subject_)});
    return;
  }
  SqlList equalities;
  for (const auto& [own, target] : std::views::zip(own_key, target_key)) {
    equalities.push_back(deparser_.format_predicate(make_comparison({own}, Op::kEq, {target})));
  }
  std::ranges::sort(targets);
  targets.erase(std::ranges::unique(targets).begin(), targets.end());
  const Var target = target_key[0].var;
  add_step("targets",
           {targets, {deparser_.format_table(target)}, format_conditions_on(target), targets});
  add_boolean_verdicts(deparser_.format_weight(subject_), format_not_null({target_key[0]})[0],
                       {{},
                        {deparser_.format_table(subject_) + " LEFT JOIN targets " +
                         format_variable(target) + " ON " + join_strings(equalities, " AND ")},
                        where});
}

void CountQueryBuilder::add_row_verdicts() {
  SqlList own_conditions = format_conditions_on(subject_) + deparser_.format_exemption_filter();
  const SqlList other_conditions = format_conditions([&](const Expression& predicate) {
    return contains_node<ast::Wildcard>(predicate) ||
           get_variables(predicate) != std::set{subject_};
  });
  const std::string result = deparser_.format_predicate(rule_.consequence);
  if (contains_node<ast::Wildcard>(rule_.consequence)) {
    const SqlList columns = format_own_columns(subject_);
    add_step("cells", make_cells(subject_, columns, own_conditions));
    add_boolean_verdicts(
        weight_, "bool_and(" + result + ")",
        {{},
         SqlList{"cells " + format_variable(subject_)} + format_existential_tables(true),
         other_conditions,
         columns + SqlList{weight_}});
    return;
  }
  const Select others{{}, format_existential_tables(false), other_conditions};
  if (!others.from.empty()) own_conditions.push_back("EXISTS (" + others.format() + ")");
  add_boolean_verdicts(deparser_.format_weight(subject_), result,
                       {{}, {deparser_.format_table(subject_)}, own_conditions});
}

// Whether each row of the subject is in at most one valuation, because equalities fix the primary
// key of every other variable.
bool CountQueryBuilder::has_only_key_lookups() const {
  std::set<Var> fixed = {subject_};
  const auto is_fixed_column = [&](Var var, const std::string& name) {
    return std::ranges::any_of(rule_.precondition, [&](const Expression& predicate) {
      if (!compares_column_with<ast::Column>(predicate) ||
          get_predicate_operator(predicate) != Op::kEq)
        return false;
      std::vector<ast::Column> columns = get_columns(predicate);
      if (columns[0].var != var) std::ranges::reverse(columns);
      return columns[0].var == var && columns[0].name == name && fixed.contains(columns[1].var) &&
             has_same_equality(deparser_.get_type(columns[0]).type,
                               deparser_.get_type(columns[1]).type);
    });
  };
  for (std::size_t round = 1; round < rule_.variables.size(); ++round) {
    for (Var var; var < rule_.variables.size(); ++var) {
      const std::vector<std::string>& key = deparser_.get_table_info(var).primary_key;
      if (!key.empty() && std::ranges::all_of(key, std::bind_front(is_fixed_column, var)))
        fixed.insert(var);
    }
  }
  std::set<TableId> tables;
  for (const Var var : fixed) tables.insert(deparser_.get_table_id(var));
  // With a table twice, two variables could be on one row.
  return tables.size() == rule_.variables.size() && rule_.tableau.empty();
}

void CountQueryBuilder::add_lookup_verdicts() {
  Select rows{{}, {}, format_conditions([](const Expression&) {
                        return true;
                      }) + deparser_.format_exemption_filter()};
  for (Var var; var < rule_.variables.size(); ++var)
    rows.from.push_back(deparser_.format_table(var));
  add_boolean_verdicts(deparser_.format_weight(subject_),
                       deparser_.format_predicate(rule_.consequence), rows);
}

// Whether the aggregated rows can be grouped on their own, by the columns that join the subject.
bool CountQueryBuilder::is_joined_by_equalities() const {
  bool is_joined = rule_.tableau.empty();
  for_each_subexpression(rule_.consequence, [&](const Expression& part) {
    is_joined &= !part.is<ast::Aggregate>() || !get_variables(part).contains(subject_);
  });
  return is_joined && std::ranges::all_of(rule_.precondition, [&](const Expression& predicate) {
           const std::set<Var> variables = get_variables(predicate);
           if (variables.size() == 1 || !variables.contains(subject_)) return true;
           return compares_column_with<ast::Column>(predicate) &&
                  get_predicate_operator(predicate) == Op::kEq &&
                  has_same_equality(
                      deparser_.get_type(predicate.operands[0].get<ast::Column>()).type,
                      deparser_.get_type(predicate.operands[1].get<ast::Column>()).type);
         });
}

// The step `aggregates` has a row for each join key, or else for each cell and pattern.
void CountQueryBuilder::add_aggregate_verdicts() {
  Expression consequence = deparser_.make_portable(rule_.consequence);
  std::vector<Expression> aggregates;
  extract_aggregates(consequence, aggregates);
  const std::string alias = format_variable(subject_);
  const SqlList own_conditions =
      format_conditions_on(subject_) + deparser_.format_exemption_filter();
  const auto uses_subject = [&](const Expression& predicate) {
    return get_variables(predicate).contains(subject_);
  };

  Select groups;
  SqlList lookup_conditions;
  const auto add_group_key = [&](const std::string& key) {
    groups.group_by.push_back(key);
    groups.columns.push_back(key + " AS k" + std::to_string(groups.group_by.size()));
    return "g.k" + std::to_string(groups.group_by.size());
  };
  for (Var var; var < rule_.variables.size(); ++var) {
    if (var != subject_) groups.from.push_back(deparser_.format_table(var));
  }
  Select subjects{{}, {deparser_.format_table(subject_)}, own_conditions};
  std::string weight = "1";
  std::string result = deparse_expression(consequence);
  if (is_joined_by_equalities()) {
    groups.where = format_conditions(std::not_fn(uses_subject));
    for (const Expression& predicate : rule_.precondition) {
      if (!uses_subject(predicate) || get_variables(predicate).size() == 1) continue;
      std::vector<ast::Column> columns = get_columns(predicate);
      if (columns[0].var != subject_) std::ranges::reverse(columns);
      lookup_conditions.push_back(deparser_.format_equality(
          columns[0], add_group_key(RuleDeparser::format_column(columns[1]))));
    }
    if (std::ranges::any_of(aggregates, can_raise_error)) {
      groups.where.push_back(
          "EXISTS (" + Select{{}, subjects.from, format_conditions(uses_subject)}.format() + ")");
    }
  } else {
    add_numbered_cells("cells", subject_, format_cell_columns(), own_conditions);
    weight = alias + "." + weight_;
    subjects = {{}, {"cells " + alias}, format_pattern_conditions()};
    lookup_conditions.push_back(alias + "." + cell_id_ + " = " +
                                add_group_key(alias + "." + cell_id_));
    if (!rule_.tableau.empty()) {
      subjects.from[0] += " CROSS JOIN " + deparser_.format_tableau(true);
      subjects.group_by = format_cell_columns() + SqlList{weight};
      lookup_conditions.push_back("p.number = " + add_group_key("p.number"));
      result = "bool_and(" + result + ")";
    }
    groups.from.push_back(subjects.from[0]);
    groups.where = format_conditions([](const Expression&) { return true; });
  }
  for (const auto& [index, aggregate] : std::views::enumerate(aggregates)) {
    groups.columns.push_back(deparse_expression(aggregate) + " AS a" + std::to_string(index + 1));
  }
  add_step("aggregates", groups);
  subjects.from[0] +=
      " LEFT JOIN aggregates g ON " +
      (lookup_conditions.empty() ? "true" : join_strings(lookup_conditions, " AND "));
  add_boolean_verdicts(weight, result, subjects);
}

}  // namespace ree::pg
