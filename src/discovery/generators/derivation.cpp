#include "discovery/generators/derivation.h"

#include "discovery/scoring/parameters.h"

namespace ree::generators {
namespace {

Prior get_derivation_prior(const RuleSelection& selection) {
  return {kGenerators.odds.derivation,
          10 * std::pow(static_cast<double>(selection.table.features().size()), 2)};
}

// Whether the target is an expression from the argument `columns`, and its inputs are all sources.
bool is_defined_by_sources(const RuleSelection& selection, const Derivation& derivation) {
  const Expression& definition = derivation.target->column_expression;
  const auto is_source = [&](const ast::Column& input) {
    return std::ranges::any_of(derivation.sources, [&](FeatureId id) {
      const auto* column = selection.table[id].column_expression.get_if<ast::Column>();
      return column != nullptr && column->var == input.var && column->name == input.name;
    });
  };
  return !definition.is<ast::Column>() && std::ranges::all_of(get_columns(definition), is_source);
}

}  // namespace

void Derivation::test(RuleSelection& selection, std::size_t row_count, const RowTest& holds) {
  const double max_noise_rate = 1 - selection.problem.options.min_confidence;
  evidence = {};
  // Nearly every candidate fails in each of the first rows, whichever of them are independent.
  std::size_t failure_count = 0;
  for (std::size_t row = 0; row < row_count; ++row) {
    const std::optional<bool> result = holds(row, row);
    if (result == true) break;
    if (result && ++failure_count == kGenerators.refuting_row_count) return;
  }
  const RowBitmap& rows = selection.get_independent_rows(unite(sources, target->columns));
  std::optional<std::size_t> previous_row;
  for (std::size_t row = 0; row < row_count; ++row) {
    const std::optional<bool> result = rows.contains(row) ? holds(row, row) : std::nullopt;
    if (!result) continue;
    ++evidence.observations;
    evidence.violations += *result ? 0 : 1;
    evidence.expected_violations += previous_row && holds(row, *previous_row) == false ? 1 : 0;
    previous_row = row;
    // A target that is nearly constant equals any function with the same constant.
    const bool is_uninformative = evidence.observations == 2 * kGenerators.screening_row_count &&
                                  evidence.expected_violations <= evidence.violations;
    if (is_uninformative || evidence.violations > 3 + 2 * max_noise_rate * evidence.observations) {
      evidence = {};
      return;
    }
  }
}

void keep_better_derivation(const RuleSelection& selection, std::optional<Derivation>& best,
                            Derivation derivation) {
  const Prior prior = get_derivation_prior(selection);
  if (selection.get_log_odds(derivation.evidence, prior) >
      (best ? selection.get_log_odds(best->evidence, prior) : 0)) {
    best = std::move(derivation);
  }
}

void offer_derivation(RuleSelection& selection, Derivation derivation) {
  const FeatureSet columns = unite(derivation.sources, derivation.target->columns);
  if (selection.is_related(columns) || is_defined_by_sources(selection, derivation) ||
      (derivation.target->is_in_source() &&
       std::ranges::all_of(derivation.sources,
                           [&](FeatureId id) { return selection.table[id].is_in_source(); }) &&
       selection.determines(derivation.sources, derivation.target->columns))) {
    return;
  }
  if (selection.offer({{},
                       std::move(derivation.consequence),
                       columns,
                       derivation.evidence,
                       get_derivation_prior(selection)}) &&
      derivation.determines_target) {
    selection.add_function(derivation.sources, derivation.target->id, selection.table.all_rows());
  }
}

}  // namespace ree::generators
