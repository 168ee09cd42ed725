// Tests candidates on the counts of a PairSampler. It refutes those that cannot be rules, and
// describes the others by the features of the CorrelationModel.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "discovery/pruning/correlation_model.h"
#include "discovery/pruning/pair_sampler.h"
#include "ree/common/hash.h"
#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

// The sampled counts of some patterns for one consequence.
struct SampledCounts {
  std::uint16_t rows = 0;
  std::uint16_t pairs = 0;
  std::uint16_t errors = 0;

  // Smoothed, so that it is strictly between 0 and 1.
  [[nodiscard]] float get_error_rate() const {
    return (static_cast<float>(errors) + 0.5F) / (static_cast<float>(pairs) + 1);
  }
};

struct ConsequenceEstimate {
  SampledCounts frequent;
  SampledCounts surviving;  // the patterns that the sample does not refute
};

struct TemplateEstimate {
  float weight = 0;  // see PairSampler::TemplateCounts
  float unseen_fraction = 0;
  std::vector<ConsequenceEstimate> by_consequence;
};

// A template, with the fraction of the table's rows that each consequence requires.
struct EstimateRequest {
  const Template* precondition;
  ConsequenceSet consequences;
  std::span<const float> required_fractions;
};

// A candidate that the sample does not refute.
struct SurvivingCandidate {
  ConsequenceId consequence;
  ModelInput input;
  bool is_certain = false;  // significantly better than its parents on the sample
};

struct EstimateResult {
  std::vector<SurvivingCandidate> survivors;
  ConsequenceSet infrequent;  // these are infrequent for every stronger template too
  TemplateEstimate estimate;
};

class CandidateEstimator {
 public:
  CandidateEstimator(const Problem& problem, const PredicateSpace& space, PairSampler& sampler);

  // Returns the consequences that can be estimated from sampled pairs.
  [[nodiscard]] const ConsequenceSet& get_estimable(ShapeId shape) const {
    return estimable_[shape];
  }

  // Calls visit(i, result) for each requests[i], in parallel. Parents are taken into account only
  // if their estimates are stored.
  void estimate_candidates(std::span<const EstimateRequest> requests,
                           const std::function<void(std::size_t, EstimateResult&)>& visit);
  void store_estimate(const Template& t, TemplateEstimate estimate);
  [[nodiscard]] const TemplateEstimate* find_stored_estimate(const Template& t) const;
  void erase_estimates_below(std::size_t atoms);

  // Returns the probability that the consequence fails for random rows.
  [[nodiscard]] float get_chance_error_rate(ShapeId shape, ConsequenceId consequence) const {
    return limits_[shape][consequence].chance_error_rate;
  }
  // Returns the paper's reward: the sampled confidence minus that of the best parent.
  [[nodiscard]] float get_confidence_gain(const Template& t, ConsequenceId consequence,
                                          const ConsequenceEstimate& estimate) const;

 private:
  // The maximum error rates, per pair, of a valid rule. A negative rate cannot be met.
  struct ConsequenceLimits {
    Consequence::Kind kind = Consequence::Kind::kOther;
    std::size_t lane = 0;
    float chance_error_rate = 1;
    float max_rate = 0;
    float max_majority_rate = 0;  // for `= constant` with the majority value
  };
  class TemplateTest;

  [[nodiscard]] ConsequenceLimits get_consequence_limits(const Consequence& consequence) const;

  const Problem& problem_;
  const PredicateSpace& space_;
  PairSampler& sampler_;
  std::vector<std::vector<ConsequenceLimits>> limits_;  // by shape and consequence
  std::vector<ConsequenceSet> estimable_;
  HashMap<Template, TemplateEstimate> estimates_;
};

}  // namespace ree
