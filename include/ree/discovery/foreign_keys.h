// The joins of a whole database, for a caller that has yet to choose a source table.
#pragma once

#include <vector>

#include "ree/common/job.h"
#include "ree/discovery/options.h"
#include "ree/storage/database.h"

namespace ree {

// Returns options.joins, and the undeclared foreign keys with the referenced key on the right.
std::vector<Join> infer_foreign_keys(const Database& db, const DiscoverOptions& options, Job& job);

}  // namespace ree
