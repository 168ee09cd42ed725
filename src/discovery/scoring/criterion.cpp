#include "discovery/scoring/criterion.h"

#include <algorithm>
#include <cmath>

#include "discovery/scoring/parameters.h"
#include "ree/common/statistics.h"

namespace ree::generators {

double get_log_odds(const Evidence& evidence, const Prior& prior, double max_noise_rate) {
  const auto [observations, violations, expected] = evidence;
  if (expected <= violations || violations > max_noise_rate * observations) return -INFINITY;
  const double rate = violations / observations;
  const double expected_rate = std::min(expected / observations, 1 - 1e-9);

  // A law is exact, or has a noise rate that is uniform on a logarithmic scale and tapers off
  // towards the maximum. Weighted counts
  // can lie between 0 and 1, so the two cases are interpolated there.
  const double scale_count = std::log(std::max(max_noise_rate * observations, 1.0)) + 1;
  const double noisy = (1 - kGenerators.exact_law_share) /
                       (std::max(violations, 1.0) * scale_count) *
                       std::exp(-kGenerators.noise_taper * rate / max_noise_rate);
  const double law =
      std::max(noisy, kGenerators.exact_law_share *
                          std::pow(noisy / kGenerators.exact_law_share, std::min(violations, 1.0)));
  // A tendency multiplies the odds of a violation by a factor that is uniform between 0 and 1.
  const double tendency = 1 / (1 + expected / (1 - kGenerators.max_chance_rate * expected_rate));
  // Chernoff's bound for the best of all the candidates on independent columns.
  const double accident = prior.candidate_count / kGenerators.family_error_rate *
                          std::exp(-observations * get_kl_divergence(rate, expected_rate));
  return std::log(prior.odds * law / (tendency + accident * tendency));
}

double to_probability(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

}  // namespace ree::generators
