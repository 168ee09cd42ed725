#include "cleaning/detection/noise_model.h"

#include <algorithm>
#include <numeric>

#include "cleaning/detection/soft_rule.h"
#include "cleaning/profile/distributions.h"
#include "cleaning/profile/text_forms.h"

namespace ree::clean {
namespace {

constexpr auto& kNoise = kCleaning.noise;
static_assert(kNoise.prior_exceptions.size() == kErrorTypeCount);

double get_exception_factor(const GroupedRule& rule) {
  return rule.is_accepted ? kNoise.accepted_exception_factor : 1;
}

// Returns the rate of `count` in `exposure`, plus `deviations` Poisson standard deviations.
double bound_rate(double count, double deviations, double exposure) {
  return (count + deviations * std::sqrt(count + 1)) / (exposure + 1);
}

// Returns the probability that two minority rows of a group with plausible values have the same
// one. Each group has the same weight, so that a few large exceptions do not dominate.
double estimate_repeat_probability(const RuleHistograms& histograms) {
  FixedPointSum sum;
  double group_count = kNoise.prior_repeat_groups;
  for (const GroupHistogram& group : histograms.groups) {
    double total = 0;
    double equal_pairs = 0;
    for (const ValueCount& count : histograms.get_counts(group)) {
      if (group.is_tied || count.minority_index == kNoMinority) continue;
      const MinorityValue& minority = histograms.minorities[count.minority_index];
      if (minority.error_type < kSwap) continue;
      total += minority.count;
      equal_pairs += minority.count * (minority.count - 1.0);
    }
    if (total < 2) continue;
    sum += equal_pairs / (total * (total - 1));
    ++group_count;
  }
  return sum.value() / group_count;
}

}  // namespace

double estimate_uniform_swap_share(const ColumnProfile& profile,
                                   const std::vector<RuleHistograms>& rules, const Job& job) {
  double share = 0.5;
  for (int iteration = 0; iteration < kNoise.swap_share_iterations; ++iteration) {
    FixedPointSum uniform_count;
    double total = 0;
    for (const RuleHistograms& histograms : rules) {
      job.check_interrupts();
      for (const MinorityValue& minority : histograms.minorities) {
        if (minority.error_type != kSwap) continue;
        const double uniform = share * profile.get_uniform_probability(minority.value);
        const double count = std::min<double>(minority.count, kNoise.swap_share_max_count);
        uniform_count +=
            count * uniform / (uniform + (1 - share) * profile.get_frequency(minority.value));
        total += count;
      }
    }
    share = (uniform_count.value() + kNoise.swap_share_prior_count * profile.uniform_swap_share) /
            (total + kNoise.swap_share_prior_count);
  }
  return std::max(share, profile.uniform_swap_share);
}

NoiseModel::NoiseModel(const ColumnProfile& profile, const std::vector<RuleHistograms>& rules,
                       const Job& job)
    : profile_(profile), rules_(rules), job_(job), states_(rules.size()) {
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    job.check_interrupts();
    RuleState& state = states_[rule];
    FixedPointSum swap_exposure;
    for (const GroupHistogram& group : rules[rule].groups) {
      if (group.mode.row_count == 0) continue;
      state.row_counts[get_size_class(group.mode.observations)] += group.row_count;
      swap_exposure += get_swap_exposure(group);
    }
    state.swap_exposure = swap_exposure.value();
    state.minorities.resize(rules[rule].minorities.size());
    row_count_ = std::max(row_count_, std::ranges::fold_left(state.row_counts, 0.0, std::plus()));
    swap_exposure_ = std::max(swap_exposure_, state.swap_exposure);
    const Value default_value = find_default_minority(rules[rule]);
    measure_minority_rates(rule, default_value);
    const SoftRuleEstimate estimate =
        estimate_soft_rule(rules[rule], profile, state.minority_rates, default_value);
    const double factor = get_exception_factor(rules[rule].rule);
    state.soft_probability = factor * estimate.soft_probability;
    // If the minority values are errors, so are those among them that recur.
    const double noise_probability = 1 - factor * (1 - estimate.uniform_probability);
    // A few recurrences in an otherwise exact rule show no alternative value.
    state.preference_weight =
        (1 - noise_probability) *
        std::min(1.0, state.minority_rates[kSwap] / kNoise.full_preference_rate);
    state.repeat_probability = noise_probability * estimate_repeat_probability(rules[rule]);
    estimate_preferences(rule);
  }
  bound_error_rates();
  if (rules.empty()) row_count_ = swap_exposure_ = static_cast<double>(profile.present_row_count);
  for (std::size_t type = 0; type < kErrorTypeCount; ++type) {
    error_rates_[type] = rules.empty() ? kNoise.prior_errors_without_rule / (row_count_ + 1)
                                       : max_error_rates_[type] / 2;
  }
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    estimate_exception_rates(rule, true);
    update_likelihoods(rule);
  }
}

void NoiseModel::measure_minority_rates(std::size_t rule, Value default_value) {
  RuleState& state = states_[rule];
  const RuleHistograms& histograms = rules_[rule];
  Rates counts{};
  double local_swap_count = 0;
  for (const MinorityValue& minority : histograms.minorities) {
    counts[minority.error_type] += minority.row_count;
    if (minority.error_type == kSwap &&
        profile_.column->counts[minority.value] == minority.row_count)
      local_swap_count += minority.row_count;
  }
  local_swap_rate_ = std::max(local_swap_rate_, local_swap_count / (state.swap_exposure + 1));
  const double margin =
      histograms.rule.constant_columns.empty() ? kNoise.fd_margin : kNoise.pattern_margin;
  const double row_count = std::ranges::fold_left(state.row_counts, 0.0, std::plus());
  for (std::size_t type = 0; type < kErrorTypeCount; ++type) {
    const double exposure = type == kSwap ? state.swap_exposure : row_count;
    state.minority_rates[type] = bound_rate(counts[type], 0, exposure);
    state.max_error_rates[type] = bound_rate(counts[type], margin, exposure);
  }
  state.max_swap_rate = state.max_error_rates[kSwap];
  if (!histograms.rule.determines_value) return;
  for (const GroupHistogram& group : histograms.groups) {
    if (group.row_count < kNoise.large_group_rows || group.mode.value == default_value) continue;
    const double group_bound = bound_rate(group.row_count - group.mode.row_count,
                                          kNoise.large_group_margin, get_swap_exposure(group));
    state.max_error_rates[kSwap] = std::min(state.max_error_rates[kSwap], group_bound);
  }
}

// Most wrong values satisfy a rule that determines no value, so such a rule gives a lower bound.
void NoiseModel::bound_error_rates() {
  for (std::size_t type = 0; type < kErrorTypeCount; ++type) {
    std::optional<double> upper;
    double lower = rules_.empty() ? kNoise.max_error_rate : 0;
    for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
      const double bound = states_[rule].max_error_rates[type];
      if (rules_[rule].rule.determines_value) {
        upper = std::min(upper.value_or(bound), bound);
      } else {
        lower = std::max(lower, bound);
      }
    }
    max_error_rates_[type] = std::min(kNoise.max_error_rate, std::max(upper.value_or(0), lower));
  }
}

// True exceptions prefer certain values, overall or given the majority value. Swaps do not.
void NoiseModel::estimate_preferences(std::size_t rule) {
  const std::vector<MinorityValue>& minorities = rules_[rule].minorities;
  HashMap<std::uint64_t, std::uint32_t> counts;  // by (majority, value), where kNull means any
  for (const MinorityValue& minority : minorities) {
    if (minority.error_type != kSwap) continue;
    for (const Value majority : {minority.majority, kNull}) {
      ++counts[pack_codes(majority, minority.value)];
      ++counts[pack_codes(majority, kNull)];
    }
  }
  for (std::size_t index = 0; index < minorities.size(); ++index) {
    job_.check_interrupts(index);
    const MinorityValue& minority = minorities[index];
    if (minority.error_type != kSwap || minority.majority == kUnknown) continue;
    const double probability = profile_.get_swap_probability(minority.value) /
                               (1 - profile_.get_swap_probability(minority.majority));
    double preference = 1;
    for (const Value majority : {minority.majority, kNull}) {
      const double other_count = counts[pack_codes(majority, kNull)] - 1;
      const double expected = kNoise.preference_slack * other_count * probability;
      const double excess =
          counts[pack_codes(majority, minority.value)] - 2.0 - expected - 2 * std::sqrt(expected);
      preference = std::max(
          preference, 1 + excess / (other_count + kNoise.prior_preference_count) / probability);
    }
    states_[rule].minorities[index].preference = static_cast<float>(preference);
  }
}

// Returns the probability that an error gives `value` to a given row of the minority's group.
double NoiseModel::get_value_error_rate(const MinorityValue& minority, Value value,
                                        double repeat_probability) const {
  const ErrorType type = minority.error_type;
  const double rate = error_rates_[type];
  if (type == kMissing) return rate;
  if (type >= kSwap)
    return rate * std::max(repeat_probability, profile_.get_swap_probability(value));
  if (value != minority.value) return rate / kNoise.typo_variants;
  const auto& counts = profile_.column->counts;
  const double rate_in_other_groups =
      double(counts[value] - minority.row_count) / (counts[minority.majority] + 1);
  const double variants = type == kFormat ? kNoise.format_variants : kNoise.typo_variants;
  return std::clamp(rate_in_other_groups, rate / variants, rate);
}

void NoiseModel::estimate_exception_rates(std::size_t rule, bool is_initial) {
  RuleState& state = states_[rule];
  const RuleHistograms& histograms = rules_[rule];
  std::array<BySizeClass<FixedPointSum>, kErrorTypeCount> exception_counts{};
  ErrorCounts minority_counts{};
  for (std::size_t index = 0; index < histograms.minorities.size(); ++index) {
    const MinorityValue& minority = histograms.minorities[index];
    const MinorityState& own = state.minorities[index];
    const double explained = own.posterior.explained.value() / minority.row_count;
    const double share =
        is_initial ? kNoise.initial_exception_share : (1 - explained) * own.exception_share;
    // An entity is weighted by its rows, and the two sides of a tie are one exception.
    const bool is_tie =
        minority.error_type != kMissing && minority.count == minority.majority_count;
    const double weight = double(minority.row_count) / minority.count / (is_tie ? 2 : 1);
    const auto size_class = get_size_class(histograms.groups[minority.group].mode.observations);
    exception_counts[minority.error_type][size_class] += share * weight;
    minority_counts[minority.error_type] += weight;
  }
  const double row_count = std::ranges::fold_left(state.row_counts, 1.0, std::plus());
  const double bias = histograms.rule.has_selection_bias() ? kNoise.selection_bias_factor : 1;
  for (std::size_t type = 0; type < kErrorTypeCount; ++type) {
    const double prior = kNoise.prior_exceptions[type] * (type >= kSwap ? bias : 1);
    double total = prior;
    for (const FixedPointSum count : exception_counts[type]) total += count.value();
    const double min_rate =
        (kNoise.min_exception_share[type] * minority_counts[type].value() + prior) / row_count;
    const double scale = type == kSwap ? row_count / (state.swap_exposure + 1) : 1;
    const double prior_rows = std::max(kNoise.size_class_prior_rows, row_count / total);
    for (std::size_t size = 0; size < kSizeClassCount; ++size) {
      const double rate = (exception_counts[type][size].value() + prior_rows * total / row_count) /
                          (state.row_counts[size] + prior_rows);
      state.exception_rates[type][size] =
          get_exception_factor(histograms.rule) * scale * std::max(rate, min_rate);
    }
  }
}

// Returns the likelihood that the minority value is right because the rule is soft, or because the
// column is optional.
double NoiseModel::get_soft_likelihood(std::size_t rule, const MinorityValue& minority) const {
  const ErrorType type = minority.error_type;
  // Short codes and numbers resemble each other by chance.
  const auto is_code = [&](Value value) {
    const std::string_view text = profile_.get_text(value);
    return text.size() <= kNoise.max_code_bytes || is_plain_number(text);
  };
  const bool is_similar_code =
      type == kTypo && is_code(minority.value) && is_code(minority.majority);
  if (is_misspelling(type) && !is_similar_code) return 0;
  const RuleState& state = states_[rule];
  const double if_soft = state.soft_probability *
                         std::max(std::min(max_error_rates_[type], state.minority_rates[type]) / 2,
                                  error_rates_[type] / (1 - state.soft_probability));
  if (type != kMissing) return if_soft;
  // The column is optional if NULLs are frequent within the rule's groups, or if they are frequent
  // elsewhere and the rule predicts little.
  const GroupedRule& grouped = rules_[rule].rule;
  const double other_null_rate =
      1 - double(profile_.present_row_count) / double(profile_.present.size()) -
      state.minority_rates[kMissing];
  const bool predicts_little = grouped.has_selection_bias() ||
                               (!grouped.known_index && profile_.get_frequency(minority.majority) >
                                                            kNoise.dominant_frequency);
  const double null_rate =
      std::max(state.minority_rates[kMissing],
               predicts_little ? kNoise.optional_null_factor * other_null_rate : 0);
  const double squared_ratio = std::pow(null_rate / kNoise.optional_null_rate, 2);
  const double if_optional =
      grouped.is_accepted ? 0 : error_rates_[type] * squared_ratio * squared_ratio;
  return if_optional + if_soft * std::clamp(other_null_rate / kNoise.optional_null_rate, 0.0, 1.0);
}

// `group_errors` are the expected errors in the minority's group.
void NoiseModel::update_likelihood(std::size_t rule, std::size_t index,
                                   const ErrorCounts& group_errors) {
  RuleState& state = states_[rule];
  MinorityState& own = state.minorities[index];
  const GroupedRule& grouped = rules_[rule].rule;
  const MinorityValue& minority = rules_[rule].minorities[index];
  const GroupHistogram& group = rules_[rule].groups[minority.group];
  const ErrorType type = minority.error_type;
  const double rate = error_rates_[type];

  // A group is evaluated by the error rate outside it. If it is nearly all of its rule, there is no
  // such evidence, and its minorities may be errors unless the rule has selection bias.
  const double exposure = get_exposure(type) + 1;
  const double group_exposure = type == kSwap ? get_swap_exposure(group) : group.row_count;
  const double outside_exposure =
      std::max(exposure - group_exposure, grouped.has_selection_bias() ? exposure / 2 : 0);
  const double inside_errors = is_misspelling(type) ? 0 : group_errors[type].value();
  const double outside_factor =
      std::min(1.0, std::max(rate * exposure - inside_errors, kNoise.prior_errors) /
                        std::max(rate * outside_exposure, kNoise.prior_errors));
  const double other_count = minority.total_count - 1;
  const auto get_cluster_probability = [&](double count, Value value) {
    const double value_rate = get_value_error_rate(minority, value, state.repeat_probability);
    return get_error_size_probability(count, other_count * outside_factor * value_rate);
  };
  const double if_error =
      outside_factor * get_cluster_probability(minority.count, minority.value) + 1e-200;

  // The rule does not hold in a group that has more third values than errors explain.
  const double third_count =
      double(minority.total_count) - minority.count - minority.majority_count;
  const double expected = other_count * (error_rates_[kFormat] + error_rates_[kTypo] +
                                         2 * error_rates_[kSwap] + error_rates_[kNovel]);
  const double excess = std::max(0.0, third_count - expected - 2 * std::sqrt(expected) - 0.5);
  const double exception_rate =
      state.exception_rates[type][get_size_class(group.mode.observations)] *
          (1 + state.preference_weight * (own.preference - 1)) +
      (type >= kSwap && !grouped.is_accepted ? excess / minority.total_count : 0);
  const double max_size =
      grouped.has_expected_values() ? minority.total_count : minority.majority_count;
  const double if_exception =
      exception_rate * get_exception_size_probability(minority.count, max_size);

  double if_majority_wrong = 0;
  if (type != kMissing && !grouped.has_expected_values()) {
    const auto& counts = profile_.column->counts;
    const bool is_usual_spelling = is_misspelling(type) &&
                                   counts[minority.majority] > minority.majority_count &&
                                   counts[minority.majority] > 2 * counts[minority.value];
    if_majority_wrong = rate * outside_factor *
                        get_cluster_probability(minority.majority_count, minority.majority) *
                        (is_usual_spelling ? kNoise.wrong_majority_factor : 1);
    if (minority.count < minority.majority_count)
      if_majority_wrong =
          std::min(if_majority_wrong, rate * if_error * kNoise.wrong_majority_factor);
  }
  own.exception_share = if_exception / (if_exception + if_majority_wrong);
  own.exception_likelihood =
      (if_exception + if_majority_wrong) / if_error + get_soft_likelihood(rule, minority);
  const bool is_small = minority.count <= kNoise.small_minority_ratio * minority.majority_count;
  if (grouped.is_accepted && type != kMissing && (grouped.has_expected_values() || is_small)) {
    const double max_odds = grouped.expected_column ? kNoise.max_lookup_exception_odds
                                                    : kNoise.max_accepted_exception_odds;
    own.exception_likelihood = std::min(own.exception_likelihood, max_odds * rate);
  }
}

void NoiseModel::update_likelihoods(std::size_t rule) {
  const std::vector<MinorityValue>& minorities = rules_[rule].minorities;
  for (std::size_t begin = 0, end = 0; begin < minorities.size(); begin = end) {
    ErrorCounts group_errors{};
    for (; end < minorities.size() && minorities[end].group == minorities[begin].group; ++end)
      group_errors[minorities[end].error_type] += get_posterior(rule, end).wrong;
    for (std::size_t index = begin; index < end; ++index) {
      job_.check_interrupts(index);
      update_likelihood(rule, index, group_errors);
    }
  }
}

void NoiseModel::update_rates(const ErrorCounts& error_counts) {
  non_swap_error_count_ = error_counts[kMissing].value() + error_counts[kFormat].value() +
                          error_counts[kTypo].value() + error_counts[kNovel].value();
  const double prior = rules_.empty() ? kNoise.prior_errors_without_rule : kNoise.prior_errors;
  for (std::size_t type = 0; type < kErrorTypeCount; ++type) {
    const double exposure = get_exposure(static_cast<ErrorType>(type)) + 1;
    error_rates_[type] =
        std::min(max_error_rates_[type], (error_counts[type].value() + prior) / exposure);
  }
  job_.parallel_for(rules_.size(), [&](std::size_t rule) {
    estimate_exception_rates(rule, false);
    update_likelihoods(rule);
    for (MinorityState& minority : states_[rule].minorities) minority.posterior = {};
  });
}

}  // namespace ree::clean
