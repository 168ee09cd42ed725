// The queries that count a rule inside PostgreSQL, with the same results as the engine. Each is one
// SELECT without a semicolon. Building one reads no rows.
#pragma once

#include <string>

#include "postgres/sqlgen/rule_deparser.h"

namespace ree::pg {

// One row of bigints: support, violations, exceptions, and covered_rows, which is the number of
// rows of the subject variable that are in the support or in a violation.
std::string build_totals_sql(const RuleDeparser& rule);
// The same, except that `exceptions` of a monotone rule is its number of violating rows. The caller
// gets the exact figure from SqlViolationReader, in O(n log n) time.
std::string build_fast_totals_sql(const RuleDeparser& rule);

// One row: support, violations, confidence, exceptions.
std::string build_counts_sql(const RuleDeparser& rule);

// Each combination of values that violating rows have in the rule's columns, with its `row_count`
// and the `conflicts` of each such row.
std::string build_violations_sql(const RuleDeparser& rule);

// Runs a query if the answer depends on whether the key of a lookup is unique.
bool is_dependency(const RuleDeparser& rule);

// Whether each row matches at most one pattern, which its own values determine. `is_grouped` is
// is_dependency(rule).
bool has_disjoint_patterns(const RuleDeparser& rule, bool is_grouped);

// One row of bigints for each pattern and each degree (the number of bindings that a row is in):
// the pattern's number, the degree, the rows, their support, the rows in the support, and the
// exceptions. Requires has_disjoint_patterns.
std::string build_tallies_sql(const RuleDeparser& rule, bool is_grouped);

}  // namespace ree::pg
