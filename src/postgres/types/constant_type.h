// Detects that a change of a column's type has changed the meaning of a saved constant.
//
// The catalog stores a constant as text, which is parsed with the column's current type. After a
// change from integer to text, `amount <= 500` would silently become a comparison of strings.
#pragma once

#include <string>

#include "postgres/scan/table_info.h"

namespace ree::pg {

// Throws Failure unless comparing `column` with `constant` means what it did when the column had
// `saved_type`, which is InvalidOid for a user-defined type that can no longer be resolved.
// `is_equality` is true for the operators = and <>.
void require_compatible_constant(Oid saved_type, const Attribute& column, bool is_equality,
                                 const std::string& constant);

}  // namespace ree::pg
