#include "discovery/selection/dominance_filter.h"

#include <algorithm>
#include <functional>

#include "discovery/parameters.h"
#include "discovery/pipeline.h"

namespace ree {
namespace {

double get_score_cutoff(std::vector<double>& scores, DiscoveryParameters::Dominance dominance) {
  if (scores.size() < dominance.rule_count) return 0;
  const auto nth = scores.begin() + static_cast<std::ptrdiff_t>(dominance.rule_count - 1);
  std::ranges::nth_element(scores, nth, std::greater());
  return std::min(*nth, dominance.safe_score);
}

}  // namespace

DominanceFilter::Target DominanceFilter::get_target(ShapeId shape,
                                                    ConsequenceId consequence) const {
  const Predicate& predicate = space_.shapes[shape].consequences[consequence].predicate;
  return {predicate.left.column, predicate.op, predicate.matcher};
}

void DominanceFilter::add_rule(const CountedRule& accepted) {
  const Template& t = accepted.instance.precondition;
  const ConsequenceId consequence = accepted.instance.consequence;
  const std::size_t size = space_.count_predicates(t, consequence);
  accumulators_[{t, consequence}].add_pattern(space_, accepted);
  double& max_score = max_scores_[{size, get_target(t.shape, consequence), space_.get_ranks(t)}];
  max_score = std::max(max_score, get_template_score(t, consequence));
  erase_if(min_score_cache_, [&](const auto& entry) { return entry.first.second > size; });
}

double DominanceFilter::get_template_score(const Template& t, ConsequenceId consequence) const {
  return accumulators_.at({t, consequence}).get_score(row_count_);
}

double DominanceFilter::get_min_score(const Target& target, std::size_t predicate_count) const {
  const auto [entry, is_new] = min_score_cache_.try_emplace({target, predicate_count}, 0);
  if (!is_new) return entry->second;
  std::vector<double> target_scores;
  std::vector<double> all_scores;
  for (const auto& [key, score] : max_scores_) {
    if (std::get<std::size_t>(key) >= predicate_count) break;
    all_scores.push_back(score);
    if (std::get<Target>(key) == target) target_scores.push_back(score);
  }
  return entry->second = std::max(get_score_cutoff(target_scores, kDiscovery.same_target),
                                  get_score_cutoff(all_scores, kDiscovery.any_target));
}

// A template is scored over its kept patterns, and compared with all the accepted rules.
void drop_dominated_rules(Pipeline& pipeline) {
  if (!pipeline.significance) return;
  const DominanceFilter& accepted = pipeline.significance->get_dominance_filter();
  DominanceFilter kept(pipeline.space, pipeline.problem.row_count);
  for (const RankedRule& rule : pipeline.get_kept_rules()) kept.add_rule(rule.counted);
  for (RankedRule& rule : pipeline.ranked) {
    const RuleInstance& instance = rule.counted.instance;
    if (rule.is_kept() && kept.get_template_score(instance.precondition, instance.consequence) <
                              accepted.get_min_score(instance.precondition, instance.consequence))
      rule.decision.kind = CoverDecision::Kind::kDominated;
  }
}

// The cover drops patterns, which lowers the scores of their templates.
void recheck_dominance(Pipeline& pipeline) { drop_dominated_rules(pipeline); }

}  // namespace ree
