// Limits the lattice of a default discovery to the rules that the criterion is likely to accept. A
// rule's prior falls with each predicate, and with amounts as determinants, so each level takes
// only a number of the most plausible columns.
#include <algorithm>
#include <numeric>

#include "discovery/scoring/parameters.h"
#include "discovery/scoring/selection.h"

namespace ree::generators {

namespace {

PriorOdds bound_odds(const RuleSelection& selection) {
  // No rule is selected yet that would explain some of the tendencies.
  const double tendency_count =
      kGenerators.min_unexplained_share *
      count_tendencies(
          selection.conditions, [](FeatureId, FeatureId) { return false; }, selection.job);
  const double factor = selection.get_argument_factor();
  return {factor * kGenerators.odds.dependency,
          factor * selection.discount_tendencies(kGenerators.odds.dependency, tendency_count),
          factor * selection.discount_tendencies(kGenerators.odds.constant, tendency_count),
          selection.get_predicate_odds()};
}

}  // namespace

void limit_search_depths(RuleSelection& selection) {
  if (selection.problem.options.reduce) selection.search_odds = bound_odds(selection);
  const PredicateSpace& space = selection.space;
  std::map<ColumnRef, double> column_odds;
  for (const Feature& feature : selection.table.features()) {
    if (feature.is_column())
      column_odds[feature.ref] = get_determinant_odds(feature) / (feature.is_in_source() ? 1 : 2);
  }
  std::vector<double> odds(space.attributes.size());
  for (const Shape& shape : space.shapes) {
    for (const Atom& atom : shape.atoms) {
      const Term term = atom.predicates[0].left;
      if (!atom.attribute || atom.is_exclusive ||
          space.attributes[*atom.attribute].distinct_count < 2)
        continue;
      odds[*atom.attribute] = column_odds[{shape.roles[term.var].table, term.column}];
    }
  }
  std::vector<std::size_t> order(odds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t attribute) { return odds[attribute]; });

  std::vector<std::size_t>& depths = selection.search_depths;
  depths.assign(odds.size(), 1);
  for (std::size_t rank = 0;
       rank < order.size() && odds[order[rank]] > kGenerators.odds.amount_determinant; ++rank) {
    depths[order[rank]] = rank < kGenerators.max_columns_in_triples ? 3
                          : rank < kGenerators.max_columns_in_pairs ? 2
                                                                    : 1;
  }
}

}  // namespace ree::generators
