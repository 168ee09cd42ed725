// Reads samples of a source table that does not fit in memory, in two scans: the first finds its
// frequent values, and the second draws the rows.
#pragma once

#include <vector>

#include "postgres/scan/scan.h"
#include "ree/sampling/streaming_sample.h"

namespace ree::pg {

struct SampledTables {
  StreamingSample sample;
  std::vector<ScannedTable> tables;  // the sampled rows of the source, and the other tables whole
};

// Runs under the active snapshot, and sizes the samples to `budget_share` of ree.max_memory. Throws
// MemoryBudgetExceeded, with the amount required, if they would be too small.
SampledTables scan_samples(const ReadPlan& plan, std::uint64_t seed, double budget_share, Job& job);

}  // namespace ree::pg
