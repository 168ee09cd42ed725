// The initial match odds of the candidate pairs, from which expectation maximization starts.
#pragma once

#include <vector>

#include "matching/classifier/candidate_pairs.h"
#include "matching/classifier/classifier.h"

namespace ree::match {

struct Prior {
  // A comparison has a higher weight if it is selective, if it agrees in the most similar pairs,
  // and if it compares names.
  Classifier classifier;     // only the fields for get_similarity() and corroboration are set
  std::vector<double> odds;  // per pattern
  bool noisy = false;        // the data contains matches of low similarity
};

// Returns true if matches are assumed to rarely conflict in `comparison`.
inline bool must_agree(const Comparison& comparison, const Prior& prior) {
  return comparison.is_name && (comparison.is_auxiliary() || !prior.noisy);
}

Prior estimate_prior(const CandidatePairs& candidates, const Comparisons& comparisons,
                     Cardinality cardinality, const Job& job);

}  // namespace ree::match
