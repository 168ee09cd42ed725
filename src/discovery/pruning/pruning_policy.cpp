// Every candidate is tested on a sample before it is counted. Candidates with fewer than
// min_pruned_predicates predicates are counted regardless, so they are training examples with exact
// labels. The model is trained when the first pruned level begins. From then on, a candidate is
// counted only if it survives the sample, and is either certain or accepted by the model.
#include "discovery/pruning/pruning_policy.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "discovery/pruning/parameters.h"
#include "discovery/pruning/sample_environment.h"

namespace ree {

PruningPolicy::PruningPolicy(const Problem& problem, const PredicateSpace& space, Pruning method,
                             SearchPolicy& inner, PairSampler& sampler, Job& job)
    : problem_(problem),
      space_(space),
      method_(method),
      inner_(inner),
      job_(job),
      sampler_(sampler),
      estimator_(problem, space, sampler) {
  if (method != Pruning::kProbe)
    model_ = CorrelationModel::deserialize(problem.options.pruning_model, get_training_context());
}

TrainingContext PruningPolicy::get_training_context() const {
  const DiscoverOptions& options = problem_.options;
  TrainingContext context;
  const auto add = [&](std::uint64_t part) { context.search = mix_bits(context.search + part); };
  const auto add_statistic = [&](double statistic) {
    context.statistics.push_back(static_cast<float>(std::log(statistic)));
  };
  add(options.seed);
  add(options.reduce ? 1 : 0);
  add(std::bit_cast<std::uint64_t>(options.min_confidence));
  for (const Shape& shape : space_.shapes) {
    add(shape.atoms.size());
    add(shape.consequences.size());
  }
  const auto rows = static_cast<double>(problem_.row_count + 1);
  add_statistic(rows);
  add_statistic(static_cast<double>(problem_.criteria.min_rows));
  add_statistic(static_cast<double>(problem_.criteria.min_support));
  // The offsets keep small statistics from changing by a large factor.
  for (const Attribute& attribute : space_.attributes) {
    add_statistic(static_cast<double>(attribute.distinct_count) + 10);
    add_statistic(static_cast<double>(attribute.non_null_rows) / rows + 0.1);
    add_statistic(attribute.agreement + 0.01);
  }
  return context;
}

const PruningPolicy::Requirements& PruningPolicy::get_requirements(const Template& t) {
  const bool has_condition = space_.has_condition(t);
  const bool has_inequality = std::ranges::any_of(space_.get_atoms(t), &Atom::is_inequality);
  const auto [entry, is_new] =
      requirements_.try_emplace({t.shape, t.atoms.size(), std::hash<RoleSet>()(space_.get_roles(t)),
                                 has_condition, has_inequality});
  Requirements& requirements = entry->second;
  if (!is_new) return requirements;
  Candidate unrestricted{t, estimator_.get_estimable(t.shape)};
  inner_.skip_consequences(unrestricted);
  unrestricted.required_rows.resize(unrestricted.consequences.size());
  // In groups of two rows, the sampler counts only half of the rows.
  const std::uint64_t frequent =
      has_condition ? problem_.criteria.min_rows / (space_.shapes[t.shape].is_pairwise() ? 2 : 1)
                    : 0;
  for (ConsequenceId id; id < unrestricted.required_rows.size(); ++id) {
    const std::uint64_t rows = std::max<std::uint64_t>(unrestricted.required_rows[id], frequent);
    requirements.required_fractions.push_back(static_cast<float>(rows) /
                                              static_cast<float>(problem_.row_count));
    requirements.prunable.push_back(
        (has_inequality || space_.count_predicates(t, id) >= kPruning.min_pruned_predicates) &&
        estimator_.get_estimable(t.shape)[id]);
    requirements.attainable.push_back(rows < problem_.row_count || !requirements.prunable[id]);
  }
  return requirements;
}

void PruningPolicy::train_model() {
  RandomGenerator random(problem_.options.seed);
  SampleEnvironment environment(space_, estimator_, [&](const Template& t) {
    return std::span<const float>(get_requirements(t).required_fractions);
  });
  model_ = learn_rl(environment, examples_, random, job_);
  trained_model_ = model_->serialize(get_training_context());
  examples_ = {};
  example_indexes_ = {};
}

std::vector<PruningPolicy::Decision> PruningPolicy::decide_pruning(
    std::span<const EstimateRequest> requests) {
  std::vector<Decision> decisions(requests.size());
  for (std::size_t i = 0; i < requests.size(); ++i)
    decisions[i].pruned =
        requests[i].consequences & get_requirements(*requests[i].precondition).prunable;
  estimator_.estimate_candidates(requests, [&](std::size_t i, EstimateResult& result) {
    Decision& decision = decisions[i];
    std::vector<ModelInput> inputs;
    for (const SurvivingCandidate& survivor : result.survivors) {
      if (model_ && level_ >= kPruning.min_pruned_predicates && !survivor.is_certain &&
          decision.pruned[survivor.consequence]) {
        decision.undecided.push_back(survivor.consequence);
        inputs.push_back(survivor.input);
      }
      decision.pruned.reset(survivor.consequence);
    }
    if (!inputs.empty()) {
      const std::vector<bool> is_pruned = model_->predict_pruned(inputs);
      for (std::size_t k = 0; k < inputs.size(); ++k)
        decision.pruned[decision.undecided[k]] = is_pruned[k];
    }
    if (!needs_training()) result.survivors = {};
    decision.result = std::move(result);
  });
  if (method_ == Pruning::kGain || method_ == Pruning::kRandom) apply_baseline(requests, decisions);
  return decisions;
}

// Replaces the model's decisions by equally many among the same candidates: those with the least
// gain, or random ones. The probe's decisions stay.
void PruningPolicy::apply_baseline(std::span<const EstimateRequest> requests,
                                   std::span<Decision> decisions) {
  std::vector<std::tuple<float, std::uint64_t, std::size_t, ConsequenceId>> ranking;
  std::size_t pruned = 0;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    job_.check_interrupts();
    const Template& t = *requests[i].precondition;
    Decision& decision = decisions[i];
    for (const ConsequenceId id : decision.undecided) {
      pruned += decision.pruned.test_set(id, false) ? 1 : 0;
      const ConsequenceEstimate& estimate = decision.result.estimate.by_consequence[id];
      ranking.emplace_back(
          method_ == Pruning::kGain ? estimator_.get_confidence_gain(t, id, estimate) : 0,
          mix_bits(mix_bits(hash_value(t) + problem_.options.seed) + id), i, id);
    }
  }
  std::ranges::nth_element(ranking, ranking.begin() + static_cast<std::ptrdiff_t>(pruned));
  for (const auto& [gain, random_key, i, id] : std::span(ranking).first(pruned))
    decisions[i].pruned.set(id);
}

void PruningPolicy::add_examples(const Template& t, std::span<const SurvivingCandidate> survivors) {
  for (const SurvivingCandidate& survivor : survivors) {
    example_indexes_.emplace(std::pair{t, survivor.consequence}, examples_.size());
    examples_.push_back({survivor.input});
  }
}

void PruningPolicy::prune_consequences(std::span<Candidate> batch) {
  to_skip_.clear();
  if (batch.empty()) return;
  if (const std::size_t atoms = batch[0].precondition.atoms.size(); atoms != level_) {
    level_ = atoms;
    if (atoms >= kPruning.min_pruned_predicates && needs_training()) train_model();
    estimator_.erase_estimates_below(atoms - 1);
  }
  requirements_.clear();
  // The last level has no descendants, so the inner policy only needs to see what survives.
  const bool is_last_level = level_ == problem_.options.max_predicates;
  if (!is_last_level) inner_.prune_consequences(batch);

  std::vector<EstimateRequest> requests;
  std::vector<Candidate*> origins;
  for (Candidate& candidate : batch) {
    const Template& t = candidate.precondition;
    if (!sampler_.can_sample(t)) continue;
    const Requirements& requirements = get_requirements(t);
    candidate.consequences &= requirements.attainable;
    ConsequenceSet estimable = candidate.consequences & estimator_.get_estimable(t.shape);
    if (estimable.none()) continue;
    requests.push_back({&t, std::move(estimable), requirements.required_fractions});
    origins.push_back(&candidate);
  }
  std::vector<Decision> decisions = decide_pruning(requests);
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const Template& t = origins[i]->precondition;
    auto& [pruned, undecided, result] = decisions[i];
    if (needs_training() && level_ == kPruning.min_pruned_predicates - 1)
      add_examples(t, result.survivors);
    if (!is_last_level) estimator_.store_estimate(t, std::move(result.estimate));
    has_pruned_ = has_pruned_ || pruned.any();
    origins[i]->consequences -= is_last_level ? pruned : pruned & result.infrequent;
    pruned &= origins[i]->consequences;
    skipped_ += pruned.count();
    if (pruned.any()) to_skip_.emplace(t, std::move(pruned));
  }
  if (is_last_level) inner_.prune_consequences(batch);
}

void PruningPolicy::skip_consequences(Candidate& candidate) const {
  const auto found = to_skip_.find(candidate.precondition);
  if (found != to_skip_.end()) candidate.consequences -= found->second;
  inner_.skip_consequences(candidate);
}

// After pruning, the validator also counts weaker instances that the search did not. Those that the
// inner policy would have skipped must still be rejected.
bool PruningPolicy::should_reject_rule(const CountedRule& rule,
                                       std::span<const CountedRule> parents,
                                       std::string* reason) const {
  const RuleInstance& instance = rule.instance;
  if (has_pruned_ && instance.precondition.atoms.size() < level_) {
    Candidate candidate{
        instance.precondition,
        space_.make_singleton_set(instance.precondition.shape, instance.consequence)};
    inner_.skip_consequences(candidate);
    if (candidate.consequences.none()) return true;
  }
  return inner_.should_reject_rule(rule, parents, reason);
}

void PruningPolicy::record_accepted_rule(const CountedRule& rule) {
  const auto found =
      example_indexes_.find(std::pair{rule.instance.precondition, rule.instance.consequence});
  if (found != example_indexes_.end()) examples_[found->second].is_rule = true;
  inner_.record_accepted_rule(rule);
}

}  // namespace ree
