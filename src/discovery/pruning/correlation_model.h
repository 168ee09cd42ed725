// The paper's M_Corr: a classifier that predicts whether a candidate is a rule.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "discovery/pruning/neural_network.h"
#include "ree/common/job.h"

namespace ree {

inline constexpr std::size_t kFeatures = 16;
// Single-row rules, dependencies and conditional dependencies each have their own threshold.
inline constexpr std::size_t kFamilies = 3;

struct ModelInput {
  std::array<float, kFeatures> features{};
  std::size_t family = 0;
};

struct TrainingExample {
  ModelInput input;
  bool is_rule = false;
};

// Describes the search and the data that a model was trained on.
struct TrainingContext {
  std::uint64_t search = 0;       // a hash of the predicates and thresholds
  std::vector<float> statistics;  // logarithms of statistics of the data

  // Returns whether the search is the same and no statistic differs by more than
  // max_statistic_drift.
  [[nodiscard]] bool is_similar_to(const TrainingContext& other) const;
};

class CorrelationModel {
 public:
  explicit CorrelationModel(RandomGenerator& random) : network_(kFeatures, random) {}

  // Each mini-batch is half rules and half non-rules. Does nothing unless there are both.
  void train(std::span<const TrainingExample> examples, std::size_t steps, RandomGenerator& random,
             const Job& job);
  // Sets each family's gamma so that all of its rules pass, with a margin that shrinks as their
  // number grows. Until then, and for a family with too few rules, nothing is pruned.
  void calibrate(std::span<const TrainingExample> examples);

  // The paper's threshold: the confidence in "no rule" above which a candidate is pruned.
  [[nodiscard]] float get_gamma(std::size_t family) const { return gammas_.at(family); }
  [[nodiscard]] std::vector<bool> predict_pruned(std::span<const ModelInput> batch) const;

  [[nodiscard]] std::string serialize(const TrainingContext& context) const;
  // Returns nullopt if `bytes` are corrupt, have another version, or are not similar to `current`.
  static std::optional<CorrelationModel> deserialize(std::string_view bytes,
                                                     const TrainingContext& current);

 private:
  [[nodiscard]] std::vector<float> predict_log_odds(std::span<const ModelInput> batch) const;

  NeuralNetwork network_;
  std::array<float, kFamilies> gammas_{1, 1, 1};
};

}  // namespace ree
