#include "postgres/types/sql_text.h"

#include <format>
#include <ranges>

#include "postgres/runtime/scoped_override.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <mb/pg_wchar.h>
#include <miscadmin.h>
#include <pgtime.h>
#include <utils/builtins.h>
#include <utils/bytea.h>
#include <utils/float.h>
#include <utils/json.h>
#include <utils/lsyscache.h>
#include <utils/varlena.h>
}

namespace ree::pg {
namespace {

// Copies and frees a string allocated with palloc.
std::string take_string(char* allocated) {
  std::string text = allocated;
  pfree(allocated);
  return text;
}

}  // namespace

std::string quote_sql_identifier(const std::string& name) {
  const ScopedOverride quoting(quote_all_identifiers, false);
  return guarded([&] { return quote_identifier(name.c_str()); });
}

std::string quote_qualified_name(const std::string& schema, const std::string& name) {
  return (schema.empty() ? "" : quote_sql_identifier(schema) + ".") + quote_sql_identifier(name);
}

std::vector<std::string> split_identifiers(const std::string& name) {
  const List* list = guarded([&] {
    List* split = NIL;
    return SplitIdentifierString(pstrdup(name.c_str()), '.', &split) ? split : NIL;
  });
  std::vector<std::string> parts(list_length(list));
  for (int i = 0; i < list_length(list); ++i) parts[i] = static_cast<char*>(list_nth(list, i));
  return parts;
}

std::string quote_sql_literal(const std::string& text) {
  return take_string(guarded([&] { return quote_literal_cstr(text.c_str()); }));
}

std::string quote_json_string(const std::string& text) {
  return take_string(guarded([&] {
    StringInfoData json;
    initStringInfo(&json);
    escape_json(&json, text.c_str());
    return json.data;
  }));
}

std::string format_array(const std::vector<std::string>& elements) {
  std::string text = "{";
  for (const std::string& element : elements) {
    text += text.size() == 1 ? "\"" : ",\"";
    for (const char c : element) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += '"';
  }
  return text + "}";
}

std::string format_number(double number) { return std::format("{}", number); }

std::string join_strings(const std::vector<std::string>& parts, const std::string& separator) {
  return parts | std::views::join_with(separator) | std::ranges::to<std::string>();
}

std::string to_utf8(const std::string& text) {
  const int length = static_cast<int>(text.size());
  int encoding = GetDatabaseEncoding();
  if (encoding == PG_SQL_ASCII) {
    encoding =
        pg_encoding_verifymbstr(PG_UTF8, text.data(), length) == length ? PG_UTF8 : PG_LATIN1;
  }
  if (encoding == PG_UTF8) return text;
  return guarded([&] {
    auto* bytes = reinterpret_cast<unsigned char*>(const_cast<char*>(text.c_str()));
    return reinterpret_cast<char*>(pg_do_encoding_conversion(bytes, length, encoding, PG_UTF8));
  });
}

std::string get_type_name(Oid type) {
  return take_string(guarded([&] { return format_type_with_typemod(type, -1); }));
}

std::string format_datum(Oid type, Datum datum) {
  static pg_tz* const utc = guarded([] { return pg_tzset("GMT"); });
  const ScopedOverride zone(session_timezone, utc);
  const ScopedOverride dates(DateStyle, USE_ISO_DATES);
  const ScopedOverride intervals(IntervalStyle, INTSTYLE_POSTGRES);
  const ScopedOverride floats(extra_float_digits, 1);
  const ScopedOverride quoting(quote_all_identifiers, false);
  const ScopedOverride bytes(bytea_output, BYTEA_OUTPUT_HEX);
  return take_string(guarded([&] {
    Oid function = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type, &function, &is_varlena);
    return OidOutputFunctionCall(function, datum);
  }));
}

void require_unambiguous_date(Oid type, const std::string& text) {
  if (type != DATEOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID) return;
  const std::size_t start = text.find_first_not_of(' ');
  const std::size_t end = text.find_first_not_of("0123456789", start);
  if (end == std::string::npos || end == start || end - start > 2) return;
  if (const std::size_t next = end + 1; next == text.size() || text[next] < '0' || text[next] > '9')
    return;
  throw Failure(ERRCODE_INVALID_DATETIME_FORMAT,
                "date " + quote_for_message(text) + " is ambiguous", "", "Write it as YYYY-MM-DD.");
}

Datum parse_datum(Oid type, const std::string& text, int32 modifier) {
  return guarded([&] {
    Oid function = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(type, &function, &parameter);
    return OidInputFunctionCall(function, pstrdup(text.c_str()), parameter, modifier);
  });
}

}  // namespace ree::pg
