// Each layer's parameters are a matrix with a row for each unit, and then the units' biases.
#include "discovery/pruning/neural_network.h"

#include <Eigen/Core>
#include <array>
#include <cmath>

namespace ree {
namespace {

using Matrix = Eigen::MatrixXf;
using Eigen::Index;

struct Layer {
  Index units;
  Index inputs;
  Index offset;

  [[nodiscard]] Index get_bias_offset() const { return offset + units * inputs; }
  [[nodiscard]] Index end() const { return get_bias_offset() + units; }
  [[nodiscard]] Eigen::Map<const Matrix> get_weights(const float* parameters) const {
    return {parameters + offset, units, inputs};
  }
};

constexpr std::size_t kLayers = 3;

std::array<Layer, kLayers> get_layers(std::size_t inputs) {
  constexpr auto kUnits = static_cast<Index>(NeuralNetwork::kHidden);
  const Layer first{kUnits, static_cast<Index>(inputs), 0};
  const Layer second{kUnits, kUnits, first.end()};
  return {first, second, Layer{1, kUnits, second.end()}};
}

// Returns the input and the output of each layer, with one column per example.
std::array<Matrix, kLayers + 1> compute_activations(const NeuralNetwork& network,
                                                    std::span<const float> batch) {
  const float* parameters = network.get_parameters().data();
  std::array<Matrix, kLayers + 1> values;
  values[0] =
      Eigen::Map<const Matrix>(batch.data(), static_cast<Index>(network.get_input_count()),
                               static_cast<Index>(batch.size() / network.get_input_count()));
  std::size_t depth = 0;
  for (const Layer& layer : get_layers(network.get_input_count())) {
    const Matrix& input = values.at(depth);
    Matrix& output = values.at(++depth);
    output.noalias() = layer.get_weights(parameters) * input;
    output.colwise() +=
        Eigen::Map<const Eigen::VectorXf>(parameters + layer.get_bias_offset(), layer.units);
    if (depth < kLayers) output = output.cwiseMax(0.0F);
  }
  return values;
}

}  // namespace

NeuralNetwork::NeuralNetwork(std::size_t inputs, RandomGenerator& random)
    : inputs_(inputs), parameters_(static_cast<std::size_t>(get_layers(inputs).back().end())) {
  for (const Layer& layer : get_layers(inputs)) {
    const float range = std::sqrt(3.0F / static_cast<float>(layer.inputs));
    for (Index i = layer.offset; i < layer.get_bias_offset(); ++i)
      parameters_[static_cast<std::size_t>(i)] = range * (2 * random.next_fraction() - 1);
  }
}

std::vector<float> NeuralNetwork::predict(std::span<const float> batch) const {
  if (batch.empty()) return {};
  const auto values = compute_activations(*this, batch);
  return {values.back().data(), values.back().data() + values.back().size()};
}

std::vector<float> NeuralNetwork::compute_gradient(std::span<const float> batch,
                                                   std::span<const float> targets,
                                                   Loss loss) const {
  const auto values = compute_activations(*this, batch);
  Matrix delta = values.back();
  for (std::size_t i = 0; i < targets.size(); ++i) {
    float& output = delta(static_cast<Index>(i));
    if (loss == Loss::kLogistic) output = 1 / (1 + std::exp(-output));
    output = (output - targets[i]) / static_cast<float>(targets.size());
  }
  std::vector<float> gradient(parameters_.size());
  const auto layers = get_layers(inputs_);
  for (std::size_t depth = kLayers; depth-- > 0;) {
    const Layer& layer = layers.at(depth);
    const Matrix& input = values.at(depth);
    // Separate matrices have a fixed alignment, which makes the summation order deterministic.
    const Matrix weight_gradient = delta * input.transpose();
    const Eigen::VectorXf bias_gradient = delta.rowwise().sum();
    std::copy_n(weight_gradient.data(), weight_gradient.size(), gradient.begin() + layer.offset);
    std::copy_n(bias_gradient.data(), bias_gradient.size(),
                gradient.begin() + layer.get_bias_offset());
    if (depth == 0) break;
    const Matrix input_gradient = layer.get_weights(parameters_.data()).transpose() * delta;
    // Not resized in place: if that fails for lack of memory, Eigen frees the old storage twice.
    delta = Matrix((input.array() > 0).select(input_gradient, 0.0F));
  }
  return gradient;
}

void Adam::update_parameters(std::span<float> parameters, std::span<const float> gradient) {
  constexpr float kMeanDecay = 0.9F;
  constexpr float kSquareDecay = 0.999F;
  constexpr float kEpsilon = 1e-8F;
  means_.resize(parameters.size());
  squares_.resize(parameters.size());
  mean_bias_ *= kMeanDecay;
  square_bias_ *= kSquareDecay;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    means_[i] += (1 - kMeanDecay) * (gradient[i] - means_[i]);
    squares_[i] += (1 - kSquareDecay) * (gradient[i] * gradient[i] - squares_[i]);
    parameters[i] -= rate_ * means_[i] / (1 - mean_bias_) /
                     (std::sqrt(squares_[i] / (1 - square_bias_)) + kEpsilon);
  }
}

}  // namespace ree
