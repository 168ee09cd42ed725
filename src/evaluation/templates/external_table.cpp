#include "ree/evaluation/templates/external_table.h"

#include <algorithm>
#include <utility>

namespace ree {

// If t1 has a constant, it needs min_rows rows too. They are the rows of t0 in the mirror image.
bool ExternalCountCache::needs_mirror(const RuleInstance& instance) const {
  const Template& t = instance.precondition;
  const std::vector<Atom>& atoms = space_.shapes[t.shape].atoms;
  return std::ranges::any_of(t.atoms, [&](AtomId id) { return atoms[id].mirror != id; }) &&
         std::ranges::any_of(t.atoms, [&](AtomId id) {
           const Predicate& last = atoms[id].predicates.back();
           return last.form == Predicate::Form::kConstant && last.left.var == 1;
         });
}

void ExternalCountCache::request_tally(const RuleInstance& instance) {
  if (!requested_.insert(instance).second) return;
  pending_.push_back(instance);
  if (needs_mirror(instance)) request_tally(space_.get_mirror(instance));
}

void ExternalCountCache::fetch_tallies() {
  HashMap<RuleInstance, std::size_t> rule_indexes;
  std::vector<Rule> rules;
  std::vector<std::vector<RuleInstance>> instances_by_rule;
  for (const RuleInstance& instance : std::exchange(pending_, {})) {
    Rule rule = space_.to_rule(instance);
    const auto [entry, is_new] = rule_indexes.try_emplace(remove_constants(instance), rules.size());
    if (is_new) {
      rules.push_back(std::move(rule));
      instances_by_rule.emplace_back();
    } else {
      rules[entry->second].tableau.push_back(rule.tableau.at(0));
    }
    instances_by_rule[entry->second].push_back(instance);
  }
  const std::vector<std::vector<Tally>> tallies = table_.count_patterns(rules);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    for (std::size_t pattern = 0; pattern < tallies[i].size(); ++pattern) {
      const RuleInstance& instance = instances_by_rule[i][pattern];
      tallies_[instance] = tallies[i][pattern];
      by_template_[instance.precondition].push_back(instance);
    }
  }
}

bool ExternalCountCache::contains(const RuleInstance& instance) const {
  return tallies_.contains(instance) &&
         (!needs_mirror(instance) || tallies_.contains(space_.get_mirror(instance)));
}

CountedRule ExternalCountCache::get_counted_rule(const RuleInstance& instance) const {
  const Tally& tally = tallies_.at(instance);
  return {instance, tally,
          is_valid(space_, criteria_, instance, tally) &&
              (!needs_mirror(instance) ||
               tallies_.at(space_.get_mirror(instance)).supporting_rows >= criteria_.min_rows)};
}

std::vector<CountResult> ExternalCountCache::count(std::span<const Candidate> batch,
                                                   const AcceptedRuleIndex& /*accepted_rules*/) {
  std::vector<CountResult> results(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    for (const RuleInstance& instance : by_template_[batch[i].precondition]) {
      if (batch[i].consequences[instance.consequence] && contains(instance) &&
          tallies_.at(instance).covered_rows > 0)
        results[i].rules.push_back(get_counted_rule(instance));
    }
  }
  return results;
}

}  // namespace ree
