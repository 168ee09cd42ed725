// The probability distributions by which the error model tells errors from true exceptions.
#pragma once

#include <algorithm>
#include <cmath>

#include "cleaning/parameters.h"

namespace ree::clean {

// Thread-safe, unlike std::lgamma, which writes the global `signgam`.
inline double log_factorial(std::size_t n) {
  int sign = 0;
  return lgamma_r(static_cast<double>(n + 1), &sign);
}

inline double odds_to_probability(double odds) { return odds / (1 + odds); }
inline double probability_to_odds(double probability) {
  return probability / (1 - std::min(probability, 0.9999));
}
inline double scale_odds(double probability, double factor) {
  return odds_to_probability(probability_to_odds(probability) * factor);
}

// Returns the probability that a wrong value has `size` observations in its group, if noise repeats
// it `expected_repeats` times on average. The distribution is negative binomial.
inline double get_error_size_probability(double size, double expected_repeats) {
  constexpr double kShape = kCleaning.noise.error_cluster_shape;
  const double mean = expected_repeats + kCleaning.noise.copied_errors;
  const double repeat = mean / (mean + kShape);
  return size * std::pow(1 - repeat, kShape) * (size == 1 ? 1 : std::pow(repeat, size - 1));
}

// Returns the probability that a true exception has `size` observations, under an inverse square
// law that is truncated at `max_size`.
inline double get_exception_size_probability(double size, double max_size) {
  constexpr double kInverseSquareSum = 1.645;                 // pi^2 / 6
  const double tail = 1 / (std::max(size, max_size) + 0.55);  // approximates the sum above max_size
  return 1 / (size * size * (kInverseSquareSum - tail));
}

}  // namespace ree::clean
