#include "ree/evaluation/templates/accepted_rule_index.h"

#include <algorithm>

namespace ree {
namespace {

// Appends to `found` the weakenings that extend `partial` and change at most `changes` more atoms.
void collect_weakenings(const Shape& shape, const Template& t, std::size_t position,
                        std::size_t changes, Weakening& partial, std::vector<Weakening>& found) {
  if (position == t.atoms.size()) {
    if (partial.weaker != t) found.push_back(partial);
    return;
  }
  if (changes > 0) collect_weakenings(shape, t, position + 1, changes - 1, partial, found);
  for (std::optional<AtomId> atom = t.atoms[position]; atom; atom = shape.atoms[*atom].weaker) {
    const bool same = *atom == t.atoms[position];
    if (!same && changes == 0) break;
    partial.weaker.atoms.push_back(*atom);
    partial.sources.push_back(same ? static_cast<std::uint8_t>(position) : Weakening::kNoValue);
    collect_weakenings(shape, t, position + 1, same ? changes : changes - 1, partial, found);
    partial.weaker.atoms.pop_back();
    partial.sources.pop_back();
  }
}

std::vector<Weakening> get_weakenings_up_to(const PredicateSpace& space, const Template& t,
                                            std::size_t changes) {
  std::vector<Weakening> found;
  Weakening partial{{t.shape, {}}, {}};
  collect_weakenings(space.shapes[t.shape], t, 0, changes, partial, found);
  return found;
}

}  // namespace

RuleInstance Weakening::apply(const RuleInstance& instance) const {
  RuleInstance result{weaker, {}, instance.consequence, instance.value};
  for (const std::uint8_t source : sources) {
    result.values.push_back(source == kNoValue ? kNull : instance.values[source]);
  }
  return result;
}

std::vector<Weakening> get_weakenings(const PredicateSpace& space, const Template& t) {
  return get_weakenings_up_to(space, t, kMaxAtoms);
}

std::vector<Weakening> get_single_weakenings(const PredicateSpace& space, const Template& t) {
  return get_weakenings_up_to(space, t, 1);
}

void AcceptedRuleIndex::add(const RuleInstance& instance) {
  for (const RuleInstance& variant : {instance, space_.get_mirror(instance)}) {
    instances_.insert(variant);
    templates_.insert(variant.precondition);
  }
}

std::optional<RuleInstance> AcceptedRuleIndex::SubsumptionLookup::find_subsuming_rule(
    const RuleInstance& instance) {
  if (!weakenings_) {
    weakenings_ = get_weakenings(index_.space_, template_);
    std::erase_if(*weakenings_, [&](const Weakening& weakening) {
      return !index_.templates_.contains(weakening.weaker);
    });
  }
  for (const Weakening& weakening : *weakenings_) {
    RuleInstance weaker = weakening.apply(instance);
    if (index_.contains(weaker)) return weaker;
  }
  return std::nullopt;
}

}  // namespace ree
