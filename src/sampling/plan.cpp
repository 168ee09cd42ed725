#include "ree/sampling/plan.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "ree/common/assert.h"
#include "ree/evaluation/tally.h"

namespace ree {
namespace {

// Returns P(X < limit) for a Poisson variable X with the given mean.
double get_poisson_cdf(double limit, double mean) {
  constexpr double kMaxExactMean = 500;  // exp(-mean) underflows soon after
  if (mean > kMaxExactMean) return std::erfc((mean - limit + 0.5) / std::sqrt(2 * mean)) / 2;
  double sum = 0;
  double term = std::exp(-mean);
  for (int count = 0; count < limit && count < 2 * kMaxExactMean; ++count) {
    sum += term;
    term *= mean / (count + 1);
  }
  return std::min(sum, 1.0);
}

// Returns the inverse of the standard normal distribution's upper tail, by bisection.
double get_normal_quantile(double tail) {
  double low = 0;
  double high = 10;
  for (int step = 0; step < 50; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::numbers::sqrt2) / 2 > tail ? low : high) = middle;
  }
  return low;
}

// Returns the probability that a rule which just meets `criteria` passes the three tests of one
// round. Its sampled pairs, rows and errors are taken to be Poisson variables.
double get_survival_probability(const SamplePlan& plan, const Criteria& criteria) {
  const auto passes = [](std::uint64_t threshold, double expected, double cluster_size) {
    return 1 -
           get_poisson_cdf(static_cast<double>(threshold) / cluster_size, expected / cluster_size);
  };
  const double error_rate = 1 - criteria.min_confidence;
  const auto has_few_errors = [&](double trials, double max_rate) {
    return get_poisson_cdf(std::floor(max_rate * trials) + 1, error_rate * trials);
  };
  const double rows = static_cast<double>(criteria.min_rows) * plan.ratio;
  const double support = static_cast<double>(criteria.min_support) * plan.ratio;
  if (plan.method == Sampling::kGroups) {
    const double cluster = kSampling.group_cluster_size;
    const double margin = get_standard_errors(plan.recall);
    return passes(get_count_lower_bound(support, cluster, margin), support, cluster) *
           passes(get_count_lower_bound(rows, cluster, margin), rows, cluster) *
           std::min(1 - (1 - plan.recall) / kSampling.tests_per_rule,
                    has_few_errors(rows, kSampling.error_rate_factor * error_rate));
  }
  // Walks and neighborhoods keep at least the pairs of a uniform sample, but rows come in clusters.
  const Criteria sampled = get_theorem_criteria(criteria, plan.ratio);
  const double row_cluster = plan.method == Sampling::kUniform ? 1
                             : plan.method == Sampling::kWalk  ? kSampling.pair_cluster_size
                                                               : kSampling.group_cluster_size;
  const double pairs = support * plan.ratio;
  const double min_pairs = std::max(pairs, static_cast<double>(sampled.min_support));
  return passes(sampled.min_support, pairs, kSampling.pair_cluster_size) *
         passes(sampled.min_rows, rows, row_cluster) *
         std::min(has_few_errors(rows, 1 - sampled.min_confidence),
                  has_few_errors(min_pairs / 2, 1 - sampled.min_confidence));
}

// Returns the rounds that plan.recall needs, or kMaxRounds + 1 if it needs more. The rounds are
// independent, so k of them lose a rule with probability (1 - survival)^k.
std::size_t count_required_rounds(const SamplePlan& plan, const Criteria& criteria) {
  const double survival = get_survival_probability(plan, criteria);
  std::size_t rounds = 1;
  while (rounds <= kMaxRounds && std::pow(1 - survival, rounds) > 1 - plan.recall) ++rounds;
  if (plan.method == Sampling::kGroups || plan.recall < kSampling.default_recall) return rounds;
  return std::max(
      rounds,
      get_sample_bounds(criteria.min_support, 1, plan.ratio, kSampling.default_recall).rounds);
}

// Returns the most rounds that are cheaper than an exact search.
std::size_t get_round_limit(const SamplePlan& plan) {
  if (plan.method == Sampling::kGroups) return 1;
  return static_cast<std::size_t>(
      std::ceil(std::min<double>(kSampling.max_table_multiples / plan.ratio, kMaxRounds)));
}

}  // namespace

void write_sample_plan(BinaryWriter& writer, const SamplePlan& plan) {
  writer.write_varint(std::to_underlying(plan.method));
  writer.write_double(plan.ratio);
  writer.write_varint(plan.rounds);
  writer.write_double(plan.recall);
}

SamplePlan read_sample_plan(BinaryReader& reader) {
  constexpr double kMinPositive = std::numeric_limits<double>::denorm_min();
  const SamplePlan plan{Sampling(reader.read_varint(std::to_underlying(Sampling::kUniform))),
                        reader.read_double(kMinPositive, 1), reader.read_varint(kMaxRounds),
                        reader.read_double(kMinPositive, 1)};
  reader.require(plan.method != Sampling::kAuto);
  return plan;
}

SampleBounds get_sample_bounds(std::uint64_t min_support, double min_confidence, double ratio,
                               double recall) {
  const double count_factor = std::pow(recall, 1 / kSampling.power_law_exponent);
  const double scaled = static_cast<double>(min_support) * ratio * ratio;
  const double support = std::ceil(scaled * count_factor + 1);
  const double excess = support - scaled * count_factor;
  const double success = std::exp(-std::pow(recall, 1 - 1 / kSampling.power_law_exponent) * excess *
                                  excess / (3 * scaled));
  const double rounds =
      success > 0 ? std::ceil(std::log(kSampling.error_bound) / std::log1p(-success)) : kMaxRounds;
  return {static_cast<std::uint64_t>(support),
          min_confidence * (1 - kSampling.error_bound / 4) / (1 + kSampling.error_bound / 4),
          static_cast<std::size_t>(std::clamp<double>(rounds, 1, kMaxRounds)), count_factor};
}

Criteria get_theorem_criteria(const Criteria& criteria, double ratio) {
  const SampleBounds bounds = get_sample_bounds(criteria.min_support, criteria.min_confidence,
                                                ratio, kSampling.default_recall);
  const double rows = static_cast<double>(criteria.min_rows) * ratio * bounds.count_factor;
  return {bounds.min_support, static_cast<std::uint64_t>(std::max(2.0, rows)),
          bounds.min_confidence, std::nullopt};
}

double get_standard_errors(double recall) {
  const auto get_quantile = [](double target) {
    return get_normal_quantile((1 - target) / kSampling.tests_per_rule);
  };
  // The quotient is exactly 1 by default, where the quantile is 3.004.
  return std::max(kSampling.min_standard_errors,
                  kSampling.standard_errors *
                      (get_quantile(recall) / get_quantile(kSampling.default_group_recall)));
}

SamplePlan plan_sample(Sampling method, std::optional<double> ratio,
                       std::optional<std::size_t> rounds, std::optional<double> recall,
                       std::size_t rows, const Criteria& criteria) {
  REE_ASSERT(method != Sampling::kAuto && rounds <= kMaxRounds);
  if (method == Sampling::kNone || recall >= 1.0) return {};
  SamplePlan plan{method, kSampling.default_ratio, 1, recall.value_or(kSampling.default_recall)};
  if (method == Sampling::kGroups) {
    plan.recall = recall.value_or(kSampling.default_group_recall);
    // A margin of z standard errors is the same fraction of a count if the sample grows with z^2.
    plan.ratio =
        std::pow(get_standard_errors(plan.recall) / kSampling.standard_errors, 2) *
        std::min(kSampling.max_group_ratio,
                 kSampling.group_sample_rows / static_cast<double>(std::max<std::size_t>(rows, 1)));
  }
  plan.ratio = ratio.value_or(plan.ratio);
  if (!recall || (ratio && rounds)) {
    plan.rounds =
        rounds.value_or(std::min(count_required_rounds(plan, criteria), get_round_limit(plan)));
    return plan;
  }
  while (!ratio && plan.ratio < 1 &&
         count_required_rounds(plan, criteria) > rounds.value_or(get_round_limit(plan)))
    plan.ratio *= kSampling.ratio_step;
  plan.rounds = rounds.value_or(count_required_rounds(plan, criteria));
  return plan.ratio >= 1 || plan.rounds > kMaxRounds ? SamplePlan{} : plan;
}

std::uint64_t get_count_lower_bound(double expected, double cluster_size, double standard_errors) {
  const double limit = std::min(kSampling.max_count_fraction * expected,
                                expected - standard_errors * std::sqrt(expected * cluster_size));
  return static_cast<std::uint64_t>(std::max(2.0, limit));
}

}  // namespace ree
