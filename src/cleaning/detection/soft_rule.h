// Estimates whether a rule is exact and violated by errors, or soft: true of most rows only.
//
// The prior odds of a soft rule grow with its violation rate and its selection bias. The evidence
// is the distribution of minority rows over groups: errors are Poisson, and the exceptions of a
// soft rule cluster. In large groups, errors also take every frequent value, and exceptions do not.
#pragma once

#include <array>

#include "cleaning/dependencies/histograms.h"

namespace ree::clean {

// Both are probabilities about the minority values of types kSwap and kNovel.
struct SoftRuleEstimate {
  double soft_probability = 0;     // that they are right
  double uniform_probability = 0;  // that they hit all rows alike, as a faulty program's values do
};

// Returns the value that nearly all minority rows have, or kNull. A group whose mode it is cannot
// reveal such errors.
Value find_default_minority(const RuleHistograms& histograms);

// `minority_rates` are indexed by ErrorType. `default_value` is from find_default_minority.
SoftRuleEstimate estimate_soft_rule(const RuleHistograms& histograms, const ColumnProfile& target,
                                    const std::array<double, kErrorTypeCount>& minority_rates,
                                    Value default_value);

}  // namespace ree::clean
