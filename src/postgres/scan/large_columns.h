// Finds the columns whose long values, such as documents, keep a table from fitting in
// ree.max_memory, so that a call that does not need them can run without them.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "postgres/scan/read_plan.h"

namespace ree::pg {

using ColumnPredicate = std::function<bool(TableId table, const std::string& column)>;

// Removes from `plan`, with a NOTICE, each column whose values of at least `min_value_bytes` add up
// to a substantial share of ree.max_memory. Keeps primary keys and the columns for which
// `is_required` is true. Scans each table once without detoasting. Returns whether `plan` changed.
bool remove_large_columns(ReadPlan& plan, std::size_t min_value_bytes,
                          const ColumnPredicate& is_required);

}  // namespace ree::pg
