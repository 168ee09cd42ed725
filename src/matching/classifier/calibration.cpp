#include "matching/classifier/calibration.h"

#include <algorithm>

#include "matching/parameters.h"
#include "ree/common/loops.h"

namespace ree::match {
namespace {

// Each stratum is calibrated separately, in this order.
enum class Evidence : std::uint8_t {
  kIdentifier,   // or a label
  kModelNumber,  // shared in part, as it is with accessories and variants too
  kSimilarity,
};

class Calibrator {
 public:
  Calibrator(const CandidatePairs& candidates, Cardinality cardinality, std::uint32_t Link::* side,
             const Comparisons& comparisons, Fit& fit, const Job& job)
      : candidates_(candidates),
        fit_(fit),
        job_(job),
        side_(side),
        other_side_(side == &Link::left ? &Link::right : &Link::left),
        is_other_unique_(side == &Link::left ? cardinality.is_right_unique
                                             : cardinality.is_left_unique),
        model_numbers_(find_model_numbers(comparisons)),
        states_(side == &Link::left ? candidates.left_record_count : candidates.right_record_count),
        is_taken_(side == &Link::left ? candidates.right_record_count
                                      : candidates.left_record_count),
        unmatched_count_(static_cast<double>(states_.size())) {}

  void run() {
    for (const std::uint32_t index : rank_pairs(Evidence::kIdentifier)) accept_if_probable(index);
    calibrate_stratum(rank_pairs(Evidence::kModelNumber));
    calibrate_stratum(rank_pairs(Evidence::kSimilarity));
  }

 private:
  enum class State : std::uint8_t { kUnmatched, kMatched, kHasRunnerUp };

  [[nodiscard]] Evidence get_evidence(std::size_t index) const {
    const Agreement pattern = candidates_.pattern(index);
    const Level level = model_numbers_ ? get_level(pattern, *model_numbers_) : kMissing;
    if (candidates_.labels[index] == Label::kMatch || level == kSame) return Evidence::kIdentifier;
    if (level < kClose)
      return fit_.classifier.shares_identifier(pattern) ? Evidence::kIdentifier
                                                        : Evidence::kSimilarity;
    return fit_.classifier.shares_identifier(set_level(pattern, *model_numbers_, kMissing))
               ? Evidence::kIdentifier
               : Evidence::kModelNumber;
  }

  // Returns the plausible pairs of a stratum in descending order of similarity.
  [[nodiscard]] std::vector<std::uint32_t> rank_pairs(Evidence evidence) const {
    // The pairs of one pattern share their similarity and their probability before competition.
    std::vector<std::uint8_t> is_plausible(candidates_.patterns.size());
    for_each_checked(is_plausible.size(), job_, [&](std::size_t p) {
      const auto pairs = candidates_.unlabeled_pairs[p];
      is_plausible[p] = !pairs.empty() && get_evidence(pairs[0]) == evidence &&
                        fit_.classifier.probability(candidates_.patterns[p]) >=
                            kMatching.calibration.min_probability;
    });
    const std::vector<double> similarities =
        fit_.classifier.get_similarities(candidates_.patterns, job_);
    std::vector<std::pair<double, std::uint32_t>> ranked;
    for_each_checked(candidates_.pairs.size(), job_, [&](std::size_t i) {
      const std::uint32_t pattern = candidates_.pattern_indexes[i];
      if (candidates_.labels[i] == Label::kUnknown
              ? is_plausible[pattern] != 0 && fit_.probabilities[i] > 0
              : candidates_.labels[i] == Label::kMatch && evidence == Evidence::kIdentifier)
        ranked.emplace_back(-similarities[pattern], i);
    });
    sort_checked(ranked, job_);
    std::vector<std::uint32_t> indexes(ranked.size());
    for (std::size_t i = 0; i < indexes.size(); ++i) indexes[i] = ranked[i].second;
    return indexes;
  }

  void accept_if_probable(std::uint32_t index) {
    if (fit_.probabilities[index] < kMatching.clustering.min_competing_probability) return;
    const Link pair = candidates_.pairs[index];
    is_taken_[pair.*other_side_] = is_other_unique_;
    if (states_[pair.*side_] != State::kUnmatched) return;
    states_[pair.*side_] = State::kMatched;
    --unmatched_count_;
    ++matched_count_;
  }

  void calibrate_stratum(const std::vector<std::uint32_t>& ranked) {
    constexpr const auto& kLimits = kMatching.calibration;
    double max_probability = 1;
    for (std::size_t first = 0, last = 0; first < ranked.size(); first = last) {
      // Over one bin: the best candidates, and how many non-matches are expected among them.
      double best_count = 0;
      double expected_errors = 0;
      const double bin_size = std::max(kLimits.min_bin_size, kLimits.bin_fraction * matched_count_);
      for (double count = 0; last < ranked.size() && count < bin_size; ++last) {
        job_.check_interrupts(last);
        const Link pair = candidates_.pairs[ranked[last]];
        State& state = states_[pair.*side_];
        if (is_taken_[pair.*other_side_] || state == State::kHasRunnerUp) continue;
        ++count;
        if (state == State::kUnmatched) {
          ++best_count;
          if (max_probability > 0) accept_if_probable(ranked[last]);
        } else {
          expected_errors +=
              std::min(kLimits.max_runner_up_weight,
                       unmatched_count_ / (matched_count_ + kLimits.matched_pseudo_count));
          state = State::kHasRunnerUp;
          --matched_count_;
        }
      }
      max_probability = std::clamp(1 - expected_errors / (best_count + kLimits.best_pseudo_count),
                                   0.0, max_probability);
      if (max_probability < kMatching.clustering.min_probability) max_probability = 0;
      for (std::size_t i = first; i < last; ++i) {
        float& probability = fit_.probabilities[ranked[i]];
        probability = std::min(probability, static_cast<float>(max_probability));
      }
    }
  }

  const CandidatePairs& candidates_;
  Fit& fit_;
  const Job& job_;
  std::uint32_t Link::* side_;
  std::uint32_t Link::* other_side_;
  bool is_other_unique_;
  std::optional<std::size_t> model_numbers_;  // the index of that comparison
  std::vector<State> states_;                 // per record of `side_`
  std::vector<bool> is_taken_;                // per record of `other_side_`
  double unmatched_count_;
  double matched_count_ = 0;  // of the records that have not met a runner-up
};

}  // namespace

void calibrate_probabilities(const CandidatePairs& candidates, Cardinality cardinality,
                             std::uint32_t Link::* side, const Comparisons& comparisons, Fit& fit,
                             const Job& job) {
  Calibrator(candidates, cardinality, side, comparisons, fit, job).run();
}

}  // namespace ree::match
