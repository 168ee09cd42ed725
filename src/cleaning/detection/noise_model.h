// The parameters that EM estimates for one column: its error rate for each ErrorType, and the rate
// of true exceptions to each rule that concludes it. localization.cpp runs the E-step.
//
// Errors occur at one rate per column under any rule, and rarely repeat a value within a group.
// Exceptions have a rate per rule, and cluster. So the most exact rule bounds the error rate, and a
// rule with clustered minorities is expected to have isolated true exceptions too.
#pragma once

#include <array>
#include <vector>

#include "cleaning/dependencies/histograms.h"
#include "ree/common/statistics.h"

namespace ree::clean {

// Estimates ColumnProfile::uniform_swap_share from the minority values of `rules`.
double estimate_uniform_swap_share(const ColumnProfile& profile,
                                   const std::vector<RuleHistograms>& rules, const Job& job);

// A parameter `rule` is an index in the constructor's `rules`, and `minority` in its `minorities`.
class NoiseModel {
 public:
  // The result of the E-step for a minority value: probabilities, summed over its rows.
  struct Posterior {
    FixedPointSum wrong;      // that the target cell is wrong
    FixedPointSum explained;  // that the target cell or a precondition cell is wrong
  };
  using ErrorCounts = std::array<FixedPointSum, kErrorTypeCount>;

  // Initializes each error rate to half of the bound that the most exact rule sets.
  NoiseModel(const ColumnProfile& profile, const std::vector<RuleHistograms>& rules,
             const Job& job);

  [[nodiscard]] double get_error_rate(ErrorType type) const { return error_rates_[type]; }
  // Returns the likelihood that the minority value is right, on the scale of get_error_rate.
  [[nodiscard]] double get_exception_likelihood(std::size_t rule, std::size_t minority) const {
    return states_[rule].minorities[minority].exception_likelihood;
  }
  // Returns how many times more often minority rows have this value than random rows do.
  [[nodiscard]] double get_preference(std::size_t rule, std::size_t minority) const {
    return states_[rule].minorities[minority].preference;
  }
  // Returns the probability that a row is an isolated true exception in a group of `size_class`.
  [[nodiscard]] double get_exception_rate(std::size_t rule, std::uint8_t size_class) const {
    const auto& rates = states_[rule].exception_rates;
    return rates[kSwap][size_class] + rates[kNovel][size_class];
  }
  // Returns an upper bound on the share of the rule's rows that a wrong precondition explains.
  [[nodiscard]] double get_max_swap_rate(std::size_t rule) const {
    return states_[rule].max_swap_rate;
  }
  [[nodiscard]] double get_soft_probability(std::size_t rule) const {
    return states_[rule].soft_probability;
  }
  // Returns the expected number of errors other than swaps, whose column is unambiguous.
  [[nodiscard]] double get_non_swap_error_count() const { return non_swap_error_count_; }

  // Bounds the rate of swaps to values that other groups have.
  void limit_swap_rate(double rate) {
    max_error_rates_[kSwap] = std::min(max_error_rates_[kSwap], rate + local_swap_rate_);
  }
  Posterior& get_posterior(std::size_t rule, std::size_t minority) {
    return states_[rule].minorities[minority].posterior;
  }
  // The M-step, from the expected error counts and the posteriors. Resets the posteriors.
  void update_rates(const ErrorCounts& error_counts);

 private:
  using Rates = std::array<double, kErrorTypeCount>;
  template <class T>
  using BySizeClass = std::array<T, kSizeClassCount>;
  struct MinorityState {
    Posterior posterior;
    double exception_likelihood = 0;
    double exception_share = 0;  // the part of the likelihood that is not a wrong majority
    float preference = 1;
  };
  struct RuleState {
    BySizeClass<double> row_counts{};
    double swap_exposure = 0;  // the rows, weighted by the probability that a swap changes them
    std::array<BySizeClass<double>, kErrorTypeCount> exception_rates{};
    Rates minority_rates{};
    Rates max_error_rates{};
    double max_swap_rate = 0;
    double soft_probability = 0;
    double repeat_probability = 0;  // that two errors in a group have the same plausible value
    double preference_weight = 0;   // the probability that preferred values are true exceptions
    std::vector<MinorityState> minorities;
  };

  [[nodiscard]] double get_exposure(ErrorType type) const {
    return type == kSwap ? swap_exposure_ : row_count_;
  }
  [[nodiscard]] double get_swap_exposure(const GroupHistogram& group) const {
    return group.row_count * (1 - profile_.get_swap_probability(group.mode.value));
  }
  [[nodiscard]] double get_value_error_rate(const MinorityValue& minority, Value value,
                                            double repeat_probability) const;
  [[nodiscard]] double get_soft_likelihood(std::size_t rule, const MinorityValue& minority) const;
  void measure_minority_rates(std::size_t rule, Value default_value);
  void bound_error_rates();
  void estimate_preferences(std::size_t rule);
  void estimate_exception_rates(std::size_t rule, bool is_initial);
  void update_likelihood(std::size_t rule, std::size_t index, const ErrorCounts& group_errors);
  void update_likelihoods(std::size_t rule);

  const ColumnProfile& profile_;
  const std::vector<RuleHistograms>& rules_;
  const Job& job_;
  double non_swap_error_count_ = 0;
  double local_swap_rate_ = 0;  // of swaps to a value that no other group has
  double row_count_ = 0;
  double swap_exposure_ = 0;
  Rates max_error_rates_{};
  Rates error_rates_{};
  std::vector<RuleState> states_;
};

}  // namespace ree::clean
