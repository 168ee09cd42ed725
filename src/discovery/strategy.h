// Resolves `sampling => 'auto'` and `pruning => 'auto'` from cost estimates.
#pragma once

#include <memory>

#include "discovery/problem.h"
#include "ree/evaluation/templates/candidate_counter.h"
#include "ree/sampling/plan.h"

namespace ree {

SamplePlan choose_sample_plan(const Problem& problem, const PredicateSpace& space);
// Returns a counter that follows choose_sample_plan() in this process.
std::unique_ptr<CandidateCounter> make_local_counter(const Problem& problem,
                                                     const PredicateSpace& space, Job& job);

// Resolves kAuto to kNone unless the search is estimated to be long.
Pruning choose_pruning(const Problem& problem, const PredicateSpace& space);
// Returns whether `pruning` includes the LastLevelSampleFilter.
bool should_filter_last_level(const Problem& problem, const PredicateSpace& space, Pruning pruning);

}  // namespace ree
