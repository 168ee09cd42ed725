// The errors of a rule are limited by min_confidence, by the gain over chance, and with `reduce` by
// the gain over each parent. A pattern is refuted if its sampled errors are well above these
// limits, and a candidate if its other patterns together have too few rows.
#include "discovery/pruning/candidate_estimator.h"

#include <algorithm>
#include <cmath>

#include "discovery/pruning/parameters.h"
#include "discovery/selection/significance.h"

namespace ree {
namespace {

float to_float(std::uint32_t count) { return static_cast<float>(count); }

void add_counts(SampledCounts& counts, std::uint32_t rows, std::uint32_t pairs,
                std::uint32_t errors) {
  counts.rows += static_cast<std::uint16_t>(rows);
  counts.pairs += static_cast<std::uint16_t>(pairs);
  counts.errors += static_cast<std::uint16_t>(errors);
}

}  // namespace

// Tests the consequences of one template.
class CandidateEstimator::TemplateTest {
 public:
  TemplateTest(const CandidateEstimator& estimator, const Template& t,
               const PairSampler::TemplateCounts& sampled)
      : sampled_(sampled),
        has_condition_(estimator.space_.has_condition(t)),
        is_single_row_(estimator.space_.shapes[t.shape].kind == Shape::Kind::kRow),
        max_error_fraction_(
            1 - static_cast<float>(get_min_gain_over_parent(estimator.problem_.criteria))) {
    for (std::size_t i = 0; estimator.problem_.criteria.min_gain && i < t.atoms.size(); ++i) {
      if (const TemplateEstimate* parent = estimator.find_stored_estimate(remove_atom(t, i)))
        parents_.push_back(parent);
    }
  }

  void test_consequence(ConsequenceId id, const ConsequenceLimits& target, float row_fraction,
                        EstimateResult& result) const {
    ConsequenceEstimate& estimate = result.estimate.by_consequence[id];
    const ParentLimits limits = get_parent_limits(id);
    for (const PairSampleCounts& pattern : sampled_.patterns) {
      const std::uint32_t pairs = pattern.get_non_null(target.lane);
      const std::uint32_t rows = pattern.rows - (pattern.pairs - pairs);
      const auto [errors, rate] = count_errors(pattern, target);
      add_counts(estimate.frequent, rows, pairs, errors);
      const float expected = std::min(std::min(rate, limits.rate) * to_float(pairs), limits.errors);
      if (to_float(errors) <= kPruning.max_sampled_errors.apply(expected))
        add_counts(estimate.surviving, rows, pairs, errors);
    }
    const auto has_enough_rows = [&](const SampledCounts& counts) {
      return kPruning.max_expected_count.apply(to_float(counts.rows)) * sampled_.weight +
                 sampled_.unseen_fraction >=
             row_fraction;
    };
    if (!has_enough_rows(estimate.frequent)) result.infrequent.set(id);
    // Without conditions there is only one pattern, so none can be missing from the sample.
    const bool refuted = !has_condition_ && estimate.surviving.pairs < estimate.frequent.pairs;
    if (!refuted && has_enough_rows(estimate.surviving))
      result.survivors.push_back(describe_survivor(id, target, row_fraction, estimate));
  }

 private:
  struct ParentLimits {
    float rate = 1;
    float errors = UINT16_MAX;
  };

  // Returns the errors of `pattern`, and the maximum error rate of a rule.
  static std::pair<std::uint32_t, float> count_errors(const PairSampleCounts& pattern,
                                                      const ConsequenceLimits& target) {
    const std::uint32_t pairs = pattern.get_non_null(target.lane);
    const std::uint32_t agreeing = pattern.get_agreeing(target.lane);
    if (target.kind == Consequence::Kind::kAgree) return {pairs - agreeing, target.max_rate};
    if (target.kind == Consequence::Kind::kDiffer) return {agreeing, target.max_rate};
    const std::uint32_t majority = pattern.get_on_majority(target.lane);
    const bool is_majority = 2 * majority > agreeing;
    const float rate = is_majority ? target.max_majority_rate : target.max_rate;
    if (rate < 0) return {pairs, 0};
    return {pairs - (is_majority ? majority : agreeing - majority), rate};
  }

  // A parent's errors may all be in one pattern, so they limit a pattern's error count but not its
  // rate.
  [[nodiscard]] ParentLimits get_parent_limits(ConsequenceId id) const {
    ParentLimits limits;
    for (const TemplateEstimate* parent : parents_) {
      const SampledCounts& counts = parent->by_consequence[id].frequent;
      if (counts.pairs == 0) continue;
      const float rate = max_error_fraction_ *
                         kPruning.max_expected_count.apply(to_float(counts.errors)) /
                         to_float(counts.pairs);
      const float row_fraction =
          (rate * to_float(counts.rows) * parent->weight) + parent->unseen_fraction;
      limits.errors = std::min(limits.errors, row_fraction / sampled_.weight);
      if (!has_condition_) limits.rate = std::min(limits.rate, rate);
    }
    return limits;
  }

  [[nodiscard]] SurvivingCandidate describe_survivor(ConsequenceId id,
                                                     const ConsequenceLimits& target,
                                                     float row_fraction,
                                                     const ConsequenceEstimate& estimate) const {
    const SampledCounts& counts = estimate.surviving;
    const float rate = counts.get_error_rate();
    const float surviving_fraction = (to_float(counts.rows) + 1) * sampled_.weight;
    const float allowed = std::max({target.max_rate, target.max_majority_rate, 1e-4F});
    // For each statistic, takes the parent that leaves the least to gain.
    float parent_rate = target.chance_error_rate + 1e-4F;
    float parent_surviving_rate = parent_rate;
    float parent_errors = 4096;
    float parent_surviving_errors = parent_errors;
    float parent_fraction = sampled_.weight;
    for (const TemplateEstimate* parent : parents_) {
      const auto& [frequent, surviving] = parent->by_consequence[id];
      if (frequent.pairs == 0) continue;
      parent_rate = std::min(parent_rate, frequent.get_error_rate());
      parent_errors = std::min(parent_errors, to_float(frequent.errors));
      parent_fraction = std::max(parent_fraction, to_float(surviving.rows) * parent->weight);
      if (2 * to_float(surviving.rows) * parent->weight < surviving_fraction) continue;
      parent_surviving_rate = std::min(parent_surviving_rate, surviving.get_error_rate());
      parent_surviving_errors = std::min(parent_surviving_errors, to_float(surviving.errors));
    }
    const float total_rate = (to_float(count_errors(*sampled_.total, target).first) + 0.5F) /
                             (to_float(sampled_.total->get_non_null(target.lane)) + 1);

    SurvivingCandidate survivor{id, {}};
    survivor.input.family = is_single_row_ ? 2 : static_cast<std::size_t>(has_condition_);
    // The factors bring each feature near 1. Changing a feature invalidates stored models.
    survivor.input.features = {has_condition_ ? 8.0F : 1.0F,
                               is_single_row_ ? 8.0F : 1.0F,
                               allowed * 10,
                               rate / allowed,
                               estimate.frequent.get_error_rate() / allowed,
                               (to_float(counts.pairs) + 1) / 256,
                               to_float(counts.errors) + 1,
                               surviving_fraction * 4,
                               surviving_fraction / std::max(row_fraction, 0.01F),
                               parent_rate / rate,
                               parent_surviving_rate / rate,
                               parent_rate / estimate.frequent.get_error_rate(),
                               (parent_errors + 1) / 32,
                               (parent_surviving_errors + 1) / 32,
                               parent_fraction / surviving_fraction,
                               total_rate / rate};
    for (float& feature : survivor.input.features) feature = std::log(feature) / 2;
    const float expected_errors =
        std::min(parent_rate, parent_surviving_rate) * to_float(counts.pairs);
    survivor.is_certain = surviving_fraction >= row_fraction && rate <= allowed &&
                          expected_errors >= kPruning.min_parent_errors &&
                          to_float(counts.errors) <= max_error_fraction_ * expected_errors;
    return survivor;
  }

  const PairSampler::TemplateCounts& sampled_;
  bool has_condition_;
  bool is_single_row_;
  float max_error_fraction_;  // the fraction of a parent's errors that a rule may keep
  boost::container::static_vector<const TemplateEstimate*, kMaxAtoms> parents_;
};

CandidateEstimator::CandidateEstimator(const Problem& problem, const PredicateSpace& space,
                                       PairSampler& sampler)
    : problem_(problem), space_(space), sampler_(sampler) {
  for (const Shape& shape : space.shapes) {
    std::vector<ConsequenceLimits>& targets = limits_.emplace_back();
    ConsequenceSet& estimable = estimable_.emplace_back();
    for (const Consequence& consequence : shape.consequences) {
      targets.push_back(get_consequence_limits(consequence));
      estimable.push_back(targets.back().kind != Consequence::Kind::kOther);
    }
  }
}

CandidateEstimator::ConsequenceLimits CandidateEstimator::get_consequence_limits(
    const Consequence& consequence) const {
  if (!consequence.attribute || consequence.kind == Consequence::Kind::kDiffersFromConstant)
    return {};
  const Attribute& attribute = space_.attributes[*consequence.attribute];
  const Criteria& criteria = problem_.criteria;
  ConsequenceLimits target{
      consequence.kind, sampler_.get_lanes().get_lane(*consequence.attribute),
      static_cast<float>(consequence.kind == Consequence::Kind::kDiffer ? attribute.agreement
                                                                        : 1 - attribute.agreement)};
  if (consequence.kind != Consequence::Kind::kEqualsConstant) {
    target.max_rate =
        criteria.min_gain
            ? static_cast<float>(1 - *criteria.min_gain) * target.chance_error_rate
            : static_cast<float>(1 - criteria.min_confidence) + kPruning.small_group_error_rate;
    return target;
  }
  // A wrong row is in two pairs.
  const auto get_max_rate = [&](double chance) {
    return static_cast<float>(
        2 * (1 - criteria.get_confidence_floor(consequence.chance.value_or(chance))));
  };
  if (get_max_rate(0) > kPruning.max_constant_error_rate) return {};
  const Value majority = attribute.get_majority_value();
  const bool has_majority =
      majority != kNull && std::ranges::binary_search(consequence.values, majority);
  target.max_majority_rate = has_majority ? get_max_rate(attribute.get_frequency(majority)) : -1;
  target.max_rate = has_majority && consequence.values.size() == 1 ? -1 : get_max_rate(0);
  return target;
}

void CandidateEstimator::estimate_candidates(
    std::span<const EstimateRequest> requests,
    const std::function<void(std::size_t, EstimateResult&)>& visit) {
  std::vector<const Template*> templates;
  templates.reserve(requests.size());
  for (const EstimateRequest& request : requests) templates.push_back(request.precondition);
  sampler_.scan_templates(
      templates, [&](std::size_t i, const PairSampler::TemplateCounts& sampled) {
        const EstimateRequest& request = requests[i];
        const std::vector<ConsequenceLimits>& targets = limits_[request.precondition->shape];
        EstimateResult result{{},
                              ConsequenceSet(targets.size()),
                              {sampled.weight, sampled.unseen_fraction,
                               std::vector<ConsequenceEstimate>(targets.size())}};
        const TemplateTest test(*this, *request.precondition, sampled);
        for_each_member(request.consequences, [&](ConsequenceId id) {
          test.test_consequence(id, targets[id], request.required_fractions[id], result);
        });
        visit(i, result);
      });
}

void CandidateEstimator::store_estimate(const Template& t, TemplateEstimate estimate) {
  estimates_.insert_or_assign(t, std::move(estimate));
}

const TemplateEstimate* CandidateEstimator::find_stored_estimate(const Template& t) const {
  const auto found = estimates_.find(t);
  return found == estimates_.end() ? nullptr : &found->second;
}

void CandidateEstimator::erase_estimates_below(std::size_t atoms) {
  boost::unordered::erase_if(estimates_,
                             [&](const auto& entry) { return entry.first.atoms.size() < atoms; });
}

float CandidateEstimator::get_confidence_gain(const Template& t, ConsequenceId consequence,
                                              const ConsequenceEstimate& estimate) const {
  float parent_rate = get_chance_error_rate(t.shape, consequence);
  for (std::size_t i = 0; i < t.atoms.size(); ++i) {
    const TemplateEstimate* parent = find_stored_estimate(remove_atom(t, i));
    if (parent != nullptr && parent->by_consequence[consequence].frequent.pairs > 0)
      parent_rate =
          std::min(parent_rate, parent->by_consequence[consequence].frequent.get_error_rate());
  }
  return parent_rate - estimate.frequent.get_error_rate();
}

}  // namespace ree
