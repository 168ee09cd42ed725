// Computes the dense ranks of datums under the default B-tree order of their type.
#pragma once

#include <span>
#include <vector>

#include "postgres/runtime/guard.h"
#include "ree/common/id.h"
#include "ree/common/job.h"

namespace ree::pg {

// Returns the rank of each of `datums`, starting at 1. Equal values have equal ranks.
// `less_operator` must be the default `<` of `type`.
std::vector<Value> rank_datums(std::span<const Datum> datums, Oid type, Oid less_operator,
                               Oid collation, const Job& job);

}  // namespace ree::pg
