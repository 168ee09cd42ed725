// Quotes identifiers and literals for SQL and JSON, and converts Datums to and from text.
#pragma once

#include <string>
#include <vector>

#include "postgres/runtime/guard.h"

namespace ree::pg {

// Like quote_ident, but independent of quote_all_identifiers.
std::string quote_sql_identifier(const std::string& name);
// Omits `schema` if it is empty.
std::string quote_qualified_name(const std::string& schema, const std::string& name);
// Parses a dotted SQL name. Returns an empty vector on a syntax error.
std::vector<std::string> split_identifiers(const std::string& name);
std::string quote_sql_literal(const std::string& text);
std::string quote_json_string(const std::string& text);
// Returns the array literal of `elements`.
std::string format_array(const std::vector<std::string>& elements);
// Returns the shortest representation that round-trips.
std::string format_number(double number);
std::string join_strings(const std::vector<std::string>& parts, const std::string& separator);

// Converts from the server encoding. SQL_ASCII declares none, so there `text` is read as UTF-8 if
// it is valid, and otherwise as Latin-1, in which different bytes remain different characters.
std::string to_utf8(const std::string& text);

std::string get_type_name(Oid type);
// The result is independent of DateStyle, IntervalStyle, TimeZone and extra_float_digits, and
// parse_datum() reads it back as the same value under any of them.
std::string format_datum(Oid type, Datum datum);
Datum parse_datum(Oid type, const std::string& text, int32 modifier = -1);
// Throws Failure if `text` is a date whose meaning depends on DateStyle, such as 01/02/03.
void require_unambiguous_date(Oid type, const std::string& text);

}  // namespace ree::pg
