#include "ree/discovery/explain.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>
#include <utility>

#include "discovery/pipeline.h"
#include "discovery/rule_lookup.h"
#include "ree/evaluation/row_evaluator.h"
#include "ree/evaluation/templates/exact_counter.h"
#include "ree/rule/deparse.h"

namespace ree {
namespace {

constexpr std::size_t kMaxListedDominators = 3;

class Explainer {
 public:
  Explainer(const Database& db, const DiscoverOptions& options, Job& job)
      : db_(db), job_(job), pipeline_(db, options, job) {}

  Explanation explain_concrete(const Rule& rule) {
    const Counts counts = measure_rule(db_, rule, job_);
    std::optional<Explanation> failure = check_thresholds(rule, counts);
    Explanation explanation = failure ? *std::move(failure) : explain_valid(rule);
    explanation.counts = counts;
    return explanation;
  }

  Explanation explain_template(Rule rule) {
    run_pipeline_once();
    std::optional<Pattern> example;
    for (const RankedRule& accepted : ranked_) {
      job_.check_interrupts();
      const auto pattern = match_pattern(rule, space_.to_concrete_rule(accepted.counted.instance));
      if (!example) example = pattern;
      if (pattern && accepted.is_kept()) rule.tableau.push_back(*pattern);
    }
    if (const std::size_t count = rule.tableau.size(); count > 0) {
      return {"found",
              std::format("It is in the result, with {} pattern{}.", count, count == 1 ? "" : "s"),
              {},
              measure_rule(db_, rule, job_)};
    }
    const char* const superlative = example ? "best" : "commonest";
    if (!example) example = find_frequent_pattern(db_, rule, job_);
    if (!example) return {"infrequent", R"(No row has a value for each "_".)"};
    const Rule concrete = instantiate(rule, *example);
    Explanation explanation = explain_concrete(concrete);
    explanation.reason = std::format("No pattern is in the result. The {} is {}. {}", superlative,
                                     deparse_rule(db_, concrete), explanation.reason);
    return explanation;
  }

 private:
  void run_pipeline_once() {
    if (std::exchange(has_run_, true)) return;
    pipeline_.select_rules();
    pipeline_.run_stage(Stage::kGenerators);
  }

  // Returns nullopt if the rule is frequent and confident.
  [[nodiscard]] std::optional<Explanation> check_thresholds(const Rule& rule,
                                                            const Counts& counts) const {
    const Criteria& criteria = pipeline_.problem.criteria;
    const bool on_one_row = rule.consequence.on_one_row();
    const std::uint64_t min_support = on_one_row ? criteria.min_rows : criteria.min_support;
    if (counts.support < min_support) {
      return {{"infrequent", std::format("Its support is {}, and {} is {}.", counts.support,
                                         on_one_row ? "min_rows" : "min_support", min_support)}};
    }
    std::set<Var> conditioned_variables;
    for (const Predicate& predicate : rule.precondition) {
      if (predicate.form != Predicate::Form::kConstant) continue;
      conditioned_variables.emplace(0);
      if (rule.variables[predicate.left.var] == 0) conditioned_variables.insert(predicate.left.var);
    }
    for (const Var var : conditioned_variables) {
      const std::size_t row_count = count_supporting_rows(db_, rule, var, job_);
      if (row_count >= criteria.min_rows) continue;
      return {{"infrequent", std::format("In its support t{} takes {} rows, and min_rows is {}.",
                                         std::size_t{var}, row_count, criteria.min_rows)}};
    }
    const double confidence = counts.confidence().value_or(0);
    if (confidence >= criteria.min_confidence) return std::nullopt;
    return {{"unconfident", std::format("Its confidence is {:g}, and min_confidence is {:g}.",
                                        confidence, criteria.min_confidence)}};
  }

  Explanation explain_valid(const Rule& rule) {
    run_pipeline_once();
    const Rule expected = canonical(rule);
    std::vector<Premise> premises;
    for (const RankedRule& accepted : ranked_) {
      job_.check_interrupts();
      premises.emplace_back(db_, space_.to_concrete_rule(accepted.counted.instance));
      if (canonical(premises.back().rule) == expected) return explain_accepted(accepted);
    }
    if (auto proof = chase(db_, rule, premises, [](std::size_t) { return true; })) {
      return {
          "implied",
          proof->empty() ? "It is true of any table." : "It follows from rules that were found.",
          resolve_premises(*proof)};
    }
    if (rule.precondition.empty()) {
      return {"not searched",
              "It is valid, but discovery finds a rule on one column only if \"predicates\" has "
              "not_null, domain, range or format. ree_add_rule saves it as it is."};
    }
    const std::optional<RuleInstance> instance = find_in_space(space_, rule);
    if (!instance || !pipeline_.significance) return explain_unsearched(instance.has_value());
    return explain_rejected(*instance, *pipeline_.significance);
  }

  // Repeats the tests of `policy` on a valid rule of the space that the search did not accept.
  [[nodiscard]] Explanation explain_rejected(const RuleInstance& instance,
                                             const SignificancePolicy& policy) const {
    const Template& precondition = instance.precondition;
    const Problem& problem = pipeline_.problem;
    if (space_.count_predicates(precondition, instance.consequence) <=
        problem.options.max_predicates) {
      const std::vector<CountedRule> counted_rules = count_with_parents(instance);
      if (counted_rules.empty()) return explain_unsearched(false);
      if (std::string reason;
          policy.should_reject_rule(counted_rules[0], std::span(counted_rules).subspan(1), &reason))
        return {"chance", std::move(reason)};
      if (auto premises = find_equivalences(instance, policy); !premises.empty()) {
        return {"implied",
                "One of its columns groups the rows just as another does, and rules name only "
                "that other one.",
                resolve_premises(premises)};
      }
      if (policy.get_dominance_filter().get_min_score(precondition, instance.consequence) >
          get_score(space_, counted_rules[0], problem.row_count))
        return explain_dominated(instance);
    }
    Candidate candidate{precondition,
                        space_.make_singleton_set(precondition.shape, instance.consequence)};
    policy.get_redundancy_filter().prune_subtree(candidate);
    policy.get_redundancy_filter().prune_candidate(candidate);
    if (candidate.consequences.any()) return explain_unsearched(true);
    return {"not searched",
            R"(It is valid, but of a kind that "reduce" leaves out because other rules say it )"
            "better."};
  }

  [[nodiscard]] Explanation explain_unsearched(bool in_space) const {
    return {"not searched", in_space && !pipeline_.discovery.exhaustive
                                ? "It is valid, but the search was not exhaustive."
                                : "It is valid, but outside the columns, predicates, "
                                  "max_predicates or max_variables of the search."};
  }

  [[nodiscard]] Explanation explain_accepted(const RankedRule& accepted) const {
    using enum CoverDecision::Kind;
    const auto& [kind, premises] = accepted.decision;
    if (kind == kKept) return {"found", "It is in the result."};
    if (kind == kExplained)
      return {"implied", "It follows from the rules that were selected before it."};
    if (kind == kTendency) {
      const auto [observations, violations, expected] = accepted.evidence;
      return {"chance", observations == 0
                            ? "It is more likely a tendency than a law: it has too many violations "
                              "for a rule of its form."
                            : std::format("It is more likely a tendency than a law: it has {:.0f} "
                                          "violations in {:.0f} independent cases, "
                                          "where {:.0f} are expected without it.",
                                          violations, observations, expected)};
    }
    if (kind == kDominated) return explain_dominated(accepted.counted.instance);
    return {"implied",
            kind == kImplied ? "It follows from rules that are about as exact."
                             : "It only spells out a dependency for one value.",
            resolve_premises(premises)};
  }

  [[nodiscard]] Explanation explain_dominated(const RuleInstance& instance) const {
    const DominanceFilter& filter = pipeline_.significance.value().get_dominance_filter();
    const Template& precondition = instance.precondition;
    Explanation explanation{
        "outranked",
        std::format("Simpler rules say more about this column: it needs a score of {:g}.",
                    filter.get_min_score(precondition, instance.consequence))};
    for (const RankedRule& kept : pipeline_.get_kept_rules()) {
      const RuleInstance& other = kept.counted.instance;
      if (explanation.because.size() < kMaxListedDominators &&
          space_.count_predicates(other.precondition, other.consequence) <
              space_.count_predicates(precondition, instance.consequence) &&
          filter.get_target(other.precondition.shape, other.consequence) ==
              filter.get_target(precondition.shape, instance.consequence))
        explanation.because.push_back(space_.to_concrete_rule(other));
    }
    return explanation;
  }

  // Returns the kept rules that the rules at these indexes of `ranked_` are, or follow from.
  [[nodiscard]] std::vector<Rule> resolve_premises(std::vector<std::size_t> queue) const {
    std::set<std::size_t> visited;
    std::vector<Rule> rules;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      if (!visited.insert(queue[next]).second) continue;
      const RankedRule& premise = ranked_[queue[next]];
      if (premise.is_kept()) rules.push_back(space_.to_concrete_rule(premise.counted.instance));
      queue.append_range(premise.decision.premises);
    }
    return rules;
  }

  // Returns the finding of `instance` and then those of its parents, or none if it is infrequent.
  [[nodiscard]] std::vector<CountedRule> count_with_parents(const RuleInstance& instance) const {
    std::vector<RuleInstance> instances{instance};
    for (const Weakening& weakening : get_single_weakenings(space_, instance.precondition)) {
      if (space_.is_admissible(weakening.weaker, instance.consequence))
        instances.push_back(weakening.apply(instance));
    }
    const ConsequenceSet consequence =
        space_.make_singleton_set(instance.precondition.shape, instance.consequence);
    std::vector<Candidate> batch;
    batch.reserve(instances.size());
    for (const RuleInstance& each : instances)
      batch.push_back({each.precondition, consequence, true});
    CountingWorkspace workspace(job_);
    ExactCounter counter(space_, RowSet::from_table(db_, space_), pipeline_.problem.criteria,
                         workspace);
    const std::vector<CountResult> outcomes = counter.count(batch, AcceptedRuleIndex(space_));
    std::vector<CountedRule> counted_rules;
    for (const auto& [expected, outcome] : std::views::zip(instances, outcomes)) {
      const auto found = std::ranges::find(outcome.rules, expected, &CountedRule::instance);
      if (found != outcome.rules.end()) counted_rules.push_back(*found);
      if (counted_rules.empty()) break;
    }
    return counted_rules;
  }

  // Returns the indexes of the accepted rules that relate an alias in `instance` to another column.
  [[nodiscard]] std::vector<std::size_t> find_equivalences(const RuleInstance& instance,
                                                           const SignificancePolicy& policy) const {
    std::vector attributes{space_.get_consequence(instance).attribute};
    for (std::size_t i = 0; i < instance.values.size(); ++i)
      attributes.push_back(space_.get_atom(instance.precondition, i).attribute);
    std::vector<std::size_t> indexes;
    for (std::size_t i = 0; i < ranked_.size(); ++i) {
      const Template& precondition = ranked_[i].counted.instance.precondition;
      if (precondition.atoms.size() != 1) continue;
      const std::optional<AttributeId> determinant = space_.get_atom(precondition, 0).attribute;
      if (policy.get_redundancy_filter().is_alias(determinant) &&
          std::ranges::contains(attributes, determinant))
        indexes.push_back(i);
    }
    return indexes;
  }

  const Database& db_;
  Job& job_;
  Pipeline pipeline_;  // run only if the counts alone give no verdict
  const PredicateSpace& space_ = pipeline_.space;
  const std::vector<RankedRule>& ranked_ = pipeline_.ranked;
  bool has_run_ = false;
};

}  // namespace

Explanation explain(const Database& db, const DiscoverOptions& options, const Rule& rule,
                    Job& job) {
  Explainer explainer(db, options, job);
  return rule.slots().empty() ? explainer.explain_concrete(rule) : explainer.explain_template(rule);
}

}  // namespace ree
