// Numeric helpers shared by the significance tests.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace ree {

// A fixed-point accumulator. Addition is associative, so the sum is independent of thread
// scheduling.
class FixedPointSum {
 public:
  FixedPointSum& operator+=(double term) {
    units_ += static_cast<std::int64_t>(term * kUnitsPerOne);
    return *this;
  }
  FixedPointSum& operator+=(FixedPointSum other) {
    units_ += other.units_;
    return *this;
  }
  [[nodiscard]] double value() const { return static_cast<double>(units_) / kUnitsPerOne; }

 private:
  static constexpr double kUnitsPerOne = 1U << 24U;
  std::int64_t units_ = 0;
};

// The Kullback-Leibler divergence of Bernoulli(observed) from Bernoulli(expected), in nats. By the
// Chernoff bound, n trials deviate that far with probability at most exp(-n * divergence).
// `expected` and its complement are clamped to at least `min_probability`.
inline double get_kl_divergence(double observed, double expected, double min_probability = 1e-300) {
  const auto term = [&](double p, double q) {
    return p > 0 ? p * std::log(p / std::max(q, min_probability)) : 0;
  };
  return term(observed, expected) + term(1 - observed, 1 - expected);
}

}  // namespace ree
