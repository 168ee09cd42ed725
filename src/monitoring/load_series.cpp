#include "ree/monitoring/load_series.h"

#include <algorithm>
#include <ranges>

#include "monitoring/column_tests.h"
#include "monitoring/table_tests.h"

namespace ree::monitoring {
namespace {

// The loads that were in the history when the unacknowledged `load` was checked.
std::span<const LoadProfile> get_earlier_loads(const WatchState& state, const LoadProfile& load) {
  std::span<const LoadProfile> earlier = state.loads;
  while (!earlier.empty() && earlier.back().kind != LoadKind::kBacktest &&
         earlier.back().time > load.time) {
    earlier = earlier.first(earlier.size() - 1);
  }
  return earlier;
}

const Measure& get_measure(const LoadProfile& load, std::size_t column, Statistic statistic) {
  return load.columns[column].at(std::to_underlying(statistic));
}

}  // namespace

std::vector<LoadPoint> get_statistic_series(const WatchState& state, std::size_t column,
                                            Statistic statistic, double alpha,
                                            std::size_t max_count) {
  std::vector<LoadPoint> points;
  const auto add_point = [&](const LoadProfile& load, std::size_t earlier_count, bool has_failed) {
    const Measure& measure = get_measure(load, column, statistic);
    if (measure.row_count == 0 || points.size() == max_count) return;
    points.push_back({load.time, measure.mean,
                      get_passing_range(state, std::span(state.loads).first(earlier_count), load,
                                        column, statistic, alpha),
                      load.kind == LoadKind::kBacktest, has_failed});
  };
  for (std::size_t count = state.loads.size() + 1; count-- > 0;) {
    for (const LoadProfile& load : state.unacknowledged_loads | std::views::reverse) {
      if (get_earlier_loads(state, load).size() == count) add_point(load, count, true);
    }
    if (count > 0) add_point(state.loads[count - 1], count - 1, false);
  }
  std::ranges::reverse(points);
  return points;
}

std::vector<LoadPoint> get_volume_series(const WatchState& state, double alpha,
                                         std::size_t max_count) {
  std::vector<VolumeEntry> loads = state.volumes;
  if (state.carried_check_count > 0) loads.push_back(state.carried);
  std::vector<LoadPoint> points;
  for (std::size_t i = loads.size() - std::min(loads.size(), max_count); i < loads.size(); ++i) {
    points.push_back({NAN, loads[i].row_count,
                      get_passing_volumes(std::span(loads).first(i), loads[i], alpha),
                      loads[i].kind == LoadKind::kBacktest, i == state.volumes.size()});
  }
  return points;
}

Statistic choose_distribution_statistic(const WatchState& state, std::size_t column, double alpha,
                                        bool has_failed) {
  for (const LoadProfile& load : state.unacknowledged_loads | std::views::reverse) {
    for (std::size_t i = 0; has_failed && i < kStatisticCount; ++i) {
      const auto statistic = static_cast<Statistic>(i);
      const Measure& measure = get_measure(load, column, statistic);
      if (statistic != Statistic::kNull && measure.row_count > 0 &&
          get_passing_range(state, get_earlier_loads(state, load), load, column, statistic, alpha)
              .excludes(measure.mean)) {
        return statistic;
      }
    }
  }
  for (const Statistic statistic :
       {Statistic::kMagnitude, Statistic::kLag, Statistic::kLength, Statistic::kConstant}) {
    if (get_measure(state.table, column, statistic).row_count > 0) return statistic;
  }
  return Statistic::kPlaceholder;
}

}  // namespace ree::monitoring
