#include "cleaning/columns/rarity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cleaning/columns/parameters.h"
#include "ree/common/statistics.h"

namespace ree::clean {

double CheckPrior::get_probability(double violation_count, double tested_count) const {
  const double rate =
      std::max(1.0, violation_count - kColumns.rate.free_violations) / std::max(1.0, tested_count);
  return max_probability / (1 + std::pow(rate / even_odds_rate, kColumns.rate.exponent));
}

std::vector<double> estimate_violation_probabilities(const IndependenceTest& test,
                                                     SuspectRows violations, double tested_count,
                                                     const CheckPrior& prior) {
  const auto total = double(violations.rows.size());
  const double overall = violations.error_probability = prior.get_probability(total, tested_count);
  if (total > kColumns.rate.max_rate * tested_count)
    return std::vector(violations.rows.size(), overall);
  const std::vector<Independence> results = test.estimate_independence(violations);
  FixedPointSum outside_count;
  for (const Independence& own : results) outside_count += 1 - own.of_subpopulation;
  const CheckPrior by_rate{1, prior.even_odds_rate};
  const double outside_factor = by_rate.get_probability(outside_count.value(), tested_count);
  const double dependent_factor =
      by_rate.get_probability(kColumns.rate.dependent_rate_factor * total, tested_count);
  std::vector<double> probabilities(results.size());
  for (std::size_t i = 0; i < results.size(); ++i)
    probabilities[i] =
        results[i].weigh_error(prior.max_probability, outside_factor, dependent_factor);
  return probabilities;
}

double get_gap_density(double gap, double typical_gap, double heavy_gap) {
  const auto get_density = [&](double mean) { return std::exp(-gap / mean) / mean; };
  return (1 - kColumns.gap.heavy_share) * get_density(typical_gap) +
         kColumns.gap.heavy_share * get_density(std::max(heavy_gap, typical_gap)) + 1e-300;
}

double RareClasses::get_probability(double odds_factor) const {
  return std::min(kColumns.gap.max_class_probability,
                  odds * odds_factor / (1 + odds * odds_factor));
}

RareClasses find_rare_classes(std::vector<double> row_counts, double halving_rows, bool is_closed) {
  constexpr auto& kGap = kColumns.gap;
  std::ranges::sort(row_counts);
  const double total = std::accumulate(row_counts.begin(), row_counts.end(), 0.0);
  RareClasses best;
  double rare_rows = 0;
  for (std::size_t cut = 1; cut < row_counts.size() && cut <= kGap.max_rare_classes; ++cut) {
    const double rare = row_counts[cut - 1];
    const double regular = row_counts[cut];
    rare_rows += rare;
    // One standard deviation on each side keeps Poisson noise from looking like a gap.
    const double ratio = (regular - std::sqrt(regular)) / (rare + std::sqrt(rare));
    if (ratio <= 1) continue;
    const std::size_t last = std::min(row_counts.size() - 1, cut + kGap.reference_classes);
    const double typical_gap = is_closed && cut + 2 == row_counts.size()
                                   ? kGap.closed_class_gap
                                   : (kGap.prior_class_gap + std::log(row_counts[last] / regular)) /
                                         double(1 + last - cut);
    const double prior =
        CheckPrior{kGap.class_error_density / std::sqrt(double(cut)), kGap.class_even_odds_rate}
            .get_probability(rare_rows, total) /
        (1 + std::max(0.0, rare - kGap.free_class_rows) / halving_rows);
    const double odds = prior / get_gap_density(std::log(ratio), typical_gap, kGap.heavy_class_gap);
    if (odds > best.odds) best = {rare, odds, row_counts.size() - cut};
  }
  return best;
}

}  // namespace ree::clean
