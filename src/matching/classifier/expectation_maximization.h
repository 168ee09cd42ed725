// Fits a Classifier to the candidate pairs by expectation maximization (EM).
#pragma once

#include <vector>

#include "matching/classifier/candidate_pairs.h"
#include "matching/classifier/classifier.h"

namespace ree::match {

struct Fit {
  Classifier classifier;
  std::vector<float> probabilities;  // per candidate pair
};

// Labeled pairs keep their label. The others are initialized by estimate_prior().
Fit fit_classifier(const CandidatePairs& candidates, const Comparisons& comparisons,
                   Cardinality cardinality, Job& job);

}  // namespace ree::match
