#include "monitoring/forecast.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <optional>

#include "monitoring/parameters.h"
#include "ree/common/assert.h"

namespace ree::monitoring {
namespace {

using Series = std::span<const Observation>;

Observation get_median(Series series) {
  std::vector<double> values;
  values.reserve(series.size());
  double precision = 0;
  for (const Observation& observation : series) {
    values.push_back(observation.value);
    precision += 1 / std::max(observation.variance, 1e-30);
  }
  return {get_quantile(std::move(values), 0.5), (series.size() > 2 ? M_PI / 2 : 1) / precision};
}

Observation predict_last(Series past, int /*phase*/) { return past.back(); }

Observation predict_level(Series past, int /*phase*/) {
  return get_median(past.last(std::min(past.size(), kMonitoring.forecasts.level_window)));
}

std::optional<Observation> find_same_phase(Series past, int phase) {
  std::vector<Observation> same;
  for (std::size_t i = past.size(); phase >= 0 && i-- > 0 && same.size() < 3;) {
    if (past[i].phase == phase) same.push_back(past[i]);
  }
  return same.empty() ? std::nullopt : std::optional(get_median(same));
}

Observation predict_weekly(Series past, int phase) {
  return find_same_phase(past, phase).value_or(predict_level(past, phase));
}

struct ResidualFit {
  double load_variance = 0;
  double total_variance = 0;
};

// Each residual has its sampling variance. Those of small loads get little weight.
ResidualFit fit_residuals(const std::vector<Observation>& residuals) {
  std::vector<double> squares;
  std::vector<double> ratios;
  squares.reserve(residuals.size());
  ratios.reserve(residuals.size());
  for (const Observation& residual : residuals) squares.push_back(residual.value * residual.value);
  const double typical = get_quantile(squares, 0.5) + 1e-30;
  for (std::size_t i = 0; i < residuals.size(); ++i)
    ratios.push_back(squares[i] / (residuals[i].variance + typical));
  const double max_ratio = get_quantile(ratios, 1 - kMonitoring.forecasts.clipped_residual_share);
  ResidualFit fit;
  double weight_sum = 0;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const double scale = residuals[i].variance + typical;
    const double square = std::min(ratios[i], max_ratio) * scale;
    fit.load_variance += (square - residuals[i].variance) / scale;
    fit.total_variance += square / scale;
    weight_sum += 1 / scale;
  }
  return {std::max(0.0, fit.load_variance / weight_sum), fit.total_variance / weight_sum};
}

Observation subtract_prediction(const Observation& actual, const Observation& predicted) {
  return {actual.value - predicted.value, actual.variance + predicted.variance};
}

}  // namespace

double get_quantile(std::vector<double> values, double share) {
  REE_ASSERT(!values.empty());
  const double position = share * static_cast<double>(values.size() - 1);
  const auto lower = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::nth_element(values.begin(), lower, values.end());
  const double fraction = position - std::floor(position);
  if (fraction == 0) return *lower;
  return std::lerp(*lower, *std::min_element(lower + 1, values.end()), fraction);
}

double Forecast::get_min_prediction() const {
  return std::ranges::fold_left(alternatives, expected, std::ranges::min);
}

double Forecast::get_max_prediction() const {
  return std::ranges::fold_left(alternatives, expected, std::ranges::max);
}

double Forecast::get_deviation(double value) const {
  double deviation = value - expected;
  for (const double alternative : alternatives) {
    if (std::abs(value - alternative) < std::abs(deviation)) deviation = value - alternative;
  }
  return deviation;
}

double Forecast::get_limit(double variance, double alpha) const {
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const auto get_critical_value = [&](double degrees) {
    return -quantile(boost::math::students_t_distribution<double, Policy>(degrees), alpha / 2);
  };
  constexpr double kNormalDegrees = 1e6;
  return std::hypot(get_critical_value(kNormalDegrees) * std::sqrt(variance + sampling_variance),
                    get_critical_value(degrees_of_freedom) * std::sqrt(load_variance));
}

Forecast forecast_next(Series history, int phase) {
  REE_ASSERT(history.size() >= 2);
  Forecast forecast{.degrees_of_freedom = static_cast<double>(history.size() - 1)};
  double least_variance = HUGE_VAL;
  for (const auto predict : {predict_level, predict_last, predict_weekly}) {
    std::vector<Observation> residuals;
    for (std::size_t i = 1; i < history.size(); ++i) {
      // The first week has no earlier weekdays, so it says nothing about the weekly model.
      if (predict == predict_weekly && !find_same_phase(history.first(i), history[i].phase))
        continue;
      residuals.push_back(
          subtract_prediction(history[i], predict(history.first(i), history[i].phase)));
    }
    const Observation next = predict(history, phase);
    forecast.alternatives.push_back(next.value);
    if (predict == predict_weekly && (residuals.size() < kMonitoring.forecasts.level_window ||
                                      !find_same_phase(history, phase))) {
      continue;
    }
    const ResidualFit fit = fit_residuals(residuals);
    if (fit.total_variance >= least_variance) continue;
    least_variance = fit.total_variance;
    forecast.expected = next.value;
    forecast.sampling_variance = next.variance;
    forecast.load_variance = fit.load_variance;
    forecast.degrees_of_freedom = static_cast<double>(residuals.size());
    // While the weekly pattern holds, a Sunday's value is not plausible for a Monday.
    const double limit =
        forecast.get_limit(history.back().variance, kMonitoring.forecasts.pattern_alpha);
    if (predict == predict_weekly && std::abs(residuals.back().value) < limit &&
        std::abs(next.value - history.back().value) > limit) {
      forecast.alternatives.clear();
    }
  }
  return forecast;
}

Forecast forecast_stationary(Series history) {
  REE_ASSERT(history.size() >= 2);
  const Observation median = get_median(history);
  std::vector<Observation> residuals;
  residuals.reserve(history.size());
  for (const Observation& observation : history)
    residuals.push_back(subtract_prediction(observation, median));
  return {median.value,
          {history.back().value},
          median.variance,
          fit_residuals(residuals).load_variance,
          static_cast<double>(history.size() - 1)};
}

}  // namespace ree::monitoring
