// Error localization: decides which cell of a row is wrong, given the rules that the row violates
// and the spelling of its values, and with what probability.
#pragma once

#include <vector>

#include "cleaning/dependencies/histograms.h"
#include "cleaning/detection/spelling.h"

namespace ree::clean {

struct ColumnEvidence {
  std::vector<RuleHistograms> rules;  // those that conclude the column
  std::vector<SpellingVariant> variants;
};

// The pointers refer into the ColumnEvidence.
struct LocalizedError {
  Row row;
  ColumnId column;
  double probability = 0;
  bool is_contested = false;  // another value or another cell is about as likely to be wrong
  Value right_value = kUnknown;
  // The strongest violation, if any. Its rule has `column` as target or in its precondition.
  const RuleHistograms* histograms = nullptr;
  const MinorityValue* minority = nullptr;
  const SpellingVariant* variant = nullptr;
};

// Returns the cells that are wrong with at least `min_probability`, ordered by row. `evidence` is
// indexed by ColumnId.
std::vector<LocalizedError> localize_errors(const ColumnProfiles& profiles,
                                            const std::vector<ColumnEvidence>& evidence,
                                            double min_probability, Job& job);

}  // namespace ree::clean
