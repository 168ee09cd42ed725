// The recent values of a watch's load metrics, for plots. Each load has the range in which it
// passes, which is forecast from the loads before it as a check does.
#pragma once

#include <cmath>
#include <vector>

#include "ree/monitoring/watch_state.h"

namespace ree::monitoring {

// All NaN if there are too few earlier loads. An unbounded side is infinite.
struct PassingRange {
  double expected = NAN;
  double low = NAN;
  double high = NAN;

  [[nodiscard]] bool excludes(double value) const { return value < low || value > high; }
};

struct LoadPoint {
  double time = NAN;  // as LoadProfile::time
  double value = 0;
  PassingRange range{};
  bool is_backtest = false;
  bool is_unacknowledged = false;  // the load failed, perhaps in another metric
};

// The last `max_count` loads that have `statistic` for `column`, the oldest first. `alpha` is
// CheckOptions::alpha.
std::vector<LoadPoint> get_statistic_series(const WatchState& state, std::size_t column,
                                            Statistic statistic, double alpha,
                                            std::size_t max_count);

// The same for the number of rows of each load.
std::vector<LoadPoint> get_volume_series(const WatchState& state, double alpha,
                                         std::size_t max_count);

// The statistic that stands for the distribution of `column`: if `has_failed`, the first that an
// unacknowledged load has out of range, and otherwise the most informative one for its type.
Statistic choose_distribution_statistic(const WatchState& state, std::size_t column, double alpha,
                                        bool has_failed);

}  // namespace ree::monitoring
