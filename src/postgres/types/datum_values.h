// Hashes and formats a single value, consistently with encoded columns. Datums must be detoasted.
#pragma once

#include <cstdint>
#include <string>

#include "postgres/types/value_type.h"

namespace ree::pg {

// Returns the hash that Column::hashes stores for this value.
std::uint64_t hash_value(const ValueType& type, Datum datum);
// The result does not depend on session settings.
std::string format_value(const ValueType& type, Datum datum);

// Whether `text` is a valid literal without quotes in both SQL and JSON.
bool is_unquoted_literal(const ValueType& type, std::string_view text);
// Returns `text` as a JSON number or boolean where that is exact, and otherwise as a string.
std::string format_json_value(const ValueType& type, const std::string& text);

}  // namespace ree::pg
