// Arithmetic on rule thresholds that discovery and cleaning share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace ree {

// Converts a user's threshold to a count. A threshold below 1 is a fraction of `total`.
inline std::uint64_t resolve_threshold(double threshold, double total) {
  // Without the factor, 0.07 * 100 = 7.000000000000001 would round up to 8.
  const double count = std::ceil(threshold < 1 ? threshold * total * (1 - 1e-12) : threshold);
  return static_cast<std::uint64_t>(std::clamp(count, 1.0, 1e19));
}

// Returns the fraction of the interval from `baseline` to 1 that `rate` reaches (Cohen's kappa).
// Negative if rate < baseline.
constexpr double get_gain(double rate, double baseline) {
  return baseline >= 1 ? 0 : (rate - baseline) / (1 - baseline);
}

}  // namespace ree
