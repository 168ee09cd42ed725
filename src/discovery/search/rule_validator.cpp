// Rules are validated in tiers of equal strength, the weakest first, so that an instance is
// validated after all that could subsume it.
#include "discovery/search/rule_validator.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "discovery/selection/score.h"
#include "ree/common/loops.h"

namespace ree {
namespace {

// Returns a key that is greater for every stronger template.
std::pair<std::size_t, std::size_t> get_strength(const PredicateSpace& space, const Template& t) {
  std::size_t steps = 0;
  for (const AtomId id : t.atoms) {
    const std::vector<Atom>& atoms = space.shapes[t.shape].atoms;
    for (std::optional<AtomId> weaker = atoms[id].weaker; weaker; weaker = atoms[*weaker].weaker)
      ++steps;
  }
  return {t.atoms.size(), steps};
}

void add_consequence(HashMap<Template, ConsequenceSet>& sets, const PredicateSpace& space,
                     const RuleInstance& instance) {
  const Template& t = instance.precondition;
  sets.try_emplace(t, space.shapes[t.shape].consequences.size())
      .first->second.set(instance.consequence);
}

}  // namespace

RuleValidator::RuleValidator(const Database& db, const PredicateSpace& space,
                             CandidateCounter& counter, SearchPolicy& policy, SearchResult& result,
                             const Job& job)
    : db_(db),
      space_(space),
      counter_(counter),
      policy_(policy),
      result_(result),
      job_(job),
      accepted_rules_(space, policy.get_min_log_likelihood_ratios()) {}

const ConsequenceSet* RuleValidator::get_closed_consequences(const Template& t) const {
  Template weakest = t;
  const std::vector<Atom>& atoms = space_.shapes[t.shape].atoms;
  for (AtomId& id : weakest.atoms) {
    while (atoms[id].weaker) id = *atoms[id].weaker;
  }
  const auto found = closed_.find(weakest);
  return found == closed_.end() ? nullptr : &found->second;
}

bool RuleValidator::is_canonical(const Template& t) const {
  const std::vector<Atom>& atoms = space_.shapes[t.shape].atoms;
  if (std::ranges::all_of(t.atoms, [&](AtomId id) { return atoms[id].mirror == id; })) return true;
  return t.atoms <= space_.get_mirror(t).atoms;
}

// If a column has a constant on each row, the two differ, and their hashes select the canonical
// side.
bool RuleValidator::is_canonical_instance(const RuleInstance& instance) const {
  const Template& t = instance.precondition;
  if (!is_canonical(t)) return false;
  std::optional<bool> in_order;
  for (std::size_t i = 0; i + 1 < t.atoms.size(); ++i) {
    const Atom& atom = space_.get_atom(t, i);
    if (atom.values.empty() || atom.mirror != t.atoms[i + 1]) continue;
    if (instance.values[i] == instance.values[i + 1]) return false;
    const Column& column = db_.tables[0].columns[atom.predicates[0].left.column];
    if (!in_order)
      in_order = column.hashes[instance.values[i]] < column.hashes[instance.values[i + 1]];
  }
  return in_order.value_or(true) || space_.get_mirror(t) != t;
}

bool RuleValidator::is_subsumed(const RuleInstance& instance) const {
  return accepted_rules_.contains(instance) ||
         AcceptedRuleIndex::SubsumptionLookup(accepted_rules_, instance.precondition)
             .is_subsumed(instance);
}

std::vector<RuleInstance> RuleValidator::get_weaker_instances(const RuleInstance& instance,
                                                              bool transitive) const {
  std::vector<RuleInstance> instances;
  for (const Weakening& weakening :
       (transitive ? get_weakenings : get_single_weakenings)(space_, instance.precondition)) {
    if (!space_.is_admissible(weakening.weaker, instance.consequence)) continue;
    const RuleInstance weaker = weakening.apply(instance);
    instances.push_back(is_canonical_instance(weaker) ? weaker : space_.get_mirror(weaker));
  }
  return instances;
}

void RuleValidator::count_missing(std::span<const RuleInstance> instances) {
  HashMap<Template, ConsequenceSet> missing;
  for (const RuleInstance& instance : instances) {
    const auto done = counted_templates_.find(instance.precondition);
    if (done == counted_templates_.end() || !done->second[instance.consequence])
      add_consequence(missing, space_, instance);
  }
  if (missing.empty()) return;
  std::vector<Candidate> batch;
  for (auto& [t, consequences] : missing) batch.push_back({t, std::move(consequences), true});
  for (const CountResult& result : counter_.count(batch, accepted_rules_)) {
    for (const CountedRule& rule : result.rules) counted_rules_.emplace(rule.instance, rule);
  }
  for (const RuleInstance& instance : instances)
    add_consequence(counted_templates_, space_, instance);
}

std::vector<CountedRule> RuleValidator::get_counted_parents(const RuleInstance& instance) const {
  std::vector<CountedRule> parents;
  if (!policy_.needs_parents()) return parents;
  for (const RuleInstance& parent : get_weaker_instances(instance, false)) {
    const auto found = counted_rules_.find(parent);
    if (found != counted_rules_.end()) parents.push_back(found->second);
  }
  return parents;
}

// The first parent rejects most valid instances. Counting a parent takes a pass that no bound
// shortens, so parents are counted one per round, for the instances that remain.
void RuleValidator::reject_by_parents(std::vector<const CountedRule*>& pending, bool is_lossy) {
  // Such a parent may be a rule that pruning lost, which its child lets the validator recover.
  const auto may_be_lost = [&](const CountedRule& parent) {
    return is_lossy && parent.valid &&
           !policy_.should_reject_rule(parent, get_counted_parents(parent.instance), nullptr) &&
           !is_subsumed(parent.instance);
  };
  std::vector<const CountedRule*> kept;
  for (std::size_t round = 0; policy_.needs_parents() && !pending.empty(); ++round) {
    std::vector<RuleInstance> next;
    std::erase_if(pending, [&](const CountedRule* rule) {
      job_.check_interrupts();
      const std::vector<CountedRule> parents = get_counted_parents(rule->instance);
      if (!parents.empty() && policy_.should_reject_rule(*rule, parents, nullptr)) {
        if (std::ranges::any_of(parents, may_be_lost)) kept.push_back(rule);
        return true;
      }
      const std::vector<RuleInstance> parent_instances =
          get_weaker_instances(rule->instance, false);
      (round < parent_instances.size() ? next.push_back(parent_instances[round])
                                       : kept.push_back(rule));
      return round >= parent_instances.size();
    });
    count_missing(next);
  }
  pending.insert(pending.end(), kept.begin(), kept.end());
  std::ranges::sort(pending);
}

void RuleValidator::accept_unless_rejected(const CountedRule& rule) {
  const RuleInstance& instance = rule.instance;
  if (policy_.should_reject_rule(rule, get_counted_parents(instance), nullptr)) return;
  accepted_rules_.add(instance);
  if (!space_.has_condition(instance.precondition) &&
      space_.get_consequence(instance).values.size() <= 1) {
    add_consequence(closed_, space_, instance);
  }
  policy_.record_accepted_rule(rule);
  result_.accepted.push_back(rule);
}

// Returns the rules whose weaker instances must be examined. `tier` is grouped by template.
std::vector<const CountedRule*> RuleValidator::select_candidates(
    const std::vector<CountedRule>& tier) {
  const auto get_checked_rows = [&](const CountedRule& rule) {
    return std::llround(count_checked_rows(space_, rule.instance.precondition, rule.tally));
  };
  std::vector<const CountedRule*> selected;
  for (std::size_t i = 0; i < tier.size();) {
    job_.check_interrupts();
    const Template& t = tier[i].instance.precondition;
    AcceptedRuleIndex::SubsumptionLookup subsumption(accepted_rules_, t);
    std::map<ConsequenceId, std::vector<const CountedRule*>> patterns;
    for (; i < tier.size() && tier[i].instance.precondition == t; ++i) {
      job_.check_interrupts(i);
      if (!is_canonical_instance(tier[i].instance) ||
          policy_.should_reject_rule(tier[i], {}, nullptr) ||
          accepted_rules_.significance_bounds.is_refuted(tier[i].instance,
                                                         get_checked_rows(tier[i])) ||
          subsumption.is_subsumed(tier[i].instance))
        continue;
      patterns[tier[i].instance.consequence].push_back(&tier[i]);
    }
    for (const auto& [consequence, group] : patterns) {
      if (policy_.should_validate(group))
        selected.insert(selected.end(), group.begin(), group.end());
    }
  }
  return selected;
}

void RuleValidator::validate_tier(const std::vector<CountedRule>& tier) {
  const bool is_lossy = !counter_.is_complete() || !policy_.is_complete() || result_.was_filtered;
  std::vector<const CountedRule*> pending = select_candidates(tier);
  reject_by_parents(pending, is_lossy);
  std::vector<RuleInstance> weaker;
  for (std::size_t i = 0; (is_lossy || policy_.needs_parents()) && i < pending.size(); ++i) {
    job_.check_interrupts(i * 64);
    const std::vector<RuleInstance> instances =
        get_weaker_instances(pending[i]->instance, is_lossy);
    weaker.insert(weaker.end(), instances.begin(), instances.end());
  }
  count_missing(weaker);

  std::ranges::stable_sort(weaker, {}, [&](const RuleInstance& instance) {
    return get_strength(space_, instance.precondition);
  });
  for (std::size_t i = 0; is_lossy && i < weaker.size(); ++i) {
    job_.check_interrupts(i * 64);
    const auto found = counted_rules_.find(weaker[i]);
    if (found != counted_rules_.end() && found->second.valid && !is_subsumed(weaker[i]))
      accept_unless_rejected(found->second);
  }
  for (std::size_t i = 0; i < pending.size(); ++i) {
    job_.check_interrupts(i * 64);
    if (!is_lossy || !is_subsumed(pending[i]->instance)) accept_unless_rejected(*pending[i]);
  }
}

std::vector<const CountedRule*> RuleValidator::filter_rules(const std::vector<CountedRule>& rules) {
  std::vector<const CountedRule*> pending = select_candidates(rules);
  reject_by_parents(pending, false);
  return pending;
}

void RuleValidator::add_significance_bounds(std::span<const CountedRule> rules) {
  for_each_checked(rules.size(), job_, [&](std::size_t i) {
    if (rules[i].valid)
      accepted_rules_.significance_bounds.add_parent(rules[i].instance,
                                                     get_row_agreement(rules[i].tally));
  });
}

void RuleValidator::validate_candidates(std::vector<CountedRule> rules) {
  std::map<std::pair<std::size_t, std::size_t>, std::vector<CountedRule>> tiers;
  for (CountedRule& rule : rules) {
    if (rule.valid)
      tiers[get_strength(space_, rule.instance.precondition)].push_back(std::move(rule));
  }
  for (const auto& [key, tier] : tiers) validate_tier(tier);
}

}  // namespace ree
