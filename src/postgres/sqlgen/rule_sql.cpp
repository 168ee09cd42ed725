#include "postgres/sqlgen/rule_sql.h"

#include <algorithm>

#include "postgres/parser/expression_parser.h"
#include "postgres/runtime/query.h"
#include "postgres/sqlgen/count_query_builder.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

Select sum_verdicts(CountQueryBuilder& builder) {
  builder.add_verdicts();
  const std::string& weight = builder.get_weight_column();
  const std::string& supporting = builder.get_supporting_column();
  const std::string& violating = builder.get_violating_column();
  return {{format_sum(weight + " * " + supporting, "support"),
           format_sum(weight + " * " + violating, "violations"),
           format_sum(weight, "exceptions", violating + " > 0"),
           format_sum(weight, "covered_rows", supporting + " + " + violating + " > 0")},
          {"verdicts"}};
}

SqlList format_group_sums() {
  return {"sum(n)::bigint AS size", "sum(n * (n - 1))::bigint AS agreeing", "max(n) AS majority"};
}

Select sum_groups(CountQueryBuilder& builder) {
  const SqlList keys = builder.add_value_counts();
  builder.add_step("groups", {format_group_sums(), {"value_counts"}, {}, keys});
  return {
      {format_sum("agreeing", "support"), format_sum("size * (size - 1) - agreeing", "violations"),
       format_sum("size - majority", "exceptions"), format_sum("size", "covered_rows", "size > 1")},
      {"groups"}};
}

// `columns` is the select list over the step `totals`.
std::string select_totals(const RuleDeparser& rule, const SqlList& columns,
                          bool counts_removals = true) {
  CountQueryBuilder builder(rule);
  if (const std::optional<std::string> duplicates = builder.make_duplicate_key_query()) {
    builder.add_step("by_groups", sum_groups(builder));
    builder.add_step("by_pairs", sum_verdicts(builder));
    builder.add_step("repeated_keys", *duplicates);
    builder.add_step("totals",
                     "SELECT * FROM by_groups WHERE NOT EXISTS (TABLE repeated_keys)\n  UNION ALL\n"
                     "  SELECT * FROM by_pairs WHERE EXISTS (TABLE repeated_keys)");
  } else if (builder.is_monotone() && counts_removals) {
    Select totals = sum_verdicts(builder);
    builder.add_monotone_removals();
    totals.columns[2] = "(TABLE removals) AS exceptions";
    builder.add_step("totals", totals);
  } else {
    builder.add_step("totals",
                     builder.has_dependency_form() ? sum_groups(builder) : sum_verdicts(builder));
  }
  return builder.finish({columns, {"totals"}});
}

std::string build_group_tallies_sql(CountQueryBuilder& builder, bool has_tableau) {
  const SqlList keys = builder.add_value_counts(has_tableau);
  const SqlList columns = {has_tableau ? "k1 AS number" : "0 AS number",
                           "sum(n * (n > 1)::int)::bigint AS paired"};
  builder.add_step("groups", {format_group_sums() + columns, {"value_counts"}, {}, keys});
  return builder.finish({{"number::bigint", "size - 1", format_sum("size", "covered"),
                          format_sum("agreeing", "support"), format_sum("paired", "supported"),
                          format_sum("size - majority", "exceptions")},
                         {"groups"},
                         {"size > 1"},
                         {"number", "size"}});
}

// The verdicts are on derived columns, so the rows are joined back for the values of their inputs.
std::string build_expression_violations_sql(const RuleDeparser& rule, CountQueryBuilder& builder) {
  const Var subject = rule.get_subject_variable();
  Select rows = builder.join_rows_to_verdicts("violating > 0");
  for (const std::string& name : rule.get_source_rule().get_column_names(subject)) {
    const ast::Column column = make_column(subject, name);
    const bool has_equality = rule.get_scope().has_equality(column);
    rows.group_by.push_back(RuleDeparser::format_column(column) + (has_equality ? "" : "::text"));
  }
  rows.columns = rows.group_by + SqlList{"count(*) AS " + rule.make_unique_name("row_count"),
                                         "v.violating AS " + rule.make_unique_name("conflicts")};
  rows.group_by.emplace_back("v.violating");
  return builder.finish(rows);
}

}  // namespace

std::string build_totals_sql(const RuleDeparser& rule) { return select_totals(rule, {"*"}); }

std::string build_fast_totals_sql(const RuleDeparser& rule) {
  return select_totals(rule, {"*"}, false);
}

std::string build_counts_sql(const RuleDeparser& rule) {
  return select_totals(
      rule, {"support", "violations",
             "support::float8 / nullif(support + violations, 0) AS confidence", "exceptions"});
}

std::string build_violations_sql(const RuleDeparser& rule) {
  CountQueryBuilder builder(rule);
  const Var subject = rule.get_subject_variable();
  if (rule.get_grouping_columns(subject) != rule.get_source_rule().get_column_names(subject)) {
    return build_expression_violations_sql(rule, builder);
  }
  builder.add_verdicts();
  const SqlList values = builder.format_own_columns(subject);
  const std::string& violating = builder.get_violating_column();
  return builder.finish(
      {values + SqlList{format_sum(builder.get_weight_column(), rule.make_unique_name("row_count")),
                        violating + "::bigint AS " + rule.make_unique_name("conflicts")},
       {"verdicts " + format_variable(subject)},
       {violating + " > 0"},
       values + SqlList{violating}});
}

bool is_dependency(const RuleDeparser& rule) {
  const CountQueryBuilder builder(rule);
  bool is_grouped = builder.has_dependency_form();
  if (const std::optional<std::string> duplicates = builder.make_duplicate_key_query()) {
    rule.with_rule_settings(
        [&] { for_each_row(*duplicates, [&](const QueriedRow&) { return is_grouped = false; }); });
  }
  return is_grouped;
}

bool has_disjoint_patterns(const RuleDeparser& rule, bool is_grouped) {
  const std::vector<std::vector<std::string>>& tableau = rule.get_lowered_rule().tableau;
  if (is_grouped || tableau.empty()) return true;
  const std::optional<Rule> skeleton = rule.make_skeleton();
  if (!skeleton) return false;
  const bool is_symmetric =
      skeleton->variables.size() == 2 && get_symmetric_precondition(*skeleton);
  std::set<std::size_t> slots;
  for (const Predicate& predicate : skeleton->precondition) {
    if (!predicate.is_wildcard()) continue;
    if (predicate.op != Op::kEq ||
        (predicate.left.var != rule.get_subject_variable() && !is_symmetric))
      return false;
    slots.insert(predicate.slot);
  }
  std::set<std::vector<std::string>> preconditions;
  return std::ranges::all_of(tableau, [&](const std::vector<std::string>& pattern) {
    std::vector<std::string> constants;
    constants.reserve(slots.size());
    for (const std::size_t slot : slots) constants.push_back(pattern[slot]);
    return preconditions.insert(constants).second;
  });
}

std::string build_tallies_sql(const RuleDeparser& rule, bool is_grouped) {
  CountQueryBuilder builder(rule);
  const bool has_tableau = !rule.get_lowered_rule().tableau.empty();
  if (is_grouped) return build_group_tallies_sql(builder, has_tableau);
  builder.add_verdicts();
  const std::string& weight = builder.get_weight_column();
  const std::string& supporting = builder.get_supporting_column();
  const std::string& violating = builder.get_violating_column();
  const std::string degree = "(" + supporting + " + " + violating + ")::bigint";
  Select tallies{{has_tableau ? "p.number::bigint" : "0::bigint", degree,
                  format_sum(weight, "covered"), format_sum(weight + " * " + supporting, "support"),
                  format_sum(weight, "supported", supporting + " > 0"),
                  format_sum(weight, "exceptions", violating + " > 0")},
                 {"verdicts " + format_variable(rule.get_subject_variable())},
                 builder.format_pattern_conditions() + SqlList{degree + " > 0"},
                 {"1", "2"}};
  if (has_tableau) tallies.from.push_back(rule.format_tableau(true));
  return builder.finish(tallies);
}

}  // namespace ree::pg
