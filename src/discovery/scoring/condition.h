// Conditions on one column of a sample, and the selected rules that lead from one to another.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "discovery/scoring/criterion.h"
#include "discovery/scoring/sample_table.h"

namespace ree::generators {

struct Condition {
  FeatureId feature;
  Op op;  // a NULL test, or a comparison with `value`
  Value value{};
  RowBitmap holds{};
  RowBitmap fails{};  // a row in neither set is NULL
  double number = 0;  // the constant of a comparison if `value` is kNull

  [[nodiscard]] bool is_null_test() const { return op == Op::kIsNull || op == Op::kIsNotNull; }
  // Exchanges `holds` and `fails`. The operator becomes its negator.
  [[nodiscard]] Condition negate() const;
  [[nodiscard]] Expression to_expression(const SampleTable& table) const;
};

Condition make_equality_condition(const Feature& feature, Value value);

// For each column its NULL tests, its frequent values, and for a quantity the tests of its sign.
std::vector<Condition> list_conditions(const SampleTable& table);

// The counts of `premise -> conclusion` on `rows`, against independent columns.
Evidence test_implication(const RowBitmap& premise, const Condition& conclusion,
                          const RowBitmap& rows);
// The same for `left = right`.
Evidence test_equivalence(const Condition& left, const Condition& right, const RowBitmap& rows);

using FeaturePairTest = std::function<bool(FeatureId, FeatureId)>;

// Estimates how many conditions make another condition significantly more likely, apart from those
// on two features that the selected rules explain.
double count_tendencies(std::span<const Condition> conditions, const FeaturePairTest& is_explained,
                        const Job& job);

// Finds the condition under which a rule that fails too often holds: the one with the most support
// among those that remove nearly all violations. Returns null if the rule needs none, or has none.
// Conditions on `columns`, the rule's own, are not tried.
const Condition* find_restriction(std::span<const Condition> conditions, const RowBitmap& support,
                                  const RowBitmap& violations, const FeatureSet& columns);

class ImplicationIndex {
 public:
  // determines(a, b) tells whether the selected rules give feature b from feature a.
  explicit ImplicationIndex(FeaturePairTest determines) : determines_(std::move(determines)) {}

  // Also adds the contrapositive.
  void add(const Condition& premise, const Condition& conclusion);
  // Lowers evidence.expected_violations to what the rules in the index predict.
  void explain(const Condition& premise, const Condition& conclusion, Evidence& evidence) const;

 private:
  // The predicted share of the rows of `premise` in which `conclusion` fails.
  [[nodiscard]] double predict_failure_rate(const Condition& premise,
                                            const Condition& conclusion) const;

  FeaturePairTest determines_;
  std::vector<std::pair<Condition, Condition>> rules_;
};

}  // namespace ree::generators
