#include "discovery/pruning/learn_rl.h"

#include <algorithm>
#include <utility>

#include "discovery/pruning/parameters.h"

namespace ree {
namespace {

std::vector<float> predict_q_values(const NeuralNetwork& network, std::span<const Action> actions) {
  std::vector<float> batch;
  for (const Action& action : actions) batch.insert(batch.end(), action.begin(), action.end());
  return network.predict(batch);
}

class Dqn {
 public:
  explicit Dqn(RandomGenerator& random) : random_(random), q_network_(kActionFeatures, random) {}

  // Epsilon-greedy: returns a random action with probability `epsilon`, and otherwise the best one.
  std::size_t choose_action(std::span<const Action> actions, float epsilon) {
    if (random_.next_fraction() < epsilon) return random_.next_index(actions.size());
    const std::vector<float> values = predict_q_values(q_network_, actions);
    return static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
  }

  void add_transition(const Action& action, const Environment::Step& step) {
    replay_buffer_.push_back({action, step.reward, step.actions});
  }

  // Experience replay. The target network is a copy of the Q-network that is frozen during the
  // call.
  void replay_experience(const Job& job) {
    const NeuralNetwork target = q_network_;
    std::vector<std::optional<float>> cached_targets(replay_buffer_.size());
    for (std::size_t round = 0; round < kPruning.replays_per_step; ++round) {
      job.check_interrupts();
      std::vector<float> batch;
      std::vector<float> targets;
      while (targets.size() < kPruning.replay_batch_size) {
        const std::size_t i = random_.next_index(replay_buffer_.size());
        const Transition& transition = replay_buffer_[i];
        if (!cached_targets[i]) {
          const float future_value =
              transition.next.empty() ? 0
                                      : std::ranges::max(predict_q_values(target, transition.next));
          cached_targets[i] = transition.reward + kPruning.discount * future_value;
        }
        batch.insert(batch.end(), transition.action.begin(), transition.action.end());
        targets.push_back(*cached_targets[i]);
      }
      adam_.update_parameters(q_network_.get_parameters(),
                              q_network_.compute_gradient(batch, targets, Loss::kSquared));
    }
  }

 private:
  struct Transition {
    Action action;
    float reward;
    std::vector<Action> next;
  };

  RandomGenerator& random_;
  NeuralNetwork q_network_;
  Adam adam_{kPruning.learning_rate};
  std::vector<Transition> replay_buffer_;
};

// Runs episodes to their end, and appends their examples. The DQN learns from them if epsilon > 0.
void run_episodes(Environment& environment, Dqn& dqn, std::size_t episodes, float epsilon,
                  RandomGenerator& random, const Job& job, std::vector<TrainingExample>& examples) {
  std::vector<Environment::Step> steps = environment.start_episodes(episodes, random);
  const auto has_ended = [](const Environment::Step& step) { return step.actions.empty(); };
  while (!std::ranges::all_of(steps, has_ended)) {
    std::vector<std::size_t> choices;
    choices.reserve(steps.size());
    for (const Environment::Step& step : steps)
      choices.push_back(has_ended(step) ? 0 : dqn.choose_action(step.actions, epsilon));
    std::vector<Environment::Step> next = environment.take_actions(choices, random);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (has_ended(steps[i])) continue;
      if (epsilon > 0) dqn.add_transition(steps[i].actions[choices[i]], next[i]);
      if (next[i].example) examples.push_back(*next[i].example);
    }
    if (epsilon > 0) dqn.replay_experience(job);
    steps = std::move(next);
  }
}

}  // namespace

std::vector<TrainingExample> collect_examples(Environment& environment, std::size_t episodes,
                                              RandomGenerator& random, const Job& job) {
  Dqn dqn(random);
  std::vector<TrainingExample> examples;
  for (std::size_t step = 0; step < kPruning.epsilon_steps; ++step) {  // lines 3 to 7
    const float epsilon = 1 - static_cast<float>(step) / kPruning.epsilon_steps;
    run_episodes(environment, dqn, episodes / kPruning.epsilon_steps, epsilon, random, job,
                 examples);
  }
  run_episodes(environment, dqn, episodes, 0, random, job, examples);  // line 8
  return examples;
}

CorrelationModel learn_rl(Environment& sample, std::span<const TrainingExample> counted,
                          RandomGenerator& random, const Job& job) {
  CorrelationModel model(random);
  model.train(collect_examples(sample, kPruning.episodes, random, job), kPruning.pretraining_steps,
              random, job);  // line 9
  model.train(counted, kPruning.fine_tuning_steps, random, job);
  model.calibrate(counted);
  return model;
}

}  // namespace ree
