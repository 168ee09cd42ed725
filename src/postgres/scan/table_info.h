// A table's metadata from the system catalogs: columns, keys, and the caller's privileges.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/runtime/guard.h"
#include "postgres/types/value_type.h"

namespace ree::pg {

struct Attribute {
  std::string name;
  Oid declared_type = InvalidOid;
  std::optional<ValueType> type;  // absent if the type has no equality
  bool readable = false;          // the caller has SELECT on it
  int32 type_modifier = -1;       // pg_attribute.atttypmod

  [[nodiscard]] bool usable() const { return readable && type; }
};

// A declared foreign key that compares all its columns by equality.
struct ForeignKey {
  Oid target = InvalidOid;
  std::vector<std::string> columns;
  std::vector<std::string> target_columns;
};

struct TableInfo {
  Oid oid = InvalidOid;
  std::string schema;  // pg_temp for a temporary table
  std::string name;
  std::string sql_name;  // as regclass prints it
  std::string owner;
  char kind = 0;                        // pg_class.relkind
  bool row_security = false;            // whether policies hide rows from the caller
  bool has_foreign_descendant = false;  // a partition or child table is a foreign table
  std::vector<Attribute> attributes;
  std::vector<std::string> primary_key;
  std::vector<ForeignKey> foreign_keys;

  // Takes an ACCESS SHARE lock until the transaction ends. Throws Failure if `table` does not
  // exist, is not a table or view, or has no column that the caller may read.
  static TableInfo open(Oid table);

  [[nodiscard]] std::string qualified_name() const;
  // Returns null if `column` does not exist.
  [[nodiscard]] const Attribute* find(const std::string& column) const;
  // Returns the primary key, or an empty vector if one of its columns is not usable.
  [[nodiscard]] std::vector<std::string> get_usable_key() const;
  // Throws Failure unless the column exists and is usable.
  [[nodiscard]] const Attribute& require_column(const std::string& column) const;
  // Returns a HINT that names the column nearest to `column` by edit distance, or an empty string.
  [[nodiscard]] std::string suggest_column(const std::string& column) const;
};

// Resolves and locks a table, using search_path if `schema` is empty. Throws Failure if not found.
Oid find_table(const std::string& schema, const std::string& name);

// Whether `table`, of relkind `kind`, has child tables other than partitions.
bool has_inheritance_children(Oid table, char kind);

}  // namespace ree::pg
