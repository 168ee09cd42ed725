// Without labels, the match class of a mixture is not identifiable. Three constraints identify it:
// - Each non-match class agrees only at the chance rate in some comparisons.
// - The match class rarely conflicts in a name, so it cannot absorb related records.
// - If a record has at most one match, the pairs that lose the competition are non-matches.
#include "matching/classifier/expectation_maximization.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "matching/classifier/prior.h"
#include "matching/parameters.h"
#include "ree/common/assert.h"

namespace ree::match {
namespace {

using ComparisonSet = std::uint32_t;  // bit mask of comparisons

// Pair counts per comparison and level.
struct LevelCounts {
  double size = 0;
  std::array<LevelRates, kMaxComparisons> counts{};

  void add(Agreement agreement, double pairs, std::size_t comparisons) {
    size += pairs;
    for (std::size_t c = 0; c < comparisons; ++c) counts[c][get_level(agreement, c)] += pairs;
  }
  void add(const LevelCounts& other) {
    size += other.size;
    for (std::size_t c = 0; c < kMaxComparisons; ++c) {
      for (std::size_t l = 0; l < kLevels; ++l) counts[c][l] += other.counts[c][l];
    }
  }
};

double sum_levels(const LevelRates& rates, Level first, Level last) {
  return std::accumulate(rates.begin() + first, rates.begin() + last + 1, 0.0);
}

LevelRates normalize_levels(LevelRates counts, const LevelRates& prior) {
  for (std::size_t l = 1; l < kLevels; ++l) counts[l] += prior[l];
  const double total = sum_levels(counts, 1, kSame);
  for (double& count : counts) count /= total;
  counts[kMissing] = 1;
  return counts;
}

// A non-match class, initialized from the pairs that agree in `shared` but not in `by_chance`.
struct ClassSpec {
  ComparisonSet shared = 0;
  ComparisonSet by_chance = 0;
};

class EmTrainer {
 public:
  EmTrainer(const CandidatePairs& candidates, const Comparisons& comparisons, Job& job)
      : candidates_(candidates), comparisons_(comparisons), width_(comparisons.size()), job_(job) {}

  Fit fit(Cardinality cardinality) {
    REE_ASSERT(width_ <= kMaxComparisons);
    prior_ = estimate_prior(candidates_, comparisons_, cardinality, job_);
    model_ = prior_.classifier;
    std::vector<double> odds = prior_.odds;
    for (const std::uint32_t i : candidates_.labeled_pairs) {
      if (candidates_.labels[i] == Label::kMatch) labeled_.add(candidates_.pattern(i), 1, width_);
    }
    for (const Agreement pattern : candidates_.negative_samples) {
      non_candidates_.add(pattern, candidates_.negative_weight, width_);
    }
    for (int round = 0; round < kMatching.em.iteration_count; ++round) {
      count_patterns(odds, cardinality);
      if (round == 0) fit_unrelated_class(counts(non_match_counts_));
      fit_match_class();
      if (round == 0) choose_classes();
      fit_non_match_classes(round == 0);
      // Condition the odds on both records being unmatched.
      const auto get_free_fraction = [&](bool once, std::size_t records) {
        return once ? std::max(kMatching.em.min_free_fraction,
                               1 - model_.matches.size / double(records))
                    : 1;
      };
      const double free_fraction =
          get_free_fraction(cardinality.is_left_unique, candidates_.left_record_count) *
          get_free_fraction(cardinality.is_right_unique, candidates_.right_record_count);
      for_each_part([&](std::size_t, std::size_t p) {
        odds[p] = model_.odds(candidates_.patterns[p]) / free_fraction;
      });
    }
    return {std::move(model_), compute_match_probabilities(candidates_, odds, cardinality, job_)};
  }

 private:
  static constexpr std::size_t kPartCount =
      16;  // fixed, so that sums do not depend on the thread count

  static constexpr std::size_t kMinParallelPatterns = 1000;

  template <class Visit>
  void for_each_part(Visit&& visit) {
    const std::size_t count = candidates_.patterns.size();
    const auto run = [&](std::size_t part) {
      for (std::size_t p = count * part / kPartCount; p < count * (part + 1) / kPartCount; ++p) {
        job_.check_interrupts(p);
        visit(part, p);
      }
    };
    if (count >= kMinParallelPatterns) return job_.parallel_for(kPartCount, run);
    for (std::size_t part = 0; part < kPartCount; ++part) run(part);
  }

  void count_patterns(const std::vector<double>& odds, Cardinality cardinality) {
    match_counts_ = count_expected_matches(candidates_, odds, cardinality, job_);
    non_match_counts_.resize(match_counts_.size());
    for (std::size_t p = 0; p < match_counts_.size(); ++p)
      non_match_counts_[p] = double(candidates_.unlabeled_pairs[p].size()) - match_counts_[p];
    for (const std::uint32_t i : candidates_.labeled_pairs)
      ++non_match_counts_[candidates_.pattern_indexes[i]];
  }

  [[nodiscard]] LevelCounts counts(const std::vector<double>& pairs_by_pattern) const {
    LevelCounts all;
    for (std::size_t p = 0; p < pairs_by_pattern.size(); ++p) {
      job_.check_interrupts(p);
      all.add(candidates_.patterns[p], pairs_by_pattern[p], width_);
    }
    return all;
  }

  void fit_match_class() {
    const LevelCounts all = counts(match_counts_);
    model_.matches = {all.size + kMatching.em.match_size_offset, {}};
    const double label_weight = all.size / (labeled_.size + kMatching.em.label_half_weight);
    for (std::size_t c = 0; c < width_; ++c) {
      LevelRates counts = all.counts[c];
      for (std::size_t l = 0; l < kLevels; ++l) counts[l] += label_weight * labeled_.counts[c][l];
      model_.matches.levels.push_back(normalize_levels(counts, kMatching.em.match_counts));
    }
    const double conflict_rate = estimate_name_conflict_rate();
    for (std::size_t c = 0; c < width_; ++c) {
      if (!must_agree(comparisons_[c], prior_)) continue;
      LevelRates& rates = model_.matches.levels[c];
      const bool codes = comparisons_[c].is_auxiliary();
      const auto limit = [&](Level last, double max_rate) {
        max_rate =
            std::max(max_rate, sum_levels(labeled_.counts[c], 1, last) / (labeled_.size + 1));
        const double scale = std::min(1.0, max_rate / sum_levels(rates, 1, last));
        for (Level l = 1; l <= last; ++l) rates[l] *= scale;
        rates = normalize_levels(rates, {});
      };
      limit(kConflict, codes ? kMatching.em.max_code_conflict_rate : conflict_rate);
      if (!codes) limit(kClose - 1, conflict_rate + kMatching.em.max_weak_name_rate);
    }
  }

  [[nodiscard]] bool is_discriminative(std::size_t c) const {
    return !comparisons_[c].is_auxiliary() &&
           sum_levels(model_.others[0].levels[c], kClose, kSame) <
               kMatching.em.max_chance_agreement &&
           sum_levels(model_.matches.levels[c], kClose, kSame) > kMatching.em.min_match_agreement;
  }

  // Estimates the rate of name conflicts in matches from their conflict rates in other comparisons.
  [[nodiscard]] double estimate_name_conflict_rate() const {
    std::vector<double> rates;
    for (std::size_t c = 0; c < width_; ++c) {
      if (comparisons_[c].is_name || !is_discriminative(c)) continue;
      rates.push_back(sum_levels(model_.matches.levels[c], 1, kConflict));
    }
    if (rates.empty()) return kMatching.em.default_name_conflict_rate;
    std::ranges::sort(rates);
    return std::clamp(kMatching.em.name_conflict_factor * rates[(rates.size() - 1) / 2],
                      kMatching.em.min_name_conflict_rate, kMatching.em.max_name_conflict_rate);
  }

  // Returns true if `pairs` is explained by matches with errors in `spec.by_chance`.
  [[nodiscard]] bool is_noisy_match_class(const ClassSpec& spec, const PairClass& pairs) const {
    if (pairs.size > estimate_name_conflict_rate() * model_.matches.size) return false;
    std::size_t agreeing = 0;
    for (std::size_t c = 0; c < width_; ++c) {
      if ((spec.by_chance >> c & 1U) != 0 || !is_discriminative(c)) continue;
      const double match_rate = sum_levels(model_.matches.levels[c], kClose, kSame);
      if (sum_levels(pairs.levels[c], kClose, kSame) < match_rate / 2) return false;
      ++agreeing;
    }
    return agreeing >= kMatching.em.min_noisy_match_agreements;
  }

  // The unrelated class consists of the non-candidate pairs and of its part `all` of the
  // candidates.
  void fit_unrelated_class(LevelCounts all) {
    all.add(non_candidates_);
    PairClass unrelated{candidates_.total_pair_count, {}};
    for (std::size_t c = 0; c < width_; ++c) {
      unrelated.levels.push_back(normalize_levels(all.counts[c], kMatching.em.unrelated_counts));
    }
    model_.others.resize(specs_.size() + 1);
    model_.others[0] = unrelated;
  }

  void choose_classes() {
    ComparisonSet names = 0;
    std::vector<std::pair<double, std::size_t>> discriminative;  // (chance agreement, comparison)
    for (std::size_t c = 0; c < width_; ++c) {
      if (comparisons_[c].is_auxiliary()) continue;
      const double chance = sum_levels(model_.others[0].levels[c], kClose, kSame);
      if (comparisons_[c].is_name) {
        names |= 1U << c;
      } else if (is_discriminative(c)) {
        discriminative.emplace_back(chance, c);
      }
    }
    std::ranges::sort(discriminative);
    ComparisonSet markers = 0;
    for (std::size_t i = 0; i < std::min(kMatching.em.max_marker_count, discriminative.size());
         ++i) {
      markers |= 1U << discriminative[i].second;
    }
    const ComparisonSet all = (1U << width_) - 1;
    for (std::size_t c = 0; c < width_; ++c) {
      const ComparisonSet bit = 1U << c;
      if (comparisons_[c].is_name)
        specs_.push_back({all & ~bit, bit});  // all but one name is shared
      if (comparisons_[c].is_auxiliary()) continue;
      // Homonyms share a name but no marker. Other classes share a non-name value but no name.
      const ComparisonSet first = (comparisons_[c].is_name || names == 0 ? markers : names) & ~bit;
      const ComparisonSet second = (names != 0 ? names : all) & ~bit;
      if ((first | second) != 0) specs_.push_back({bit, first != 0 ? first : second});
    }
    if (names != 0 && markers != 0) specs_.push_back({all & ~markers, markers});
    // Only an accessory, whose name differs, has the model number of another product.
    if (const std::optional<std::size_t> numbers = find_model_numbers(comparisons_)) {
      const ComparisonSet first_name = 1U << std::countr_zero(names);
      for (ClassSpec& spec : specs_) {
        if (spec.by_chance != first_name) spec.by_chance |= 1U << *numbers;
      }
    }
  }

  // Returns the likelihood of `agreement` under the initial parameters of `spec`.
  [[nodiscard]] double get_initial_likelihood(const ClassSpec& spec, Agreement agreement) const {
    double likelihood = 1;
    for (std::size_t c = 0; c < width_; ++c) {
      const Level level = get_level(agreement, c);
      const double close = (spec.by_chance >> c & 1U) != 0 ? kMatching.em.initial_chance_agreement
                           : (spec.shared >> c & 1U) != 0  ? kMatching.em.initial_shared_agreement
                                                           : kMatching.em.initial_other_agreement;
      if (level != kMissing) likelihood *= level >= kClose ? close : 1 - close;
    }
    return likelihood;
  }

  // One EM step of the non-match mixture.
  void fit_non_match_classes(bool first_round) {
    const std::size_t count = specs_.size() + 1;
    std::vector<std::vector<LevelCounts>> part_counts(kPartCount, std::vector<LevelCounts>(count));
    for_each_part([&](std::size_t part, std::size_t p) {
      const Agreement pattern = candidates_.patterns[p];
      std::array<double, 2 * kMaxComparisons + 2> likelihoods{};
      double total = std::numeric_limits<double>::min();
      for (std::size_t k = first_round && count > 1 ? 1 : 0; k < count; ++k) {
        likelihoods[k] = first_round && k > 0 ? get_initial_likelihood(specs_[k - 1], pattern)
                                              : model_.others[k].get_expected_count(pattern);
        total += likelihoods[k];
      }
      for (std::size_t k = 0; k < count; ++k) {
        const double pairs = non_match_counts_[p] * likelihoods[k] / total;
        if (pairs > 1e-6) part_counts[part][k].add(pattern, pairs, width_);
      }
    });
    for (std::size_t k = 0; k < count; ++k) {
      for (std::size_t part = 1; part < kPartCount; ++part)
        part_counts[0][k].add(part_counts[part][k]);
      if (k == 0) {
        fit_unrelated_class(part_counts[0][k]);
      } else {
        model_.others[k] = fit_related_class(specs_[k - 1], part_counts[0][k]);
      }
    }
  }

  [[nodiscard]] PairClass fit_related_class(const ClassSpec& spec,
                                            const LevelCounts& counts) const {
    PairClass pairs{counts.size + kMatching.em.related_size_offset, {}};
    for (std::size_t c = 0; c < width_; ++c) {
      LevelRates rates = normalize_levels(counts.counts[c], kMatching.em.related_counts);
      const double close = sum_levels(rates, kClose, kSame);
      for (Level l = 1; l <= kSame; ++l)
        rates[l] += kMatching.em.typo_mixture * close * model_.matches.levels[c][l];
      if ((spec.by_chance >> c & 1U) != 0) {
        const LevelRates& chance = model_.others[0].levels[c];
        for (Level l = kClose; l <= kSame; ++l)
          rates[l] = std::clamp(rates[l], chance[l], kMatching.em.max_chance_factor * chance[l]);
      }
      pairs.levels.push_back(normalize_levels(rates, {}));
    }
    if (is_noisy_match_class(spec, pairs)) pairs.size /= kMatching.em.noisy_match_divisor;
    return pairs;
  }

  const CandidatePairs& candidates_;
  const Comparisons& comparisons_;
  std::size_t width_;
  Job& job_;
  Prior prior_;
  Classifier model_;  // others[0] is the unrelated class; others[i + 1] belongs to specs_[i]
  std::vector<ClassSpec> specs_;
  std::vector<double> match_counts_;  // per pattern: the expected number of matching pairs
  std::vector<double> non_match_counts_;
  LevelCounts labeled_;
  LevelCounts non_candidates_;  // the non-candidate pairs
};

}  // namespace

Fit fit_classifier(const CandidatePairs& candidates, const Comparisons& comparisons,
                   Cardinality cardinality, Job& job) {
  return EmTrainer(candidates, comparisons, job).fit(cardinality);
}

}  // namespace ree::match
