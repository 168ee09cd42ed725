// Stable identities of roles and tables, which let catalog rows survive renames and table swaps.
// The functions here read ree_store.role_identities and ree_store.table_identities by index scan,
// so they are cheap enough to run for each row of a view. sql/install/05_identities.sql has the
// event trigger that keeps those tables current.
#pragma once

#include <string>
#include <vector>

#include "postgres/scan/table_info.h"

extern "C" {
#include <access/attnum.h>
}

namespace ree::pg {

// The value of the catalog's `owner` columns for `role`: its name when it first saved a row, or
// that name with a suffix if another role was saved under it.
std::string get_owner_key(Oid role);

// The role that owns the rows with `owner_key`, or InvalidOid if it has been dropped.
Oid find_owner_role(const std::string& owner_key);

// The current name of that role, or `owner_key` if it has been dropped.
std::string get_owner_name(const std::string& owner_key);

// Returns the role_id of the caller, and creates it on first use.
std::string register_caller();

// The role with `role_id`, or InvalidOid if there is none.
Oid find_role_by_id(const std::string& role_id);

// One row of ree_store.table_identities. The vectors have one element for each column that the
// table had when the identity was created.
struct TableBinding {
  Oid oid = InvalidOid;  // InvalidOid if the table has been dropped
  std::string name;      // qualified; the last name that the table had or was confirmed under
  std::vector<AttrNumber> column_numbers;
  std::vector<std::string> column_names;
  bool is_restricted = true;  // whether roles may see different rows
  bool has_recent_names = false;
};

struct TableIdentity {
  TableBinding original;  // the physical table that was read
  TableBinding current;   // that table, or the one that has replaced it
};

// Both bindings are empty if `table_id` is unknown.
TableIdentity load_table_identity(const std::string& table_id);

// Returns a table_id whose columns are `table.attributes`, in order, and creates it if needed.
// Confirms the table's current name.
std::string register_table(const TableInfo& table);

// The qualified name of `table`, or an empty string if it does not exist. Takes no lock.
std::string get_qualified_table_name(Oid table);

}  // namespace ree::pg
