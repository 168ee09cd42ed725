// An equation that gives one feature as a sum of products of others, and its selection as a rule.
// The files named *_formulas.cpp propose the equations.
#pragma once

#include <compare>
#include <memory>
#include <vector>

#include "discovery/scoring/selection.h"

namespace ree::generators {

struct Factor {
  enum class Form : std::uint8_t { kValue, kReciprocal, kOnePlus, kOneMinus };

  const Feature* feature;
  Form form = Form::kValue;

  [[nodiscard]] double apply(double number) const {
    switch (form) {
      case Form::kValue:
        return number;
      case Form::kReciprocal:
        return number == 0 ? NAN : 1 / number;
      case Form::kOnePlus:
        return 1 + number;
      case Form::kOneMinus:
        return 1 - number;
    }
    std::unreachable();
  }
  [[nodiscard]] double evaluate(std::size_t row) const { return apply(feature->numbers[row]); }
  friend bool operator==(const Factor&, const Factor&) = default;
};

struct Monomial {
  double coefficient = 1;
  std::vector<Factor> factors{};  // empty for a constant
  bool is_null_zero = false;      // whether it is written inside coalesce(..., 0)

  [[nodiscard]] double evaluate(std::size_t row) const {
    double product = coefficient;
    for (const Factor& factor : factors) product *= factor.evaluate(row);
    return is_null_zero && std::isnan(product) ? 0 : product;
  }
  // Without the sign of the coefficient.
  [[nodiscard]] Expression to_expression() const;
  friend bool operator==(const Monomial&, const Monomial&) = default;
};

struct Formula {
  const Feature* target;
  std::vector<Monomial> terms;
  double max_tolerance = 0;  // the greatest difference that rounding can explain
  // Owns the only factor if that is the result of a function, and no feature of the table.
  std::shared_ptr<const Feature> function_result{};

  [[nodiscard]] double get_residual(std::size_t row) const {
    double residual = target->numbers[row];
    for (const Monomial& term : terms) residual -= term.evaluate(row);
    return residual;
  }
  // Whether the residual is within `tolerance`, with an allowance for the error of doubles.
  [[nodiscard]] bool is_within(double residual, double tolerance) const {
    return std::abs(residual) <=
           tolerance + 1e-4 * std::min(target->unit, 1.0) + 1e-12 * target->magnitude;
  }
  friend bool operator==(const Formula&, const Formula&) = default;
};

// The quantities of the table that vary, with the durations between its times.
std::vector<const Feature*> list_operands(SampleTable& table);

std::vector<Formula> propose_linear_formulas(RuleSelection& selection,
                                             const std::vector<const Feature*>& operands);
// Adds a feature for each sum of products over a referring table that a formula uses.
std::vector<Formula> propose_product_formulas(RuleSelection& selection,
                                              const std::vector<const Feature*>& operands);
std::vector<Formula> propose_function_formulas(const std::vector<const Feature*>& operands,
                                               const Job& job);

}  // namespace ree::generators
