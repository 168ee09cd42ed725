#include "matching/classifier/prior.h"

#include <algorithm>
#include <cmath>

#include "matching/parameters.h"

namespace ree::match {
namespace {

double get_selectivity_bits(const CandidatePairs& candidates, std::size_t comparison) {
  double close = 1;
  double present = kMatching.prior.selectivity_pseudo_count;
  for (const Agreement agreement : candidates.negative_samples) {
    close += get_level(agreement, comparison) >= kClose ? 1 : 0;
    present += get_level(agreement, comparison) != kMissing ? 1 : 0;
  }
  return std::clamp(std::log2(present / close), kMatching.prior.min_bits, kMatching.prior.max_bits);
}

// Returns the weight of each pattern as an example of a match.
std::vector<double> get_example_weights(const CandidatePairs& candidates,
                                        const Classifier& classifier) {
  const bool has_labels = std::ranges::count(candidates.labels, Label::kMatch) >=
                          static_cast<std::ptrdiff_t>(kMatching.prior.min_label_count);
  std::vector<double> weights(candidates.patterns.size());
  for (std::size_t i = 0; i < candidates.pairs.size(); ++i) {
    if (candidates.labels[i] == (has_labels ? Label::kMatch : Label::kUnknown)) {
      ++weights[candidates.pattern_indexes[i]];
    }
  }
  for (std::size_t p = 0; p < weights.size() && !has_labels; ++p) {
    weights[p] *= std::exp(kMatching.prior.example_sharpness *
                           (classifier.similarity(candidates.patterns[p]) - 1));
  }
  return weights;
}

// If a record has at most one match, the second-best candidates of confidently matched records show
// how similar the best candidate of an unmatched record is. Best candidates above that distribution
// are matches. Returns the similarity threshold that maximizes accepted matches minus errors.
double estimate_even_similarity(const CandidatePairs& candidates, const Classifier& classifier,
                                Cardinality cardinality, const Job& job) {
  constexpr std::size_t kBinCount = 50;
  if (!cardinality.is_left_unique && !cardinality.is_right_unique)
    return kMatching.prior.even_similarity;
  const auto side = cardinality.is_left_unique ? &Link::left : &Link::right;
  const std::vector<double> similarities = classifier.get_similarities(candidates.patterns, job);
  std::vector<TopTwo> records(
      std::max(candidates.left_record_count, candidates.right_record_count));
  for (std::size_t i = 0; i < candidates.pairs.size(); ++i) {
    job.check_interrupts(i);
    records[candidates.pairs[i].*side].add(similarities[candidates.pattern_indexes[i]]);
  }
  std::array<double, kBinCount + 1> best_counts{};
  std::array<double, kBinCount + 1> second_best_counts{};
  double confident_count = 1;
  double uncertain_count = 0;
  for (const TopTwo& top : records) {
    const bool is_confident = top.best >= kMatching.prior.even_similarity;
    ++(is_confident ? confident_count : uncertain_count);
    ++(is_confident ? second_best_counts[std::size_t(top.second * kBinCount)]
                    : best_counts[std::size_t(top.best * kBinCount)]);
  }
  double even = kMatching.prior.even_similarity;
  double best_gain =
      std::max(kMatching.prior.min_gain, kMatching.prior.min_gain_fraction * confident_count);
  double gain = -kMatching.prior.unseen_error_margin * uncertain_count / confident_count;
  for (auto bin = static_cast<std::size_t>(kMatching.prior.even_similarity * kBinCount);
       bin > kBinCount / 8; --bin) {
    gain += best_counts[bin] - kMatching.prior.error_cost * second_best_counts[bin] *
                                   uncertain_count / confident_count;
    if (gain <= best_gain) continue;
    best_gain = gain;
    even = (static_cast<double>(bin) - 2) / kBinCount;
  }
  return even;
}

// Returns the similarities of the labeled matches, sorted.
std::vector<double> get_labeled_similarities(const CandidatePairs& candidates,
                                             const Classifier& classifier) {
  std::vector<double> known;
  for (std::size_t i = 0; i < candidates.pairs.size(); ++i) {
    if (candidates.labels[i] == Label::kMatch)
      known.push_back(classifier.similarity(candidates.pattern(i)));
  }
  std::ranges::sort(known);
  return known;
}

}  // namespace

Prior estimate_prior(const CandidatePairs& candidates, const Comparisons& comparisons,
                     Cardinality cardinality, const Job& job) {
  Prior prior;
  Classifier& classifier = prior.classifier;
  for (std::size_t c = 0; c < comparisons.size(); ++c) {
    const double kind_weight =
        (comparisons[c].is_name ? kMatching.prior.name_weight : 1) *
        (comparisons[c].is_auxiliary() && comparisons[c].kind != Comparison::Kind::kModelNumbers
             ? kMatching.prior.auxiliary_weight
             : 1);
    classifier.weights.push_back(kind_weight * std::sqrt(get_selectivity_bits(candidates, c)));
  }
  const std::vector<double> examples = get_example_weights(candidates, classifier);
  for (std::size_t c = 0; c < comparisons.size(); ++c) {
    job.check_interrupts();
    double agreeing = 0;
    double present = 0;
    double total = 1e-12;
    for (std::size_t p = 0; p < examples.size(); ++p) {
      agreeing += get_level(candidates.patterns[p], c) > kConflict + 1 ? examples[p] : 0;
      present += get_level(candidates.patterns[p], c) != kMissing ? examples[p] : 0;
      total += examples[p];
    }
    if (!comparisons[c].is_name) {
      classifier.weights[c] *= kMatching.prior.min_weight_factor + agreeing / total;
    } else if (comparisons[c].is_auxiliary()) {
      classifier.weights[c] *=
          std::min(1.0, kMatching.prior.min_weight_factor + 2 * present / total);
    }
  }

  for (std::size_t c = 0; candidates.names_collide && c < comparisons.size(); ++c) {
    if (!comparisons[c].is_name && !comparisons[c].is_auxiliary() &&
        get_selectivity_bits(candidates, c) > kMatching.prior.min_corroboration_bits)
      classifier.corroborating |= 1U << c;
  }

  for (std::size_t c = 0; c < comparisons.size() && candidates.is_labeled.empty(); ++c) {
    if (comparisons[c].is_identifying || comparisons[c].kind == Comparison::Kind::kModelNumbers)
      classifier.identifying |= 1U << c;
    if (comparisons[c].is_identifying || (comparisons[c].is_name && !comparisons[c].is_auxiliary()))
      classifier.required |= 1U << c;
  }
  if (candidates.needs_close_agreement && classifier.corroborating == 0)
    classifier.corroborating = classifier.required | classifier.identifying;
  classifier.contradicting = candidates.contradicting;

  double even = estimate_even_similarity(candidates, classifier, cardinality, job);
  double min_similarity = kMatching.prior.min_similarity;
  const std::vector<double> known = get_labeled_similarities(candidates, classifier);
  if (known.size() >= (candidates.is_labeled.empty() ? kMatching.prior.min_label_count : 1)) {
    even = std::min(even, known[known.size() / kMatching.prior.even_quantile_divisor]);
    min_similarity = std::clamp(known[known.size() / kMatching.prior.min_quantile_divisor] -
                                    kMatching.prior.min_similarity_margin,
                                0.0, min_similarity);
  }
  // Catalogs word the name of one product differently.
  const bool has_model_numbers = find_model_numbers(comparisons).has_value();
  prior.noisy = even < kMatching.prior.even_similarity || has_model_numbers;
  classifier.min_similarity = std::min(min_similarity, even);
  std::vector<double>& odds = prior.odds;
  for (const Agreement pattern : candidates.patterns) {
    job.check_interrupts(odds.size());
    double log_odds = kMatching.prior.log_odds_slope * (classifier.similarity(pattern) - even);
    for (std::size_t c = 0; c < comparisons.size(); ++c) {
      if (must_agree(comparisons[c], prior) && is_conflict(get_level(pattern, c)))
        log_odds -= kMatching.prior.conflict_penalty;
    }
    if (classifier.is_contradicted(pattern))
      log_odds = std::min(log_odds, kMatching.classifier.max_uncorroborated_log_odds);
    odds.push_back(std::exp(log_odds));
  }
  return prior;
}

}  // namespace ree::match
