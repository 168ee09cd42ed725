#include "postgres/catalog/identities.h"

#include <algorithm>

#include "postgres/catalog/catalog_query.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <access/genam.h>
#include <access/htup_details.h>
#include <access/table.h>
#include <catalog/namespace.h>
#include <mb/pg_wchar.h>
#include <miscadmin.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
#include <utils/syscache.h>
}

namespace ree::pg {
namespace {

// Zero-based column indexes of the two tables.
enum RoleIdentityColumn : std::uint8_t { kRoleId, kRoleOwnerKey, kRoleOid };
enum TableIdentityColumn : std::uint8_t {
  kTableId,
  kTableIsOriginal,
  kTableOid,
  kTableName,
  kTableColumnNumbers,
  kTableColumnNames,
  kTableOwnerId,
  kTableIsRestricted,
  kTableRecentNames
};

struct IdentityIndex {
  const char* table;
  const char* name;
  int column;
  RegProcedure equality;
};

constexpr IdentityIndex kRolesById{"role_identities", "role_identities_pkey", kRoleId, F_UUID_EQ};
constexpr IdentityIndex kRolesByKey{"role_identities", "role_identities_by_key", kRoleOwnerKey,
                                    F_NAMEEQ};
constexpr IdentityIndex kRolesByOid{"role_identities", "role_identities_by_oid", kRoleOid, F_OIDEQ};
constexpr IdentityIndex kTablesById{"table_identities", "table_identities_pkey", kTableId,
                                    F_UUID_EQ};
constexpr IdentityIndex kTablesByOid{"table_identities", "table_identities_by_oid", kTableOid,
                                     F_OIDEQ};

// Uses the latest snapshot, like the system catalogs that the rows describe. Returns no rows if
// the table does not exist, as before ALTER EXTENSION ree UPDATE from 0.1.0.
std::vector<QueryRow> scan_identities(const IdentityIndex& index, Datum key) {
  std::vector<QueryRow> rows;
  guarded([&] {
    const Oid schema = get_namespace_oid("ree_store", false);
    const Oid table = get_relname_relid(index.table, schema);
    if (table == InvalidOid) return;
    Relation relation = table_open(table, AccessShareLock);
    ScanKeyData condition;
    ScanKeyInit(&condition, static_cast<AttrNumber>(index.column + 1), BTEqualStrategyNumber,
                index.equality, key);
    SysScanDesc scan = systable_beginscan(relation, get_relname_relid(index.name, schema), true,
                                          nullptr, 1, &condition);
    while (HeapTuple found = systable_getnext(scan)) {
      HeapTuple tuple = heap_copytuple(found);
      QueryRow& row = rows.emplace_back();
      for (int number = 1; number <= RelationGetNumberOfAttributes(relation); ++number) {
        SqlValue& value = row.emplace_back(InvalidOid, Datum{0});
        value.datum = heap_getattr(tuple, number, RelationGetDescr(relation), &value.is_null);
      }
    }
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
  });
  return rows;
}

std::vector<QueryRow> scan_identities_by_id(const IdentityIndex& index, const std::string& id) {
  constexpr std::size_t kUuidLength = 36;
  if (id.size() != kUuidLength) return {};
  return scan_identities(index, parse_datum(UUIDOID, id));
}

Oid get_existing_oid(SysCacheIdentifier cache, const SqlValue& oid) {
  const bool exists =
      !oid.is_null && guarded([&] { return SearchSysCacheExists1(cache, oid.datum); });
  return exists ? DatumGetObjectId(oid.datum) : InvalidOid;
}

Oid find_existing_role(const std::vector<QueryRow>& identities) {
  for (const QueryRow& row : identities) {
    if (const Oid role = get_existing_oid(AUTHOID, row[kRoleOid]); role != InvalidOid) return role;
  }
  return InvalidOid;
}

TableBinding make_table_binding(const QueryRow& row) {
  const std::vector<std::string> recent_names = get_text_array(row[kTableRecentNames].datum);
  TableBinding binding{
      .oid = get_existing_oid(RELOID, row[kTableOid]),
      .name = recent_names.empty() ? get_text(row[kTableName].datum) : recent_names.back(),
      .column_numbers = {},
      .column_names = get_text_array(row[kTableColumnNames].datum),
      .is_restricted = DatumGetBool(row[kTableIsRestricted].datum),
      .has_recent_names = !recent_names.empty()};
  for (const SqlValue& number : get_array_elements(row[kTableColumnNumbers].datum)) {
    binding.column_numbers.push_back(DatumGetInt16(number.datum));
  }
  return binding;
}

}  // namespace

std::string get_owner_key(Oid role) {
  for (const QueryRow& row : scan_identities(kRolesByOid, ObjectIdGetDatum(role))) {
    return NameStr(*DatumGetName(row[kRoleOwnerKey].datum));
  }
  std::string name = guarded([&] { return GetUserNameFromId(role, false); });
  if (find_existing_role(scan_identities(kRolesByKey, parse_datum(NAMEOID, name))) == InvalidOid) {
    return name;
  }
  const std::string suffix = "#" + std::to_string(role);
  name.resize(pg_mbcliplen(name.c_str(), static_cast<int>(name.size()),
                           NAMEDATALEN - 1 - static_cast<int>(suffix.size())));
  return name + suffix;
}

Oid find_owner_role(const std::string& owner_key) {
  return find_existing_role(scan_identities(kRolesByKey, parse_datum(NAMEOID, owner_key)));
}

std::string get_owner_name(const std::string& owner_key) {
  const Oid role = find_owner_role(owner_key);
  const char* name = guarded([&] { return GetUserNameFromId(role, true); });
  return name == nullptr ? owner_key : name;
}

std::string register_caller() {
  const SqlValue caller(OIDOID, ObjectIdGetDatum(GetUserId()));
  std::vector<QueryRow> rows = scan_identities(kRolesByOid, caller.datum);
  if (rows.empty()) rows = run_catalog_query("SELECT ree_store.register_role($1)", {caller});
  return format_datum(UUIDOID, rows[0][kRoleId].datum);
}

Oid find_role_by_id(const std::string& role_id) {
  return find_existing_role(scan_identities_by_id(kRolesById, role_id));
}

TableIdentity load_table_identity(const std::string& table_id) {
  TableIdentity identity;
  for (const QueryRow& row : scan_identities_by_id(kTablesById, table_id)) {
    (DatumGetBool(row[kTableIsOriginal].datum) ? identity.original : identity.current) =
        make_table_binding(row);
  }
  return identity;
}

std::string register_table(const TableInfo& table) {
  const ScratchMemory scratch;
  const SqlValue oid(OIDOID, ObjectIdGetDatum(table.oid));
  std::vector<AttrNumber> numbers;
  numbers.reserve(table.attributes.size());
  for (const Attribute& column : table.attributes) {
    numbers.push_back(guarded([&] { return get_attnum(table.oid, column.name.c_str()); }));
  }
  const auto has_same_columns = [&](const TableBinding& binding) {
    return binding.oid == table.oid && binding.column_numbers == numbers;
  };
  const auto confirm_name = [&] {
    run_catalog_query("SELECT ree_store.confirm_table_name($1)", {oid});
  };
  for (const QueryRow& row : scan_identities(kTablesByOid, oid.datum)) {
    if (!DatumGetBool(row[kTableIsOriginal].datum)) continue;
    std::string id = format_datum(UUIDOID, row[kTableId].datum);
    const auto [original, current] = load_table_identity(id);
    // A temporary table has only an original binding.
    if (!has_same_columns(original) || (table.schema != "pg_temp" && !has_same_columns(current)))
      continue;
    if (current.has_recent_names) confirm_name();
    return id;
  }
  confirm_name();
  return get_text(
      run_catalog_query("SELECT ree_store.create_table_identity($1)::text", {oid})[0][0].datum);
}

std::string get_qualified_table_name(Oid table) {
  const char* name = guarded([&] { return get_rel_name(table); });
  const char* schema =
      guarded([&] { return get_namespace_name_or_temp(get_rel_namespace(table)); });
  return name == nullptr || schema == nullptr ? "" : quote_qualified_name(schema, name);
}

}  // namespace ree::pg
