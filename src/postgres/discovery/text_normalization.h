// Lets discovery see a staging table as its clean copy. A text column with placeholders, or with
// values that differ only in case or padding, is searched through an expression that removes them.
#pragma once

#include "postgres/scan/dataset.h"
#include "ree/discovery/options.h"

namespace ree::pg {

// Adds a derived column for each such column, and appends the original to options.excluded.
void normalize_text_columns(Dataset& dataset, DiscoverOptions& options);

}  // namespace ree::pg
