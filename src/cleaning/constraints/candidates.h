// The values that are tried in a cell to find out whether it explains a violation: those that the
// row's constraints solve for, and a few that stand for the column's distribution.
#pragma once

#include <map>
#include <vector>

#include "cleaning/profile/column_profile.h"
#include "ree/cleaning/detection/constraint.h"

namespace ree::clean {

struct CandidateValue {
  CellChange change;
  double weight = 0;       // the prior probability of the values that it stands for
  double exact_share = 0;  // the part of `weight` that belongs to this very value
};

class CandidateSource {
 public:
  CandidateSource(const ColumnProfiles& profiles, const Job& job)
      : profiles_(profiles), job_(job) {}

  // Returns the column's frequent values, or its quantiles, and the bounds that `constraints` set.
  std::vector<CandidateValue> sample_values(Row row, ColumnId column,
                                            std::span<const Constraint* const> constraints);
  // Returns the solution of `equation`, weighted by its plausibility against the cell's value.
  std::optional<CandidateValue> solve_equation(Row row, ColumnId column,
                                               const Constraint& equation);

 private:
  const std::vector<CandidateValue>& get_column_sample(ColumnId column);
  // Returns the share of the rows that satisfy `equation` in which it reproduces `column` exactly.
  double get_exactness(const Constraint& equation, ColumnId column);

  const ColumnProfiles& profiles_;
  const Job& job_;
  std::map<ColumnId, std::vector<CandidateValue>> samples_;
  std::map<std::pair<const Constraint*, ColumnId>, double> exactness_;
};

}  // namespace ree::clean
