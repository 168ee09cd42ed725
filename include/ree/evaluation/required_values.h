// Evaluates which value a rule `... -> t.a = X` requires of a row, optionally on a subset of each
// variable's rows. Error detection derives its suggestions from this.
#pragma once

#include <vector>

#include "ree/evaluation/link.h"

namespace ree {

inline constexpr Value kNoMajority{UINT32_MAX};

// By variable, the rows that it may take. An empty mask allows all rows.
using VariableMasks = std::vector<RowMask>;

// Returns the rows that the consequence's left variable has in a valuation of the precondition.
RowMask find_applicable_rows(const Database& db, const Rule& rule, const VariableMasks& masks,
                             const Job& job);

// Returns the value of X for each of `rows` of the consequence's left variable, as a Value of X's
// column, or of t.a if X is a constant. It is the value in the majority of the row's bindings,
// kNoMajority if there is none, and kNull if no binding has a value.
std::vector<Value> find_required_values(const Database& db, const Rule& rule,
                                        const VariableMasks& masks, const std::vector<Row>& rows,
                                        const Job& job);

}  // namespace ree
