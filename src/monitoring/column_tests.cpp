#include "monitoring/column_tests.h"

#include <algorithm>
#include <complex>
#include <numbers>

#include "monitoring/forecast.h"
#include "monitoring/parameters.h"
#include "ree/monitoring/sentences.h"

namespace ree::monitoring {
namespace {

// Shares go through the arcsine transformation, after which their variance does not depend on them.
double transform_mean(Statistic statistic, double mean) {
  return is_share(statistic) ? 2 * std::asin(std::sqrt(std::clamp(mean, 0.0, 1.0))) : mean;
}

// A few rows underestimate their own deviation, so it is at least `min_deviation`. Anscombe's
// correction keeps a share of 0 in a small load from looking exact.
Observation make_observation(Statistic statistic, const Measure& measure, double min_deviation,
                             int phase) {
  const double n = measure.row_count;
  if (!is_share(statistic))
    return {measure.mean, std::pow(std::max<double>(measure.deviation, min_deviation), 2) / n,
            phase};
  return {transform_mean(statistic, (measure.mean * n + 0.375) / (n + 0.75)), 1 / (n + 0.5), phase};
}

struct StatisticHistory {
  std::vector<Observation> all;
  std::vector<Observation> references;
  std::vector<double> means;  // of `all`, untransformed
  double deviation = 0;       // among the rows of a typical load
  double min_rows = HUGE_VAL;
  double max_rows = 0;
};

StatisticHistory collect_history(std::span<const LoadProfile> loads, std::size_t column,
                                 Statistic statistic) {
  const auto index = static_cast<std::size_t>(statistic);
  StatisticHistory history;
  std::vector<double> deviations;
  for (const LoadProfile& load : loads) {
    const Measure& measure = load.columns[column].at(index);
    if (measure.row_count > 0) deviations.push_back(measure.deviation);
  }
  if (deviations.empty()) return history;
  history.deviation = get_quantile(deviations, 0.5);
  for (const LoadProfile& load : loads) {
    const Measure& measure = load.columns[column].at(index);
    if (measure.row_count == 0) continue;
    history.all.push_back(make_observation(statistic, measure, history.deviation, load.phase));
    history.means.push_back(measure.mean);
    if (load.is_reference) history.references.push_back(history.all.back());
    history.min_rows = std::min(history.min_rows, load.row_count);
    history.max_rows = std::max(history.max_rows, load.row_count);
  }
  return history;
}

// Statistics that rise whenever the rows of a load are alike, as changed rows are.
bool measures_concentration(Statistic statistic) {
  return statistic == Statistic::kConstant || statistic == Statistic::kLongest ||
         statistic == Statistic::kNewValue || statistic >= Statistic::kHourCosine;
}

bool has_categories(const ValueSummary& known) {
  return std::ranges::any_of(known.values, [](const auto& entry) {
    return entry.second > kMonitoring.columns.category_share;
  });
}

// The number of statistics of a column that share its probability of a false alarm.
double count_tests(const std::array<Measure, kStatisticCount>& measures) {
  return static_cast<double>(std::ranges::count_if(
      measures, [](const Measure& measure) { return measure.row_count > 0; }));
}

// Whether the load has the level at which an increase of `statistic` stops being ordinary.
bool is_reportable(Statistic statistic, double mean, const SampleColumn& column,
                   const ValueSummary& known) {
  const auto& parameters = kMonitoring.columns;
  if (statistic == Statistic::kConstant) return mean >= parameters.min_constant_share;
  if (statistic != Statistic::kSurge && statistic != Statistic::kNewShape) return true;
  return mean > parameters.min_new_category_share ||
         !(has_categories(known) || has_entity_name(column));
}

// Whether `statistic` tells a fault from the next value of a column that has one for each period.
bool applies_to_period(Statistic statistic, const std::array<Measure, kStatisticCount>& measures) {
  if (statistic == Statistic::kNull || statistic >= Statistic::kHourCosine) {
    return true;
  }
  return statistic != Statistic::kSurge && !measures_concentration(statistic) &&
         measures[std::to_underlying(Statistic::kNewValue)].mean >
             kMonitoring.time_dependence.max_new_value_share;
}

// The magnitude nearest to `mean` that a column which follows time may reach. Such a column moves
// by steps and not by factors, so the range of `means` is widened on the linear scale.
double clamp_to_reachable_magnitude(double mean, const std::vector<double>& means,
                                    TimeDependence dependence) {
  const double low = std::pow(10, std::ranges::min(means));
  const double high = std::pow(10, std::ranges::max(means));
  const auto& parameters = kMonitoring.time_dependence;
  const double margin = std::max(1.0, parameters.range_margin * (high - low));
  const bool may_restart =
      dependence == TimeDependence::kPeriod && high <= parameters.max_cycle_length;
  return std::clamp(mean, may_restart ? 0 : std::log10(std::max(1.0, low - margin)),
                    std::log10(high + margin));
}

// Adds the further predictions and the variance that `load` calls for, given its `mean`.
void adapt_forecast(Forecast& forecast, const WatchState& state, const LoadProfile& load,
                    std::size_t column, Statistic statistic, const StatisticHistory& history,
                    double mean) {
  // A reload or an update may have rows from any period, and a counter may start again.
  const bool has_old_rows = load.kind == LoadKind::kReload || load.kind == LoadKind::kUpdate;
  if (has_old_rows || statistic == Statistic::kMagnitude) {
    const double clamped = std::clamp<double>(mean, get_quantile(history.means, 0.05),
                                              get_quantile(history.means, 0.95));
    forecast.alternatives.push_back(transform_mean(statistic, clamped));
  }
  if (statistic == Statistic::kMagnitude &&
      state.time_dependences[column] != TimeDependence::kNone) {
    forecast.alternatives.push_back(
        clamp_to_reachable_magnitude(mean, history.means, state.time_dependences[column]));
  }
  if (has_old_rows) {
    const Measure& whole = state.table.columns[column].at(std::to_underlying(statistic));
    if (whole.row_count > 0) forecast.alternatives.push_back(transform_mean(statistic, whole.mean));
  } else {
    forecast.load_variance *=
        std::clamp(std::max(history.min_rows / load.row_count, load.row_count / history.max_rows),
                   1.0, kMonitoring.forecasts.max_size_inflation);
  }
}

std::optional<Anomaly> test_statistic(const WatchState& state, const LoadProfile& load,
                                      std::size_t column, Statistic statistic, double alpha) {
  const StatisticDefinition& definition = get_definition(statistic);
  const auto index = static_cast<std::size_t>(statistic);
  const Measure& measure = load.columns[column].at(index);
  StatisticHistory history = collect_history(state.loads, column, statistic);
  const bool has_history = history.all.size() >= kMonitoring.forecasts.min_observations;
  if (!has_history) {
    // A table that is too small for a backtest is compared with its earlier self.
    if (load.kind != LoadKind::kReload ||
        (statistic != Statistic::kNull && statistic != Statistic::kMagnitude)) {
      return std::nullopt;
    }
    history = collect_history(std::span(&state.table, 1), column, statistic);
    if (history.all.empty()) return std::nullopt;
  }
  const Observation observed = make_observation(statistic, measure, history.deviation, load.phase);
  const auto test = [&](Forecast forecast, double alpha_share) -> std::optional<Anomaly> {
    adapt_forecast(forecast, state, load, column, statistic, history, measure.mean);
    const double deviation = forecast.get_deviation(observed.value);
    const double change = definition.fails_on_decrease ? std::abs(deviation) : deviation;
    const double raw_change =
        std::abs(transform_mean(statistic, measure.mean) - (observed.value - deviation));
    if (change <= 0 || std::max(change, raw_change) <= definition.min_change) return std::nullopt;
    const double limit = forecast.get_limit(observed.variance, alpha * alpha_share);
    if (change <= limit) return std::nullopt;
    const auto nearest = std::ranges::min_element(history.all, {}, [&](const Observation& past) {
      return std::abs(past.value - forecast.expected);
    });
    return Anomaly{statistic, history.means[nearest - history.all.begin()], measure.mean,
                   std::max(limit, definition.min_change)};
  };
  if (!has_history) return test({history.all[0].value, {}, history.all[0].variance}, 1);
  const bool is_anchored =
      definition.is_anchored && history.references.size() >= kMonitoring.forecasts.min_observations;
  if (auto anomaly = test(forecast_next(history.all, load.phase), is_anchored ? 0.5 : 1))
    return anomaly;
  return is_anchored ? test(forecast_stationary(history.references), 0.5) : std::nullopt;
}

struct TermSum {
  double sum = 0;
  double count = 0;
};

// The difference between the load's mean and that of the reference rows in the same mix of strata.
// Returns nullopt if too few rows of the load are in strata that the reference rows have.
std::optional<double> measure_stratified_change(const Sample& sample, const ColumnTraits& strata,
                                                const LoadColumn& load, Statistic statistic) {
  const auto sum_terms = [&](const Rows& rows) {
    std::vector<TermSum> sums(strata.values.size());
    for (const Row row : rows) {
      const double term = load.get_row_term(statistic, row);
      if (!std::isfinite(term)) continue;
      sums[strata.column.get_value(row)].sum += term;
      ++sums[strata.column.get_value(row)].count;
    }
    return sums;
  };
  const std::vector<TermSum> current = sum_terms(sample.rows);
  const std::vector<TermSum> reference = sum_terms(sample.reference_rows);
  TermSum observed;
  double expected_sum = 0;
  double row_count = 0;
  const bool is_about_loss = statistic == Statistic::kNull || statistic == Statistic::kPlaceholder;
  for (Value value; value < current.size(); ++value) {
    row_count += current[value].count;
    // Two columns that are lost together must not explain each other. In a flag, 0 is a value.
    const bool is_lost =
        value == kNull || (strata.values[value].is_placeholder && current.size() > 3);
    if (reference[value].count < kMonitoring.columns.min_stratum_rows ||
        (is_lost && is_about_loss)) {
      continue;
    }
    observed.sum += current[value].sum;
    observed.count += current[value].count;
    expected_sum += current[value].count * reference[value].sum / reference[value].count;
  }
  if (observed.count == 0 || observed.count < kMonitoring.columns.min_stratified_share * row_count)
    return std::nullopt;
  return transform_mean(statistic, observed.sum / observed.count) -
         transform_mean(statistic, expected_sum / observed.count);
}

// The mean of the times of day as points on the unit circle.
std::complex<double> get_mean_time(const std::array<Measure, kStatisticCount>& measures) {
  return {measures[std::to_underlying(Statistic::kHourCosine)].mean,
          measures[std::to_underlying(Statistic::kHourSine)].mean};
}

std::string format_mean_time(std::complex<double> time) {
  const long minutes = (std::lround(std::arg(time) / (2 * std::numbers::pi) * 1440) + 1440) % 1440;
  return std::format("{:02}:{:02}", minutes / 60, minutes % 60);
}

// Names the center or the spread, whichever has changed more.
std::string describe_times_of_day(const std::array<Measure, kStatisticCount>& measures,
                                  const std::array<Measure, kStatisticCount>& usual_measures,
                                  const std::string& rows) {
  const std::complex<double> time = get_mean_time(measures);
  const std::complex<double> usual = get_mean_time(usual_measures);
  const double concentration = std::abs(time) - std::abs(usual);
  if (std::abs(concentration) < std::abs(time - usual) / std::numbers::sqrt2) {
    return std::format("has other times of day in {}: they center on {}, where {} is usual.", rows,
                       format_mean_time(time), format_mean_time(usual));
  }
  return std::format("has other times of day in {}: they are {} to {} than usual.", rows,
                     concentration > 0 ? "closer" : "less close",
                     format_mean_time(concentration > 0 ? time : usual));
}

}  // namespace

std::vector<std::optional<ColumnTraits>> describe_columns(const Sample& sample, const Job& job) {
  std::vector<std::optional<ColumnTraits>> traits(sample.columns.size());
  job.parallel_for(traits.size(), [&](std::size_t i) { traits[i].emplace(sample, i); });
  return traits;
}

std::vector<Anomaly> find_anomalies(const WatchState& state, const LoadProfile& load,
                                    const SampleColumn& sample_column, std::size_t column,
                                    double alpha) {
  const auto& measures = load.columns[column];
  std::vector<Anomaly> anomalies;
  for (std::size_t i = 0; i < kStatisticCount; ++i) {
    const auto statistic = static_cast<Statistic>(i);
    if (measures.at(i).row_count < kMonitoring.columns.min_rows ||
        (load.kind == LoadKind::kUpdate && measures_concentration(statistic)) ||
        (state.time_dependences[column] == TimeDependence::kPeriod &&
         !applies_to_period(statistic, measures)) ||
        !is_reportable(statistic, measures.at(i).mean, sample_column, state.values[column])) {
      continue;
    }
    if (const auto anomaly =
            test_statistic(state, load, column, statistic, alpha / count_tests(measures)))
      anomalies.push_back(*anomaly);
  }
  return anomalies;
}

PassingRange get_passing_range(const WatchState& state, std::span<const LoadProfile> earlier_loads,
                               const LoadProfile& load, std::size_t column, Statistic statistic,
                               double alpha) {
  const StatisticDefinition& definition = get_definition(statistic);
  const Measure& measure = load.columns[column].at(std::to_underlying(statistic));
  const StatisticHistory history = collect_history(earlier_loads, column, statistic);
  if (history.all.size() < kMonitoring.forecasts.min_observations ||
      measure.row_count < kMonitoring.columns.min_rows ||
      (state.time_dependences[column] == TimeDependence::kPeriod &&
       !applies_to_period(statistic, load.columns[column]))) {
    return {};
  }
  const bool is_anchored =
      definition.is_anchored && history.references.size() >= kMonitoring.forecasts.min_observations;
  alpha *= (is_anchored ? 0.5 : 1) / count_tests(load.columns[column]);
  // The inverse of make_observation for `row_count` rows, or of transform_mean for infinitely many.
  const auto to_mean = [&](double value, double row_count) {
    if (!is_share(statistic)) return value;
    const double share = std::pow(std::sin(std::clamp(value, 0.0, std::numbers::pi) / 2), 2);
    return std::clamp(share + (0.75 * share - 0.375) / row_count, 0.0, 1.0);
  };
  const double n = measure.row_count;
  const double variance = make_observation(statistic, measure, history.deviation, 0).variance;
  PassingRange range{NAN, -HUGE_VAL, HUGE_VAL};
  const auto intersect_range = [&](const Forecast& forecast, double direction) {
    Forecast adapted = forecast;
    const double extreme = direction * HUGE_VAL;
    adapt_forecast(adapted, state, load, column, statistic, history, extreme);
    const double edge = extreme > 0 ? adapted.get_max_prediction() : adapted.get_min_prediction();
    const double significant = to_mean(edge + direction * adapted.get_limit(variance, alpha), n);
    const double corrected = to_mean(edge + direction * definition.min_change, n);
    const double raw = to_mean(edge + direction * definition.min_change, HUGE_VAL);
    if (direction > 0)
      range.high = std::min(range.high, std::max(significant, std::min(corrected, raw)));
    else
      range.low = std::max(range.low, std::min(significant, std::max(corrected, raw)));
  };
  std::vector forecasts{forecast_next(history.all, load.phase)};
  if (is_anchored) forecasts.push_back(forecast_stationary(history.references));
  for (const Forecast& forecast : forecasts) {
    intersect_range(forecast, 1);
    if (definition.fails_on_decrease) intersect_range(forecast, -1);
  }
  range.expected = to_mean(forecasts[0].expected, n);
  if (statistic == Statistic::kConstant)
    range.high = std::max(range.high, kMonitoring.columns.min_constant_share);
  if ((statistic == Statistic::kSurge || statistic == Statistic::kNewShape) &&
      has_categories(state.values[column])) {
    range.high = std::max(range.high, kMonitoring.columns.min_new_category_share);
  }
  return range;
}

bool is_explained_by_mix(const Sample& sample,
                         const std::vector<std::optional<ColumnTraits>>& traits, std::size_t column,
                         const LoadColumn& load, const Anomaly& anomaly) {
  const Statistic statistic = anomaly.statistic;
  const double change =
      transform_mean(statistic, anomaly.observed) - transform_mean(statistic, anomaly.expected);
  for (std::size_t other = 0; other < traits.size() && !sample.reference_rows.empty(); ++other) {
    if (other == column || traits[other]->values.size() > kMonitoring.columns.max_stratum_count)
      continue;
    const auto remainder = measure_stratified_change(sample, *traits[other], load, statistic);
    if (remainder && std::abs(*remainder) < std::min(anomaly.limit, std::abs(change) / 2))
      return true;
  }
  return false;
}

std::string describe_anomaly(const Anomaly& anomaly, const SampleColumn& column,
                             const LoadColumn& load_column,
                             const std::array<Measure, kStatisticCount>& measures,
                             const std::array<Measure, kStatisticCount>& usual,
                             std::string_view row_noun) {
  const Statistic statistic = anomaly.statistic;
  const double row_count = measures.at(std::to_underlying(statistic)).row_count;
  const std::string rows = format_count(row_count, row_noun);
  const auto format_power = [](double exponent) { return format_rounded(std::pow(10, exponent)); };
  const auto format_lag = [](double mean) {
    return format_rounded(std::copysign(std::pow(10, std::abs(mean)) - 1, mean));
  };
  switch (statistic) {
    case Statistic::kMagnitude:
      return std::format(
          "is typically {} in {}, {} times the usual {}.", format_power(anomaly.observed), rows,
          format_power(anomaly.observed - anomaly.expected), format_power(anomaly.expected));
    case Statistic::kLength:
      return std::format("has typically {} characters in {}, where {} are usual.",
                         format_power(anomaly.observed), rows, format_power(anomaly.expected));
    case Statistic::kHourCosine:
    case Statistic::kHourSine:
      return describe_times_of_day(measures, usual, rows);
    case Statistic::kLag:
      return std::format("is typically {} hours after the arrival in {}, where {} is usual.",
                         format_lag(anomaly.observed), rows, format_lag(anomaly.expected));
    default:
      break;
  }
  std::string predicate(get_definition(statistic).predicate);
  if (statistic == Statistic::kSurge || statistic == Statistic::kConstant) {
    const std::string value =
        column.make_constant(load_column.get_counted_value(statistic)).get<ast::Constant>().sql;
    if (value.size() <= kMonitoring.columns.max_shown_bytes) predicate = "is " + value;
  }
  return std::format("{} in {}, where {} is usual{}.", predicate,
                     format_part(anomaly.observed * row_count, row_count, row_noun),
                     format_percentage(anomaly.expected),
                     statistic == Statistic::kSurge      ? " for a rare value"
                     : statistic == Statistic::kConstant ? " for its most frequent value"
                                                         : "");
}

std::vector<std::pair<std::size_t, std::size_t>> find_swapped_columns(const WatchState& state,
                                                                      const LoadProfile& load) {
  const auto& parameters = kMonitoring.columns;
  const auto get_distance = [&](std::size_t loaded, std::size_t known) {
    const ValueSummary& left = load.summaries[loaded];
    const ValueSummary& right = state.values[known];
    return std::max(measure_distance(left.values, right.values) *
                        std::min(1.0, left.row_count / static_cast<double>(left.values.size()) /
                                          parameters.min_stratum_rows),
                    measure_distance(left.shapes, right.shapes));
  };
  std::vector<std::pair<std::size_t, double>> moved;
  for (std::size_t i = 0; i < load.summaries.size(); ++i) {
    if (std::min(load.summaries[i].row_count, state.values[i].row_count) < parameters.min_swap_rows)
      continue;
    const double distance = get_distance(i, i);
    if (distance > parameters.min_swap_distance + 1 / std::sqrt(load.summaries[i].row_count))
      moved.emplace_back(i, distance);
  }
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (const auto& [left, left_distance] : moved) {
    for (const auto& [right, right_distance] : moved) {
      if (left < right &&
          get_distance(left, right) < parameters.max_swap_distance_ratio * left_distance &&
          get_distance(right, left) < parameters.max_swap_distance_ratio * right_distance) {
        pairs.emplace_back(left, right);
      }
    }
  }
  return pairs;
}

}  // namespace ree::monitoring
