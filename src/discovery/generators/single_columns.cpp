// Generates the rules on one column: not_null, domain, range and format. Each is meant to hold on
// rows that are not yet seen, so a domain must be closed and a bound leaves room for a longer tail.
#include <algorithm>
#include <format>
#include <ranges>

#include "discovery/scoring/parameters.h"
#include "discovery/scoring/selection.h"
#include "ree/discovery/column_constraints.h"

namespace ree::generators {
namespace {

// Without a constraint, any share of a column's rows could violate such a rule.
bool offer_column_rule(RuleSelection& selection, Expression consequence, double row_count,
                       double violations) {
  return selection.offer({{},
                          std::move(consequence),
                          {},
                          {row_count, violations, row_count / 2},
                          {kGenerators.odds.single_column, 1}});
}

// By Good and Turing's estimate, a later row has an unseen value about as often as a row has a
// value that occurs once.
bool generate_domain(RuleSelection& selection, const Feature& feature, double value_count) {
  const Column& column = selection.problem.db.column(feature.ref);
  if (feature.distinct_count > (feature.is_quantity() ? 2 : kGenerators.max_category_count) ||
      feature.is_temporal() || column.type == TypeClass::kBoolean ||
      value_count <
          kGenerators.min_rows_per_domain_value * static_cast<double>(feature.distinct_count)) {
    return false;
  }
  std::vector<Expression> values;
  double singleton_count = 0;
  for (Value value{1}; value < column.value_limit(); ++value) {
    if (column.counts[value] > 1) values.push_back(selection.table.make_constant(feature, value));
    singleton_count += column.counts[value] == 1 ? 1 : 0;
  }
  if (singleton_count > kGenerators.max_unseen_rate * value_count) return false;
  std::ranges::sort(values, {}, [&](const Expression& value) {
    const std::string& text = value.get<ast::Constant>().text;
    return std::pair(feature.numbers.empty() ? 0 : text.size(), text);
  });
  values.insert(values.begin(), feature.column_expression);
  return offer_column_rule(selection, {ast::In{}, std::move(values)}, value_count, singleton_count);
}

void generate_range(RuleSelection& selection, const Feature& feature) {
  std::vector<double> numbers;
  std::ranges::copy_if(feature.numbers, std::back_inserter(numbers),
                       [](double number) { return !std::isnan(number); });
  if (numbers.empty() || feature.distinct_count <= 2) return;
  std::ranges::sort(numbers);
  const double upper = infer_upper_bound(numbers);
  std::ranges::reverse(numbers);
  for (double& number : numbers) number = -number;
  const double lower = 0 - infer_upper_bound(numbers);
  const auto violations = std::ranges::count_if(
      numbers, [&](double negated) { return -negated < lower || -negated > upper; });
  offer_column_rule(selection,
                    {ast::Between{},
                     {feature.expression, make_unquoted_constant(std::format("{}", lower)),
                      make_unquoted_constant(std::format("{}", upper))}},
                    static_cast<double>(numbers.size()), static_cast<double>(violations));
}

void generate_format(RuleSelection& selection, const Feature& feature) {
  std::vector<std::string> texts;
  for (const Value code : feature.codes | std::views::take(4 * kGenerators.screening_row_count)) {
    if (code != kNull) texts.push_back(selection.problem.db.values->text(feature.ref, code));
  }
  const auto format = infer_format(std::vector<std::string_view>(texts.begin(), texts.end()), true);
  if (!format) return;
  offer_column_rule(
      selection, make_infix(feature.column_expression, "~", make_string_constant(format->pattern)),
      static_cast<double>(texts.size()), format->mismatch_count);
}

}  // namespace

void generate_single_column_rules(RuleSelection& selection) {
  const GeneratedKinds& kinds = selection.problem.options.generated_kinds;
  for (const Feature& feature : selection.table.features()) {
    if (!feature.is_column() || !feature.is_in_source()) continue;
    selection.job.check_interrupts();
    const Column& column = selection.problem.db.column(feature.ref);
    const auto value_count = static_cast<double>(column.codes.size() - column.counts[kNull]);
    if (kinds.not_null && !column.has_nulls()) {
      offer_column_rule(selection, {ast::NullTest{Op::kIsNotNull}, {feature.column_expression}},
                        value_count, 0);
    }
    if (kinds.domain && generate_domain(selection, feature, value_count)) continue;
    if (kinds.range && feature.is_quantity()) generate_range(selection, feature);
    if (kinds.format && column.type == TypeClass::kText && !feature.is_quantity())
      generate_format(selection, feature);
  }
}

}  // namespace ree::generators
