#include "discovery/formulas/probed_target.h"

#include <algorithm>

namespace ree::generators {

double ProbedTarget::get_tolerance(const Monomial& product) const {
  const Feature& target = *feature;
  bool is_exact = product.coefficient >= 1;
  double error = target.unit;
  for (const Factor& factor : product.factors) {
    const Feature& operand = *factor.feature;
    is_exact &= operand.unit == 1 && factor.form != Factor::Form::kReciprocal;
    error += target.magnitude * operand.get_rounding_error() / std::max(operand.magnitude, 1.0);
  }
  if (is_exact) return 0;
  return std::clamp(std::min(error, kGenerators.max_relative_tolerance * target.magnitude),
                    target.unit, kGenerators.max_tolerance_units * target.unit);
}

std::vector<ProbedTarget> list_probed_targets(const std::vector<const Feature*>& operands) {
  std::vector<ProbedTarget> targets;
  for (const Feature* target : operands) {
    if (!target->is_in_source() || is_duration(*target)) continue;
    std::vector<std::uint32_t> rows;
    for (std::size_t row = 0; row < target->numbers.size() && rows.size() < kProbeRowCount; ++row) {
      if (std::abs(target->numbers[row]) >= std::max(target->magnitude / 2, 4 * target->unit))
        rows.push_back(row);
    }
    if (rows.size() == kProbeRowCount) targets.push_back({target, std::move(rows)});
  }
  return targets;
}

}  // namespace ree::generators
