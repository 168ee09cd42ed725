// Predicts the next value of a short series, and says how far from the prediction it may be. The
// series may have a trend, level shifts and a weekly pattern.
#pragma once

#include <span>
#include <vector>

namespace ree::monitoring {

struct Observation {
  double value = 0;
  double variance = 0;  // from sampling its rows
  int phase = -1;       // its position in the week; -1 if it has none
};

struct Forecast {
  double expected = 0;
  std::vector<double> alternatives{};  // the predictions of other plausible models
  double sampling_variance = 0;        // of the prediction
  double load_variance = 0;            // by which loads differ beyond sampling
  double degrees_of_freedom = 1;       // of load_variance

  [[nodiscard]] double get_min_prediction() const;
  [[nodiscard]] double get_max_prediction() const;
  // The signed distance of `value` from the nearest prediction.
  [[nodiscard]] double get_deviation(double value) const;
  // The deviation that an observation with `variance` exceeds with probability `alpha`.
  [[nodiscard]] double get_limit(double variance, double alpha) const;
};

// Chooses among the last value, a moving median and the same weekday by their past errors.
// `history` has at least two observations.
Forecast forecast_next(std::span<const Observation> history, int phase);

// The same without any adaptation: the median, or the last value, with the spread of the series.
Forecast forecast_stationary(std::span<const Observation> history);

// `values` must not be empty.
double get_quantile(std::vector<double> values, double share);

}  // namespace ree::monitoring
