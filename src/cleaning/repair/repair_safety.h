// The last pass before an automatic repair. The error model ignores time and knows only common
// placeholder texts, so this pass marks the findings whose current value may be right after all.
#pragma once

#include <vector>

#include "cleaning/detection/localization.h"

namespace ree::clean {

// Sets `risk` and `previous_row` of each finding, from all accepted rules that its row violates and
// that mention its column. Replaces the suggestion for a cell within a period of another value than
// its group's mode by that value. `key` identifies the rows. Calls the ValueSource.
void assess_repair_risks(const Database& db, const std::vector<ColumnId>& key,
                         const ColumnProfiles& profiles,
                         const std::vector<ColumnEvidence>& evidence,
                         std::vector<Finding>& findings, const Job& job);

}  // namespace ree::clean
