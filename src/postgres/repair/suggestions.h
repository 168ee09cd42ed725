// Validates suggested values against the column's type and the accepted rules, by evaluating those
// rules on a small in-memory table of the rows before and after each change.
#pragma once

#include <vector>

#include "postgres/catalog/rule_store.h"
#include "postgres/scan/dataset.h"
#include "ree/cleaning/detection/errors.h"

namespace ree::pg {

// Whether the rule evaluates a row of its first table independently of that table's other rows.
bool is_row_constraint(const RuleTree& rule);

// Removes each suggestion that its column cannot store, or with which its row would violate one of
// `rules`. They must be row constraints, and `dataset` must have their columns.
void remove_invalid_suggestions(const std::vector<StoredRule>& rules, const Dataset& dataset,
                                std::vector<clean::Finding>& findings);

}  // namespace ree::pg
