// Chooses the most probable value of a column among the rows of each entity.
#pragma once

#include <vector>

#include "ree/matching/resolution/resolve.h"

namespace ree::match {

// Returns one value per entity, which is kNull only if all its rows are NULL. These criteria apply
// in order, and the last tie goes to the first row:
//   1. It is not blank or a placeholder such as "N/A".
//   2. Most rows have it, ignoring case, accents and punctuation.
//   3. No other value of the entity has a more frequent spelling of one of its words.
//   4. It is not an abbreviation of another value of the entity.
//   5. Most rows have exactly this spelling.
//   6. It is trimmed, and in mixed case unless it is an email address.
std::vector<Value> choose_golden_values(const Database& db, ColumnRef ref,
                                        const EntityRows& entities, Job& job);

}  // namespace ree::match
