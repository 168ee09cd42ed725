#include "cleaning/detection/soft_rule.h"

#include <algorithm>
#include <map>

#include "cleaning/profile/distributions.h"
#include "ree/common/statistics.h"

namespace ree::clean {
namespace {

constexpr auto& kSoft = kCleaning.soft_rule;

// The number of groups for each pair (rows in which a swap would be visible, minority count).
using GroupCounts = std::map<std::pair<std::uint32_t, std::uint32_t>, double>;

// Returns, by bisection, the Poisson rate at which as many groups would have a minority.
double fit_uniform_rate(const GroupCounts& groups) {
  constexpr double kEpsilon = 1e-3;
  double affected_groups = kEpsilon;
  double exposure = 1;
  double minority_count = kEpsilon;
  for (const auto& [group, count] : groups) {
    affected_groups += group.second > 0 ? count : 0;
    exposure += group.first * count;
    minority_count += group.second * count;
  }
  double low = affected_groups / exposure;
  double high = minority_count / exposure;
  for (int step = 0; step < 20; ++step) {
    const double middle = std::sqrt(low * high);
    double expected = kEpsilon;
    for (const auto& [group, count] : groups) expected -= count * std::expm1(-middle * group.first);
    (expected <= affected_groups ? low : high) = middle;
  }
  return high;
}

// Returns the log-likelihood ratio of geometric to Poisson minority counts, clamped per group.
double compute_cluster_evidence(const GroupCounts& groups) {
  const double rate = fit_uniform_rate(groups);
  double evidence = 0;
  for (const auto& [group, count] : groups) {
    const double mean = rate * group.first + 1e-9;
    const double observed = group.second;
    if (observed == 0 && mean < 1) continue;
    if (mean >= kSoft.large_mean) {
      // Wrong preconditions add minority rows to a large group, so only a deficit refutes noise.
      const bool is_close = mean >= 4 * kSoft.large_mean &&
                            std::abs(observed - mean) < kSoft.close_deviations * std::sqrt(mean);
      const double for_noise = is_close ? kSoft.close_group_evidence : kSoft.min_group_evidence;
      evidence += count * (3 * observed < mean ? kSoft.max_group_evidence : for_noise);
      continue;
    }
    const double repeat = odds_to_probability(mean + kSoft.cluster_growth);
    const double log_poisson = observed * std::log(mean) - mean - log_factorial(group.second);
    const double log_geometric = observed * std::log(repeat) + std::log1p(-repeat);
    // A small group counts only if it has a minority, so both likelihoods are conditional on that.
    const double conditioning = mean < 1 ? std::log(-std::expm1(-mean) / repeat) : 0;
    evidence += count * std::clamp(log_geometric - log_poisson + conditioning,
                                   kSoft.min_group_evidence, kSoft.max_group_evidence);
  }
  return evidence;
}

// Returns the nats in favor of noise from large groups that have nearly every frequent value.
double compute_diversity_evidence(const RuleHistograms& histograms, const ColumnProfile& target,
                                  double rate) {
  const double value_probability = 1 / double(target.frequent_count + 1);
  double evidence = 0;
  for (const GroupHistogram& group : histograms.groups) {
    // Half of the minority rows may be due to wrong preconditions, which are not uniform.
    const double mean = rate / 2 * group.row_count * value_probability;
    if (mean < kSoft.large_mean) continue;
    const auto value_count =
        double(std::ranges::count_if(histograms.get_counts(group), [&](const ValueCount& count) {
          return count.value != kNull && count.value != group.mode.value &&
                 3 * count.observations >= mean;
        }));
    const double absent_count = std::max(0.0, double(target.frequent_count) - 1 - value_count);
    evidence += value_count - kSoft.free_values - kSoft.absent_value_weight * absent_count;
  }
  return std::clamp(evidence / 4, 0.0, kSoft.max_evidence);
}

}  // namespace

Value find_default_minority(const RuleHistograms& histograms) {
  HashMap<Value, double> counts;
  double total = kSoft.free_minority_count;
  for (const MinorityValue& minority : histograms.minorities) {
    if (minority.error_type < kSwap) continue;
    counts[minority.value] += minority.count;
    total += minority.count;
  }
  for (const auto& [value, count] : counts) {
    if (count > kSoft.default_value_share * total) return value;
  }
  return kNull;
}

SoftRuleEstimate estimate_soft_rule(const RuleHistograms& histograms, const ColumnProfile& target,
                                    const std::array<double, kErrorTypeCount>& minority_rates,
                                    Value default_value) {
  GroupCounts groups;
  double minority_count = 0;
  double rare_mode_count = 0;  // observations of modes that most rows of the table lack
  FixedPointSum exposure;
  for (const GroupHistogram& group : histograms.groups) {
    const ValueCount& mode = group.mode;
    if (mode.row_count == 0) continue;
    std::uint32_t group_minority_count = 0;
    for (const ValueCount& count : histograms.get_counts(group)) {
      if (count.minority_index == kNoMinority || count.value == mode.value) continue;
      const MinorityValue& minority = histograms.minorities[count.minority_index];
      if (minority.error_type >= kSwap) group_minority_count += minority.count;
    }
    const double exposed_rows = group.row_count * (1 - target.get_swap_probability(mode.value));
    exposure += exposed_rows;
    minority_count += group_minority_count;
    if (mode.observations > 1 && target.get_frequency(mode.value) < 0.5)
      rare_mode_count += mode.observations;
    if (group.row_count >= kSoft.min_group_rows && mode.value != default_value)
      groups[{std::ceil(exposed_rows), group_minority_count}] += 1;
  }
  const double rate =
      std::max(0.0, minority_count - kSoft.free_minority_count) / (exposure.value() + 1);
  // Typos and missing values show that the column is noisy, which explains some swaps too.
  const double visible_noise =
      minority_rates[kTypo] + std::min(minority_rates[kMissing], kSoft.max_missing_rate);
  const double excess_rate = std::max(0.0, rate - 2 * visible_noise);

  const GroupedRule& rule = histograms.rule;
  const auto& counts = target.column->counts;
  const double top_share =
      *std::max_element(counts.begin() + (counts.size() > 1 ? 1 : 0), counts.end()) /
      double(target.present_row_count + 1);
  // If one value dominates the column, groups agree by chance. An exact rule also predicts the
  // rest.
  const bool predicts_rare_values = !rule.has_selection_bias() && rare_mode_count > minority_count;
  if (top_share > kSoft.dominant_share && !rule.known_index && !predicts_rare_values &&
      excess_rate > rate / 2) {
    return {kSoft.max_probability, 0};
  }

  const double rate_odds = std::pow(excess_rate / kSoft.even_odds_rate, 2);
  double prior = kSoft.base_odds + rate_odds + rate_odds * rate_odds;
  if (rule.has_selection_bias() && rule.constant_columns == rule.precondition_columns)
    prior = kSoft.pattern_odds_factor * prior + kSoft.chance_pattern_rows / (exposure.value() + 1);
  // A uniform distribution is weak evidence in a column of few values or at a high rate.
  const double max_noise_evidence =
      kSoft.max_evidence * (1 - top_share) /
      std::max(1.0, std::pow(excess_rate / kSoft.max_uniform_rate, 2));
  const double clustering =
      std::clamp(compute_cluster_evidence(groups), -max_noise_evidence, kSoft.max_evidence);
  // If all groups have minorities, diversity replaces clustering as the evidence.
  const double diversity = compute_diversity_evidence(histograms, target, rate);
  const double evidence = clustering * (1 - diversity / kSoft.max_evidence) - diversity;
  const double soft = odds_to_probability(prior * std::exp(evidence));
  return {kSoft.max_probability * soft,
          (1 - soft) * odds_to_probability(std::exp(-evidence - kSoft.uniformity_prior_nats))};
}

}  // namespace ree::clean
