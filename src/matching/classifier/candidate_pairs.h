// The candidate pairs with their labels and agreement patterns, and match probabilities under
// cardinality constraints.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "matching/records/records.h"
#include "ree/common/bucketed_lists.h"
#include "ree/matching/resolution/resolve.h"

namespace ree::match {

enum class Label : std::uint8_t { kUnknown, kMatch, kNonMatch };

struct CandidatePairs {
  Links pairs;                                   // sorted
  std::vector<Label> labels;                     // per pair
  std::vector<std::uint32_t> pattern_indexes;    // per pair: index into `patterns`
  std::vector<Agreement> patterns;               // distinct
  BucketedLists<std::uint32_t> unlabeled_pairs;  // per pattern: indexes into `pairs`
  std::vector<std::uint32_t> labeled_pairs;      // the other indexes
  std::vector<Agreement> negative_samples;       // patterns of random non-candidate pairs
  double negative_weight = 0;                    // the number of pairs that each sample represents
  // If not empty, marks the left records whose pairs are all labeled. Other records are excluded.
  std::vector<bool> is_labeled;
  std::size_t left_record_count = 0;
  std::size_t right_record_count = 0;
  double total_pair_count = 0;
  bool names_collide = false;          // see name_collisions.h
  std::uint32_t contradicting = 0;     // see Classifier
  bool needs_close_agreement = false;  // in a name or an identifying column

  // Computes the patterns, the negative samples and the counts. Requires `labels`.
  void compare(const RecordPairs& records, const Comparisons& comparisons, Job& job);

  [[nodiscard]] Agreement pattern(std::size_t pair) const {
    return patterns[pattern_indexes[pair]];
  }
};

// The two highest similarities among the pairs of a record.
struct TopTwo {
  double best = 0;
  double second = 0;

  void add(double similarity) {
    second = std::max(second, std::min(best, similarity));
    best = std::max(best, similarity);
  }
};

// Returns the match probability of each pair, given the `odds` of each pattern. If a record may
// have only one match, its pairs compete, which is solved by belief propagation.
std::vector<float> compute_match_probabilities(const CandidatePairs& candidates,
                                               const std::vector<double>& odds,
                                               Cardinality cardinality, const Job& job);

// Returns the sum of those probabilities for each pattern. It takes time only for the patterns and
// for the pairs that compete.
std::vector<double> count_expected_matches(const CandidatePairs& candidates,
                                           const std::vector<double>& odds, Cardinality cardinality,
                                           const Job& job);

}  // namespace ree::match
