// Rule discovery on a table that exceeds the memory budget: search a sample, confirm on the table.
#pragma once

#include "ree/discovery/discover.h"
#include "ree/evaluation/templates/external_table.h"
#include "ree/sampling/streaming_sample.h"

namespace ree {

// db.tables[0] holds the rows of `sample`, and the related tables are complete. `options` must not
// request models, keys, or variables that are not joined by key.
Discovery discover_out_of_core(const Database& db, const StreamingSample& sample,
                               ExternalTable& table, const DiscoverOptions& options, Job& job);

}  // namespace ree
