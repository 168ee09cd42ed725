// Finds the values of identifying columns that do not identify: those that several entities share,
// such as the name and phone number of a chain, and placeholders such as "unknown".
#pragma once

#include "matching/records/records.h"

namespace ree::match {

// Sets Comparison::shared_values. A value is shared if the records of one table that have it mostly
// contradict each other in other identifying columns.
void find_shared_values(const RecordPairs& records, Comparisons& comparisons, Job& job);

// Returns `agreement` with kMissing for placeholders, and for agreements on shared values unless
// the pair also agrees on an identifying value that is not shared, or on two
// shared ones without any conflict.
Agreement discount_shared_values(const RecordPairs& records, const Comparisons& comparisons,
                                 Link pair, Agreement agreement);

}  // namespace ree::match
