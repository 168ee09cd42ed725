#include "ree/evaluation/templates/candidate_counter.h"

#include <algorithm>

#include "evaluation/templates/parameters.h"

namespace ree {

bool has_only_attributes(const PredicateSpace& space, const Candidate& candidate) {
  const Template& t = candidate.precondition;
  bool result = !t.atoms.empty();
  for_each_member(candidate.consequences, [&](ConsequenceId id) {
    result = result && space.shapes[t.shape].consequences[id].attribute;
  });
  return result;
}

double scale_error_rate(double confidence, double factor) {
  return std::max(0.0, 1 - factor * (1 - confidence));
}

bool is_valid(const PredicateSpace& space, const Criteria& criteria, const RuleInstance& instance,
              const Tally& tally) {
  return tally.counts.confidence() >= criteria.min_confidence &&
         criteria.is_frequent(tally, !space.get_consequence(instance).predicate.on_one_row(),
                              space.has_condition(instance.precondition));
}

bool may_be_duplicates(const PredicateSpace& space, const Template& t, const Constants& values,
                       std::uint64_t pairs, double table_rows) {
  if (t.atoms.size() < 2 || !space.is_groupable(t) || !space.shapes[t.shape].is_pairwise())
    return false;
  double expected_pairs = table_rows * table_rows;
  for (std::size_t i = 0; i < t.atoms.size(); ++i) {
    const Attribute& attribute = space.attributes[*space.get_atom(t, i).attribute];
    const auto rows = static_cast<double>(attribute.codes.size());
    const double value_rows = attribute.get_counts()[values[i]];
    expected_pairs *= (values[i] == kNull ? static_cast<double>(attribute.agreeing_pairs)
                                          : value_rows * value_rows) /
                      (rows * rows);
  }
  return static_cast<double>(pairs) >= kCounting.min_duplicate_pair_excess * expected_pairs;
}

bool is_dominated_by_duplicates(double duplicates_per_row, std::uint64_t rows,
                                std::uint64_t pairs) {
  return duplicates_per_row * static_cast<double>(rows) >=
         kCounting.min_duplicate_pair_fraction * static_cast<double>(pairs);
}

}  // namespace ree
