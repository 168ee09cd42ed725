// Selects the column pairs that entity resolution compares, and the comparison kind of each.
#pragma once

#include <vector>

#include "matching/records/records.h"
#include "ree/storage/database.h"

namespace ree::match {

// The source column of each field of a list of records.
using Layout = std::vector<const Column*>;
Layout get_layout(const Database& db, const std::vector<ColumnRef>& columns);

// For entity resolution. Pairs columns by name, and then by token distribution.
Comparisons choose_comparisons(const RecordPairs& records, const Layout& left, const Layout& right,
                               Job& job);

// For link prediction. Selects the column pairs that agree more often in `links` than by chance.
Comparisons choose_link_comparisons(const RecordPairs& records, const Links& links, Job& job);

}  // namespace ree::match
