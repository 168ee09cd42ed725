#include "ree/monitoring/time_dependence.h"

#include <algorithm>
#include <chrono>

#include "monitoring/parameters.h"
#include "monitoring/table_tests.h"

namespace ree::monitoring {
namespace {

constexpr const auto& kTimeDependence = kMonitoring.time_dependence;

// Cohen's kappa for equal values `lag` rows apart. It leaves out the mode, since one long run of
// zeros says nothing about the other values.
double measure_persistence(const std::vector<Value>& values, const std::vector<double>& counts,
                           std::size_t lag) {
  const auto mode = Value(std::ranges::max_element(counts) - counts.begin());
  double pair_count = 0;
  double equal_count = 0;
  double expected_count = 0;
  for (std::size_t i = lag; i < values.size(); ++i) {
    if (values[i] == mode) continue;
    ++pair_count;
    equal_count += values[i] == values[i - lag] ? 1 : 0;
    expected_count += (counts[values[i]] - 1) / static_cast<double>(values.size() - 1);
  }
  if (pair_count < kTimeDependence.min_rows) return 0;
  return (equal_count - expected_count) / (pair_count - expected_count);
}

// Spearman's correlation between the numbers `lag` rows apart.
double measure_rank_autocorrelation(const SampleColumn& column, const std::vector<Value>& values,
                                    const std::vector<double>& counts, std::size_t lag) {
  std::vector<std::pair<double, Value>> sorted;
  for (Value value{1}; value < counts.size(); ++value) {
    if (counts[value] > 0) sorted.emplace_back(column.numbers[value], value);
  }
  std::ranges::sort(sorted);
  std::vector<double> ranks(counts.size());  // centered on 0
  double start = -static_cast<double>(values.size()) / 2;
  for (const auto& [number, value] : sorted) {
    ranks[value] = start + counts[value] / 2;
    start += counts[value];
  }
  double covariance = 0;
  double variance = 0;
  for (std::size_t i = lag; i < values.size(); ++i) {
    covariance += ranks[values[i]] * ranks[values[i - lag]];
    variance += ranks[values[i]] * ranks[values[i]];
  }
  return variance > 0 ? covariance / variance : 0;
}

// Whether the column is the year or the month of the arrival, even if it has not changed yet. A
// constant 1 in January is more often something else.
bool is_calendar_part(const SampleColumn& column, const SampleColumn& calendar, const Rows& rows) {
  double match_count = 0;
  for (const Row row : rows) {
    if (std::isnan(calendar.get_number(row))) continue;
    const std::chrono::year_month_day date = to_calendar_date(calendar.get_number(row));
    const double number = column.get_number(row);
    match_count +=
        number == int{date.year()} || (number > 1 && number == unsigned{date.month()}) ? 1 : 0;
  }
  return match_count > kTimeDependence.min_calendar_share * static_cast<double>(rows.size());
}

// An integer column that has one value in the load, and several in the reference rows.
struct PeriodCandidate {
  std::size_t index;
  double value;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
};

// Whether the load continues the last value of `major` with the next value of `minor`, or starts
// the next value of `major` and is too small to be all of it.
bool is_next_period(const Sample& sample, double table_row_count, const PeriodCandidate& major,
                    const PeriodCandidate& minor) {
  if (minor.value > minor.max || major.value < major.max || major.value > major.max + 1)
    return false;
  double last_minor = -HUGE_VAL;
  double last_row_count = 0;
  for (const Row row : sample.reference_rows) {
    if (sample.columns[major.index].get_number(row) != major.max) continue;
    last_minor = std::fmax(last_minor, sample.columns[minor.index].get_number(row));
    ++last_row_count;
  }
  if (major.value == major.max) return minor.value == last_minor + 1;
  return last_minor == minor.max && minor.value == minor.min &&
         static_cast<double>(sample.rows.size()) * sample.weight <
             kTimeDependence.max_period_share * last_row_count * table_row_count /
                 static_cast<double>(sample.reference_rows.size());
}

}  // namespace

TimeDependence detect_time_dependence(const Sample& sample, const Rows& sorted_rows,
                                      std::size_t column_index) {
  const SampleColumn& column = sample.columns[column_index];
  const bool is_integer = column.unit == SampleColumn::Unit::kInteger;
  std::vector<Value> values;
  std::vector<double> counts(column.encoded->value_limit());
  for (const Row row : sorted_rows) {
    if (column.get_value(row) == kNull) continue;
    ++counts[values.emplace_back(column.get_value(row))];
  }
  if (column.hashes.empty() || static_cast<double>(values.size()) < kTimeDependence.min_rows)
    return TimeDependence::kNone;
  const std::size_t lag =
      std::min(kTimeDependence.max_lag, 1 + values.size() / kTimeDependence.max_period_count);
  const SampleColumn* calendar = sample.get_calendar();
  if (measure_persistence(values, counts, lag) >= kTimeDependence.min_persistence ||
      (is_integer && calendar != nullptr && is_calendar_part(column, *calendar, sorted_rows))) {
    return TimeDependence::kPeriod;
  }
  return is_integer && measure_rank_autocorrelation(column, values, counts, lag) >=
                           kTimeDependence.min_autocorrelation
             ? TimeDependence::kSequence
             : TimeDependence::kNone;
}

void detect_next_period(const Sample& sample, WatchState& state) {
  std::vector<PeriodCandidate> candidates;
  for (std::size_t i = 0; i < sample.columns.size(); ++i) {
    const SampleColumn& column = sample.columns[i];
    if (column.unit != SampleColumn::Unit::kInteger || column.numbers.empty()) continue;
    PeriodCandidate candidate{i, column.get_number(sample.rows.at(0))};
    if (std::ranges::any_of(sample.rows,
                            [&](Row row) { return column.get_number(row) != candidate.value; }))
      continue;
    for (const Row row : sample.reference_rows) {
      candidate.min = std::fmin(candidate.min, column.get_number(row));
      candidate.max = std::fmax(candidate.max, column.get_number(row));
    }
    if (candidate.min < candidate.max) candidates.push_back(candidate);
  }
  for (const PeriodCandidate& major : candidates) {
    for (const PeriodCandidate& minor : candidates) {
      if (major.index != minor.index && is_next_period(sample, state.row_count, major, minor)) {
        state.time_dependences[major.index] = TimeDependence::kPeriod;
        state.time_dependences[minor.index] = TimeDependence::kPeriod;
      }
    }
  }
}

}  // namespace ree::monitoring
