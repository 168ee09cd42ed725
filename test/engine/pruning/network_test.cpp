// The networks, the DQN and the correlation model, apart from any table.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <sstream>

#include "discovery/pruning/learn_rl.h"

namespace ree::test {
namespace {

double compute_mean_loss(const NeuralNetwork& network, std::span<const float> batch,
                         std::span<const float> targets, Loss loss) {
  const std::vector<float> outputs = network.predict(batch);
  double sum = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const double output = outputs[i];
    sum += loss == Loss::kSquared ? (output - targets[i]) * (output - targets[i]) / 2
                                  : std::log1p(std::exp(output)) - targets[i] * output;
  }
  return sum / static_cast<double>(outputs.size());
}

TEST(NeuralNetworkTest, GradientMatchesFiniteDifferences) {
  constexpr float kStepSize = 1e-3F;
  for (const Loss loss : {Loss::kSquared, Loss::kLogistic}) {
    RandomGenerator random(1);
    NeuralNetwork network(5, random);
    std::vector<float> batch(std::size_t{5} * 4);
    for (float& input : batch) input = 2 * random.next_fraction() - 1;
    const std::vector<float> targets{0, 1, 1, 0};
    const std::vector<float> gradient = network.compute_gradient(batch, targets, loss);
    const double base_loss = compute_mean_loss(network, batch, targets, loss);
    std::size_t nonzero_count = 0;
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      const auto slope = [&](float delta) {
        NeuralNetwork moved = network;
        moved.get_parameters()[i] += delta;
        return (compute_mean_loss(moved, batch, targets, loss) - base_loss) / delta;
      };
      // A ReLU may cross its kink on one side.
      EXPECT_LT(std::min(std::abs(slope(kStepSize) - gradient[i]),
                         std::abs(slope(-kStepSize) - gradient[i])),
                1e-3)
          << "parameter " << i;
      nonzero_count += std::abs(gradient[i]) > 0.01 ? 1 : 0;
    }
    EXPECT_GT(nonzero_count, 40);
  }
}

TEST(NeuralNetworkTest, AdamLearnsExclusiveOr) {
  RandomGenerator random(2);
  NeuralNetwork network(2, random);
  const std::vector<float> batch{0, 0, 0, 1, 1, 0, 1, 1};
  const std::vector<float> targets{0, 1, 1, 0};
  Adam adam(0.02F);
  for (int step = 0; step < 300; ++step)
    adam.update_parameters(network.get_parameters(),
                           network.compute_gradient(batch, targets, Loss::kSquared));
  EXPECT_THAT(network.predict(batch), testing::Pointwise(testing::FloatNear(0.01F), targets));
}

// Two steps. The first choice is between a small immediate reward and none. Only the latter leads
// to a rule, through one of four second actions.
class DelayedReward final : public Environment {
 public:
  std::vector<Step> start_episodes(std::size_t episodes, RandomGenerator& /*random*/) override {
    has_deferred_.clear();
    return {episodes, Step{0, {Action{1, 0}, Action{0, 1}}}};
  }

  std::vector<Step> take_actions(std::span<const std::size_t> choices,
                                 RandomGenerator& /*random*/) override {
    const bool first = has_deferred_.empty();
    std::vector<Step> steps(choices.size());
    for (std::size_t i = 0; i < choices.size(); ++i) {
      if (first) has_deferred_.push_back(choices[i] == 1);
      if (first && has_deferred_[i]) {
        steps[i].actions.assign(4, Action{0, 0, 1});
        steps[i].actions.back() = Action{0, 0, 0, 1};
      } else if (first) {
        steps[i] = {0.3F, {}, TrainingExample{}};
      } else if (has_deferred_[i]) {
        steps[i] = {choices[i] == 3 ? 1.0F : 0.0F, {}, TrainingExample{{}, choices[i] == 3}};
      }
    }
    return steps;
  }

 private:
  std::vector<bool> has_deferred_;
};

TEST(Dqn, PrefersALargerDelayedReward) {
  DelayedReward environment;
  RandomGenerator random(3);
  const std::vector<TrainingExample> examples = collect_examples(environment, 128, random, Job());
  ASSERT_EQ(examples.size(), 256);
  const auto rules = [&](std::size_t first, std::size_t count) {
    return std::ranges::count(std::span(examples).subspan(first, count), true,
                              &TrainingExample::is_rule);
  };
  EXPECT_LT(rules(0, 32), 12) << "with epsilon = 1";
  EXPECT_EQ(rules(128, 128), 128) << "by the trained network";
}

// One example in ten is a rule, which its first feature indicates. Family 2 has only three rules.
std::vector<TrainingExample> make_separable_examples(RandomGenerator& random) {
  std::vector<TrainingExample> examples(3000);
  for (std::size_t i = 0; i < examples.size(); ++i) {
    auto& [input, is_rule] = examples[i];
    is_rule = i % 10 == 0;
    input.family = i < 30 ? 2 : 0;
    for (float& feature : input.features) feature = 2 * random.next_fraction() - 1;
    input.features[0] += is_rule ? 3 : 0;
  }
  return examples;
}

CorrelationModel make_calibrated_model(RandomGenerator& random) {
  const std::vector<TrainingExample> examples = make_separable_examples(random);
  CorrelationModel model(random);
  model.train(examples, 100, random, Job());
  model.calibrate(examples);
  return model;
}

TEST(CorrelationModelTest, PrunesOnlyWhereItHasSeenEnoughRules) {
  RandomGenerator random(4);
  const CorrelationModel model = make_calibrated_model(random);
  EXPECT_EQ(model.get_gamma(2), 1);
  std::size_t pruned = 0;
  for (const TrainingExample& unseen : make_separable_examples(random)) {
    if (!model.predict_pruned({&unseen.input, 1})[0]) continue;
    ++pruned;
    EXPECT_FALSE(unseen.is_rule || unseen.input.family == 2);
  }
  EXPECT_GT(pruned, 2600);
}

TEST(CorrelationModelTest, DeserializesOnlyIntactModelsOfSimilarData) {
  RandomGenerator random(5);
  const TrainingContext origin{0x123456789abcdef, {1, 2}};
  const std::string bytes = make_calibrated_model(random).serialize(origin);
  const auto round_trip = [](std::string_view stored, const TrainingContext& current) {
    const auto model = CorrelationModel::deserialize(stored, current);
    return model ? model->serialize(current) : "";
  };
  EXPECT_EQ(round_trip(bytes, origin), bytes);
  EXPECT_NE(round_trip(bytes, {origin.search, {1.1F, 2}}), "");
  EXPECT_EQ(round_trip(bytes, {origin.search, {1, 2.3F}}), "");
  EXPECT_EQ(round_trip(bytes, {origin.search, {1}}), "");
  EXPECT_EQ(round_trip(bytes, {origin.search + 1, origin.statistics}), "");
  for (std::size_t i = 0; i < bytes.size(); i += 7) {
    std::string corrupt = bytes;
    corrupt[i] ^= 1;
    EXPECT_EQ(round_trip(corrupt, origin), "") << "byte " << i;
    EXPECT_EQ(round_trip(bytes.substr(0, i), origin), "");
  }
}

TEST(CorrelationModelTest, DeserializesAModelOfRelease010) {
  std::ostringstream stream;
  stream << std::ifstream("test/releases/0.1.0/models/pruning.bin", std::ios::binary).rdbuf();
  const std::string bytes = stream.str();
  ASSERT_EQ(bytes.size(), 2428);
  // The statistics follow the version and the hash of the search.
  TrainingContext context{0x107d85ab97945927, std::vector<float>(39)};
  std::memcpy(context.statistics.data(), &bytes[12], context.statistics.size() * sizeof(float));
  const auto model = CorrelationModel::deserialize(bytes, context);
  ASSERT_TRUE(model.has_value());
  EXPECT_EQ(model->serialize(context), bytes);
}

}  // namespace
}  // namespace ree::test
