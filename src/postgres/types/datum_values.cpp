#include "postgres/types/datum_values.h"

#include "postgres/types/sql_text.h"
#include "ree/storage/dictionary.h"

extern "C" {
#include <utils/builtins.h>
#include <utils/numeric.h>
#include <utils/typcache.h>
}

namespace ree::pg {

std::uint64_t hash_value(const ValueType& type, Datum datum) {
  if (type.bytewise || !type.hashable) {
    return type.by_value ? Dictionary::hash(type.get_word(datum))
                         : Dictionary::hash(type.get_bytes(datum));
  }
  return guarded([&] {
    TypeCacheEntry* entry = lookup_type_cache(type.oid, TYPECACHE_HASH_EXTENDED_PROC_FINFO);
    std::uint64_t result =
        FunctionCall2Coll(&entry->hash_extended_proc_finfo, type.collation, datum, 0);
    if (type.oid == NUMERICOID) {  // hash_numeric ignores the sign
      result += DirectFunctionCall2(numeric_lt, datum, NumericGetDatum(int64_to_numeric(0)));
    }
    return Dictionary::hash(result);
  });
}

std::string format_value(const ValueType& type, Datum datum) {
  if (type.oid == TEXTOID || type.oid == VARCHAROID || type.oid == BPCHAROID) {
    return std::string(type.get_bytes(datum));
  }
  if (type.oid == BOOLOID) return type.get_word(datum) != 0 ? "true" : "false";
  return format_datum(type.oid, type.by_value ? type.get_word(datum) : datum);
}

bool is_unquoted_literal(const ValueType& type, std::string_view text) {
  const bool is_number =
      type.type_class == TypeClass::kInteger || type.oid == NUMERICOID || type.oid == FLOAT8OID;
  const bool is_finite = text.find_first_of("IN") == std::string_view::npos;  // Infinity, NaN
  return type.oid == BOOLOID || (is_number && is_finite);
}

std::string format_json_value(const ValueType& type, const std::string& text) {
  return is_unquoted_literal(type, text) ? text : quote_json_string(text);
}

}  // namespace ree::pg
