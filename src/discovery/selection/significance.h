// The search policy of `reduce => true`. It accepts a valid rule only if that is statistically
// significant, and prunes the candidates that would be redundant or dominated.
#pragma once

#include <array>
#include <vector>

#include "discovery/search/search_policy.h"
#include "discovery/selection/dominance_filter.h"
#include "discovery/selection/duplicate_rows.h"
#include "discovery/selection/entities.h"
#include "discovery/selection/redundancy_filter.h"

namespace ree {

// Returns the Criteria::min_gain that SignificancePolicy requires to be set.
double get_min_gain(double min_confidence);
// Returns the fraction of a parent rule's errors that an additional predicate must remove.
double get_min_gain_over_parent(const Criteria& criteria);

class SignificancePolicy final : public SearchPolicy {
 public:
  // If `duplicate_rows` is null, all rows count as independent observations.
  SignificancePolicy(const Problem& problem, const PredicateSpace& space,
                     const DuplicateRows* duplicate_rows, Job& job);

  void prune_consequences(std::span<Candidate> batch) override;
  void skip_consequences(Candidate& candidate) const override;
  [[nodiscard]] bool should_validate(std::span<const CountedRule* const> patterns) const override;
  [[nodiscard]] bool needs_parents() const override { return true; }
  [[nodiscard]] bool should_reject_rule(const CountedRule& counted,
                                        std::span<const CountedRule> parents,
                                        std::string* reason) const override;
  [[nodiscard]] std::span<const double> get_min_log_likelihood_ratios() const override {
    return min_evidence_;
  }
  void record_accepted_rule(const CountedRule& counted) override;

  [[nodiscard]] const DominanceFilter& get_dominance_filter() const { return dominance_; }
  [[nodiscard]] const RedundancyFilter& get_redundancy_filter() const { return redundancy_; }

 private:
  // What each consequence of a template needs in order not to be dominated.
  struct CoverageRequirements {
    ConsequenceSet attainable;
    std::vector<std::uint32_t> min_row_counts;  // empty if all are 0
  };

  [[nodiscard]] const CoverageRequirements& get_requirements(const Template& t) const;
  [[nodiscard]] bool can_be_significant(const Consequence& consequence) const;
  [[nodiscard]] bool is_significant(const CountedRule& counted, double rate, double baseline,
                                    double min_gain) const;
  [[nodiscard]] bool is_significant(const EntityCounts& counts, const RuleInstance& instance) const;

  const Problem& problem_;
  const PredicateSpace& space_;
  DominanceFilter dominance_;
  RedundancyFilter redundancy_;
  const DuplicateRows* duplicate_rows_;
  EntityCounter entities_;
  // By atom count: the required log-likelihood ratio, sample size * KL divergence.
  std::vector<double> min_evidence_;
  std::vector<ConsequenceSet> testable_consequences_;  // by shape
  // By the properties of a template that determine its maximum score.
  mutable HashMap<std::array<std::size_t, 4>, CoverageRequirements> requirements_cache_;
};

}  // namespace ree
