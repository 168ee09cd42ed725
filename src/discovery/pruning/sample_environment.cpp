#include "discovery/pruning/sample_environment.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "discovery/pruning/parameters.h"

namespace ree {

SampleEnvironment::SampleEnvironment(const PredicateSpace& space, CandidateEstimator& estimator,
                                     GetRequiredFractions required_fractions)
    : space_(space), estimator_(estimator), get_required_fractions_(std::move(required_fractions)) {
  for (ShapeId shape; shape < space.shapes.size(); ++shape) {
    for (AtomId atom; atom < space.shapes[shape].atoms.size(); ++atom) {
      const Template t{shape, {atom}};
      if (estimator.find_stored_estimate(t) != nullptr) initial_states_.push_back(t);
    }
  }
}

const ConsequenceEstimate* SampleEnvironment::find_estimate(const Template& t,
                                                            ConsequenceId consequence) const {
  const TemplateEstimate* estimates = estimator_.find_stored_estimate(t);
  if (estimates == nullptr || estimates->by_consequence[consequence].frequent.pairs == 0)
    return nullptr;
  return &estimates->by_consequence[consequence];
}

float SampleEnvironment::get_row_fraction(const Template& t, ConsequenceId consequence) const {
  return static_cast<float>(find_estimate(t, consequence)->frequent.rows) *
         estimator_.find_stored_estimate(t)->weight;
}

// An action's features describe the state, the predicate alone, and chance. All of these are known
// before the predicate is added.
std::vector<Action> SampleEnvironment::get_actions(Episode& episode,
                                                   RandomGenerator& random) const {
  const Template& selected = episode.selected;
  const ConsequenceId consequence = episode.consequence;
  const ConsequenceEstimate* state = find_estimate(selected, consequence);
  episode.next.clear();
  std::vector<Action> actions;
  if (state == nullptr) return actions;
  const std::vector<Atom>& atoms = space_.shapes[selected.shape].atoms;
  const std::size_t first = random.next_index(atoms.size());
  for (std::size_t k = 0; k < atoms.size() && actions.size() < kPruning.max_actions; ++k) {
    const AtomId atom((first + k) % atoms.size());
    const Template alone{selected.shape, {atom}};
    Template t = selected;
    t.atoms.insert(std::ranges::lower_bound(t.atoms, atom), atom);
    const ConsequenceEstimate* atom_estimate = find_estimate(alone, consequence);
    bool is_available = atom_estimate != nullptr &&
                        (t.atoms.size() > 2 || find_estimate(t, consequence) != nullptr);
    for (std::size_t i = 0; is_available && i < t.atoms.size(); ++i)
      is_available = find_estimate(remove_atom(t, i), consequence) != nullptr;
    if (!is_available) continue;
    const auto agreement = static_cast<float>(space_.attributes[*atoms[atom].attribute].agreement);
    actions.push_back({static_cast<float>(selected.atoms.size() - 1),
                       state->frequent.get_error_rate(), get_row_fraction(selected, consequence),
                       atom_estimate->frequent.get_error_rate(),
                       get_row_fraction(alone, consequence),
                       estimator_.get_chance_error_rate(selected.shape, consequence),
                       std::log(agreement + 1e-6F) / 8, space_.has_condition(t) ? 1.0F : 0.0F});
    episode.next.push_back(std::move(t));
  }
  return actions;
}

std::vector<Environment::Step> SampleEnvironment::start_episodes(std::size_t episodes,
                                                                 RandomGenerator& random) {
  episodes_.clear();
  std::vector<Step> steps;
  while (steps.size() < episodes && !initial_states_.empty()) {
    const Template& t = initial_states_[random.next_index(initial_states_.size())];
    const ConsequenceId consequence(random.next_index(space_.shapes[t.shape].consequences.size()));
    steps.push_back({0, get_actions(episodes_.emplace_back(Episode{t, consequence}), random)});
  }
  return steps;
}

std::vector<Environment::Step> SampleEnvironment::take_actions(std::span<const std::size_t> choices,
                                                               RandomGenerator& random) {
  std::vector<Step> steps(episodes_.size());
  std::vector<EstimateRequest> requests;
  std::vector<std::size_t> origins;
  for (std::size_t i = 0; i < episodes_.size(); ++i) {
    Episode& episode = episodes_[i];
    if (episode.next.empty()) continue;
    steps[i].reward =
        find_estimate(episode.selected, episode.consequence)->frequent.get_error_rate();
    episode.selected = episode.next[choices[i]];
    episode.next.clear();
    requests.push_back({&episode.selected,
                        space_.make_singleton_set(episode.selected.shape, episode.consequence),
                        get_required_fractions_(episode.selected)});
    origins.push_back(i);
  }
  std::vector<EstimateResult> results(requests.size());
  estimator_.estimate_candidates(
      requests, [&](std::size_t k, EstimateResult& computed) { results[k] = std::move(computed); });

  for (std::size_t k = 0; k < origins.size(); ++k) {
    Episode& episode = episodes_[origins[k]];
    Step& step = steps[origins[k]];
    const EstimateResult& result = results[k];
    if (result.infrequent.any()) {
      step.reward = kPruning.infrequent_reward;
      continue;
    }
    step.reward -= result.estimate.by_consequence[episode.consequence].frequent.get_error_rate();
    if (!result.survivors.empty())
      step.example = TrainingExample{result.survivors[0].input, result.survivors[0].is_certain};
    const bool is_rule = step.example && step.example->is_rule;
    if (!is_rule && episode.selected.atoms.size() < kPruning.max_episode_atoms)
      step.actions = get_actions(episode, random);
  }
  return steps;
}

}  // namespace ree
