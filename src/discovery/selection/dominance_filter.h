// Bounds the output: computes the score that a rule needs, given the accepted rules that have
// fewer predicates. ree_explain calls a rule below that score "outranked".
#pragma once

#include <cstddef>
#include <map>
#include <tuple>

#include "discovery/selection/score.h"

namespace ree {

// Not thread-safe, because get_min_score() caches its results.
class DominanceFilter {
 public:
  // The column, operator and model of a consequence.
  using Target = std::tuple<ColumnId, Op, MatcherId>;

  DominanceFilter(const PredicateSpace& space, std::size_t row_count)
      : space_(space), row_count_(row_count) {}

  void add_rule(const CountedRule& accepted);

  [[nodiscard]] Target get_target(ShapeId shape, ConsequenceId consequence) const;
  // Returns the score of a template over its added patterns, of which there must be one.
  [[nodiscard]] double get_template_score(const Template& t, ConsequenceId consequence) const;
  // Returns the score that a template needs over all its patterns.
  [[nodiscard]] double get_min_score(const Target& target, std::size_t predicate_count) const;
  [[nodiscard]] double get_min_score(const Template& t, ConsequenceId consequence) const {
    return get_min_score(get_target(t.shape, consequence), space_.count_predicates(t, consequence));
  }

 private:
  const PredicateSpace& space_;
  std::size_t row_count_;
  HashMap<std::pair<Template, ConsequenceId>, ScoreAccumulator> accumulators_;
  // By predicate count, target and column set: rules on the same columns count as one.
  std::map<std::tuple<std::size_t, Target, Ranks>, double> max_scores_;
  mutable HashMap<std::pair<Target, std::size_t>, double> min_score_cache_;
};

}  // namespace ree
