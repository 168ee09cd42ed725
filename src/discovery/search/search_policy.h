// The hooks through which a search decides which candidates to count and which rules to accept.
#pragma once

#include <span>
#include <string>

#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

// The default implementation accepts every valid rule and prunes nothing, which yields exactly the
// minimal rules.
class SearchPolicy {
 public:
  virtual ~SearchPolicy() = default;

  // Removes consequences from each candidate and from all of its descendants.
  virtual void prune_consequences(std::span<Candidate> /*batch*/) {}
  // Removes consequences from this candidate only. May set Candidate::required_rows.
  virtual void skip_consequences(Candidate& /*candidate*/) const {}
  // Returns false if pruning may have lost a rule that should_reject_rule() would accept.
  [[nodiscard]] virtual bool is_complete() const { return true; }

  // Returns whether the valid patterns of one template and consequence need validation at all.
  [[nodiscard]] virtual bool should_validate(
      std::span<const CountedRule* const> /*patterns*/) const {
    return true;
  }

  // Returns whether should_reject_rule() uses parents: instances with one predicate weakened.
  [[nodiscard]] virtual bool needs_parents() const { return false; }
  // Returns whether to reject a valid rule. Omitting parents must not cause a rejection. If `why`
  // is not null, it receives the reason as a sentence.
  [[nodiscard]] virtual bool should_reject_rule(const CountedRule& /*rule*/,
                                                std::span<const CountedRule> /*parents*/,
                                                std::string* /*why*/) const {
    return false;
  }
  // Returns the thresholds for SignificanceBounds, or an empty span if significance is not tested.
  [[nodiscard]] virtual std::span<const double> get_min_log_likelihood_ratios() const { return {}; }
  virtual void record_accepted_rule(const CountedRule& /*rule*/) {}
};

}  // namespace ree
