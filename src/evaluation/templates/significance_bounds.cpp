#include "ree/evaluation/templates/significance_bounds.h"

#include <algorithm>
#include <cmath>

#include "ree/common/assert.h"

namespace ree {

double PriorOdds::get_confidence_floor(const PredicateSpace& space, const Template& t,
                                       double chance) const {
  if (t.atoms.empty() || !space.is_groupable(t)) return 0;
  double odds = !space.shapes[t.shape].is_pairwise() ? constant
                : space.has_condition(t)             ? conditional_dependency
                                                     : dependency;
  for (std::size_t i = 1; i < t.atoms.size(); ++i) odds *= per_atom;
  // The criterion counts rows. Where chance gives few agreeing pairs, a wrong row spoils two.
  if (space.shapes[t.shape].is_pairwise()) odds *= 2 - chance;
  return odds >= 1 ? 0 : 1 - odds * (1 - chance);
}

SignificanceBounds::SignificanceBounds(const PredicateSpace& space,
                                       std::span<const double> min_ratios)
    : space_(space), min_ratios_(min_ratios) {
  if (min_ratios.empty()) return;
  REE_ASSERT(min_ratios.size() > kMaxAtoms);
  for (const Shape& shape : space.shapes) {
    std::vector<Bound>& bounds = chance_bounds_.emplace_back();
    for (ConsequenceId id; id < shape.consequences.size(); ++id) {
      const Consequence& consequence = shape.consequences[id];
      if (!consequence.attribute) continue;
      const Attribute& attribute = space.attributes[*consequence.attribute];
      if (consequence.kind == Consequence::Kind::kAgree) {
        bounds.push_back({id, kNull, -std::log(attribute.agreement)});
      } else if (consequence.kind == Consequence::Kind::kEqualsConstant) {
        bounds.push_back({id, attribute.mode, -std::log(attribute.get_frequency(attribute.mode))});
      }
    }
    std::ranges::sort(bounds, {}, &Bound::ratio_per_row);
  }
}

void SignificanceBounds::add_parent(const RuleInstance& parent, double rate) {
  if (min_ratios_.empty() || !space_.get_consequence(parent).attribute) return;
  REE_ASSERT(parent_bounds_.empty() || parent_size_ == parent.precondition.atoms.size());
  parent_size_ = parent.precondition.atoms.size();
  parent_bounds_[{parent.precondition, parent.values, {}, kNull}].push_back(
      {parent.consequence, parent.value, -std::log(rate)});
}

double SignificanceBounds::get_min_ratio_per_row(const Template& t, std::uint64_t rows) const {
  constexpr double kRoundingMargin = 0.5;  // row counts come from fixed-point sums
  return min_ratios_[t.atoms.size()] / (static_cast<double>(rows) + kRoundingMargin);
}

bool SignificanceBounds::is_refuted(const RuleInstance& instance, std::uint64_t rows) const {
  if (!applies_to(instance.precondition)) return false;
  const double min_ratio = get_min_ratio_per_row(instance.precondition, rows);
  if (-std::log(space_.get_chance_confidence(instance)) < min_ratio) return true;
  bool refuted = false;
  for_each_refuted_by_parents(instance.precondition, instance.values, min_ratio,
                              [&](ConsequenceId id, Value value) {
                                refuted |= id == instance.consequence && value == instance.value;
                              });
  return refuted;
}

}  // namespace ree
