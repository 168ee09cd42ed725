// Confirms the rules that generators proposed from a sample: PostgreSQL evaluates their expressions
// on the whole table, so that their counts are exact and mean what they mean in SQL.
#pragma once

#include "postgres/scan/dataset.h"
#include "ree/discovery/discover.h"

namespace ree::pg {

// Sets the counts of discovery.proposals. Removes those that fail too often, lack support or raise
// an error. If discovery.source_rows exceeds the rows in `dataset`, all are counted by SQL.
void confirm_proposals(Discovery& discovery, Dataset& dataset, double min_confidence);

}  // namespace ree::pg
