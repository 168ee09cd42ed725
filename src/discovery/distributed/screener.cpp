#include "discovery/distributed/screener.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "discovery/distributed/parameters.h"
#include "discovery/search/lattice.h"
#include "discovery/selection/score.h"
#include "ree/discovery/distributed/prminer.h"
#include "ree/sampling/sampled_counter.h"

namespace ree {

std::string SearchSummary::serialize() const {
  BinaryWriter writer;
  rows.write_to(writer);
  write_space_keys(writer, keys);
  writer.write_varint(criteria.min_support);
  writer.write_varint(criteria.min_rows);
  writer.write_double(criteria.repeats_per_row);
  write_sample_plan(writer, plan);
  return writer.bytes();
}

// The criteria's other members follow from the options, which the worker has.
SearchSummary SearchSummary::deserialize(std::string_view bytes) {
  BinaryReader reader = make_message_reader(bytes);
  SearchSummary summary{RowSketch(reader), read_space_keys(reader), {}, {}};
  summary.criteria.min_support = reader.read_varint();
  summary.criteria.min_rows = reader.read_varint();
  reader.require(summary.criteria.min_support > 0 && summary.criteria.min_rows > 0);
  summary.criteria.repeats_per_row = reader.read_double(0, UINT32_MAX);
  summary.plan = read_sample_plan(reader);
  return summary;
}

Screener::Screener(const Database& db, const DiscoverOptions& options,
                   const SearchSummary& coordinator, double drift, Job& job)
    : criteria_(coordinator.criteria),
      drift_(drift * kScreening.estimate_factor),
      row_count_(static_cast<double>(db.tables[0].rows)),
      options_(options),
      pipeline_(db, options_, job),
      coordinator_space_(make_skeleton_space(coordinator.keys)) {
  criteria_.min_confidence = options.min_confidence;
  criteria_.min_gain = pipeline_.problem.criteria.min_gain;
  // With the relaxed thresholds, this space has the constants that are frequent in the other.
  const Criteria relaxed = relax_criteria();
  pipeline_.problem.criteria.min_support = relaxed.min_support;
  pipeline_.problem.criteria.min_rows = relaxed.min_rows;
  pipeline_.run_stage(Stage::kPredicates);
  translation_.emplace(coordinator.keys, compute_space_keys(db, pipeline_.space));
  counter_ =
      make_sampled_counter(db, pipeline_.space, relaxed, coordinator.plan, true, options.seed, job);
}

// Returns how many of a rule's rows are assumed to differ at most.
double Screener::bound_differing_rows(double rule_rows) const {
  const double burst =
      std::max(kScreening.min_burst_rows,
               kScreening.burst_fraction * static_cast<double>(criteria_.min_rows));
  return std::min(std::ceil(drift_ * row_count_) + 1,
                  kScreening.share_factor * drift_ * rule_rows + burst);
}

// Returns how far those rows can move the rule's confidence, by pairs or by rows. A row is in the
// bindings of its own and in those of its partners.
double Screener::get_rate_margin(const Tally& tally) const {
  const auto bindings = static_cast<double>(tally.counts.support + tally.counts.violations);
  return 2 * bound_differing_rows(static_cast<double>(tally.covered_rows)) *
         static_cast<double>(tally.largest_degree) / std::max(bindings, 1.0);
}

// The margins are those of the smallest frequent pattern.
Criteria Screener::relax_criteria() const {
  const auto min_rows = static_cast<double>(criteria_.min_rows);
  const double differing_fraction = std::min(1.0, bound_differing_rows(min_rows) / min_rows);
  const double kept = 1 - differing_fraction;
  const auto scale = [](std::uint64_t count, double factor) {
    return static_cast<std::uint64_t>(std::clamp(static_cast<double>(count) * factor, 1.0, 1e19));
  };
  Criteria relaxed = criteria_;
  relaxed.min_rows = scale(criteria_.min_rows, kept);
  relaxed.min_support = scale(criteria_.min_support, kept * kept);
  relaxed.confidence_margin = 2 * differing_fraction;
  relaxed.min_confidence = std::max(0.0, criteria_.min_confidence - relaxed.confidence_margin);
  relaxed.repeats_per_row *= kept * kept;
  return relaxed;
}

// The result has only the consequences that can be translated.
std::optional<Candidate> Screener::translate_candidate(const Candidate& candidate) const {
  const std::optional<Template> t = translation_.value().translate_template(candidate.precondition);
  if (!t || candidate.report_all) return std::nullopt;
  Candidate result{*t, ConsequenceSet(pipeline_.space.shapes[t->shape].consequences.size())};
  result.required_rows.resize(result.consequences.size());
  for_each_member(candidate.consequences, [&](ConsequenceId id) {
    const auto own_id = translation_->translate_consequence(candidate.precondition.shape, id);
    if (!own_id) return;
    result.consequences.set(*own_id);
    const double rows = candidate.required_rows[id];
    result.required_rows[*own_id] =
        static_cast<std::uint32_t>(std::max(0.0, rows - bound_differing_rows(rows)));
  });
  return result;
}

// Applies the margin of this rule, which is narrower than that of the counter if the rule is large.
bool Screener::may_reach_confidence(const CountedRule& rule) const {
  const double chance = pipeline_.space.get_chance_confidence(rule.instance);
  const double margin = get_rate_margin(rule.tally) + 2 * drift_;  // `chance` differs too
  if (!rule.valid ||
      rule.tally.counts.confidence().value_or(0) + margin < criteria_.get_confidence_floor(chance))
    return false;
  if (!criteria_.min_gain) return true;
  // SignificancePolicy requires the same gain when small groups have more weight.
  const double group_margin = 2 *
                              bound_differing_rows(static_cast<double>(rule.tally.covered_rows)) /
                              std::max(rule.tally.damped_rows.value(), 1.0);
  return get_group_agreement(rule.tally) + margin + group_margin >=
         chance + criteria_.get_required_gain(chance) * (1 - chance);
}

bool Screener::may_improve_on(const CountedRule& rule, const RuleInstance& parent) const {
  const auto found = parent_tallies_.find(parent);
  if (found == parent_tallies_.end()) return true;
  const auto get_margin = [&](const Tally& tally) {
    const auto rows = static_cast<double>(tally.covered_rows);
    return 2 * bound_differing_rows(rows) / std::max(rows, 1.0);
  };
  const double min_error_rate = 1 - get_row_agreement(rule.tally) - get_margin(rule.tally);
  const double max_parent_rate = 1 - get_row_agreement(found->second) + get_margin(found->second);
  return min_error_rate <= (1 - get_min_gain_over_parent(criteria_)) * max_parent_rate;
}

void Screener::count_parents(std::span<const RuleInstance> parents) {
  const PredicateSpace& space = pipeline_.space;
  HashMap<Template, ConsequenceSet> missing;
  for (const RuleInstance& parent : parents) {
    const Template& t = parent.precondition;
    if (!counted_parents_.emplace(t, parent.consequence).second) continue;
    missing.try_emplace(t, space.shapes[t.shape].consequences.size())
        .first->second.set(parent.consequence);
  }
  std::vector<Candidate> batch;
  for (auto& [t, consequences] : missing) batch.push_back({t, std::move(consequences), true});
  for (const CountResult& result : counter_->count(batch, AcceptedRuleIndex(space))) {
    for (const CountedRule& rule : result.rules) parent_tallies_.emplace(rule.instance, rule.tally);
  }
}

// With `reduce`, most valid instances are rejected for adding too little to a parent. Confirming
// them and counting their parents would be most of the coordinator's work.
void Screener::drop_rules_explained_by_parents(std::span<CountResult> results) {
  const PredicateSpace& space = pipeline_.space;
  for (std::size_t round = 0; round < 2 * kMaxAtoms; ++round) {
    std::vector<CountedRule*> rules;
    std::vector<RuleInstance> parents;
    for (CountResult& result : results) {
      pipeline_.job.check_interrupts();
      if (result.rules.empty()) continue;
      const Template& t = result.rules[0].instance.precondition;
      const std::vector<Weakening> weakenings = get_single_weakenings(space, t);
      if (!space.is_groupable(t) || round >= weakenings.size()) continue;
      for (CountedRule& rule : result.rules) {
        if (!rule.valid || !space.get_consequence(rule.instance).attribute ||
            !space.is_admissible(weakenings[round].weaker, rule.instance.consequence))
          continue;
        rules.push_back(&rule);
        parents.push_back(weakenings[round].apply(rule.instance));
      }
    }
    count_parents(parents);
    for (std::size_t i = 0; i < rules.size(); ++i)
      rules[i]->valid = may_improve_on(*rules[i], parents[i]);
  }
}

std::vector<ScreeningResult> Screener::screen_batch(std::span<const Candidate> batch,
                                                    std::span<const RuleInstance> accepted_rules) {
  const PredicateSpace& space = pipeline_.space;
  const SpaceTranslation& translation = translation_.value();
  AcceptedRuleIndex own_rules(space);
  for (const RuleInstance& rule : accepted_rules) {
    if (const auto instance = translation.translate_instance(rule)) own_rules.add(*instance);
  }
  const Lattice lattice(space, options_.max_predicates, pipeline_.problem.max_variables);
  std::vector<ScreeningResult> results;
  std::vector<Candidate> own_batch;
  std::vector<std::size_t> indexes;
  for (const Candidate& candidate : batch) {
    std::optional<Candidate> own = translate_candidate(candidate);
    if (own && lattice.contains(*own)) {
      own_batch.push_back(std::move(*own));
      indexes.push_back(results.size());
    }
    results.push_back(
        {candidate.consequences, {{}, ConsequenceSet(candidate.consequences.size()), {}}});
  }

  std::vector<CountResult> counted = counter_->count(own_batch, own_rules);
  for (CountResult& result : counted)
    std::erase_if(result.rules,
                  [&](const CountedRule& rule) { return !may_reach_confidence(rule); });
  if (criteria_.min_gain) drop_rules_explained_by_parents(counted);

  for (std::size_t i = 0; i < counted.size(); ++i) {
    const Candidate& candidate = batch[indexes[i]];
    auto& [survivors, refuted] = results[indexes[i]];
    if (const auto& coverage = counted[i].coverage; coverage && coverage->patterns == 0) {
      survivors.reset();
      refuted.coverage = coverage;
      continue;
    }
    ConsequenceSet has_rule(own_batch[i].consequences.size());
    for (const CountedRule& rule : counted[i].rules) {
      if (rule.valid) has_rule.set(rule.instance.consequence);
    }
    for_each_member(candidate.consequences, [&](ConsequenceId id) {
      const auto own_id = translation.translate_consequence(candidate.precondition.shape, id);
      if (!own_id) return;
      survivors[id] = has_rule[*own_id];
      refuted.exhausted[id] = !counted[i].exhausted.empty() && counted[i].exhausted[*own_id];
    });
  }
  return results;
}

}  // namespace ree
