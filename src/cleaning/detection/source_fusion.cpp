#include "cleaning/detection/source_fusion.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <numeric>

#include "cleaning/profile/distributions.h"
#include "cleaning/profile/text_forms.h"
#include "ree/common/hash.h"

namespace ree::clean {
namespace {

constexpr auto& kFusion = kCleaning.fusion;

struct ClaimedValue {
  Value value;
  std::uint32_t row_count = 0;
  double log_prior = 0;  // of the other rows' wrong values, given that this one is true
};

// All claims about one column of one subject.
struct ClaimSet {
  ColumnId column;
  Value subject;
  std::vector<ClaimedValue> values;                     // in descending order of row_count
  std::vector<std::pair<Value, std::uint32_t>> claims;  // a source and an index in `values`
};

struct SourceModel {
  std::vector<double> reliabilities;  // by source
  double log_likelihood = 0;
};

ClaimSet collect_claims(std::span<const Row> rows, const ColumnProfile& profile,
                        const EncodedColumnView& sources) {
  ClaimSet set{};
  for (const Row row : rows) {
    const Value value = profile.present[row];
    if (value == kNull) continue;
    auto found = std::ranges::find(set.values, value, &ClaimedValue::value);
    if (found == set.values.end()) found = set.values.insert(found, {value});
    ++found->row_count;
  }
  std::ranges::sort(set.values, std::greater(), [&](const ClaimedValue& claimed) {
    return std::pair(claimed.row_count, profile.column->hashes[claimed.value]);
  });
  for (const Row row : rows) {
    const auto found = std::ranges::find(set.values, profile.present[row], &ClaimedValue::value);
    if (found != set.values.end())
      set.claims.emplace_back(sources[row], found - set.values.begin());
  }
  for (ClaimedValue& claimed : set.values) {
    claimed.log_prior = -log_factorial(claimed.row_count - 1) -
                        log_factorial(set.claims.size() - claimed.row_count);
  }
  return set;
}

// Dates and numbered periods are not sources: values that vary with them are history.
bool may_identify_sources(const ColumnProfile& profile) {
  const std::size_t count = profile.distinct_count;
  if (profile.texts.empty() || count < kFusion.min_sources || count > kFusion.max_sources)
    return false;
  const std::size_t date_count = std::ranges::count_if(profile.texts, [](const std::string& text) {
    return is_digit(text[0]) || std::ranges::count_if(text, is_digit) >= 4;
  });
  return profile.present_row_count >= kFusion.min_rows_per_source * count && 2 * date_count < count;
}

// Returns Pearson's chi-square per source, for the hypothesis that all sources disagree with the
// majority equally often.
double compute_dispersion(const RowBuckets& subjects, const EncodedColumnView& sources,
                          const ColumnProfile& profile, const Job& job) {
  std::vector<double> claim_counts(sources.limit());
  std::vector<double> minority_counts(sources.limit());
  for (std::size_t subject = 1; subject < subjects.limit(); ++subject) {
    job.check_interrupts(subject * 64);
    for (const auto& [source, index] : collect_claims(subjects[subject], profile, sources).claims) {
      claim_counts[source] += 1;
      minority_counts[source] += index == 0 ? 0 : 1;
    }
  }
  const double minority_total = std::ranges::fold_left(minority_counts, 0.0, std::plus());
  if (minority_total == 0) return 0;
  const double rate = minority_total / std::ranges::fold_left(claim_counts, 0.0, std::plus());
  FixedPointSum statistic;
  for (std::size_t source = 0; source < claim_counts.size(); ++source) {
    const double expected = claim_counts[source] * rate;
    statistic += std::pow(minority_counts[source] - expected, 2) / (expected * (1 - rate) + 1);
  }
  return statistic.value() / static_cast<double>(claim_counts.size());
}

std::vector<double> to_log_odds(std::vector<double> probabilities) {
  for (double& p : probabilities) p = std::log(p / (1 - p));
  return probabilities;
}

// Sets posteriors[i] to the probability that set.values[i] is true. Returns the logarithm of the
// normalizing constant.
double compute_posteriors(const ClaimSet& set, const std::vector<double>& source_log_odds,
                          double prior_weight, double temperature,
                          std::vector<double>& posteriors) {
  boost::container::small_vector<FixedPointSum, 8> scores(set.values.size());
  for (const auto& [source, index] : set.claims) scores[index] += source_log_odds[source];
  posteriors.resize(scores.size());
  for (std::size_t i = 0; i < scores.size(); ++i)
    posteriors[i] = (scores[i].value() + prior_weight * set.values[i].log_prior) / temperature;
  const double maximum = std::ranges::max(posteriors);
  double total = 0;
  for (double& posterior : posteriors) total += posterior = std::exp(posterior - maximum);
  for (double& posterior : posteriors) posterior /= total;
  return maximum + std::log(total);
}

SourceModel run_fusion_em(const std::vector<ClaimSet>& sets, SourceModel model, const Job& job) {
  const std::size_t source_count = model.reliabilities.size();
  std::vector<double> posteriors;
  for (int iteration = 0; iteration < kFusion.iterations; ++iteration) {
    const std::vector<double> log_odds = to_log_odds(model.reliabilities);
    std::vector<FixedPointSum> true_counts(source_count);
    std::vector<double> claim_counts(source_count);
    FixedPointSum log_likelihood;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      job.check_interrupts(16 * i);
      log_likelihood +=
          compute_posteriors(sets[i], log_odds, iteration == 0 ? 0 : 1, 1, posteriors);
      for (const auto& [source, index] : sets[i].claims) {
        true_counts[source] += posteriors[index];
        claim_counts[source] += 1;
      }
    }
    for (std::size_t source = 0; source < source_count; ++source) {
      log_likelihood += claim_counts[source] * std::log(1 - model.reliabilities[source]);
      model.reliabilities[source] = (true_counts[source].value() + 1) / (claim_counts[source] + 2);
    }
    model.log_likelihood = log_likelihood.value();
  }
  return model;
}

// Runs EM on a sample from a uniform start and from starts that favor one source each, and then
// on all claims from the most likely result.
SourceModel fit_source_model(const std::vector<ClaimSet>& sets, const ColumnProfile& subjects,
                             const ColumnProfile& sources, Job& job) {
  std::vector<ClaimSet> sample;
  std::ranges::copy_if(sets, std::back_inserter(sample), [&](const ClaimSet& set) {
    const double position = to_unit_interval(mix_bits(subjects.column->hashes[set.subject]));
    return position * double(subjects.distinct_count) < kFusion.start_subjects;
  });
  std::vector<Value> favored(sources.present.limit());
  std::iota(favored.begin(), favored.end(), kNull);
  std::ranges::sort(favored.begin() + 1, favored.end(), std::greater(), [&](Value source) {
    return std::pair(sources.column->counts[source], sources.column->hashes[source]);
  });
  std::vector<SourceModel> fits(std::min(favored.size(), kFusion.max_starts));
  job.parallel_for(fits.size(), [&](std::size_t i) {
    SourceModel start{
        std::vector(favored.size(), i == 0 ? kFusion.uniform_start_reliability : 0.5)};
    if (i > 0) start.reliabilities[favored[i]] = kFusion.favored_start_reliability;
    fits[i] = run_fusion_em(sample, std::move(start), job);
  });
  return run_fusion_em(sets, std::ranges::max(fits, {}, &SourceModel::log_likelihood), job);
}

// Returns those of `candidates` in which the sources differ in reliability. Returns none unless
// each source occurs about once per subject.
std::vector<ColumnId> find_claim_columns(const ColumnProfiles& profiles, ColumnId subject,
                                         ColumnId source, std::vector<ColumnId> candidates,
                                         const Job& job) {
  const EncodedColumnView& sources = profiles[source].present;
  const std::size_t pair_count = combine_codes(profiles[subject].present, sources, job).limit();
  if (pair_count < sources.size() * kFusion.min_unique_percent / 100) return {};
  const RowBuckets subjects(profiles[subject].present, RowMask(sources.size(), 1), job);
  for (std::size_t i = 1; i < subjects.limit(); ++i) {
    if (subjects[i].size() > 2 * kFusion.max_sources) return {};
  }
  std::erase_if(candidates, [&](ColumnId column) {
    return profiles[column].is_trusted ||
           compute_dispersion(subjects, sources, profiles[column], job) < kFusion.min_dispersion;
  });
  return candidates;
}

}  // namespace

std::optional<FusionSchema> detect_fusion_schema(const ColumnProfiles& profiles,
                                                 const ApproximateFdMiner& miner, Job& job) {
  const std::size_t min_rows = profiles[0].present.size() * kFusion.min_subject_percent / 100;
  std::vector<ColumnId> columns;
  for (ColumnId column; column < profiles.size(); ++column) {
    if (miner.get_baseline_rate(column) > 0) columns.push_back(column);
  }
  for (const ColumnId subject : columns) {
    const ColumnProfile& profile = profiles[subject];
    if (profile.present_row_count <
        std::max(kFusion.min_rows_per_subject * profile.distinct_count, min_rows)) {
      continue;
    }
    std::vector<ColumnId> predicted;
    std::vector<ColumnId> others;
    for (const ColumnId column : columns) {
      const double max_rate = (1 - kFusion.min_agreement_gain) * miner.get_baseline_rate(column);
      if (column != subject)
        (miner.get_fd_rate(subject, column) < max_rate ? predicted : others).push_back(column);
    }
    if (predicted.empty() || others.size() > 1 + predicted.size() / 3) continue;
    for (const ColumnId source : others) {
      if (!may_identify_sources(profiles[source])) continue;
      auto claim_columns = find_claim_columns(profiles, subject, source, predicted, job);
      if (!claim_columns.empty()) return FusionSchema{subject, source, std::move(claim_columns)};
    }
  }
  return std::nullopt;
}

std::vector<WrongClaim> find_wrong_claims(const ColumnProfiles& profiles,
                                          const FusionSchema& schema, double min_probability,
                                          Job& job) {
  const EncodedColumnView& sources = profiles[schema.source].present;
  const RowBuckets subjects(profiles[schema.subject].present, RowMask(sources.size(), 1), job);
  std::vector<ClaimSet> sets;
  for (const ColumnId column : schema.claim_columns) {
    for (Value subject{1}; subject < subjects.limit(); ++subject) {
      job.check_interrupts(16 * subject);
      ClaimSet set = collect_claims(subjects[subject], profiles[column], sources);
      set.column = column;
      set.subject = subject;
      if (!set.values.empty()) sets.push_back(std::move(set));
    }
  }
  const SourceModel model =
      fit_source_model(sets, profiles[schema.subject], profiles[schema.source], job);
  const std::vector<double> log_odds = to_log_odds(model.reliabilities);

  std::vector<WrongClaim> wrong_claims;
  std::vector<double> posteriors;
  for (const ClaimSet& set : sets) {
    job.check_interrupts();
    compute_posteriors(set, log_odds, 1, kFusion.temperature, posteriors);
    const double min_tied_posterior = kFusion.tie_ratio * std::ranges::max(posteriors);
    const ColumnProfile& profile = profiles[set.column];
    // A missing value is wrong if most rows have one.
    const bool is_required = 2 * profile.present_row_count > sources.size();
    for (const Row row : subjects[set.subject]) {
      WrongClaim claim{row, set.column, is_required ? kFusion.max_probability : 0, {}};
      claim.source_reliability = model.reliabilities[sources[row]];
      double best_other_posterior = -1;
      for (std::size_t i = 0; i < posteriors.size(); ++i) {
        const ClaimedValue& claimed = set.values[i];
        if (claimed.value == profile.present[row]) {
          claim.probability = kFusion.max_probability * (1 - posteriors[i]);
          claim.row_count = claimed.row_count;
        } else if (posteriors[i] > best_other_posterior) {
          best_other_posterior = posteriors[i];
          claim.best_other_value = claimed.value;
          claim.other_row_count = claimed.row_count;
        }
        if (posteriors[i] > min_tied_posterior) claim.best_values.push_back(claimed.value);
      }
      if (claim.other_row_count > 0 && claim.probability >= min_probability)
        wrong_claims.push_back(std::move(claim));
    }
  }
  return wrong_claims;
}

}  // namespace ree::clean
