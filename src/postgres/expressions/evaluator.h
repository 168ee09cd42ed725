// Computes a derived column: PostgreSQL's executor evaluates an expression on one row of a Dataset,
// once for each distinct combination of its input values.
#pragma once

#include "postgres/expressions/type_checker.h"
#include "postgres/scan/dataset.h"

namespace ree::pg {

enum class OnError {
  kThrow,
  kRecord,  // the row's value becomes NULL, and the row is listed in DerivedColumn::failed_rows
};

// Returns the column for `expression`, which is on one variable of `scope`. The dataset keeps it,
// so all rules with the same expression share one evaluation. It uses the current time zone.
const DerivedColumn& derive_column(const Expression& expression, const RuleScope& scope,
                                   Dataset& dataset, OnError on_error = OnError::kThrow);

// Throws the error that the column's expression raises on `row`, which is one of its failed_rows.
[[noreturn]] void throw_row_error(const DerivedColumn& column, Row row, const Dataset& dataset);

}  // namespace ree::pg
