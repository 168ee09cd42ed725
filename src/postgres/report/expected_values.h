// Says what a rule expects of a row that breaks it: the other side of the consequence, evaluated
// with the rows that the precondition joins to it.
#pragma once

#include "postgres/report/examples.h"

namespace ree::pg {

// Sets examples.expected_subject, and `expected` in the rows that lack it, as far as the rule has
// one side that the other determines. Runs at most one query, which reads only the joined tables.
void add_expected_values(const StoredRule& stored, RuleExamples& examples);

}  // namespace ree::pg
