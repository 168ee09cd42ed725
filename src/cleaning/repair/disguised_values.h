// Recognizes values that stand for a missing one beyond the common placeholder texts:
// sentinels such as zip 99999, and defaults such as city 'Somewhere'.
#pragma once

#include <set>

#include "cleaning/dependencies/histograms.h"

namespace ree::clean {

// Returns the values whose text resembles a placeholder, and the numbers and dates that have a
// sentinel's form (0, -1, 999, 1900-01-01) and lie far outside the column's other values.
// Tests only `candidates`. Calls the ValueSource.
std::set<Value> find_sentinels(const Database& db, ColumnId column,
                               const std::set<Value>& candidates, const Job& job);

// Returns the values that are the mode of several groups, each of which also has a value that
// occurs in no other group, if other groups rarely have one. That value is then the real one.
std::set<Value> find_default_values(const RuleHistograms& histograms, const ColumnProfile& target);

}  // namespace ree::clean
