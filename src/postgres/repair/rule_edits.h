// Turns the findings of a table's accepted rules into the cell edits of ree_repair.
#pragma once

#include <functional>
#include <vector>

#include "postgres/repair/cell_editor.h"
#include "postgres/runtime/arguments.h"

namespace ree::pg {

// Sets the status of an edit that the call does not allow. Returns false to leave it out
// altogether.
using EditFilter = std::function<bool(CellEdit&)>;

// Returns an edit for each finding that passes `filter`. One that might overwrite a right value, or
// make its row violate a rule that holds, is not pending. `arguments` are those of ree_repair.
std::vector<CellEdit> plan_rule_edits(const Arguments& arguments, const EditFilter& filter);

// Plans again under a new snapshot, and skips each pending edit that is not planned again. With the
// edited rows locked, this verifies all that the plan has read: their other cells, the rows of
// their groups, lookup tables, rules and exceptions.
void revalidate_rule_edits(const Arguments& arguments, const EditFilter& filter,
                           std::vector<CellEdit>& edits);

}  // namespace ree::pg
