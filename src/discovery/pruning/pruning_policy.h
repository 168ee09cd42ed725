// The policy of `pruning => 'dqn'`, of 'probe', which is the same without the model, and of the
// baselines 'gain' and 'random'.
#pragma once

#include <boost/unordered/unordered_map.hpp>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "discovery/pruning/candidate_estimator.h"
#include "discovery/search/search_policy.h"

namespace ree {

// Prunes some of the candidates that `inner` would count, and delegates everything else to it.
class PruningPolicy final : public SearchPolicy {
 public:
  PruningPolicy(const Problem& problem, const PredicateSpace& space, Pruning method,
                SearchPolicy& inner, PairSampler& sampler, Job& job);

  void prune_consequences(std::span<Candidate> batch) override;
  void skip_consequences(Candidate& candidate) const override;
  [[nodiscard]] bool is_complete() const override { return !has_pruned_ && inner_.is_complete(); }
  [[nodiscard]] bool should_validate(std::span<const CountedRule* const> patterns) const override {
    return inner_.should_validate(patterns);
  }
  [[nodiscard]] bool needs_parents() const override { return inner_.needs_parents(); }
  [[nodiscard]] bool should_reject_rule(const CountedRule& rule,
                                        std::span<const CountedRule> parents,
                                        std::string* reason) const override;
  [[nodiscard]] std::span<const double> get_min_log_likelihood_ratios() const override {
    return inner_.get_min_log_likelihood_ratios();
  }
  void record_accepted_rule(const CountedRule& rule) override;

  // Returns the number of candidates that skip_consequences() removed.
  [[nodiscard]] std::uint64_t get_skipped_count() const { return skipped_; }
  // Returns the serialized model, or an empty string if none was trained.
  [[nodiscard]] const std::string& get_trained_model() const { return trained_model_; }

 private:
  // Equal for all templates with the same shape, size and roles that agree in having conditions and
  // in having `<>`.
  struct Requirements {
    std::vector<float> required_fractions;  // see EstimateRequest
    ConsequenceSet attainable;
    ConsequenceSet prunable;
  };
  struct Decision {
    ConsequenceSet pruned;
    std::vector<ConsequenceId> undecided;  // those that the probe left to the model
    EstimateResult result;
  };

  const Requirements& get_requirements(const Template& t);
  [[nodiscard]] TrainingContext get_training_context() const;
  [[nodiscard]] bool needs_training() const { return !model_ && method_ != Pruning::kProbe; }
  void train_model();
  std::vector<Decision> decide_pruning(std::span<const EstimateRequest> requests);
  void apply_baseline(std::span<const EstimateRequest> requests, std::span<Decision> decisions);
  void add_examples(const Template& t, std::span<const SurvivingCandidate> survivors);

  const Problem& problem_;
  const PredicateSpace& space_;
  Pruning method_;
  SearchPolicy& inner_;
  Job& job_;
  PairSampler& sampler_;
  CandidateEstimator estimator_;
  std::optional<CorrelationModel> model_;
  std::string trained_model_;

  std::size_t level_ = 0;  // the number of atoms in the current templates
  boost::unordered_map<std::tuple<ShapeId, std::size_t, std::size_t, bool, bool>, Requirements>
      requirements_;
  HashMap<Template, ConsequenceSet> to_skip_;  // in the batch
  std::vector<TrainingExample> examples_;
  HashMap<std::pair<Template, ConsequenceId>, std::size_t> example_indexes_;
  std::uint64_t skipped_ = 0;
  bool has_pruned_ = false;
};

}  // namespace ree
