#include "postgres/security/visibility.h"

#include <algorithm>

#include "postgres/catalog/catalog_query.h"
#include "postgres/security/tenant.h"

extern "C" {
#include <access/genam.h>
#include <access/htup_details.h>
#include <access/table.h>
#include <catalog/pg_authid.h>
#include <catalog/pg_class.h>
#include <miscadmin.h>
#include <utils/acl.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
#include <utils/rls.h>
#include <utils/syscache.h>
}

namespace ree::pg {
namespace {

// The second column is true for a function that is not immutable, and so may have read anything.
constexpr const char* kSelectModelReads = R"(
  SELECT reads, coalesce((SELECT provolatile <> 'i' FROM pg_proc
                          WHERE oid = to_regprocedure(function)), function IS NOT NULL)
  FROM ree_store.models
  WHERE name IN ($1, (SELECT blocking FROM ree_store.models WHERE name = $1)))";

// Marks an entry of kind kAuthorOnly whose data may have come from any table of this database.
constexpr const char* kAnyTableStamp = "any table";

// The functions from here to ReaderPrivileges raise PostgreSQL errors, so they run in guarded().

bool has_any_row_security() {
  Relation classes = table_open(RelationRelationId, AccessShareLock);
  ScanKeyData condition;
  ScanKeyInit(&condition, Anum_pg_class_relrowsecurity, BTEqualStrategyNumber, F_BOOLEQ,
              BoolGetDatum(true));
  SysScanDesc scan = systable_beginscan(classes, InvalidOid, false, nullptr, 1, &condition);
  bool is_found = false;
  while (HeapTuple tuple = systable_getnext(scan)) {
    // The catalog's own tables have row security too.
    const Oid schema = reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple))->relnamespace;
    const char* name = get_namespace_name(schema);
    is_found |= name != nullptr && strcmp(name, "ree_store") != 0;
  }
  systable_endscan(scan);
  table_close(classes, AccessShareLock);
  return is_found;
}

bool is_table_owner(Oid reader, Oid table) {
  HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
  if (tuple == nullptr) return false;
  const Oid owner = reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple))->relowner;
  ReleaseSysCache(tuple);
  return has_privs_of_role(reader, owner);
}

// With `is_any_column`, a grant on one column is sufficient. A dropped column needs a table grant.
bool has_select_privilege(Oid reader, ColumnAddress address, bool is_any_column) {
  const Oid schema = get_rel_namespace(address.table);
  if (schema == InvalidOid) return false;
  const Datum has_usage =
      DirectFunctionCall3(has_schema_privilege_id_id, ObjectIdGetDatum(reader),
                          ObjectIdGetDatum(schema), CStringGetTextDatum("USAGE"));
  if (!DatumGetBool(has_usage)) return false;
  bool is_missing = false;
  if (pg_class_aclcheck_ext(address.table, reader, ACL_SELECT, &is_missing) == ACLCHECK_OK)
    return true;
  if (is_any_column)
    return pg_attribute_aclcheck_all(address.table, reader, ACL_SELECT, ACLMASK_ANY) == ACLCHECK_OK;
  return address.column > 0 && pg_attribute_aclcheck_ext(address.table, address.column, reader,
                                                         ACL_SELECT, &is_missing) == ACLCHECK_OK;
}

// The role attributes that do not depend on the row, computed once for each query.
struct ReaderPrivileges {
  Oid role;
  bool is_superuser;
  bool has_read_all_data;
  bool may_read_all;  // has_read_all_data, and no policy hides a row

  // In a catalog query, argument 0 is an owner key and current_user is not the caller.
  static const ReaderPrivileges& get(FunctionCallInfo fcinfo) {
    Oid role = get_catalog_query_caller();
    if (role == InvalidOid) role = get_role_oid(NameStr(*PG_GETARG_NAME(0)), false);
    void*& cache = fcinfo->flinfo->fn_extra;
    if (cache == nullptr)
      cache = MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(ReaderPrivileges));
    auto& reader = *static_cast<ReaderPrivileges*>(cache);
    if (reader.role == role) return reader;
    const bool has_read_all_data = has_privs_of_role(role, ROLE_PG_READ_ALL_DATA);
    return reader = {
               role, superuser_arg(role), has_read_all_data,
               has_read_all_data && (has_bypassrls_privilege(role) || !has_any_row_security())};
  }

  // Whether the reader sees the same rows of the table as any other role that may select from it.
  [[nodiscard]] bool sees_all_rows(Oid table) const {
    if (table == InvalidOid) return true;
    const char kind = get_rel_relkind(table);
    if (kind == RELKIND_VIEW) return may_read_all;
    return kind != RELKIND_FOREIGN_TABLE && check_enable_rls(table, role, true) != RLS_ENABLED;
  }

  [[nodiscard]] bool may_read(const ResolvedRead& read, bool is_any_column, bool is_author) const {
    const auto may_read_rows = [&](ColumnAddress address) {
      return has_select_privilege(role, address, is_any_column) && sees_all_rows(address.table);
    };
    if (read.current.table == InvalidOid) {
      return is_author ||
             (has_read_all_data && (!read.is_restricted || has_bypassrls_privilege(role)));
    }
    if (is_author) return has_select_privilege(role, read.current, is_any_column);
    if (!may_read_rows(read.current)) return false;
    // While the original table exists, its privileges still protect the values that came from it.
    const ColumnAddress original = read.original;
    if (original.table == InvalidOid) return true;
    return may_read_rows(original) && (is_any_column || original.column > 0 || has_read_all_data ||
                                       is_table_owner(role, original.table));
  }
};

bool is_row_author(Oid reader, const StoredNames& names) {
  for (const ReadEntry& entry : names.get_entries()) {
    if (entry.get_kind() != ReadEntry::Kind::kAuthor) continue;
    Oid author = find_role_by_id(entry.stamp);
    if (author == InvalidOid) {
      // Until ALTER EXTENSION ree UPDATE, a stamp of 0.1.0 is the OID.
      author = guarded([&] { return get_role_oid(entry.owner.c_str(), true); });
      if (author == InvalidOid || entry.stamp != std::to_string(author)) return false;
    }
    if (!guarded([&] { return has_privs_of_role(reader, author); })) return false;
  }
  return !names.get_entries().empty() && is_same_tenant(names.get_entries());
}

// may_read(reader name, owner name, reads text[])
Datum may_read_function(FunctionCallInfo fcinfo) {
  const ReaderPrivileges reader = guarded([&] { return ReaderPrivileges::get(fcinfo); });
  if (reader.is_superuser) return BoolGetDatum(true);
  StoredNames names(PG_GETARG_DATUM(2));
  const bool is_author = is_row_author(reader.role, names);
  return BoolGetDatum(std::ranges::all_of(names.get_entries(), [&](const ReadEntry& entry) {
    if (entry.get_kind() == ReadEntry::Kind::kAuthorOnly) {
      return is_author || (reader.may_read_all && entry.stamp == kAnyTableStamp);
    }
    if (entry.get_kind() != ReadEntry::Kind::kColumn) return true;
    const ResolvedRead read = names.resolve_entry(entry);
    const auto may_read_as = [&](bool as_author) {
      return guarded([&] { return reader.may_read(read, entry.column.empty(), as_author); });
    };
    return may_read_as(false) ||
           (is_author && may_read_as(true) &&
            (guarded([&] { return reader.sees_all_rows(read.current.table); }) ||
             has_tenant_settings(names.get_entries(), read.current.table)));
  }));
}

// may_read_all(reader name)
Datum may_read_all_function(FunctionCallInfo fcinfo) {
  return BoolGetDatum(guarded([&] { return ReaderPrivileges::get(fcinfo).may_read_all; }));
}

}  // namespace

ReadEntry ReadSet::make_entry(const TableInfo& table, const std::string& column) {
  if (!table_ids_.contains(table.oid)) table_ids_[table.oid] = register_table(table);
  const Attribute* attribute = table.find(column);
  const std::ptrdiff_t ordinal = attribute == nullptr ? 0 : attribute - table.attributes.data() + 1;
  return {table.schema, table.name, "", column,
          table_ids_[table.oid] + "." + std::to_string(ordinal)};
}

void ReadSet::add(const TableInfo& table, const std::string& column) {
  ReadEntry entry = make_entry(table, column);
  entry.owner = table.owner;
  entries_.insert(std::move(entry));
  if (table.has_foreign_descendant || table.kind == RELKIND_FOREIGN_TABLE ||
      table.schema == "pg_temp")
    entries_.insert(ReadEntry{});
  entries_.insert_range(get_tenant_settings(table));
}

void ReadSet::add_name(const TableInfo& table, const std::string& column) {
  entries_.insert(make_entry(table, column));
}

void ReadSet::add_model(const std::string& name) {
  for (const QueryRow& model : run_catalog_query(kSelectModelReads, {name})) {
    if (DatumGetBool(model[1].datum)) entries_.insert({.stamp = kAnyTableStamp});
    for (ReadEntry& entry : StoredNames(model[0].datum).translate_entries()) {
      const ReadEntry::Kind kind = entry.get_kind();
      if (kind != ReadEntry::Kind::kAuthor && kind != ReadEntry::Kind::kName)
        entries_.insert(std::move(entry));
    }
  }
}

std::string ReadSet::format_array() const {
  std::vector<ReadEntry> entries(entries_.begin(), entries_.end());
  entries.push_back({.owner = guarded([] { return GetUserNameFromId(GetUserId(), false); }),
                     .stamp = register_caller()});
  return format_read_entries(entries);
}

}  // namespace ree::pg

REE_FUNCTION(ree_may_read, ree::pg::may_read_function)
REE_FUNCTION(ree_may_read_all, ree::pg::may_read_all_function)
