#include "postgres/repair/row_key.h"

#include <algorithm>

#include "postgres/catalog/catalog_query.h"

namespace ree::pg {
namespace {

constexpr const char* kSelectUniqueKeys = R"(
  SELECT k.names
  FROM pg_index,
  LATERAL (SELECT array_agg(attname::text ORDER BY attnum), bool_and(attnotnull)
           FROM pg_attribute
           WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
          ) AS k (names, is_not_null)
  WHERE indrelid = $1 AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
  ORDER BY k.is_not_null DESC, indnkeyatts, indexrelid)";

}  // namespace

std::vector<std::string> find_row_key(const TableInfo& table) {
  if (!table.primary_key.empty() || has_inheritance_children(table.oid, table.kind))
    return table.primary_key;
  for (const QueryRow& row :
       run_catalog_query(kSelectUniqueKeys, {{OIDOID, ObjectIdGetDatum(table.oid)}})) {
    std::vector<std::string> key;
    for (const SqlValue& name : get_array_elements(row[0].datum))
      key.push_back(get_text(name.datum));
    if (std::ranges::all_of(key,
                            [&](const std::string& name) { return table.find(name)->usable(); }))
      return key;
  }
  return {};
}

}  // namespace ree::pg
