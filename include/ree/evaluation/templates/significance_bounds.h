// Upper bounds on the significance of a rule, which refute it before it is counted.
//
// If a consequence holds at the rate r by chance, or without one of a pattern's atoms, then the
// log-likelihood ratio of n rows of that pattern is at most n * log(1 / r). On small or skewed
// tables this refutes most valid patterns.
#pragma once

#include <span>
#include <vector>

#include "ree/common/hash.h"
#include "ree/evaluation/templates/predicate_space.h"

namespace ree {

// The prior odds of a default discovery, which bound the errors of a rule. A rule with the odds p
// is credible only if it keeps less than the fraction p of the errors that chance gives.
struct PriorOdds {
  double dependency = 1;
  double conditional_dependency = 1;
  double constant = 1;
  double per_atom = 1;  // the factor for each atom after the first

  // Returns the confidence below which no rule of `t` is credible, given that of chance.
  [[nodiscard]] double get_confidence_floor(const PredicateSpace& space, const Template& t,
                                            double chance) const;
};

class SignificanceBounds {
 public:
  // min_ratios[k] is the log-likelihood ratio that a rule with k atoms needs. It must outlive this
  // object. If it is empty, nothing is refuted.
  explicit SignificanceBounds(const PredicateSpace& space, std::span<const double> min_ratios = {});

  PriorOdds odds;

  // Records that `parent` holds at `rate`. All parents must have the same number of atoms.
  void add_parent(const RuleInstance& parent, double rate);

  [[nodiscard]] bool is_refuted(const RuleInstance& instance, std::uint64_t rows) const;

  // Calls visit(consequence, value) for refuted instances of a pattern with `rows` rows. Of those
  // that chance alone refutes, it visits only the mode.
  template <class Visit>
  void for_each_refuted(const Template& t, const Constants& values, std::uint64_t rows,
                        Visit visit) const {
    if (!applies_to(t)) return;
    const double min_ratio = get_min_ratio_per_row(t, rows);
    for (const Bound& bound : chance_bounds_[t.shape]) {
      if (bound.ratio_per_row >= min_ratio) break;
      visit(bound.consequence, bound.value);
    }
    for_each_refuted_by_parents(t, values, min_ratio, visit);
  }

 private:
  struct Bound {
    ConsequenceId consequence;
    Value value;
    double ratio_per_row;
  };

  [[nodiscard]] bool applies_to(const Template& t) const {
    return !min_ratios_.empty() && !t.atoms.empty();
  }
  [[nodiscard]] double get_min_ratio_per_row(const Template& t, std::uint64_t rows) const;

  template <class Visit>
  void for_each_refuted_by_parents(const Template& t, const Constants& values, double min_ratio,
                                   Visit visit) const {
    for (std::size_t i = 0; t.atoms.size() == parent_size_ + 1 && i < t.atoms.size(); ++i) {
      const auto parent = parent_bounds_.find(remove_atom(RuleInstance{t, values, {}, kNull}, i));
      if (parent == parent_bounds_.end()) continue;
      for (const Bound& bound : parent->second) {
        if (bound.ratio_per_row < min_ratio) visit(bound.consequence, bound.value);
      }
    }
  }

  const PredicateSpace& space_;
  std::span<const double> min_ratios_;
  std::vector<std::vector<Bound>> chance_bounds_;            // by shape, in ascending order
  HashMap<RuleInstance, std::vector<Bound>> parent_bounds_;  // by pattern; keys have consequence 0
  std::size_t parent_size_ = 0;
};

}  // namespace ree
