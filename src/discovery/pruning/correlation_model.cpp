// The stored form is a sequence of little-endian 32-bit words: the version, the high and low half
// of the search's hash, the statistics, the gammas, the network's parameters, and a CRC-32 of
// these.
#include "discovery/pruning/correlation_model.h"

#include <algorithm>

#include <bit>
#include <boost/crc.hpp>
#include <cmath>

#include "discovery/pruning/parameters.h"
#include "ree/common/serializer.h"

namespace ree {
namespace {

// Increment when the features or the network change.
constexpr std::uint32_t kStoredVersion = 1;

float get_non_rule_probability(float log_odds) { return 1 / (1 + std::exp(log_odds)); }

std::uint32_t compute_crc32(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

void write_floats(BinaryWriter& writer, std::span<const float> values) {
  for (const float value : values) writer.write_fixed(value);
}

void read_floats(BinaryReader& reader, std::span<float> values) {
  for (float& value : values) {
    value = reader.read_fixed<float>();
    reader.require(std::isfinite(value));
  }
}

}  // namespace

bool TrainingContext::is_similar_to(const TrainingContext& other) const {
  return search == other.search &&
         std::ranges::equal(statistics, other.statistics, [](float a, float b) {
           return std::abs(a - b) <= std::log(kPruning.max_statistic_drift);
         });
}

void CorrelationModel::train(std::span<const TrainingExample> examples, std::size_t steps,
                             RandomGenerator& random, const Job& job) {
  std::array<std::vector<const ModelInput*>, 2> by_label;
  for (const TrainingExample& example : examples)
    by_label.at(example.is_rule ? 1 : 0).push_back(&example.input);
  if (by_label[0].empty() || by_label[1].empty()) return;
  Adam adam(kPruning.learning_rate);
  for (std::size_t step = 0; step < steps; ++step) {
    job.check_interrupts();
    std::vector<float> batch;
    std::vector<float> labels;
    for (std::size_t i = 0; i < kPruning.training_batch_size; ++i) {
      const std::vector<const ModelInput*>& pool = by_label.at(i % 2);
      const auto& features = pool[random.next_index(pool.size())]->features;
      batch.insert(batch.end(), features.begin(), features.end());
      labels.push_back(static_cast<float>(i % 2));
    }
    adam.update_parameters(network_.get_parameters(),
                           network_.compute_gradient(batch, labels, Loss::kLogistic));
  }
}

void CorrelationModel::calibrate(std::span<const TrainingExample> examples) {
  for (std::size_t family = 0; family < kFamilies; ++family) {
    std::vector<ModelInput> rules;
    for (const TrainingExample& example : examples) {
      if (example.is_rule && example.input.family == family) rules.push_back(example.input);
    }
    const auto count = static_cast<float>(rules.size());
    gammas_.at(family) =
        rules.size() < kPruning.min_calibration_rules
            ? 1
            : get_non_rule_probability(std::min(std::ranges::min(predict_log_odds(rules)), 0.0F) -
                                       kPruning.gamma_margin -
                                       kPruning.gamma_margin_of_one_rule / count);
  }
}

std::vector<float> CorrelationModel::predict_log_odds(std::span<const ModelInput> batch) const {
  std::vector<float> inputs;
  inputs.reserve(batch.size() * kFeatures);
  for (const ModelInput& input : batch)
    inputs.insert(inputs.end(), input.features.begin(), input.features.end());
  return network_.predict(inputs);
}

std::vector<bool> CorrelationModel::predict_pruned(std::span<const ModelInput> batch) const {
  const std::vector<float> odds = predict_log_odds(batch);
  std::vector<bool> pruned(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i)
    pruned[i] = get_non_rule_probability(odds[i]) > get_gamma(batch[i].family);
  return pruned;
}

std::string CorrelationModel::serialize(const TrainingContext& context) const {
  BinaryWriter writer;
  writer.write_fixed(kStoredVersion);
  writer.write_fixed(std::rotl(context.search, 32));
  write_floats(writer, context.statistics);
  write_floats(writer, gammas_);
  write_floats(writer, network_.get_parameters());
  writer.write_fixed(compute_crc32(writer.bytes()));
  return writer.bytes();
}

std::optional<CorrelationModel> CorrelationModel::deserialize(std::string_view bytes,
                                                              const TrainingContext& current) {
  RandomGenerator random(0);
  CorrelationModel model(random);
  TrainingContext stored = current;
  try {
    BinaryReader reader(bytes, Error(Error::Kind::kInvalidData, "invalid pruning model"));
    reader.require(reader.read_fixed<std::uint32_t>() == kStoredVersion);
    stored.search = std::rotr(reader.read_fixed<std::uint64_t>(), 32);
    read_floats(reader, stored.statistics);
    read_floats(reader, model.gammas_);
    read_floats(reader, model.network_.get_parameters());
    const auto crc = reader.read_fixed<std::uint32_t>();
    reader.require(reader.at_end() &&
                   crc == compute_crc32(bytes.substr(0, bytes.size() - sizeof crc)));
  } catch (const Error&) {
    return std::nullopt;  // the caller trains a new model
  }
  if (!stored.is_similar_to(current)) return std::nullopt;
  return model;
}

}  // namespace ree
