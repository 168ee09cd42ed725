// RMiner, the paper's levelwise search for minimal rules. Level k has the templates with k atoms.
#pragma once

#include <cstdint>
#include <vector>

#include "discovery/candidates/space_builder.h"
#include "discovery/search/search_policy.h"
#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

class LastLevelSampleFilter;

struct SearchResult {
  std::vector<CountedRule> accepted;
  // These two count pairs of a template and a consequence.
  std::uint64_t counted = 0;
  std::uint64_t pruned = 0;
  std::uint64_t frequent_templates = 0;
  bool was_filtered = false;  // the LastLevelSampleFilter pruned a candidate
  bool timed_out = false;
};

// Runs the search; `counter` does the parallel work. If the job's deadline passes, returns the
// rules accepted until then. `filter` may be null.
SearchResult run_rminer(const Problem& problem, const PredicateSpace& space,
                        CandidateCounter& counter, SearchPolicy& policy,
                        LastLevelSampleFilter* filter, Job& job);

}  // namespace ree
