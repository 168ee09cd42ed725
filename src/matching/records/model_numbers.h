// Compares two records by their model numbers, in whichever columns they have them.
//
// A model number is a rare word with digits in a name, or the value of an identifier column. One
// catalog may have it in the title and another in a column of its own or in the description.
#pragma once

#include "matching/records/records.h"

namespace ree::match {

// Returns hashes of the model numbers of a record. `column` selects its side of the comparisons.
std::vector<std::uint32_t> hash_model_numbers(const Records& records, std::size_t record,
                                              const Comparisons& comparisons,
                                              std::size_t Comparison::* column);

// From kClose up, the records share a model number. Up to kConflict, they have different ones.
// See Comparison::is_strict.
Level compare_model_numbers(const RecordPairs& records, const Comparisons& comparisons, Link pair,
                            bool is_strict);

}  // namespace ree::match
