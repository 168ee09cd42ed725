#include "postgres/types/value_type.h"

#include "postgres/runtime/guard.h"

extern "C" {
#include <access/nbtree.h>
#include <catalog/pg_type.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace ree::pg {
namespace {

// Whether equal values have equal images. B-tree operator classes declare this for deduplication.
// Floats qualify because get_word() normalizes them; older releases misdeclare interval.
bool has_image_equality(const TypeCacheEntry& type, Oid collation) {
  if (type.type_id == FLOAT4OID || type.type_id == FLOAT8OID) return true;
  if (type.type_id == INTERVALOID || type.btree_opf == InvalidOid) return false;
  const Oid declaration = get_opfamily_proc(type.btree_opf, type.btree_opintype,
                                            type.btree_opintype, BTEQUALIMAGE_PROC);
  return declaration != InvalidOid &&
         DatumGetBool(
             OidFunctionCall1Coll(declaration, collation, ObjectIdGetDatum(type.btree_opintype)));
}

TypeClass classify_type(Oid type) {
  if (type == INT2OID || type == INT4OID || type == INT8OID) return TypeClass::kInteger;
  if (type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID || type == MONEYOID) {
    return TypeClass::kNumber;
  }
  char category = 0;
  bool preferred = false;
  get_type_category_preferred(type, &category, &preferred);
  switch (category) {
    case TYPCATEGORY_DATETIME:
    case TYPCATEGORY_TIMESPAN:
      return TypeClass::kTime;
    case TYPCATEGORY_STRING:
      return TypeClass::kText;
    case TYPCATEGORY_BOOLEAN:
      return TypeClass::kBoolean;
    default:
      return TypeClass::kOther;
  }
}

}  // namespace

std::optional<ValueType> ValueType::lookup(Oid type, Oid collation) {
  return guarded([&]() -> std::optional<ValueType> {
    const TypeCacheEntry& entry = *lookup_type_cache(
        getBaseType(type), TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR | TYPECACHE_BTREE_OPFAMILY |
                               TYPECACHE_HASH_EXTENDED_PROC);
    const bool hashable = entry.hash_extended_proc != InvalidOid;
    if (entry.eq_opr == InvalidOid || (!hashable && entry.lt_opr == InvalidOid)) {
      return std::nullopt;
    }
    return ValueType{.oid = entry.type_id,
                     .collation = collation,
                     .length = entry.typlen,
                     .by_value = entry.typbyval,
                     .bytewise = has_image_equality(entry, collation),
                     .hashable = hashable,
                     .type_class = classify_type(entry.type_id)};
  });
}

bool ValueType::equal(Datum left, Datum right) const {
  return guarded([&] {
    TypeCacheEntry* entry = lookup_type_cache(oid, TYPECACHE_EQ_OPR_FINFO);
    return DatumGetBool(FunctionCall2Coll(&entry->eq_opr_finfo, collation, left, right));
  });
}

}  // namespace ree::pg
