#include "discovery/selection/score.h"

#include <algorithm>
#include <cmath>

#include "discovery/parameters.h"
#include "ree/discovery/thresholds.h"

namespace ree {
namespace {

double count_checked_rows(bool is_pairwise, const Tally& tally) {
  return static_cast<double>(tally.covered_rows) - (is_pairwise ? tally.groups.value() : 0);
}

}  // namespace

double get_row_agreement(const Tally& tally) {
  if (tally.counts.violations == 0) return 1;
  return tally.agreement.value() / static_cast<double>(tally.covered_rows);
}

double get_group_agreement(const Tally& tally) {
  if (tally.counts.violations == 0) return 1;
  return std::min(get_row_agreement(tally),
                  tally.damped_agreement.value() / tally.damped_rows.value());
}

double count_checked_rows(const PredicateSpace& space, const Template& t, const Tally& tally) {
  return count_checked_rows(space.shapes[t.shape].is_pairwise(), tally);
}

double get_max_score(std::size_t predicate_count, bool has_condition) {
  double score = has_condition ? kDiscovery.condition_factor : 1;
  for (; predicate_count > 1; --predicate_count) score *= kDiscovery.extra_predicate_factor;
  return score;
}

double get_max_score(const PredicateSpace& space, const Template& t, ConsequenceId consequence) {
  return get_max_score(space.count_predicates(t, consequence), space.has_condition(t));
}

std::uint32_t get_min_rows_for_score(double fraction, std::size_t row_count) {
  return static_cast<std::uint32_t>(std::pow(std::min(fraction, 1.0), 4) *
                                    static_cast<double>(row_count));
}

void ScoreAccumulator::add_pattern(const PredicateSpace& space, const CountedRule& pattern) {
  const Template& t = pattern.instance.precondition;
  if (max_score_ == 0) max_score_ = get_max_score(space, t, pattern.instance.consequence);
  on_pairs_ = space.shapes[t.shape].is_pairwise();
  tally_.add(pattern.tally);
  baseline_ += space.get_chance_confidence(pattern.instance) *
               static_cast<double>(pattern.tally.covered_rows);
}

double ScoreAccumulator::get_score(std::size_t row_count) const {
  const double baseline = baseline_.value() / static_cast<double>(tally_.covered_rows);
  const double strength = std::clamp(get_gain(get_group_agreement(tally_), baseline), 0.0, 1.0);
  return strength * strength * get_score_bound(row_count);
}

double ScoreAccumulator::get_score_bound(std::size_t row_count) const {
  const double coverage = count_checked_rows(on_pairs_, tally_) / static_cast<double>(row_count);
  return std::sqrt(std::sqrt(std::clamp(coverage, 0.0, 1.0))) * max_score_;
}

double get_score(const PredicateSpace& space, const CountedRule& counted, std::size_t row_count) {
  ScoreAccumulator accumulator;
  accumulator.add_pattern(space, counted);
  return accumulator.get_score(row_count);
}

}  // namespace ree
