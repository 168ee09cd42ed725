// Tells implication which derived columns are IN or BETWEEN tests of a column.
#pragma once

#include "postgres/scan/dataset.h"

namespace ree::pg {

// Sets Column::value_set of `derived` if its definition compares one column with constants that the
// column's type represents exactly. Adds those constants to the column's dictionary.
void bind_value_set(ColumnRef derived, Dataset& dataset);

}  // namespace ree::pg
