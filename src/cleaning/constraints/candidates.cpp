#include "cleaning/constraints/candidates.h"

#include <algorithm>
#include <numeric>

#include "cleaning/constraints/parameters.h"
#include "ree/common/hash.h"
#include "ree/common/loops.h"

namespace ree::clean {
namespace {

// Returns the value with this number, or else the next greater one.
auto find_number(const ColumnProfile& profile, double number) {
  return std::ranges::lower_bound(profile.sorted_values, number - get_rounding_error(number), {},
                                  [&](Value value) { return profile.numbers[value]; });
}

// Sets change.value if a row has the value.
void find_existing_value(const ColumnProfile& profile, CellChange& change) {
  if (change.value || std::isnan(change.number) || !profile.texts.empty()) return;
  const auto found = find_number(profile, change.number);
  if (found != profile.sorted_values.end() &&
      is_same_number(profile.numbers[*found], change.number))
    change.value = *found;
}

// Returns the rows that have `number`, other than `own_count`, plus those that its neighborhood
// predicts for one step of the column's resolution.
double estimate_row_count(const ColumnProfile& profile, double number, double own_count) {
  const std::vector<Value>& sorted = profile.sorted_values;
  const auto index = static_cast<std::size_t>(find_number(profile, number) - sorted.begin());
  const bool is_present =
      index < sorted.size() && is_same_number(profile.numbers[sorted[index]], number);
  const std::size_t begin = index - std::min(index, kConstraints.density_neighbors);
  const std::size_t last = std::min(index + kConstraints.density_neighbors, sorted.size() - 1);
  double step = INFINITY;
  double rare_rows = 0;  // those of values that occur once or twice predict the unseen ones
  for (std::size_t i = begin; i <= last; ++i) {
    if (i > begin)
      step = std::min(step, profile.numbers[sorted[i]] - profile.numbers[sorted[i - 1]]);
    rare_rows += profile.column->counts[sorted[i]] <= 2 ? 1 : 0.1;
  }
  const double width = std::max(number, profile.numbers[sorted[last]]) -
                       std::min(number, profile.numbers[sorted[begin]]);
  const double smoothed = step > 0 && step < width ? rare_rows * step / width : 0.1;
  return (is_present ? profile.column->counts[sorted[index]] - own_count : 0) + smoothed;
}

}  // namespace

const std::vector<CandidateValue>& CandidateSource::get_column_sample(ColumnId column) {
  const auto [entry, is_new] = samples_.try_emplace(column);
  std::vector<CandidateValue>& sample = entry->second;
  if (!is_new) return sample;
  const ColumnProfile& profile = profiles_[column];
  const std::vector<std::uint32_t>& counts = profile.column->counts;
  const auto row_count = double(profile.present.size());
  std::map<Value, double> weights;
  constexpr std::size_t kSize = kConstraints.max_candidates;
  if (profile.sorted_values.size() > kSize) {
    for (std::size_t i = 0; i < kSize; ++i) {
      weights[profile.get_quantile((double(i) + 0.5) / kSize)] +=
          double(profile.present_row_count) / row_count / kSize;
    }
  } else {
    std::vector<Value> values(counts.size() - 1);
    std::iota(values.begin(), values.end(), Value(1));
    const auto end =
        values.begin() + std::ssize(std::span(values).first(std::min(kSize, values.size())));
    std::ranges::partial_sort(values, end, std::greater(), [&](Value value) {
      return std::pair(counts[value], profile.column->hashes[value]);
    });
    for (const Value value : std::span(values.begin(), end))
      weights[value] = counts[value] / row_count;
  }
  weights[kNull] = counts[kNull] / row_count;
  for (const auto [value, weight] : weights) {
    if (weight > 0)
      sample.push_back(
          {{column, value}, weight, std::min(1.0, counts[value] / row_count / weight)});
  }
  // Sums over the sample must not depend on the codes.
  std::ranges::sort(sample, {}, [&](const CandidateValue& candidate) {
    return profile.column->hashes[candidate.change.value.value()];
  });
  return sample;
}

std::vector<CandidateValue> CandidateSource::sample_values(
    Row row, ColumnId column, std::span<const Constraint* const> constraints) {
  const ColumnProfile& profile = profiles_[column];
  std::vector<CandidateValue> candidates = get_column_sample(column);
  const std::vector<Value>& sorted = profile.sorted_values;
  for (const Constraint* constraint : constraints) {
    if (!constraint->test || sorted.size() <= kConstraints.max_candidates) continue;
    const std::optional<CellChange> bound = constraint->test->solve(row, column);
    if (!bound) continue;
    candidates.push_back({*bound, kConstraints.bound_weight});
    if (std::isnan(bound->number)) continue;
    // A strict order excludes the bound itself.
    const auto next = find_number(profile, bound->number);
    if (next != sorted.begin())
      candidates.push_back({{column, next[-1]}, kConstraints.bound_weight});
    if (sorted.end() - next > 1)
      candidates.push_back({{column, next[1]}, kConstraints.bound_weight});
  }
  std::erase_if(candidates, [&](const CandidateValue& candidate) {
    return candidate.change.value == profile.column->codes[row];
  });
  return candidates;
}

double CandidateSource::get_exactness(const Constraint& equation, ColumnId column) {
  const auto [entry, is_new] = exactness_.try_emplace({&equation, column}, 1);
  const ColumnProfile& profile = profiles_[column];
  if (!is_new || profile.numbers.empty()) return entry->second;
  // The rows are drawn by their values, so that the result does not depend on their order.
  std::vector<std::pair<std::uint64_t, Row>> rows;
  for_each_checked(equation.verdicts.size(), job_, [&](std::size_t row) {
    if (equation.verdicts[row] != Verdict::kHolds) return;
    std::uint64_t key = 0;
    for (const Constraint::Operand& operand : equation.operands) {
      const Column& values = *profiles_[operand.column].column;
      key = mix_bits(key + values.hashes[values.codes[row]]);
    }
    rows.emplace_back(key, row);
  });
  const std::size_t count = std::min(rows.size(), kConstraints.exactness_rows);
  std::ranges::partial_sort(rows, rows.begin() + std::ptrdiff_t(count));
  double solved_count = 0;
  double exact_count = 0;
  for (const auto& [_, row] : std::span(rows).first(count)) {
    const std::optional<CellChange> solution = equation.test->solve(row, column);
    const double number = profile.numbers[profile.column->codes[row]];
    if (!solution || std::isnan(solution->number) || std::isnan(number)) continue;
    ++solved_count;
    exact_count += is_same_number(solution->number, number) ? 1 : 0;
  }
  return entry->second = (exact_count + 1) / (solved_count + 1);
}

std::optional<CandidateValue> CandidateSource::solve_equation(Row row, ColumnId column,
                                                              const Constraint& equation) {
  std::optional<CellChange> solution =
      equation.test ? equation.test->solve(row, column) : std::nullopt;
  if (!solution) return std::nullopt;
  const ColumnProfile& profile = profiles_[column];
  find_existing_value(profile, *solution);
  double plausibility = 1;
  if (!profile.sorted_values.empty() && !std::isnan(solution->number)) {
    const double own_number = profile.numbers[profile.column->codes[row]];
    if (!std::isnan(own_number)) {
      plausibility = estimate_row_count(profile, solution->number, 0) /
                     estimate_row_count(profile, own_number, 1);
    }
    // A sign that the column does not have is impossible, however dense the values near 0 are.
    if (solution->number < 0 && profile.numbers[profile.get_quantile(0.01)] >= 0 &&
        profile.number_type < NumberType::kDate && own_number >= 0) {
      plausibility = 0;
    }
  }
  const bool is_target = equation.find_operand(column)->role == Constraint::Role::kTarget;
  double minimum = is_target && plausibility > 0 ? kConstraints.min_target_plausibility
                                                 : kConstraints.min_plausibility;
  const std::vector<Value>& sorted = profile.sorted_values;
  if (!sorted.empty() && (solution->number < profile.numbers[sorted.front()] ||
                          solution->number > profile.numbers[sorted.back()])) {
    plausibility = std::min(plausibility, kConstraints.out_of_range_plausibility);
    minimum = kConstraints.min_plausibility;
  }
  return CandidateValue{*std::move(solution),
                        std::clamp(plausibility, minimum, kConstraints.max_plausibility),
                        get_exactness(equation, column)};
}

}  // namespace ree::clean
