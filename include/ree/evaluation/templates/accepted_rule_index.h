// An index of the rules that a search has accepted. A rule with a stronger precondition than an
// accepted one is subsumed: it is not minimal, and need not be counted.
#pragma once

#include <vector>

#include "ree/common/hash.h"
#include "ree/evaluation/templates/predicate_space.h"
#include "ree/evaluation/templates/significance_bounds.h"

namespace ree {

// Maps a template to a weaker one, by dropping atoms or replacing them with implied ones.
struct Weakening {
  Template weaker;
  // For each atom of `weaker`: the index of its value in the stronger instance, or kNoValue.
  boost::container::static_vector<std::uint8_t, kMaxAtoms> sources;
  static constexpr std::uint8_t kNoValue = UINT8_MAX;

  [[nodiscard]] RuleInstance apply(const RuleInstance& instance) const;
};

// Returns all templates that are strictly weaker than `t`, including inadmissible ones.
std::vector<Weakening> get_weakenings(const PredicateSpace& space, const Template& t);

// Returns the weakenings that change one atom.
std::vector<Weakening> get_single_weakenings(const PredicateSpace& space, const Template& t);

// Not modified during CandidateCounter::count, so threads may share it.
class AcceptedRuleIndex {
 public:
  // `min_ratios` is as in SignificanceBounds.
  explicit AcceptedRuleIndex(const PredicateSpace& space, std::span<const double> min_ratios = {})
      : significance_bounds(space, min_ratios), space_(space) {}

  // Also adds the mirror image.
  void add(const RuleInstance& instance);
  [[nodiscard]] bool contains(const RuleInstance& instance) const {
    return instances_.contains(instance);
  }
  [[nodiscard]] const HashSet<RuleInstance>& get_instances() const { return instances_; }

  // Finds accepted rules that subsume instances of one template.
  class SubsumptionLookup {
   public:
    SubsumptionLookup(const AcceptedRuleIndex& index, const Template& t)
        : index_(index), template_(t) {}

    [[nodiscard]] std::optional<RuleInstance> find_subsuming_rule(const RuleInstance& instance);
    [[nodiscard]] bool is_subsumed(const RuleInstance& instance) {
      return find_subsuming_rule(instance).has_value();
    }

   private:
    const AcceptedRuleIndex& index_;
    Template template_;
    std::optional<std::vector<Weakening>> weakenings_;  // to accepted templates; built on first use
  };

  SignificanceBounds significance_bounds;

 private:
  const PredicateSpace& space_;
  HashSet<RuleInstance> instances_;
  HashSet<Template> templates_;
};

}  // namespace ree
