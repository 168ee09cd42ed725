// Generates the rules between two conditions of which one is a NULL test or a test of the sign:
//   (a IS NULL) = (b IS NULL)      status IN ('paid', 'sent') -> paid_at IS NOT NULL
// The lattice search finds those between two constants.
#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>

#include "discovery/scoring/parameters.h"
#include "discovery/scoring/selection.h"

namespace ree::generators {
namespace {

bool is_enabled(const RuleSelection& selection, const Condition& left, const Condition& right) {
  const GeneratedKinds& kinds = selection.problem.options.generated_kinds;
  if (left.feature == right.feature) return false;
  if (left.is_null_test() || right.is_null_test()) return kinds.null;
  return kinds.order && (left.op != Op::kEq || right.op != Op::kEq);
}

FeatureSet get_features(const Condition& left, const Condition& right) {
  return unite({left.feature}, {right.feature});
}

Prior get_pair_prior(const RuleSelection& selection, double odds) {
  return {odds, std::pow(static_cast<double>(selection.conditions.size()), 2)};
}

struct Implication {
  const Condition* premise;
  const Condition* conclusion;
  Evidence evidence;
  Prior prior;
};

// Those that are credible against independent columns, the strongest first.
std::vector<Implication> find_implications(RuleSelection& selection) {
  std::vector<Implication> found;
  const double max_noise_rate = 1 - selection.problem.options.min_confidence;
  for (const Condition& premise : selection.conditions) {
    selection.job.check_interrupts();
    if (!selection.is_frequent(premise.holds.size())) continue;
    const auto get_prior = [&](double odds) {
      return get_pair_prior(selection, selection.get_condition_odds(odds, {&premise, 1}));
    };
    const Prior null_prior = get_prior(kGenerators.odds.null_implication);
    const Prior sign_prior = get_prior(kGenerators.odds.sign_implication);
    for (const Condition& conclusion : selection.conditions) {
      if (!selection.table[conclusion.feature].is_in_source() ||
          !is_enabled(selection, premise, conclusion) ||
          premise.holds.size() * (1 - max_noise_rate) > conclusion.holds.size()) {
        continue;
      }
      const double violations = premise.holds.count_common(conclusion.fails);
      const Prior& prior =
          premise.is_null_test() || conclusion.is_null_test() ? null_prior : sign_prior;
      const Evidence bound{premise.holds.size(), violations,
                           premise.holds.size() * conclusion.fails.size() /
                               (conclusion.fails.size() + conclusion.holds.size())};
      if (!selection.is_credible(bound, prior)) continue;
      const RowBitmap& rows = selection.get_independent_rows(get_features(premise, conclusion));
      const Evidence evidence = test_implication(premise.holds, conclusion, rows);
      if (selection.is_credible(evidence, prior))
        found.push_back({&premise, &conclusion, evidence, prior});
    }
  }
  std::ranges::stable_sort(found, std::greater(), [&](const Implication& implication) {
    return selection.get_log_odds(implication.evidence, implication.prior);
  });
  return found;
}

// `column = a` or `column IN (a, b, ...)`. The conditions differ only in their values.
Expression make_premise(const SampleTable& table, const std::vector<const Condition*>& premises) {
  if (premises.size() == 1) return premises[0]->to_expression(table);
  const Feature& feature = table[premises[0]->feature];
  std::vector<Expression> values;
  values.reserve(premises.size());
  for (const Condition* premise : premises)
    values.push_back(table.make_constant(feature, premise->value));
  std::ranges::sort(values, {},
                    [](const Expression& value) { return value.get<ast::Constant>().text; });
  values.insert(values.begin(), feature.column_expression);
  return {ast::In{}, std::move(values)};
}

}  // namespace

void generate_equivalences(RuleSelection& selection) {
  std::vector<Implication> pairs;
  const Prior prior = get_pair_prior(selection, kGenerators.odds.null_equivalence);
  for (const Condition& first : selection.conditions) {
    selection.job.check_interrupts();
    if (!first.is_null_test()) continue;
    for (const Condition& second : selection.conditions) {
      const bool is_mirrored =
          second.is_null_test() && (first.op == Op::kIsNotNull || second.feature < first.feature);
      if (!is_enabled(selection, first, second) || is_mirrored ||
          first.holds.count_common(second.fails) > first.holds.size() / 2) {
        continue;
      }
      // Columns are missing together because of how rows are loaded, whatever their entities are.
      const Evidence evidence = test_equivalence(
          first, second,
          second.is_null_test() ? selection.table.all_rows()
                                : selection.get_independent_rows(get_features(first, second)));
      if (selection.is_credible(evidence, prior))
        pairs.push_back({&first, &second, evidence, prior});
    }
  }
  // A spanning forest of the closest pairs. Those within noise of each other keep the order of the
  // columns, so a class is reported as pairs with its first column.
  std::ranges::stable_sort(pairs, {}, [](const Implication& pair) {
    return std::max(kGenerators.noise_rate,
                    pair.evidence.violations / pair.evidence.expected_violations);
  });
  boost::disjoint_sets_with_storage<> classes(2 * selection.table.features().size());
  const auto get_class = [&](const Condition& condition) {
    return classes.find_set(2UZ * condition.feature + (condition.is_null_test() ? 0 : 1));
  };
  for (const auto& [first, second, evidence, pair_prior] : pairs) {
    if (get_class(*first) == get_class(*second) ||
        !selection.offer({{},
                          make_comparison(first->to_expression(selection.table), Op::kEq,
                                          second->to_expression(selection.table)),
                          get_features(*first, *second),
                          evidence,
                          pair_prior})) {
      continue;
    }
    classes.link(get_class(*first), get_class(*second));
    selection.implications.add(*first, *second);
    selection.implications.add(*second, *first);
  }
}

void generate_implications(RuleSelection& selection) {
  const std::vector<Implication> implications = find_implications(selection);
  for (const Implication& implication : implications) {
    selection.job.check_interrupts();
    const Condition& conclusion = *implication.conclusion;
    const FeatureSet columns = get_features(*implication.premise, conclusion);
    if (selection.is_related(columns)) continue;
    Evidence evidence = implication.evidence;
    selection.implications.explain(*implication.premise, conclusion, evidence);
    if (!selection.is_credible(evidence, implication.prior)) continue;

    // The other values of the column that lead to the same conclusion join a list.
    std::vector<const Condition*> premises{implication.premise};
    for (const Implication& other : implications) {
      if (&other != &implication && other.conclusion == &conclusion &&
          other.premise->op == Op::kEq && implication.premise->op == Op::kEq &&
          other.premise->feature == implication.premise->feature) {
        premises.push_back(other.premise);
      }
    }
    if (selection.offer({{make_premise(selection.table, premises)},
                         conclusion.to_expression(selection.table),
                         columns,
                         evidence,
                         implication.prior})) {
      for (const Condition* premise : premises) selection.implications.add(*premise, conclusion);
    }
  }
}

}  // namespace ree::generators
