#include "discovery/scoring/condition.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "discovery/scoring/parameters.h"
#include "ree/common/hash.h"

namespace ree::generators {
namespace {

bool is_category(const Feature& feature) {
  return feature.distinct_count <= kGenerators.max_category_count;
}

// By descending frequency, and then by first occurrence in the sample.
std::vector<Value> find_frequent_values(const Feature& feature) {
  HashMap<Value, double> counts;
  std::vector<Value> values;
  for (const Value code : feature.codes | std::views::take(4 * kGenerators.screening_row_count)) {
    if (code != kNull && counts[code]++ == 0) values.push_back(code);
  }
  const double min_count = std::max(
      2.0,
      (is_category(feature) ? kGenerators.min_condition_share : kGenerators.min_dominant_share) *
          static_cast<double>(std::min(feature.codes.size(), 4 * kGenerators.screening_row_count)));
  std::erase_if(values, [&](Value code) { return counts[code] < min_count; });
  std::ranges::stable_sort(values, std::greater(), [&](Value code) { return counts[code]; });
  return values;
}

void add_sign_conditions(const Feature& feature, std::vector<Condition>& conditions) {
  const auto select = [&](auto test) {
    return RowBitmap(feature.numbers.size(), [test, numbers = feature.numbers.data()](
                                                 std::size_t row) { return test(numbers[row]); });
  };
  const Condition negative{
      feature.id, Op::kLt, {}, select([](double x) { return x < 0; }), select([](double x) {
        return x >= 0;
      })};
  if (negative.holds.size() > 0) conditions.insert(conditions.end(), {negative, negative.negate()});
  const auto zero = std::ranges::find(feature.numbers, 0.0);
  if (zero == feature.numbers.end()) return;
  conditions.push_back(
      make_equality_condition(feature, feature.codes[zero - feature.numbers.begin()]));
  if (feature.distinct_count <= 2) return;
  conditions.push_back(
      {feature.id, Op::kGt, {}, select([](double x) { return x > 0; }), select([](double x) {
         return x <= 0;
       })});
}

// Whether `narrow` implies `wide` by their meaning, or because they are interchangeable.
bool entails(const Condition& narrow, const Condition& wide) {
  const double size = narrow.holds.size();
  const double slack = 1 - kGenerators.equivalence_slack;
  if (narrow.feature == wide.feature) return narrow.holds.count_common(wide.holds) == size;
  if (std::min(size, wide.holds.size()) < slack * std::max(size, wide.holds.size()) / 2)
    return false;
  const double smaller_side = std::min(size, narrow.fails.size());
  return narrow.holds.count_common(wide.fails) + narrow.fails.count_common(wide.holds) <=
             kGenerators.equivalence_slack * smaller_side &&
         narrow.holds.count_common(wide.holds) >= slack * size;
}

}  // namespace

Condition Condition::negate() const {
  return {feature, negate_operator(op), value, fails, holds, number};
}

Expression Condition::to_expression(const SampleTable& table) const {
  const Feature& column = table[feature];
  if (is_null_test()) return {ast::NullTest{op}, {column.column_expression}};
  return make_comparison(is_order_operator(op) ? column.expression : column.column_expression, op,
                         value == kNull ? make_number(number) : table.make_constant(column, value));
}

Condition make_equality_condition(const Feature& feature, Value value) {
  const RowBitmap holds(feature.codes.size(), [codes = feature.codes.data(), value](
                                                  std::size_t row) { return codes[row] == value; });
  return {feature.id, Op::kEq, value, holds, feature.not_null - holds};
}

std::vector<Condition> list_conditions(const SampleTable& table) {
  std::vector<Condition> conditions;
  for (const Feature& feature : table.features()) {
    if (!feature.is_column() || feature.not_null.size() == 0) continue;
    if (feature.is_in_source() && feature.not_null != table.all_rows()) {
      const Condition is_null{
          feature.id, Op::kIsNull, {}, table.all_rows() - feature.not_null, feature.not_null};
      conditions.insert(conditions.end(), {is_null, is_null.negate()});
    }
    const std::size_t first = conditions.size();
    if (feature.is_quantity()) add_sign_conditions(feature, conditions);
    if (feature.distinct_count < 2 || feature.role == Role::kAmount ||
        feature.role == Role::kTime ||
        (!is_category(feature) && (feature.is_quantity() || feature.is_temporal()))) {
      continue;
    }
    for (const Value value : find_frequent_values(feature)) {
      if (!std::ranges::contains(conditions | std::views::drop(first), value, &Condition::value)) {
        conditions.push_back(make_equality_condition(feature, value));
      }
    }
  }
  return conditions;
}

Evidence test_implication(const RowBitmap& premise, const Condition& conclusion,
                          const RowBitmap& rows) {
  const RowBitmap tested = premise & rows;
  const double violations = tested.count_common(conclusion.fails);
  const double observations = violations + tested.count_common(conclusion.holds);
  const double failures = rows.count_common(conclusion.fails);
  return {observations, violations,
          observations * failures / std::max(1.0, failures + rows.count_common(conclusion.holds))};
}

Evidence test_equivalence(const Condition& left, const Condition& right, const RowBitmap& rows) {
  const RowBitmap holds = left.holds & rows;
  const RowBitmap fails = left.fails & rows;
  const double both = holds.count_common(right.holds);
  const double left_only = holds.count_common(right.fails);
  const double right_only = fails.count_common(right.holds);
  const double neither = fails.count_common(right.fails);
  const double observations = both + left_only + right_only + neither;
  return {
      observations, left_only + right_only,
      ((both + left_only) * (left_only + neither) + (right_only + neither) * (both + right_only)) /
          std::max(1.0, observations)};
}

double count_tendencies(std::span<const Condition> conditions, const FeaturePairTest& is_explained,
                        const Job& job) {
  const std::size_t stride = 1 + conditions.size() / 256;  // a sample of the premises suffices
  double count = 0;
  for (const Condition& premise : conditions | std::views::stride(stride)) {
    job.check_interrupts();
    for (const Condition& conclusion : conditions) {
      const double violations = premise.holds.count_common(conclusion.fails);
      const double observations = violations + premise.holds.count_common(conclusion.holds);
      const double expected = observations * conclusion.fails.size() /
                              (conclusion.fails.size() + conclusion.holds.size());
      // At most half of the expected violations, and four standard deviations fewer.
      const bool is_tendency = premise.feature != conclusion.feature && 2 * violations < expected &&
                               expected - violations > 4 * std::sqrt(expected);
      count += is_tendency && !is_explained(premise.feature, conclusion.feature) ? 1 : 0;
    }
  }
  // The criterion takes the ratio to be uniform, so as many again lie above a half.
  return 2 * count * static_cast<double>(stride);
}

const Condition* find_restriction(std::span<const Condition> conditions, const RowBitmap& support,
                                  const RowBitmap& violations, const FeatureSet& columns) {
  const double rate = violations.size() / std::max(1.0, support.size() + violations.size());
  if (rate <= kGenerators.noise_rate) return nullptr;
  const Condition* best = nullptr;
  double best_support = 0;
  for (const Condition& condition : conditions) {
    if (condition.holds.size() <= best_support || is_order_operator(condition.op) ||
        std::ranges::contains(columns, condition.feature)) {
      continue;
    }
    const double kept = condition.holds.count_common(support);
    const double remaining = condition.holds.count_common(violations);
    if (kept > best_support &&
        remaining <= kGenerators.max_restricted_rate_ratio * rate * (kept + remaining)) {
      best = &condition;
      best_support = kept;
    }
  }
  return best;
}

void ImplicationIndex::add(const Condition& premise, const Condition& conclusion) {
  rules_.emplace_back(premise, conclusion);
  rules_.emplace_back(conclusion.negate(), premise.negate());
}

double ImplicationIndex::predict_failure_rate(const Condition& premise,
                                              const Condition& conclusion) const {
  double rate = 1;
  for (const auto& [known_premise, known_conclusion] : rules_) {
    // A rule does not explain another on the same two columns, such as its converse.
    const bool is_converse =
        known_premise.feature == conclusion.feature && known_conclusion.feature == premise.feature;
    const bool is_inverse =
        known_premise.feature == premise.feature && known_conclusion.feature == conclusion.feature;
    if (is_converse || is_inverse) continue;
    // A special case, such as one product of a category.
    if (known_conclusion.feature == conclusion.feature && entails(known_conclusion, conclusion) &&
        premise.holds.count_common(known_premise.holds) == premise.holds.size() &&
        determines_(premise.feature, known_premise.feature)) {
      return 0;
    }
    if (!entails(premise, known_premise)) continue;
    if (entails(known_conclusion, conclusion)) return 0;
    // A condition that is interchangeable with the premise would explain any rule about it.
    if (known_conclusion.feature == conclusion.feature || entails(known_conclusion, premise))
      continue;
    const double failures = known_conclusion.holds.count_common(conclusion.fails);
    const double successes = known_conclusion.holds.count_common(conclusion.holds);
    rate = std::min(rate, failures / std::max(1.0, failures + successes));
  }
  return rate;
}

void ImplicationIndex::explain(const Condition& premise, const Condition& conclusion,
                               Evidence& evidence) const {
  const double forward = predict_failure_rate(premise, conclusion) * premise.holds.size();
  const double backward =
      predict_failure_rate(conclusion.negate(), premise.negate()) * conclusion.fails.size();
  // Both are in rows of the sample, of which only some are independent observations.
  const double tested = premise.holds.count_common(conclusion.holds | conclusion.fails);
  evidence.expected_violations =
      std::min(evidence.expected_violations,
               std::min(forward, backward) * evidence.observations / std::max(1.0, tested));
}

}  // namespace ree::generators
