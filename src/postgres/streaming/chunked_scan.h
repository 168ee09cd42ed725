// Reads a table that exceeds ree.max_memory as a sequence of chunks. Each chunk is a Dataset of its
// own, so the engine binds and evaluates rules on it as on any table.
#pragma once

#include <functional>
#include <string>

#include "postgres/scan/dataset.h"

namespace ree::pg {

// The rows of a chunk of `column_count` columns that the unused budget allows.
std::size_t get_max_chunk_rows(std::size_t column_count, const Job& job);

// Scans `table` once, under the active snapshot, and calls `visit` for each chunk, at least once. A
// chunk also has all the rows of the plan's other tables. `order_by` is empty or an ORDER BY
// clause.
void for_each_chunk(const ReadPlan& plan, TableId table, const std::string& order_by, Job& job,
                    const std::function<void(Dataset&)>& visit);

}  // namespace ree::pg
