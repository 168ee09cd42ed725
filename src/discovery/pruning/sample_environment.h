// The Environment of LearnRL: an agent adds predicates to a precondition, and sampled pairs supply
// the reward.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "discovery/pruning/candidate_estimator.h"
#include "discovery/pruning/learn_rl.h"

namespace ree {

// The reward is the gain in confidence. An episode ends at a rule, at an infrequent template, or at
// max_episode_atoms. The estimator must have stored the estimates of all smaller templates.
class SampleEnvironment final : public Environment {
 public:
  using GetRequiredFractions = std::function<std::span<const float>(const Template&)>;

  SampleEnvironment(const PredicateSpace& space, CandidateEstimator& estimator,
                    GetRequiredFractions required_fractions);

  std::vector<Step> start_episodes(std::size_t episodes, RandomGenerator& random) override;
  std::vector<Step> take_actions(std::span<const std::size_t> choices,
                                 RandomGenerator& random) override;

 private:
  struct Episode {
    Template selected;
    ConsequenceId consequence;
    std::vector<Template> next{};  // the successor for each of Step::actions
  };

  // Returns null if the sample has no pairs for the candidate.
  [[nodiscard]] const ConsequenceEstimate* find_estimate(const Template& t,
                                                         ConsequenceId consequence) const;
  [[nodiscard]] float get_row_fraction(const Template& t, ConsequenceId consequence) const;
  std::vector<Action> get_actions(Episode& episode, RandomGenerator& random) const;

  const PredicateSpace& space_;
  CandidateEstimator& estimator_;
  GetRequiredFractions get_required_fractions_;
  std::vector<Template> initial_states_;
  std::vector<Episode> episodes_;
};

}  // namespace ree
