// Converts SQL values to the UTF-8 text that models take as input.
#pragma once

#include <string>

#include "postgres/types/column_values.h"
#include "ree/matching/inputs.h"

namespace ree::pg {

// Returns text that is identical for values that are equal in SQL, such as 1.0 and 1.00, or char(n)
// values with different padding. `type` must not be a domain.
std::string model_text(Oid type, Datum datum);
std::string model_text(const ColumnValues& values, Value value);
// Converts model input back to the database encoding.
std::string to_server_encoding(const std::string& utf8);

// Returns the fields of a ROW(...), or a single field for any other value.
match::Tuple to_model_argument(Oid type, Datum datum);

}  // namespace ree::pg
