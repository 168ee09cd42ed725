// Linear-time evaluation of a dependency, given the groups of its precondition.
#pragma once

#include "ree/evaluation/measure.h"
#include "ree/storage/encoded_column_view.h"

namespace ree {

// Counts `t0.column = t1.column` over the pairs within each of `groups`, and blames the rows that
// do not have the majority value of their group.
RowCounts count_dependency(const EncodedColumnView& groups, const Column& column, const Job& job);

}  // namespace ree
