// Prunes the last level of the search by column set, before any template is counted or sampled.
// This is `pruning => 'glance'`, and the first step of 'dqn' on wide tables.
//
// If a table has many simple rules, the DominanceFilter rejects a long rule unless it covers a
// large fraction of the rows. So large a fraction is measurable in the sum over all patterns, on a
// few thousand rows, whichever attributes have conditions.
#pragma once

#include <vector>

#include "discovery/pruning/pair_sampler.h"
#include "discovery/search/lattice.h"
#include "discovery/selection/dominance_filter.h"

namespace ree {

class LastLevelSampleFilter {
 public:
  LastLevelSampleFilter(const Problem& problem, const PredicateSpace& space,
                        const DominanceFilter& dominance, PairSampler& sampler, Job& job)
      : problem_(problem), space_(space), dominance_(dominance), sampler_(sampler), job_(job) {}

  // Call when the last level begins. Returns false if the minimum scores are too low for the filter
  // to prune any column set, and then prune_nodes() must not be called.
  bool build_sample();
  // Closes the refuted consequences of `nodes`, which must be the children of one family, and
  // erases nodes without an open consequence. Returns the number closed. Thread-safe.
  std::uint64_t prune_nodes(std::vector<Node>& nodes);

 private:
  using Scanner = PairSampler::ColumnSetScanner;
  using ErrorRates = std::vector<float>;  // by lane

  // What a rule needs for the attribute of one lane. All are fractions of the table.
  struct Requirement {
    float rows = 1;
    float conditional_rows = 1;  // for a rule with a condition
    float non_null_rows = 1;
    float chance_error_rate = 1;
  };
  struct LaneResult {
    bool may_hold;
    bool may_hold_conditionally;
  };

  bool compute_requirements();
  ErrorRates measure_error_rates(Scanner& scanner) const;
  // Returns a result per lane, or none if too few rows are grouped for any consequence.
  // `prefix_rates` caches the lowest error rates of `prefix` and of each of its attributes.
  std::vector<LaneResult> test_column_set(Scanner& scanner, std::span<const AttributeId> prefix,
                                          AttributeId last, ErrorRates& prefix_rates) const;
  [[nodiscard]] LaneResult test_lane(const PairSampleCounts& counts, std::size_t lane,
                                     float unpaired_rows, float weight, float parent_rate) const;

  const Problem& problem_;
  const PredicateSpace& space_;
  const DominanceFilter& dominance_;
  PairSampler& sampler_;
  Job& job_;
  std::vector<ConsequenceSet> testable_;     // by shape
  std::vector<Requirement> requirements_;    // by lane
  float min_row_fraction_ = 1;               // over all consequences
  std::vector<ErrorRates> attribute_rates_;  // of the pairs that agree on one attribute
  std::vector<Scanner> scanners_;            // by thread
};

}  // namespace ree
