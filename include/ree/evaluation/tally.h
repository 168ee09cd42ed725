// The statistics that discovery keeps for each rule (Tally), and the thresholds that a rule must
// meet (Criteria).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "ree/common/statistics.h"
#include "ree/evaluation/measure.h"

namespace ree {

// Counts and group statistics over the rows of t0. The degree of a row is the number of bindings
// that contain it (k - 1 in a group of k rows), and its agreement is the fraction of those that
// support the rule.
struct Tally {
  Counts counts;
  std::uint64_t supporting_rows = 0;  // rows in at least one supporting binding
  std::uint64_t covered_rows = 0;     // rows whose degree is not 0
  std::uint64_t largest_degree = 0;
  FixedPointSum agreement;  // summed over rows
  FixedPointSum groups;     // 1 / (degree + 1), summed over rows
  // Row count and agreement with each row weighted by 1 / sqrt(degree + 1), so that a group of k
  // rows has weight sqrt(k).
  FixedPointSum damped_rows;
  FixedPointSum damped_agreement;

  // Adds `rows` rows of the same `degree` that have `support` supporting bindings in total.
  void add(std::uint64_t rows, std::uint64_t degree, std::uint64_t support) {
    if (rows == 0 || degree == 0) return;
    counts.support += support;
    counts.violations += rows * degree - support;
    covered_rows += rows;
    largest_degree = std::max(largest_degree, degree);
    const double total_agreement = static_cast<double>(support) / static_cast<double>(degree);
    const double group_fraction = 1 / static_cast<double>(degree + 1);
    const double damping = std::sqrt(group_fraction);
    agreement += total_agreement;
    groups += static_cast<double>(rows) * group_fraction;
    damped_rows += static_cast<double>(rows) * damping;
    damped_agreement += total_agreement * damping;
  }

  // Adds the tally of a disjoint set of rows.
  void add(const Tally& other) {
    counts.support += other.counts.support;
    counts.violations += other.counts.violations;
    counts.exceptions += other.counts.exceptions;
    supporting_rows += other.supporting_rows;
    covered_rows += other.covered_rows;
    largest_degree = std::max(largest_degree, other.largest_degree);
    agreement += other.agreement;
    groups += other.groups;
    damped_rows += other.damped_rows;
    damped_agreement += other.damped_agreement;
  }
};

struct EvaluationParameters {
  // The violation rate that dirty cells alone can cause: up to 2% of rows, counted on both rows of
  // a pair.
  double noise_rate = 0.04;
  // However skewed the consequence is, a rule must remove half of the violations of chance.
  double min_relaxed_gain = 0.5;
};
inline constexpr EvaluationParameters kEvaluation;

struct Criteria {
  std::uint64_t min_support = 1;
  std::uint64_t min_rows = 1;
  double min_confidence = 0;
  // If set, a rule needs (confidence - chance) / (1 - chance) >= min_gain, where chance is the
  // confidence expected under independence.
  std::optional<double> min_gain;
  // The mean number of duplicates of a row. A pattern whose rows they explain is rejected.
  double repeats_per_row = 0;
  // Lowers the confidence that min_gain requires, on rows that only approximate the table.
  double confidence_margin = 0;

  // Returns the confidence below which a counter may skip a rule.
  [[nodiscard]] double get_confidence_floor(double chance) const {
    return min_gain ? std::max(min_confidence, chance + get_required_gain(chance) * (1 - chance) -
                                                   confidence_margin)
                    : min_confidence;
  }

  // Returns min_gain, lowered for a skewed consequence, where 1 - chance is comparable to the
  // noise.
  [[nodiscard]] double get_required_gain(double chance) const {
    const double noise = kEvaluation.noise_rate;
    return std::min(min_gain.value_or(0), std::max(kEvaluation.min_relaxed_gain,
                                                   1 - noise / std::max(1 - chance, noise)));
  }

  [[nodiscard]] bool is_frequent(const Tally& tally, bool two_variables, bool has_condition) const {
    return tally.counts.support >= (two_variables ? min_support : min_rows) &&
           (!has_condition || tally.supporting_rows >= min_rows);
  }
};

}  // namespace ree
