// Row-level visibility of the catalog: a role sees a row if it may read the data that the row was
// derived from. A writer records that data in a ReadSet, and ree_store.may_read evaluates the
// record against the reader's privileges at each query.
#pragma once

#include <map>
#include <set>
#include <string>

#include "postgres/catalog/stored_names.h"

namespace ree::pg {

// Builds the value of a `reads` column. Registers identities, so the transaction must be writable.
class ReadSet {
 public:
  // Records that `column` was read. Without `column`, SELECT on any one column is sufficient.
  void add(const TableInfo& table, const std::string& column = {});
  // Lets the name of `column` follow renames, and requires no privilege on it.
  void add_name(const TableInfo& table, const std::string& column = {});
  // Records the data that model `name` was built from.
  void add_model(const std::string& name);
  // The input text of the value, with the caller as the author.
  [[nodiscard]] std::string format_array() const;

 private:
  ReadEntry make_entry(const TableInfo& table, const std::string& column);

  std::set<ReadEntry> entries_;
  std::map<Oid, std::string> table_ids_;
};

}  // namespace ree::pg
