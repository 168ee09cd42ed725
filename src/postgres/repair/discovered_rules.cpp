#include "postgres/repair/discovered_rules.h"

#include <cmath>
#include <map>

#include "postgres/expressions/lowering.h"
#include "postgres/runtime/subtransaction.h"
#include "ree/evaluation/dependency.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

// The third level takes most of the search's time, and few of its rules are true.
constexpr std::size_t kMaxSearchedPredicates = 2;

bool is_lookup_rule(const Rule& rule) {
  const Predicate& consequence = rule.consequence;
  return rule.tableau.empty() && consequence.form == Predicate::Form::kTerms &&
         rule.variables[consequence.right.var] != 0;
}

// The same for a saved rule and for its discovered form.
std::string make_rule_key(const RuleTree& rule) {
  RuleTree plain = inline_single_pattern(rule);
  for (RuleVariable& variable : plain.variables) variable.sql_name = variable.table;
  for_each_rule_node<ast::Constant>(
      plain, [](ast::Constant& constant) { constant.sql = format_string_literal(constant.text); });
  return deparse_rule(plain);
}

}  // namespace

DiscoveredRules::DiscoveredRules(Dataset& dataset, DiscoverOptions options) : dataset_(dataset) {
  options.max_predicates = kMaxSearchedPredicates;

  discovery_ = discover(dataset.db(), options, dataset.job());
  dataset.clear_alignments();
}

std::vector<Rule> DiscoveredRules::get_lookups() const {
  std::vector<Rule> rules;
  for (const FoundRule& found : discovery_.rules) {
    if (is_lookup_rule(found.rule)) rules.push_back(found.rule);
  }
  return rules;
}

void DiscoveredRules::add_constraints(std::span<const StoredRule> saved, bool is_repair,
                                      ConstraintBuilder& builder) const {
  std::map<std::string, const StoredRule*> saved_by_key;
  for (const StoredRule& stored : saved) {
    const StoredRule*& entry = saved_by_key[make_rule_key(stored.rule)];
    if (entry == nullptr || stored.status != "discovered") entry = &stored;
  }
  const auto add_rule = [&](RuleTree tree, double score) {
    clean::Constraint constraint;
    constraint.law_probability = score;
    constraint.reports_cells = !is_repair;
    StoredRule rule;
    if (const auto found = saved_by_key.find(make_rule_key(tree)); found != saved_by_key.end()) {
      if (found->second->status != "discovered") return;
      constraint.rule_id = found->second->id;
      rule.exemptions = found->second->exemptions;
    }
    rule.rule = std::move(tree);
    run_in_subtransaction([&] { builder.add_rule(rule, std::move(constraint)); });
  };
  // The score already counts a rule's violations against it, as the error model does again. A
  // generated form is rarely a mere tendency, so that is half undone.
  for (const ProposedRule& proposal : discovery_.proposals) {
    if (!proposal.is_declared) add_rule(proposal.rule, std::sqrt(proposal.total.score));
  }
  for (const FoundRule& found : discovery_.rules) {
    const Rule& rule = found.rule;

    if (!get_dependency_form(rule)) {
      add_rule(decompile_rule(dataset_.db(), rule), found.total.score);
    } else if (is_repair) {
      const auto known = saved_by_key.find(make_rule_key(decompile_rule(dataset_.db(), rule)));
      if (known == saved_by_key.end() || known->second->status != "rejected")
        builder.add_dependency(rule);
    }
  }
}

}  // namespace ree::pg
