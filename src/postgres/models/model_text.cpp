#include "postgres/models/model_text.h"

#include "postgres/types/sql_text.h"
#include "postgres/types/sql_value.h"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_collation.h>
#include <catalog/pg_type.h>
#include <executor/executor.h>
#include <mb/pg_wchar.h>
#include <utils/formatting.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
#include <utils/typcache.h>
}

namespace ree::pg {
namespace {

bool is_citext(Oid type) {
  return type >= FirstNormalObjectId && guarded([&] {
           HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
           const auto* form = reinterpret_cast<Form_pg_type>(GETSTRUCT(tuple));
           const bool named = strcmp(NameStr(form->typname), "citext") == 0;
           ReleaseSysCache(tuple);
           return named;
         });
}

std::string canonical_text(Oid type, Datum datum) {
  if (type == TEXTOID || type == VARCHAROID) return get_text(datum);
  std::string text = format_datum(type, datum);
  if (type == BPCHAROID) text.erase(text.find_last_not_of(' ') + 1);
  if (type == NUMERICOID && text.find('.') != std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
  }
  if ((type == FLOAT4OID || type == FLOAT8OID) && text == "-0") return "0";
  if (!is_citext(type)) return text;
  return guarded([&] { return str_tolower(text.c_str(), text.size(), DEFAULT_COLLATION_OID); });
}

bool needs_conversion() {
  return GetDatabaseEncoding() != PG_UTF8 && GetDatabaseEncoding() != PG_SQL_ASCII;
}

}  // namespace

std::string model_text(Oid type, Datum datum) { return to_utf8(canonical_text(type, datum)); }

std::string model_text(const ColumnValues& values, Value value) {
  const Oid type = values.type().oid;
  if ((type == TEXTOID || type == VARCHAROID) && GetDatabaseEncoding() == PG_UTF8)
    return values.text(value);
  const ScratchMemory scratch;
  return model_text(type, values.datum(value));
}

std::string to_server_encoding(const std::string& utf8) {
  if (!needs_conversion()) return utf8;
  return guarded([&] { return pg_any_to_server(utf8.c_str(), int(utf8.size()), PG_UTF8); });
}

match::Tuple to_model_argument(Oid type, Datum datum) {
  const auto text = [](Oid declared, Datum value) {
    return model_text(guarded([&] { return getBaseType(declared); }), value);
  };
  if (type != RECORDOID) return {text(type, datum)};
  HeapTupleHeader row = guarded([&] { return DatumGetHeapTupleHeader(datum); });
  TupleDesc description = guarded([&] {
    return lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row),
                                       HeapTupleHeaderGetTypMod(row));
  });
  match::Tuple fields;
  for (int i = 0; i < description->natts; ++i) {
    if (TupleDescAttr(description, i)->attisdropped) continue;
    bool is_null = false;
    const Datum value =
        guarded([&] { return GetAttributeByNum(row, AttrNumber(i + 1), &is_null); });
    auto& field = fields.emplace_back();
    if (!is_null) field = text(TupleDescAttr(description, i)->atttypid, value);
  }
  return fields;
}

}  // namespace ree::pg
