// Applies the exceptions of a saved rule (ree_add_exception) when it is evaluated in memory. An
// exception exempts rows of the rule's subject table: the table whose rows the rule is counted in.
#pragma once

#include <vector>

#include "postgres/catalog/rule_store.h"
#include "postgres/scan/dataset.h"

namespace ree::pg {

// `rule` must have been added to `plan`.
TableId get_subject_table(const RuleTree& rule, const ReadPlan& plan);

// Adds the rule and the columns of its exceptions to `plan`. Throws Failure if the caller may not
// evaluate the rule, or if a constant no longer fits the type of its column.
void plan_saved_rule(const StoredRule& stored, ReadPlan& plan);

// For each row of the subject table, whether an exception matches it. Interns constants, so it must
// be called before any rule is measured.
std::vector<bool> find_exempt_rows(const StoredRule& stored, Dataset& dataset);

// Adds a single-row matcher to `dataset` that is true of the rows that `is_exempt` does not mark.
MatcherId add_row_filter(const std::vector<bool>& is_exempt, Dataset& dataset);

// Restricts the consequence's variables on the subject table to the rows that pass `filter`. Other
// variables and the target of REFERENCES still range over all rows.
Rule apply_row_filter(Rule rule, MatcherId filter);

// bind_rule with the exempt rows filtered out. The result can be measured but not deparsed.
Rule bind_saved_rule(const StoredRule& stored, Dataset& dataset);

}  // namespace ree::pg
