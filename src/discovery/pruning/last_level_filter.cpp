// A consequence is refuted if too few sampled pairs agree on it, or if their error rate is not
// sufficiently below that of a subset of the columns.
#include "discovery/pruning/last_level_filter.h"

#include <algorithm>
#include <cmath>

#include "discovery/pruning/parameters.h"
#include "discovery/selection/significance.h"
#include "ree/common/assert.h"

namespace ree {
namespace {

// Returns the maximum number of errors among `pairs` sampled pairs that is consistent with `rate`.
float get_max_errors(float pairs, float rate) {
  const float variance = pairs * rate * std::max(1 - rate, kPruning.filter_min_variance);
  return pairs * rate + kPruning.filter_error_deviations * std::sqrt(variance) +
         kPruning.filter_error_offset;
}

}  // namespace

bool LastLevelSampleFilter::compute_requirements() {
  const std::size_t size = problem_.options.max_predicates;
  const auto rows = static_cast<float>(problem_.row_count);
  requirements_.resize(sampler_.get_lanes().size());
  for (ShapeId shape; shape < space_.shapes.size(); ++shape) {
    const std::vector<Consequence>& consequences = space_.shapes[shape].consequences;
    ConsequenceSet& testable = testable_.emplace_back(consequences.size());
    for (ConsequenceId id; id < consequences.size(); ++id) {
      const auto get_row_fraction = [&](bool has_condition) {
        const double min_score = dominance_.get_min_score(dominance_.get_target(shape, id), size);
        return static_cast<float>(get_min_rows_for_score(
                   min_score / get_max_score(size, has_condition), problem_.row_count)) /
               rows;
      };
      min_row_fraction_ = std::min(min_row_fraction_, get_row_fraction(false));
      const Consequence::Kind kind = consequences[id].kind;
      // Otherwise a pattern can have several valid constants, and its rows count more than once.
      const bool has_one_constant =
          kind == Consequence::Kind::kEqualsConstant && problem_.criteria.min_confidence > 0.5;
      if (kind != Consequence::Kind::kAgree && !has_one_constant) continue;
      testable.set(id);
      const Attribute& attribute = space_.attributes[*consequences[id].attribute];
      Requirement& required =
          requirements_[sampler_.get_lanes().get_lane(*consequences[id].attribute)];
      required = {std::min(required.rows, get_row_fraction(false)),
                  std::min(required.conditional_rows, get_row_fraction(true)),
                  static_cast<float>(attribute.non_null_rows) / rows,
                  static_cast<float>(1 - attribute.agreement)};
    }
  }
  return !requirements_.empty() &&
         std::ranges::all_of(requirements_, [](const Requirement& required) {
           return required.conditional_rows >= kPruning.filter_min_fraction;
         });
}

bool LastLevelSampleFilter::build_sample() {
  REE_ASSERT(testable_.empty() && problem_.criteria.min_gain);
  if (!compute_requirements()) return false;
  sampler_.load_table();
  for (int thread = 0; thread < job_.thread_count(); ++thread) scanners_.emplace_back(sampler_);
  attribute_rates_.resize(space_.attributes.size());
  job_.parallel_for(attribute_rates_.size(), [&](std::size_t i) {
    const AttributeId id(i);
    Scanner& scanner = scanners_[static_cast<std::size_t>(Job::worker_index())];
    scanner.sample_prefix({&id, 1});
    attribute_rates_[id] = measure_error_rates(scanner);
  });
  return true;
}

LastLevelSampleFilter::ErrorRates LastLevelSampleFilter::measure_error_rates(
    Scanner& scanner) const {
  scanner.pair_by_prefix();
  const PairSampleCounts& counts = scanner.compare_pairs();
  ErrorRates rates(requirements_.size());
  for (std::size_t lane = 0; lane < rates.size(); ++lane) {
    const auto errors = static_cast<float>(counts.get_non_null(lane) - counts.get_agreeing(lane));
    rates[lane] = (errors + 1) / static_cast<float>(counts.get_non_null(lane) + 1);
  }
  return rates;
}

std::vector<LastLevelSampleFilter::LaneResult> LastLevelSampleFilter::test_column_set(
    Scanner& scanner, std::span<const AttributeId> prefix, AttributeId last,
    ErrorRates& prefix_rates) const {
  const auto [pairs, unpaired_rows] = scanner.pair_by_attribute(last);
  if (static_cast<float>(pairs + unpaired_rows) * scanner.get_weight() < min_row_fraction_)
    return {};
  if (prefix_rates.empty()) {
    prefix_rates = measure_error_rates(scanner);
    for (const AttributeId id : prefix)
      std::ranges::transform(prefix_rates, attribute_rates_[id], prefix_rates.begin(),
                             std::ranges::min);
    scanner.pair_by_attribute(last);
  }
  const PairSampleCounts& counts = scanner.compare_pairs();
  std::vector<LaneResult> results(prefix_rates.size());
  for (std::size_t lane = 0; lane < results.size(); ++lane) {
    results[lane] = test_lane(counts, lane, static_cast<float>(unpaired_rows), scanner.get_weight(),
                              std::min(prefix_rates[lane], attribute_rates_[last][lane]));
  }
  return results;
}

LastLevelSampleFilter::LaneResult LastLevelSampleFilter::test_lane(const PairSampleCounts& counts,
                                                                   std::size_t lane,
                                                                   float unpaired_rows,
                                                                   float weight,
                                                                   float parent_rate) const {
  const Requirement& required = requirements_[lane];
  const Criteria& criteria = problem_.criteria;
  const auto max_chance_fraction = static_cast<float>(1 - *criteria.min_gain);
  const auto gain = static_cast<float>(get_min_gain_over_parent(criteria));
  const auto non_null = static_cast<float>(counts.get_non_null(lane));
  const float errors = non_null - static_cast<float>(counts.get_agreeing(lane));
  // In a pair with a NULL, the other row may agree with a third one.
  const float unknown = unpaired_rows + (static_cast<float>(counts.pairs) - non_null) / 2;
  const float agreeing = std::min(required.non_null_rows, (non_null - errors + unknown) * weight);

  const float max_rate =
      std::min(max_chance_fraction * required.chance_error_rate, (1 - gain) * parent_rate);
  const bool may_hold = agreeing >= required.rows * (1 - max_rate) &&
                        errors <= get_max_errors(non_null, kPruning.filter_error_factor * max_rate);

  // In a single-row rule, a wrong row is in two pairs.
  const float max_pattern_rate =
      std::max(max_chance_fraction, 2 * static_cast<float>(1 - criteria.min_confidence));
  const float reduction = gain * kPruning.filter_pattern_error_fraction * required.conditional_rows;
  const bool improves = reduction < kPruning.filter_min_error_reduction ||
                        errors <= get_max_errors(non_null, (1 - reduction) * parent_rate);
  return {may_hold, improves && agreeing >= required.conditional_rows * (1 - max_pattern_rate)};
}

std::uint64_t LastLevelSampleFilter::prune_nodes(std::vector<Node>& nodes) {
  std::uint64_t closed_count = 0;
  Scanner& scanner = scanners_.at(static_cast<std::size_t>(Job::worker_index()));
  std::vector<AttributeId> prefix;
  ErrorRates prefix_rates;
  HashMap<AttributeId, std::vector<LaneResult>> by_last_attribute;
  for (Node& node : nodes) {
    const Template& t = node.precondition;
    if (!space_.is_groupable(t)) continue;
    for (std::size_t i = prefix.size(); i + 1 < t.atoms.size(); ++i) {
      prefix.push_back(*space_.get_atom(t, i).attribute);
      if (i + 2 == t.atoms.size()) scanner.sample_prefix(prefix);
    }
    const auto [entry, is_new] =
        by_last_attribute.try_emplace(*space_.get_atom(t, prefix.size()).attribute);
    std::vector<LaneResult>& results = entry->second;
    if (is_new) {
      job_.check_interrupts();
      results = test_column_set(scanner, prefix, entry->first, prefix_rates);
    }
    closed_count += node.open.count();
    if (results.empty() && space_.shapes[t.shape].is_pairwise()) node.open.reset();
    if (results.empty()) node.open -= testable_[t.shape];
    const bool has_condition = space_.has_condition(t);
    for_each_member(node.open, [&](ConsequenceId id) {
      if (!testable_[t.shape][id]) return;
      const AttributeId target = *space_.shapes[t.shape].consequences[id].attribute;
      const LaneResult result = results[sampler_.get_lanes().get_lane(target)];
      node.open[id] = has_condition ? result.may_hold_conditionally : result.may_hold;
    });
    closed_count -= node.open.count();
  }
  std::erase_if(nodes, [](const Node& node) { return node.open.none(); });
  return closed_count;
}

}  // namespace ree
