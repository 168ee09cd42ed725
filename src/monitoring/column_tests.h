// Compares the columns of a load with those of earlier loads: each statistic with its forecast, and
// each pair of columns for a swap.
#pragma once

#include <optional>
#include <vector>

#include "monitoring/column_statistics.h"
#include "ree/common/job.h"
#include "ree/monitoring/load_series.h"

namespace ree::monitoring {

// The ColumnTraits of each column of `sample`.
std::vector<std::optional<ColumnTraits>> describe_columns(const Sample& sample, const Job& job);

// A statistic that is beyond its limit.
struct Anomaly {
  Statistic statistic;
  double expected;  // as a mean
  double observed;
  double limit;  // on the scale of StatisticDefinition::min_change
};

// The anomalies of `column` in `load`, which is judged by the loads of `state`. `alpha` is the
// probability that an ordinary load has any.
std::vector<Anomaly> find_anomalies(const WatchState& state, const LoadProfile& load,
                                    const SampleColumn& sample_column, std::size_t column,
                                    double alpha);

// The means of `statistic` that are no anomaly in `load`, after the history `earlier_loads`.
PassingRange get_passing_range(const WatchState& state, std::span<const LoadProfile> earlier_loads,
                               const LoadProfile& load, std::size_t column, Statistic statistic,
                               double alpha);

// Whether the anomaly follows from the load's mix of the values of another column, as when more
// rows are of a type that has no due date. It post-stratifies sample.reference_rows.
bool is_explained_by_mix(const Sample& sample,
                         const std::vector<std::optional<ColumnTraits>>& traits, std::size_t column,
                         const LoadColumn& load, const Anomaly& anomaly);

// A sentence without its subject, such as "is NULL in all 88 new rows, where 0% is usual."
std::string describe_anomaly(const Anomaly& anomaly, const SampleColumn& column,
                             const LoadColumn& load_column,
                             const std::array<Measure, kStatisticCount>& measures,
                             const std::array<Measure, kStatisticCount>& usual,
                             std::string_view row_noun);

// The pairs of columns that each have the values of the other, the lower index first.
std::vector<std::pair<std::size_t, std::size_t>> find_swapped_columns(const WatchState& state,
                                                                      const LoadProfile& load);

}  // namespace ree::monitoring
