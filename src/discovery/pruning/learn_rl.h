// LearnRL, Figure 2 of the paper: deep Q-learning finds the examples that M_Corr is trained on.
// M_Corr, the CorrelationModel, predicts which candidates the search need not count.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "discovery/pruning/correlation_model.h"

namespace ree {

// The features of a state, which is the selected predicates, and of an action, which adds one more.
inline constexpr std::size_t kActionFeatures = 8;
using Action = std::array<float, kActionFeatures>;

// Rule discovery as a Markov decision process. Many episodes (the paper's sequences) advance in
// lockstep, so that their rewards are computed in parallel.
class Environment {
 public:
  struct Step {
    float reward = 0;
    std::vector<Action> actions{};  // those available now; empty when the episode has ended
    std::optional<TrainingExample> example{};
  };

  virtual ~Environment() = default;

  // Starts new episodes, each with a random consequence and one random predicate.
  virtual std::vector<Step> start_episodes(std::size_t episodes, RandomGenerator& random) = 0;
  // In each episode i that has not ended, takes the action Step::actions[choices[i]].
  virtual std::vector<Step> take_actions(std::span<const std::size_t> choices,
                                         RandomGenerator& random) = 0;
};

// Trains a Q-network on `episodes` episodes, then runs as many greedy ones. Returns the training
// examples of both.
std::vector<TrainingExample> collect_examples(Environment& environment, std::size_t episodes,
                                              RandomGenerator& random, const Job& job);

// Pre-trains M_Corr on examples from `sample`, then fine-tunes and calibrates it on `counted`,
// whose labels come from the whole table.
CorrelationModel learn_rl(Environment& sample, std::span<const TrainingExample> counted,
                          RandomGenerator& random, const Job& job);

}  // namespace ree
