// Calibrates the match probabilities of two tables against the runner-up candidates.
//
// A large catalog has many near misses, which a mixture model can take for matches. If a record has
// one partner at most, the further candidates of matched records are known non-matches. They give
// the rate at which a record meets a non-match of each score. The best candidates of unmatched
// records are matches only as far as they exceed that rate (the target-decoy method).
#pragma once

#include "matching/classifier/candidate_pairs.h"
#include "matching/classifier/expectation_maximization.h"

namespace ree::match {

// Lowers fit.probabilities. Pairs that agree on an identifier keep theirs. The records of `side`
// must rarely have two partners.
void calibrate_probabilities(const CandidatePairs& candidates, Cardinality cardinality,
                             std::uint32_t Link::* side, const Comparisons& comparisons, Fit& fit,
                             const Job& job);

}  // namespace ree::match
