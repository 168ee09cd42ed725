// Reads one hash partition of a table that exceeds ree.max_memory, for a call that needs whole
// groups of rows in memory.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/scan/scan.h"

namespace ree::pg {

// The rows whose hash is `index` modulo `count`. It is the hash of `column`, or of the row's
// position if that is NULL or there is no column.
struct TablePartition {
  std::optional<std::string> column;
  std::uint64_t index = 0;
  std::uint64_t count = 1;
};

// Chooses the column whose groups are the smallest, since splitting those would lose most. Groups
// of other columns tend to be unions of them, or large enough to be split. It prefers `preferred`.
std::optional<std::string> choose_partition_column(const ReadPlan::Entry& entry,
                                                   const std::set<std::string>& preferred,
                                                   std::uint64_t partition_count);

// Reads the partition of the plan's first table, in physical order, and the other tables whole. It
// runs under the active snapshot.
std::vector<ScannedTable> scan_partition(const ReadPlan& plan, const TablePartition& partition,
                                         Job& job);

}  // namespace ree::pg
