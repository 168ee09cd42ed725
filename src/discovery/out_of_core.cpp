// Each round has three steps:
//   1. Search the sample with relaxed thresholds, and compute the cover.
//   2. Count the kept rules and all their weaker instances on the table. A dependency that they
//      imply is counted too if they turn out less exact than it appeared.
//   3. Validate those instances again, by their exact tallies.
// An instance that fails in step 3 may have subsumed others in step 1, so the next round excludes
// it.
#include "ree/discovery/out_of_core.h"

#include <algorithm>
#include <set>
#include <utility>

#include "discovery/out_of_core_tableaux.h"
#include "discovery/pipeline.h"
#include "discovery/search/rule_validator.h"
#include "discovery/selection/score.h"
#include "ree/common/error.h"
#include "ree/sampling/parameters.h"
#include "ree/sampling/sampled_counter.h"

namespace ree {
namespace {

class OutOfCoreSearch {
 public:
  OutOfCoreSearch(const Database& db, const StreamingSample& sample, ExternalTable& table,
                  const DiscoverOptions& options, Job& job)
      : sample_(sample), table_(table), job_(job), pipeline_(db, options, job) {
    pipeline_.problem.set_row_count(sample.table_rows);
    pipeline_.problem.uniform_rows = sample.generator_rows;
    exact_criteria_ = pipeline_.problem.criteria;
    relaxed_criteria_ =
        get_streaming_criteria(exact_criteria_, sample.ratio, sample.ratio * sample.ratio);
    pipeline_.discovery.sample = {Sampling::kGroups, sample.ratio, 0};
  }

  Discovery discover() && {
    find_predicates();
    HashSet<RuleInstance> refuted;
    const auto counter = make_streaming_sample_counter(pipeline_.problem.db, pipeline_.space,
                                                       exact_criteria_, sample_, refuted, job_);
    ExternalCountCache cache(pipeline_.space, exact_criteria_, table_);
    for (bool is_done = false;
         !is_done && pipeline_.discovery.sample.rounds < kSampling.max_streaming_rounds;) {
      ++pipeline_.discovery.sample.rounds;
      try {
        propose_rules(*counter);
        confirm_rules(cache);
        if (propose_implied(cache)) confirm_rules(cache);
      } catch (const DeadlineExceeded&) {
        timed_out_ = true;
      }
      job_.set_deadline(std::nullopt);
      const std::vector<RuleInstance> failed = validate_proposed(cache);
      refuted.insert(failed.begin(), failed.end());
      is_done = failed.empty() || timed_out_;
    }
    pipeline_.run_stage(Stage::kSelection);
    pipeline_.run_stage_until_deadline(Stage::kGenerators);
    pipeline_.discovery.exhaustive = false;
    pipeline_.count_rules = [&](const std::vector<Rule>& rules) {
      return table_.count_rules(rules);
    };
    Discovery discovery = pipeline_.finish();
    if (!discovery.timed_out) complete_tableaux(discovery, proposed_set_, table_, pipeline_);
    return discovery;
  }

 private:
  void set_thresholds(const Criteria& criteria, std::size_t rows) {
    pipeline_.problem.criteria = criteria;
    pipeline_.problem.row_count = rows;
  }

  // Rare values are overrepresented in memory, so value frequencies come from the uniform sample.
  void find_predicates() {
    set_thresholds(relaxed_criteria_, pipeline_.problem.db.tables[0].rows);
    pipeline_.run_stage(Stage::kPredicates);
    job_.parallel_for(pipeline_.space.attributes.size(), [&](std::size_t id) {
      Attribute& attribute = pipeline_.space.attributes[id];
      Attribute unbiased(attribute.codes.gather_rows(sample_.uniform.rows), attribute.hashes);
      unbiased.codes = attribute.codes;
      unbiased.distinct_count = attribute.distinct_count;
      unbiased.agreeing_pairs = attribute.agreeing_pairs;
      attribute = std::move(unbiased);
    });
  }

  // Proposes all patterns of each kept tableau, because exact counts may change the cover. The
  // search gets half of the remaining time, since only confirmed rules can be returned.
  void propose_rules(CandidateCounter& counter) {
    set_thresholds(relaxed_criteria_, sample_.uniform.rows.size());
    const std::optional<Clock::time_point> deadline = pipeline_.problem.options.deadline;
    if (deadline) job_.set_deadline(*deadline - (*deadline - Clock::now()) / 2);
    {
      const PhaseTimer phase(pipeline_.discovery, "search", job_);
      pipeline_.search_with_counter(counter, Pruning::kNone);
    }
    job_.set_deadline(deadline);
    timed_out_ = pipeline_.search.timed_out;
    frequent_templates_ = pipeline_.search.frequent_templates;
    pipeline_.run_stage(Stage::kSelection);
    HashSet<RuleInstance> tableaux;
    for (const RankedRule& kept : pipeline_.get_kept_rules())
      tableaux.insert(remove_constants(kept.counted.instance));
    for (const RankedRule& ranked : pipeline_.ranked) {
      const RuleInstance& instance = ranked.counted.instance;
      // A rule with one constant on one row is cheap to count, and a premise for many others.
      const bool is_basic = ranked.rule.variables.size() == 1 &&
                            instance.precondition.atoms.size() == 1 &&
                            ranked.rule.precondition[0].op == Op::kEq;
      if ((is_basic || tableaux.contains(remove_constants(instance))) &&
          proposed_set_.insert(instance).second)
        proposed_.push_back(instance);
    }
    job_.set_deadline(deadline);
  }

  // Proposes the implied dependencies that have a less exact premise. Returns whether there were
  // any.
  bool propose_implied(const ExternalCountCache& cache) {
    const std::size_t before = proposed_.size();
    for (std::size_t i = 0; i < pipeline_.ranked.size(); ++i) {
      const CountedRule& implied = pipeline_.ranked[i].counted;
      if (pipeline_.ranked[i].decision.kind != CoverDecision::Kind::kImplied ||
          pipeline_.space.has_condition(implied.instance.precondition))
        continue;
      const bool has_weaker_premise =
          std::ranges::any_of(pipeline_.ranked[i].decision.premises, [&](std::size_t j) {
            const RuleInstance& premise = pipeline_.ranked[j].counted.instance;
            return cache.contains(premise) &&
                   get_row_agreement(cache.get_counted_rule(premise).tally) <
                       get_row_agreement(implied.tally);
          });
      if (has_weaker_premise && proposed_set_.insert(implied.instance).second)
        proposed_.push_back(implied.instance);
    }
    return proposed_.size() > before;
  }

  // Returns, for each `<> constant` of the instance, a rule whose support is the rows with that
  // value.
  [[nodiscard]] std::vector<Rule> get_excluded_value_rules(const RuleInstance& instance) const {
    std::vector<Rule> rules;
    const Rule rule = pipeline_.space.to_concrete_rule(instance);
    for_each_predicate(rule, [&](const Predicate& p) {
      if (p.form != Predicate::Form::kConstant || p.op != Op::kNe || p.left.var != 0) return;
      rules.push_back({{TableId{}}, {}, Predicate::with_constant(p.left, Op::kEq, p.constant), {}});
    });
    return rules;
  }

  // Only frequent constants are admissible after `<>`, but the relaxed thresholds admit more.
  void drop_rare_exclusions() {
    std::set<Rule> rare;
    for (const RuleInstance& instance : std::span(proposed_).subspan(validated_count_)) {
      for (Rule& rule : get_excluded_value_rules(instance)) rare.insert(std::move(rule));
    }
    const std::vector<Rule> rules(rare.begin(), rare.end());
    const std::vector<Counts> counts = table_.count_rules(rules);
    for (std::size_t i = 0; i < rules.size(); ++i) {
      if (counts[i].support >= exact_criteria_.min_rows) rare.erase(rules[i]);
    }
    std::erase_if(proposed_, [&](const RuleInstance& instance) {
      return std::ranges::any_of(get_excluded_value_rules(instance),
                                 [&](const Rule& rule) { return rare.contains(rule); });
    });
  }

  void confirm_rules(ExternalCountCache& cache) {
    const PhaseTimer phase(pipeline_.discovery, "confirm", job_);
    drop_rare_exclusions();
    const RuleValidator validator(pipeline_.problem.db, pipeline_.space, cache,
                                  pipeline_.accept_all, pipeline_.search, job_);
    for (const RuleInstance& instance : proposed_) {
      job_.check_interrupts();
      cache.request_tally(instance);
      for (const RuleInstance& weaker : validator.get_weaker_instances(instance, true))
        cache.request_tally(weaker);
    }
    cache.fetch_tallies();
  }

  // Returns the proposed instances that fail for the first time.
  std::vector<RuleInstance> validate_proposed(ExternalCountCache& cache) {
    set_thresholds(exact_criteria_, sample_.table_rows);
    SearchPolicy& policy = pipeline_.reset_search();
    RuleValidator validator(pipeline_.problem.db, pipeline_.space, cache, policy, pipeline_.search,
                            job_);
    const auto is_counted = [&](const RuleInstance& instance) { return cache.contains(instance); };
    std::vector<CountedRule> rules;
    for (const RuleInstance& instance : proposed_) {
      job_.check_interrupts();
      if (is_counted(instance) &&
          std::ranges::all_of(validator.get_weaker_instances(instance, true), is_counted)) {
        rules.push_back(cache.get_counted_rule(instance));
      } else {
        timed_out_ = true;
      }
    }
    std::ranges::stable_sort(rules, {}, [](const CountedRule& rule) {
      return std::pair(rule.instance.precondition.shape, rule.instance.precondition.atoms);
    });
    validator.validate_candidates(std::move(rules));
    pipeline_.search.frequent_templates = frequent_templates_;
    pipeline_.search.timed_out = timed_out_;

    std::vector<RuleInstance> failed;
    for (; validated_count_ < proposed_.size(); ++validated_count_) {
      if (!validator.get_accepted_rules().contains(proposed_[validated_count_]))
        failed.push_back(proposed_[validated_count_]);
    }
    return failed;
  }

  const StreamingSample& sample_;
  ExternalTable& table_;
  Job& job_;
  Pipeline pipeline_;
  Criteria exact_criteria_;
  Criteria relaxed_criteria_;
  std::vector<RuleInstance> proposed_;  // in any round
  HashSet<RuleInstance> proposed_set_;
  std::size_t validated_count_ = 0;
  std::uint64_t frequent_templates_ = 0;
  bool timed_out_ = false;
};

}  // namespace

Discovery discover_out_of_core(const Database& db, const StreamingSample& sample,
                               ExternalTable& table, const DiscoverOptions& options, Job& job) {
  return OutOfCoreSearch(db, sample, table, options, job).discover();
}

}  // namespace ree
