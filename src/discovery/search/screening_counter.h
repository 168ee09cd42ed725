// Screens the templates of a default discovery on one uniform sample.
//
// Most valid rules are valid only because a parent is nearly valid, or because the consequence is
// skewed. The table counts a template only if one of its patterns significantly improves on chance
// and on all its parents in the sample. The criterion judges on a smaller sample later, so it would
// accept few of the others.
#pragma once

#include <optional>

#include "discovery/problem.h"
#include "discovery/search/rminer.h"
#include "discovery/search/rule_validator.h"
#include "ree/evaluation/templates/exact_counter.h"
#include "ree/sampling/samplers.h"

namespace ree {

// Returns the fraction of the rows to screen on, or nullopt if the search is not to be screened.
std::optional<double> choose_screening_ratio(const Problem& problem);

class ScreeningCounter final : public CandidateCounter, private SearchPolicy {
 public:
  // `policy` is that of the search, whose levels of significance apply to the sample too.
  ScreeningCounter(const Problem& problem, const PredicateSpace& space, const RowSamplingKeys& keys,
                   double ratio, const SearchPolicy& policy, CandidateCounter& table_counter,
                   Job& job);

  std::vector<CountResult> count(std::span<const Candidate> batch,
                                 const AcceptedRuleIndex& accepted_rules) override;
  [[nodiscard]] bool is_complete() const override { return false; }
  [[nodiscard]] std::size_t get_worker_count() const override {
    return table_counter_.get_worker_count();
  }

 private:
  // The policy of validator_.
  [[nodiscard]] bool needs_parents() const override { return true; }
  [[nodiscard]] bool should_reject_rule(const CountedRule& rule,
                                        std::span<const CountedRule> parents,
                                        std::string* reason) const override;
  [[nodiscard]] std::span<const double> get_min_log_likelihood_ratios() const override {
    return min_evidence_;
  }

  const PredicateSpace& space_;
  std::span<const double> min_evidence_;
  std::uint64_t min_rows_;  // of a pattern in the sample
  Criteria criteria_;       // for the sample
  CandidateCounter& table_counter_;
  CountingWorkspace workspace_;
  ExactCounter sample_counter_;
  SearchResult unused_result_;
  RuleValidator validator_;
  PriorOdds odds_;
};

}  // namespace ree
