// Tests whether an expression gives a target column, first on a few rows. The searches for products
// and for functions try so many expressions that most must fail after two or three rows.
#pragma once

#include <array>
#include <vector>

#include "discovery/formulas/formula.h"
#include "discovery/scoring/parameters.h"

namespace ree::generators {

// The changes of unit between an expression and its target: none, percent, thousands, rates per
// population, and times.
inline constexpr std::array kUnitScales{1.0,    100.0,      0.01,        1000.0,   0.001,
                                        1e4,    1e5,        1e6,         1 / 60.0, 60.0,
                                        3600.0, 1 / 3600.0, 1 / 86400.0, 1 / 12.0};
inline constexpr std::size_t kProbeRowCount = 12;

// `evaluate` returns the value of the expression in a row of the sample, or NaN for NULL.
struct ProbedTarget {
  const Feature* feature;
  // Rows in which the target has enough digits to tell a right expression from a wrong one.
  std::vector<std::uint32_t> rows;

  // Whether the expression matches the target in nearly all of `rows` where it is not NULL.
  [[nodiscard]] bool matches(auto evaluate) const {
    std::size_t match_count = 0;
    std::size_t mismatch_count = 0;
    for (const std::uint32_t row : rows) {
      const double difference = std::abs(evaluate(row) - feature->numbers[row]);
      if (std::isnan(difference)) continue;
      const bool is_match = difference <= feature->unit + kGenerators.max_relative_tolerance *
                                                              std::abs(feature->numbers[row]);
      ++(is_match ? match_count : mismatch_count);
      if (mismatch_count > 2) return false;
    }
    return match_count > 3 * mismatch_count && match_count >= 3;
  }

  // Calls visit(scale) for each of kUnitScales with which the expression matches.
  void for_each_matching_scale(auto evaluate, auto visit) const {
    // The ratio to the target must be the same in two of three rows, whatever the scale is.
    const auto get_ratio = [&](std::size_t i) {
      return feature->numbers[rows[i]] / evaluate(rows[i]);
    };
    const auto differ = [](double a, double b) { return std::abs(a - b) > 0.25 * std::abs(a); };
    const double first = get_ratio(0);
    const double second = get_ratio(1);
    const double ratio = !differ(first, second) && !std::isnan(first) ? first : get_ratio(2);
    if (differ(ratio, first) && differ(ratio, second)) return;
    for (const double scale : kUnitScales) {
      if (!differ(scale, ratio) && matches([&](std::size_t row) { return scale * evaluate(row); }))
        visit(scale);
    }
  }

  // Whether the target's digits are finer than `tolerance`, and two thirds of the screening rows
  // are within it.
  [[nodiscard]] bool holds_for_most_rows(auto evaluate, double tolerance) const {
    if (tolerance > kGenerators.max_relative_unit * feature->magnitude) return false;
    const Formula formula{feature, {}};
    const std::size_t row_count =
        std::min(feature->numbers.size(), kGenerators.screening_row_count);
    double margin = 0;
    for (std::size_t row = 0; row < row_count; ++row) {
      const double residual = feature->numbers[row] - evaluate(row);
      if (!std::isnan(residual)) margin += formula.is_within(residual, tolerance) ? 1 : -2;
    }
    return margin > 0;
  }

  // The difference between the target and `product` that rounding can explain.
  [[nodiscard]] double get_tolerance(const Monomial& product) const;
};

// The operands that are columns of the source table and have kProbeRowCount such rows.
std::vector<ProbedTarget> list_probed_targets(const std::vector<const Feature*>& operands);

}  // namespace ree::generators
