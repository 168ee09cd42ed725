// Generates `a <= b` between two features of a row.
//
// Two quantities of different scale are ordered too, such as a price and a weight, but they keep
// away from equality. A bound is reached: rows are dense right up to it, and absent beyond.
#include <algorithm>
#include <ranges>

#include "discovery/scoring/parameters.h"
#include "discovery/scoring/selection.h"

namespace ree::generators {
namespace {

bool are_comparable(const Feature& lower, const Feature& upper) {
  if (!lower.is_in_source() && !upper.is_in_source()) return false;
  // Only the tightest aggregate says that the order holds for every child.
  const auto is_bound = [](const Feature& feature, const char* function) {
    return feature.is_column() || (feature.is_aggregate && feature.is_temporal() &&
                                   feature.expression.get<ast::Aggregate>().name == function);
  };
  if (!is_bound(lower, "max") || !is_bound(upper, "min")) return false;
  if (lower.is_quantity()) return upper.is_quantity();
  return lower.is_temporal() && lower.role == upper.role &&
         (lower.number_type == NumberType::kTimeOfDay) ==
             (upper.number_type == NumberType::kTimeOfDay);
}

// Whether the names have a word in common, or one word starts with another, as fg and fga do.
bool have_related_names(const Feature& left, const Feature& right) {
  return std::ranges::any_of(
      std::views::cartesian_product(left.words, right.words), [](const auto& pair) {
        const auto& [a, b] = pair;
        return std::min(a.size(), b.size()) >= 2 && (a.starts_with(b) || b.starts_with(a));
      });
}

struct Order {
  const Feature* lower;
  const Feature* upper;
  const Condition* condition = nullptr;
  Evidence evidence{};
  Prior prior{};
  bool is_strict = false;
  double mean_gap = 0;
};

// In seconds for a date, so that it compares with a timestamp.
double get_magnitude(const Feature& feature, std::size_t row) {
  return feature.numbers[row] * (feature.number_type == NumberType::kDate ? 86400 : 1);
}

void count_order(Order& order, std::span<const std::uint32_t> rows) {
  Evidence& evidence = order.evidence = {};
  double near_count = 0;
  double tie_count = 0;
  double adjacent_count = 0;
  double gap_sum = 0;
  const double step = order.upper->number_type == NumberType::kDate ? 86400 : 1;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double lower = get_magnitude(*order.lower, rows[i]);
    const double upper = get_magnitude(*order.upper, rows[i]);
    ++evidence.observations;
    evidence.violations += lower > upper ? 1 : 0;
    evidence.expected_violations +=
        lower > get_magnitude(*order.upper, rows[(i + 1) % rows.size()]) ? 1 : 0;
    near_count +=
        lower <= upper && upper - lower < kGenerators.bound_width * std::abs(upper) ? 1 : 0;
    tie_count += lower == upper ? 1 : 0;
    adjacent_count += upper - lower == step ? 1 : 0;
    gap_sum += std::max(0.0, upper - lower);
  }
  // Equal columns are for the lattice search to report.
  if (tie_count >= (1 - kGenerators.noise_rate) * evidence.observations) evidence = {};
  order.is_strict = tie_count == 0 && adjacent_count >= kGenerators.min_strict_order_count;
  order.mean_gap = gap_sum / std::max(1.0, evidence.observations);
  if (order.lower->is_temporal()) return;
  const double expected_beyond =
      have_related_names(*order.lower, *order.upper)
          ? kGenerators.rows_per_near_row_if_related * near_count +
                kGenerators.related_overlap_share * evidence.expected_violations
          : kGenerators.rows_per_near_row * near_count;
  evidence.expected_violations = std::min(evidence.expected_violations, expected_beyond);
}

// Refutes most pairs of a wide table on the first rows of the sample.
bool may_be_ordered(const RuleSelection& selection, const Feature& lower, const Feature& upper) {
  // Only times are tried under a condition: quantities are ordered under many by accident.
  if (lower.is_temporal()) return true;
  const double max_rate = 2 * (1 - selection.problem.options.min_confidence);
  const std::size_t row_count = std::min<std::size_t>(selection.table.row_count(), 64);
  std::size_t violation_count = 0;
  for (std::size_t row = 0; row < row_count; ++row)
    violation_count += lower.numbers[row] > upper.numbers[row] ? 1 : 0;
  if (static_cast<double>(violation_count) > 2 + max_rate * static_cast<double>(row_count))
    return false;

  std::vector<std::uint32_t> rows;
  rows.reserve(kGenerators.screening_row_count);
  for (std::size_t row = 0;
       row < lower.numbers.size() && rows.size() < kGenerators.screening_row_count; ++row) {
    if (!std::isunordered(lower.numbers[row], upper.numbers[row])) rows.push_back(row);
  }
  Order order{&lower, &upper};
  count_order(order, rows);
  return order.evidence.expected_violations > order.evidence.violations;
}

std::optional<Order> test_order(RuleSelection& selection, const Feature& lower,
                                const Feature& upper) {
  const SampleTable& table = selection.table;
  const FeatureSet columns = unite(lower.columns, upper.columns);
  RowBitmap rows = lower.not_null & upper.not_null;
  Order order{&lower, &upper};
  order.prior = {lower.is_temporal()
                     ? kGenerators.odds.time_order
                     : kGenerators.odds.quantity_order * selection.get_narrow_table_factor(),
                 std::pow(static_cast<double>(table.features().size()), 2)};
  if (lower.is_temporal()) {
    const auto select = [&](auto compare) {
      return RowBitmap(table.row_count(), [&](std::size_t row) {
        return compare(get_magnitude(lower, row), get_magnitude(upper, row));
      });
    };
    const RowBitmap reversed = select(std::greater());
    if (reversed.size() > (1 - selection.problem.options.min_confidence) * rows.size()) {
      order.condition =
          find_restriction(selection.conditions, select(std::less_equal()), reversed, columns);
      if (order.condition == nullptr) return std::nullopt;
      rows = rows & order.condition->holds;
      order.prior.odds *= selection.get_predicate_odds();
    }
  }
  if (!selection.is_frequent(rows.size())) return std::nullopt;
  const std::vector<std::uint32_t> independent =
      (rows & selection.get_independent_rows(columns)).to_vector();
  count_order(
      order,
      std::span(independent).first(std::min(independent.size(), kGenerators.screening_row_count)));
  if (order.evidence.expected_violations <= order.evidence.violations) return std::nullopt;
  count_order(order, independent);
  return selection.is_credible(order.evidence, order.prior) ? std::optional(order) : std::nullopt;
}

}  // namespace

void generate_orders(RuleSelection& selection) {
  std::vector<Order> orders;
  const std::deque<Feature>& features = selection.table.features();
  std::vector<std::vector<const Feature*>> uppers(features.size());  // by lower feature
  selection.job.parallel_for(features.size(), [&](std::size_t i) {
    const Feature& lower = features[i];
    for (const Feature& upper : features) {
      if (lower.id != upper.id && are_comparable(lower, upper) &&
          (selection.problem.options.child_rules || !(lower.is_aggregate || upper.is_aggregate)) &&
          may_be_ordered(selection, lower, upper))
        uppers[i].push_back(&upper);
    }
  });
  for (const Feature& lower : features) {
    selection.job.check_interrupts();
    for (const Feature* upper : uppers[lower.id]) {
      if (const auto order = test_order(selection, lower, *upper)) orders.push_back(*order);
    }
  }
  // The gaps along a chain add up, so its links come before the orders that they imply.
  std::ranges::stable_sort(orders, {}, [](const Order& order) {
    return std::pair(order.condition != nullptr, order.mean_gap);
  });
  for (const Order& order : orders) {
    const Feature& lower = *order.lower;
    const Feature& upper = *order.upper;
    if (selection.is_ordered(lower.id, upper.id) || selection.is_ordered(upper.id, lower.id))
      continue;
    // Such as a date and the timestamp that it is cut from.
    const FeatureSet columns = unite(lower.columns, upper.columns);
    if (selection.is_derived(columns) && (selection.determines(lower.columns, upper.columns) ||
                                          selection.determines(upper.columns, lower.columns)))
      continue;
    const Op op = order.is_strict ? Op::kLt : Op::kLe;
    // The first column's table is the one whose rows are counted.
    RuleCandidate candidate{
        {},
        lower.is_in_source()
            ? make_comparison(lower.expression, op, upper.expression)
            : make_comparison(upper.expression, commute_operator(op), lower.expression),
        columns,
        order.evidence,
        order.prior};
    if (order.condition != nullptr) {
      if (selection.is_related(candidate.columns)) continue;
      candidate.precondition = {order.condition->to_expression(selection.table)};
    }
    if (selection.offer(candidate) && order.condition == nullptr)
      selection.add_order(lower.id, upper.id);
  }
}

}  // namespace ree::generators
