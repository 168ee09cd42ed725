// Decides which of the valid instances that a counter reports are minimal and pass the
// SearchPolicy.
#pragma once

#include <span>
#include <vector>

#include "discovery/search/rminer.h"
#include "discovery/search/search_policy.h"
#include "ree/common/hash.h"

namespace ree {

// An instance is accepted if no accepted rule subsumes it and the policy does not reject it. If the
// counter or the policy can lose instances, the weaker instances are counted first, and are
// accepted instead if they are valid.
class RuleValidator {
 public:
  RuleValidator(const Database& db, const PredicateSpace& space, CandidateCounter& counter,
                SearchPolicy& policy, SearchResult& result, const Job& job);

  // Appends the accepted rules to the SearchResult. An instance must not be passed in a later call
  // than a stronger one.
  void validate_candidates(std::vector<CountedRule> rules);
  // Returns those of the valid `rules`, grouped by template, that the policy does not reject given
  // their parents. It accepts none, so they subsume nothing.
  std::vector<const CountedRule*> filter_rules(const std::vector<CountedRule>& rules);

  // Adds `rules` to the SignificanceBounds. Instances that these refute are not counted and so
  // yield no bounds themselves; call this only for the second to last level.
  void add_significance_bounds(std::span<const CountedRule> rules);

  void set_odds(const PriorOdds& odds) { accepted_rules_.significance_bounds.odds = odds; }

  [[nodiscard]] const AcceptedRuleIndex& get_accepted_rules() const { return accepted_rules_; }
  // Returns the consequences for which an accepted rule without constants subsumes every instance
  // of `t`, or null if there are none.
  [[nodiscard]] const ConsequenceSet* get_closed_consequences(const Template& t) const;

  // Of a template and its mirror image, only the canonical one is counted.
  [[nodiscard]] bool is_canonical(const Template& t) const;
  // Returns the admissible instances that are weaker by one step, or if `transitive` by any number.
  [[nodiscard]] std::vector<RuleInstance> get_weaker_instances(const RuleInstance& instance,
                                                               bool transitive) const;

 private:
  [[nodiscard]] bool is_canonical_instance(const RuleInstance& instance) const;
  [[nodiscard]] bool is_subsumed(const RuleInstance& instance) const;

  void count_missing(std::span<const RuleInstance> instances);
  [[nodiscard]] std::vector<CountedRule> get_counted_parents(const RuleInstance& instance) const;
  void reject_by_parents(std::vector<const CountedRule*>& pending, bool is_lossy);
  void accept_unless_rejected(const CountedRule& rule);
  std::vector<const CountedRule*> select_candidates(const std::vector<CountedRule>& tier);
  void validate_tier(const std::vector<CountedRule>& tier);

  const Database& db_;
  const PredicateSpace& space_;
  CandidateCounter& counter_;
  SearchPolicy& policy_;
  SearchResult& result_;
  const Job& job_;
  AcceptedRuleIndex accepted_rules_;
  HashMap<Template, ConsequenceSet> closed_;
  HashMap<Template, ConsequenceSet> counted_templates_;
  HashMap<RuleInstance, CountedRule> counted_rules_;
};

}  // namespace ree
