#include "ree/monitoring/sample.h"

#include <algorithm>
#include <cmath>

#include "monitoring/parameters.h"

namespace ree::monitoring {
namespace {

// Compares rows at a long and at a short distance. The first decides whether the column rises, and
// the second prefers the time of loading to times that only follow it loosely.
double measure_concordance(const SampleColumn& column, const Rows& rows, std::size_t distance,
                           double tie_credit) {
  double credit = 0;
  for (std::size_t i = distance; i < rows.size(); ++i) {
    const double step = column.get_number(rows[i]) - column.get_number(rows[i - distance]);
    credit += step > 0 ? 1 : step == 0 ? tie_credit : 0;
  }
  return credit / static_cast<double>(rows.size() - distance);
}

}  // namespace

std::optional<std::size_t> detect_arrival_column(const Sample& sample) {
  const Rows& rows = sample.rows;
  if (rows.size() < kMonitoring.backtest.min_slice_rows) return std::nullopt;
  std::optional<std::size_t> best;
  double best_concordance = 0;
  for (std::size_t i = 0; i < sample.columns.size(); ++i) {
    const SampleColumn& column = sample.columns[i];
    const double min_concordance = kMonitoring.backtest.min_concordance;
    if (!column.is_temporal() ||
        measure_concordance(column, rows, rows.size() / 20, 1) < min_concordance ||
        measure_concordance(column, rows, rows.size() / 2, 0) < min_concordance) {
      continue;
    }
    const double concordance = measure_concordance(column, rows, 1 + rows.size() / 1000, 1);
    if (concordance > best_concordance) {
      best = i;
      best_concordance = concordance;
    }
  }
  return best;
}

Rows sort_by_arrival(const Sample& sample) {
  Rows rows = sample.rows;
  if (!sample.arrival || sample.columns[*sample.arrival].numbers.empty()) return rows;
  const SampleColumn& arrival = sample.columns[*sample.arrival];
  const auto get_key = [&](Row row) {
    return std::isnan(arrival.get_number(row)) ? -HUGE_VAL : arrival.get_number(row);
  };
  std::ranges::stable_sort(rows, {}, get_key);
  return rows;
}

}  // namespace ree::monitoring
