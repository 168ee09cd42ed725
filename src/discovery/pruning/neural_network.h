// A feedforward network with two hidden layers and one output, and the Adam optimizer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ree/common/hash.h"

namespace ree {

// A generator whose output, unlike that of the standard distributions, is the same on every
// platform.
class RandomGenerator {
 public:
  explicit RandomGenerator(std::uint64_t seed) : state_(mix_bits(seed)) {}

  std::size_t next_index(std::size_t limit) { return mix_bits(++state_) % limit; }
  // Returns a number in [0, 1).
  float next_fraction() { return static_cast<float>(next_index(1U << 24U)) / (1U << 24U); }

 private:
  std::uint64_t state_;
};

enum class Loss : std::uint8_t {
  kSquared,   // half the squared difference from the target
  kLogistic,  // the output is the log-odds of a target of 0 or 1
};

// A batch is the concatenation of the input vectors of its examples.
class NeuralNetwork {
 public:
  static constexpr std::size_t kHidden = 16;

  NeuralNetwork(std::size_t inputs, RandomGenerator& random);

  [[nodiscard]] std::size_t get_input_count() const { return inputs_; }
  [[nodiscard]] std::span<const float> get_parameters() const { return parameters_; }
  std::span<float> get_parameters() { return parameters_; }

  [[nodiscard]] std::vector<float> predict(std::span<const float> batch) const;
  // Returns the gradient of the mean loss, in the order of get_parameters().
  [[nodiscard]] std::vector<float> compute_gradient(std::span<const float> batch,
                                                    std::span<const float> targets,
                                                    Loss loss) const;

 private:
  std::size_t inputs_;
  std::vector<float> parameters_;
};

class Adam {
 public:
  explicit Adam(float rate) : rate_(rate) {}

  void update_parameters(std::span<float> parameters, std::span<const float> gradient);

 private:
  float rate_;
  float mean_bias_ = 1;
  float square_bias_ = 1;
  std::vector<float> means_;
  std::vector<float> squares_;
};

}  // namespace ree
