// EM over the hypotheses of each suspect row. The E-step compares a hypothesis with the row being
// right, and with the hypotheses on other cells that resolve the same violations. Rules on one cell
// are rarely independent, so only the strongest violation on each side counts. The M-step is
// NoiseModel::update_rates.
#include "cleaning/detection/localization.h"

#include <algorithm>

#include "cleaning/detection/hypotheses.h"
#include "ree/common/loops.h"

namespace ree::clean {
namespace {

constexpr auto& kLocalization = kCleaning.localization;

double calibrate_odds(double odds) {
  return odds * (1 + kLocalization.calibration_gain / (1 + odds / kLocalization.calibration_scale));
}

double sum_cell_probability(const RowHypotheses& row, ColumnId column) {
  double sum = 0;
  for (const Hypothesis& own : row.hypotheses) sum += own.column == column ? own.probability : 0;
  return std::min(sum, 1.0);
}

class ErrorLocalizer {
 public:
  ErrorLocalizer(const ColumnProfiles& profiles, const std::vector<ColumnEvidence>& evidence,
                 Job& job)
      : profiles_(profiles),
        job_(job),
        generator_(profiles, evidence, job),
        rows_(generator_.find_suspect_rows()) {}

  std::vector<LocalizedError> run(double min_probability) {
    for_each_row([&](RowHypotheses& row) { generator_.generate_hypotheses(row); });
    for (int iteration = 1; iteration <= kLocalization.iterations; ++iteration) {
      const bool is_last = iteration == kLocalization.iterations;
      for_each_row([&](RowHypotheses& row) { run_expectation_step(row, is_last); });
      if (!is_last) run_maximization_step();
    }
    std::vector<LocalizedError> errors;
    for (const RowHypotheses& row : rows_) {
      job_.check_interrupts();
      for (const Hypothesis& hypothesis : row.hypotheses) {
        if (const auto error = make_error(row, hypothesis, min_probability))
          errors.push_back(*error);
      }
    }
    return errors;
  }

 private:
  void for_each_row(auto visit) {
    constexpr std::size_t kChunkRows = 2048;
    parallel_for_chunks(rows_.size(), kChunkRows, job_, [&](std::size_t begin, std::size_t end) {
      job_.check_interrupts();
      for (std::size_t i = begin; i < end; ++i) visit(rows_[i]);
    });
  }

  // If two columns determine each other, the violations do not show which has the swaps, and EM
  // would converge on either. Returns a factor for the weight of `other` that replaces the ratio of
  // their estimated rates by that of their other errors.
  [[nodiscard]] double get_tiebreak_factor(Row row, const Hypothesis& own,
                                           const Hypothesis& other) const {
    const ErrorType type = own.error_type;
    if (other.resolved != own.resolved || other.error_type != type || other.value == kUnknown ||
        own.value == kUnknown) {
      return 1;
    }
    // A uniform swap explains a rare value better than a frequent one.
    const auto get_rarity = [&](ColumnId column) {
      const ColumnProfile& profile = profiles_[column];
      return profile.get_swap_probability(profile.present[row]) /
             profile.get_frequency(profile.present[row]);
    };
    const double rarity_ratio =
        type == kSwap ? get_rarity(other.column) / get_rarity(own.column) : 1;
    const NoiseModel& own_noise = generator_.get_noise(own.column);
    const NoiseModel& other_noise = generator_.get_noise(other.column);
    constexpr double kPrior = kLocalization.tiebreak_prior_errors;
    const double error_ratio = (other_noise.get_non_swap_error_count() + kPrior) /
                               (own_noise.get_non_swap_error_count() + kPrior);
    return rarity_ratio * own_noise.get_error_rate(type) / other_noise.get_error_rate(type) *
           std::pow(error_ratio, kLocalization.tiebreak_exponent);
  }

  void run_expectation_step(RowHypotheses& row, bool calibrates) const {
    constexpr double kInfinity = 1e100;
    // For each violation, the likelihood that it is a true exception, and that it is one or has an
    // independent error in its target.
    std::array<double, kMaxRowViolations> if_exception;
    std::array<double, kMaxRowViolations> if_unresolved;
    for (std::size_t i = 0; i < row.violations.size(); ++i) {
      const Violation& violation = row.violations[i];
      const double rate = generator_.get_noise(violation.rule.target)
                              .get_error_rate(generator_.get_minority(violation).error_type);
      if_exception[i] = generator_.get_exception_likelihood(violation);
      if_unresolved[i] = std::min(1.0, if_exception[i] + rate);
    }
    const auto find_min = [](ViolationSet set, const auto& values, double minimum) {
      for_each_violation(set, [&](std::size_t i) { minimum = std::min(minimum, values[i]); });
      return minimum;
    };
    boost::container::small_vector<double, 16> weights;  // against other hypotheses
    boost::container::small_vector<double, 16> odds;     // against the row being right
    for (const Hypothesis& own : row.hypotheses) {
      const double conflict = generator_.get_conflict_likelihood(own);
      const double rate = generator_.get_noise(own.column).get_error_rate(own.error_type);
      const double target_odds = rate / find_min(own.resolved_as_target, if_exception, kInfinity);
      const double weight = rate * conflict * own.precondition_factor;
      const double rule_odds = std::max(target_odds * conflict,
                                        weight / find_min(own.resolved, if_exception, kInfinity));
      const double spelling_odds = own.variant == nullptr ? 0 : own.variant->odds * conflict;
      weights.push_back(weight * (1 + spelling_odds));
      odds.push_back(rule_odds + spelling_odds +
                     rule_odds * std::min(spelling_odds, kLocalization.max_spelling_boost));
    }
    for (std::size_t i = 0; i < row.hypotheses.size(); ++i) {
      Hypothesis& own = row.hypotheses[i];
      double competing_odds = 0;
      for (std::size_t j = 0; j < row.hypotheses.size(); ++j) {
        const Hypothesis& other = row.hypotheses[j];
        if (i == j) continue;
        if (other.column == own.column) {
          competing_odds += odds[j] / (odds[i] + 1 / kInfinity);
        } else if ((other.resolved & own.resolved) != 0) {
          competing_odds +=
              get_tiebreak_factor(row.row, own, other) * weights[j] *
              find_min(own.resolved & ~other.resolved, if_unresolved, 1) /
              (weights[i] * find_min(other.resolved & ~own.resolved, if_unresolved, 1));
        }
      }
      const double own_odds = calibrates ? calibrate_odds(odds[i]) : odds[i];
      own.probability = own_odds / (1 + own_odds * (1 + competing_odds));
      own.is_contested = competing_odds > kLocalization.contested_odds;
    }
  }

  void run_maximization_step() {
    std::vector<NoiseModel::ErrorCounts> error_counts(profiles_.size());
    std::size_t step = 0;
    for (const RowHypotheses& row : rows_) {
      job_.check_interrupts(++step);
      std::array<double, kMaxRowViolations> explained{};
      for (const Hypothesis& own : row.hypotheses) {
        if (own.resolved != 0) error_counts[own.column][own.error_type] += own.probability;
        for_each_violation(own.resolved, [&](std::size_t i) { explained[i] += own.probability; });
      }
      for (std::size_t i = 0; i < row.violations.size(); ++i) {
        const auto& [_, rule, minority_index] = row.violations[i];
        auto& posterior =
            generator_.get_noise(rule.target).get_posterior(rule.index, minority_index);
        const double wrong = sum_cell_probability(row, rule.target);
        posterior.wrong += wrong;
        // A violation that implicates the precondition is no evidence for exceptions in the target.
        const bool implicates_precondition =
            explained[i] - wrong > std::max(wrong, kLocalization.min_precondition_probability);
        posterior.explained +=
            implicates_precondition ? 1 : std::min(1.0, std::max(wrong, explained[i]));
      }
    }
    job_.parallel_for(profiles_.size(), [&](std::size_t column) {
      generator_.get_noise(ColumnId(column)).update_rates(error_counts[column]);
    });
  }

  // Returns nullopt unless `own` is the most probable hypothesis on a cell that is to be reported.
  std::optional<LocalizedError> make_error(const RowHypotheses& row, const Hypothesis& own,
                                           double min_probability) {
    const double probability = sum_cell_probability(row, own.column);
    const auto outranks = [&](const Hypothesis& other) {
      return other.column == own.column &&
             std::pair(other.probability, &other) > std::pair(own.probability, &own);
    };
    if (probability < min_probability || std::ranges::any_of(row.hypotheses, outranks))
      return std::nullopt;
    LocalizedError error{row.row, own.column, probability, own.is_contested};
    error.variant = own.variant;
    if (own.probability > kLocalization.min_suggestion_share * probability)
      error.right_value = own.value;
    const Violation* strongest = nullptr;
    const auto get_strength = [&](const Violation& violation) {
      return std::pair(violation.rule.target == own.column,
                       -generator_.get_exception_likelihood(violation));
    };
    for_each_violation(own.resolved, [&](std::size_t i) {
      const Violation& violation = row.violations[i];
      if (generator_.get_histograms(violation.rule).rule.role != GroupedRule::Role::kReport) return;
      if (strongest == nullptr || get_strength(violation) > get_strength(*strongest))
        strongest = &violation;
    });
    if (strongest == nullptr)
      return own.variant == nullptr && own.resolved != 0 ? std::nullopt : std::optional(error);
    error.histograms = &generator_.get_histograms(strongest->rule);
    error.minority = &generator_.get_minority(*strongest);
    if (strongest->rule.target != own.column && own.value == kUnknown)
      error.right_value = generator_.find_replacement(row, own, *strongest);
    return error;
  }

  const ColumnProfiles& profiles_;
  Job& job_;
  HypothesisGenerator generator_;
  std::vector<RowHypotheses> rows_;
};

}  // namespace

std::vector<LocalizedError> localize_errors(const ColumnProfiles& profiles,
                                            const std::vector<ColumnEvidence>& evidence,
                                            double min_probability, Job& job) {
  return ErrorLocalizer(profiles, evidence, job).run(min_probability);
}

}  // namespace ree::clean
