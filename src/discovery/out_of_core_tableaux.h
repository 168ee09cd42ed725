// Completes the tableaux that a search of a sample has found. If `min_rows` is low, a frequent
// pattern can have few rows in the sample or none, so the patterns are taken from the whole table.
#pragma once

#include "discovery/pipeline.h"
#include "ree/evaluation/templates/external_table.h"

namespace ree {

// `discovery` is the result of pipeline.finish(). The instances in `decided` are not added again.
// The added patterns are valid and minimal, but take no part in the cover.
void complete_tableaux(Discovery& discovery, const HashSet<RuleInstance>& decided,
                       ExternalTable& table, Pipeline& pipeline);

}  // namespace ree
