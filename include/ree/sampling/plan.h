// Sampling plans: the size, the number and the thresholds of the samples that a requested recall
// needs. docs/search.md states the bound.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ree/common/serializer.h"
#include "ree/sampling/parameters.h"

namespace ree {

struct Criteria;

enum class Sampling : std::uint8_t { kAuto, kNone, kGroups, kWalk, kBfs, kUniform };

struct SamplePlan {
  Sampling method = Sampling::kNone;
  double ratio = 1;  // the fraction of the rows in each sample
  std::size_t rounds = 0;
  double recall = 1;
};

inline constexpr std::size_t kMaxRounds = 64;

void write_sample_plan(BinaryWriter& writer, const SamplePlan& plan);
SamplePlan read_sample_plan(BinaryReader& reader);

// Theorem 1 of the paper.
struct SampleBounds {
  std::uint64_t min_support;
  double min_confidence;
  std::size_t rounds;   // at most kMaxRounds
  double count_factor;  // a threshold is the expected count times this factor
};

SampleBounds get_sample_bounds(std::uint64_t min_support, double min_confidence, double ratio,
                               double recall);

// Supplies the absent arguments, so that a rule which just meets `criteria` survives in some round
// with probability `recall`. Returns the plan kNone if no sample achieves that. `method` must not
// be kAuto.
SamplePlan plan_sample(Sampling method, std::optional<double> ratio,
                       std::optional<std::size_t> rounds, std::optional<double> recall,
                       std::size_t rows, const Criteria& criteria);

// Returns the margin, in standard errors, of each test that the sampler `groups` applies.
double get_standard_errors(double recall);

// Returns a lower confidence limit, at least 2, on a sampled count with the mean `expected`, whose
// items are sampled `cluster_size` at a time.
std::uint64_t get_count_lower_bound(double expected, double cluster_size,
                                    double standard_errors = kSampling.standard_errors);

// Returns the thresholds on a sample of the samplers kWalk, kBfs and kUniform, from Theorem 1.
Criteria get_theorem_criteria(const Criteria& criteria, double ratio);

}  // namespace ree
