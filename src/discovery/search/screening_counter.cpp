#include "discovery/search/screening_counter.h"

#include <algorithm>
#include <cmath>

#include "discovery/parameters.h"
#include "discovery/selection/score.h"
#include "discovery/selection/significance.h"
#include "ree/common/statistics.h"
#include "ree/discovery/thresholds.h"
#include "ree/sampling/parameters.h"

namespace ree {
namespace {

Criteria get_screening_criteria(const Criteria& table, double ratio) {
  const auto scale = [](double confidence) {
    return scale_error_rate(confidence, kDiscovery.screening_error_factor);
  };
  return {get_count_lower_bound(static_cast<double>(table.min_support) * ratio * ratio,
                                kSampling.pair_cluster_size),
          // A row counts for a pairwise rule only if the sample has one of its partners too.
          get_count_lower_bound(static_cast<double>(table.min_rows) * ratio * ratio, 1),
          scale(table.min_confidence), table.min_gain.transform(scale),
          table.repeats_per_row * ratio};
}

RowSet draw_screening_rows(const Problem& problem, const PredicateSpace& space,
                           const RowSamplingKeys& keys, double ratio, Job& job) {
  RowSet rows =
      RowSet::from_sample(space, sample_uniformly(keys, ratio, problem.options.seed, job), job);
  rows.is_sample = false;  // so that the SignificanceBounds apply to its row counts
  rows.db = &problem.db;   // for the rows of a self-join's other variable
  rows.weight = kSampling.row_estimate_factor / ratio;
  return rows;
}

}  // namespace

std::optional<double> choose_screening_ratio(const Problem& problem) {
  const DiscoverOptions& options = problem.options;
  const bool is_automatic = options.sampling == Sampling::kAuto &&
                            options.pruning == Pruning::kAuto && !options.sample_ratio &&
                            !options.rounds && !options.recall && !options.min_rows &&
                            !options.min_support;
  if (!is_automatic || !options.reduce || problem.search_depths.empty() ||
      problem.row_count != problem.db.tables[0].rows)
    return std::nullopt;
  const double ratio = kDiscovery.screening_rows_factor / std::sqrt(problem.row_count);
  return ratio <= kDiscovery.max_screening_ratio ? std::optional(ratio) : std::nullopt;
}

ScreeningCounter::ScreeningCounter(const Problem& problem, const PredicateSpace& space,
                                   const RowSamplingKeys& keys, double ratio,
                                   const SearchPolicy& policy, CandidateCounter& table_counter,
                                   Job& job)
    : space_(space),
      min_evidence_(policy.get_min_log_likelihood_ratios()),
      min_rows_(get_count_lower_bound(static_cast<double>(problem.criteria.min_rows) * ratio, 1)),
      criteria_(get_screening_criteria(problem.criteria, ratio)),
      table_counter_(table_counter),
      workspace_(job),
      sample_counter_(space, draw_screening_rows(problem, space, keys, ratio, job), criteria_,
                      workspace_),
      validator_(problem.db, space, sample_counter_, *this, unused_result_, job),
      odds_(problem.odds) {}

bool ScreeningCounter::should_reject_rule(const CountedRule& rule,
                                          std::span<const CountedRule> parents,
                                          std::string* /*reason*/) const {
  const Template& t = rule.instance.precondition;
  const double rate = get_row_agreement(rule.tally);
  const auto improves_on = [&](double baseline, double min_gain) {
    const double floor = odds_.get_confidence_floor(space_, t, baseline);
    return get_gain(rate, baseline) >= min_gain &&
           1 - rate <= kDiscovery.screening_error_factor * (1 - floor) &&
           count_checked_rows(space_, t, rule.tally) * get_kl_divergence(rate, baseline) >=
               min_evidence_[t.atoms.size()];
  };
  const double chance = space_.get_chance_confidence(rule.instance);
  const bool may_lack_partners = space_.shapes[t.shape].is_pairwise() &&
                                 rule.tally.largest_degree < kDiscovery.min_unsplit_degree;
  return (!may_lack_partners && rule.tally.covered_rows < min_rows_) ||
         !improves_on(chance, t.atoms.size() == 1 ? criteria_.get_required_gain(chance)
                                                  : *criteria_.min_gain) ||
         !std::ranges::all_of(parents, [&](const CountedRule& parent) {
           return improves_on(get_row_agreement(parent.tally), get_min_gain_over_parent(criteria_));
         });
}

std::vector<CountResult> ScreeningCounter::count(std::span<const Candidate> batch,
                                                 const AcceptedRuleIndex& accepted_rules) {
  std::vector<Candidate> remaining(std::from_range, batch);  // for the table
  std::vector<Candidate> screened;
  HashMap<Template, std::size_t> indexes;  // in `batch`
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (!has_only_attributes(space_, batch[i]) || !space_.is_groupable(batch[i].precondition))
      continue;
    indexes.emplace(batch[i].precondition, i);
    remaining[i].consequences.reset();
    screened.push_back(batch[i]);
    // RowSet::weight scales the rows of a single-row rule only.
    if (space_.shapes[batch[i].precondition.shape].is_pairwise())
      screened.back().required_rows.clear();
  }

  std::vector<CountResult> results(batch.size());
  std::vector<CountedRule> rules;
  std::vector<CountResult> sampled = sample_counter_.count(screened, accepted_rules);
  for (std::size_t i = 0; i < screened.size(); ++i) {
    CountResult& result = results[indexes.at(screened[i].precondition)];
    result.coverage = sampled[i].coverage;
    if (result.coverage) result.coverage->sample = SIZE_MAX;
    if (screened[i].report_all) {
      result.rules = std::move(sampled[i].rules);
    } else {
      rules.append_range(sampled[i].rules);
    }
    // A parent serves for its error rate only. With sampled counts, it must not become a rule.
    for (CountedRule& parent : result.rules) parent.valid = false;
  }
  for (const CountedRule* rule : validator_.filter_rules(rules)) {
    remaining[indexes.at(rule->instance.precondition)].consequences.set(rule->instance.consequence);
  }

  SubBatch survivors;
  for (std::size_t i = 0; i < batch.size(); ++i) survivors.add(i, std::move(remaining[i]));
  std::vector<CountResult> counted = table_counter_.count(survivors.candidates, accepted_rules);
  for (std::size_t i = 0; i < counted.size(); ++i)
    results[survivors.indexes[i]] = std::move(counted[i]);
  return results;
}

}  // namespace ree
