// Runs the extension's own SQL on the private tables in the schema ree_store, with the privileges
// of their owner. Queries on users' tables go through runtime/query.h instead.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "postgres/types/sql_value.h"

namespace ree::pg {

// The values of a result row, in the current memory context.
using QueryRow = std::vector<SqlValue>;

// Runs as the owner of ree_store, with only pg_catalog on the search_path, and keeps the plan for
// the session. So `sql` must be fixed text that touches no user's table, and must restrict itself
// to the caller's rows: compare `owner` with get_caller_key(), or call ree_store.may_read.
std::vector<QueryRow> run_catalog_query(const std::string& sql,
                                        const std::vector<SqlValue>& parameters);

// The catalog queries of `body` only read, and all see the catalog under one snapshot.
void with_one_snapshot(const std::function<void()>& body);

// Locks a name, such as "model same_paper", until the transaction ends.
void lock_name(const std::string& name, bool exclusive);

// The first column, a bigint, of each row.
std::vector<std::int64_t> get_first_column_ids(const std::vector<QueryRow>& rows);

// The owner key of the role that called the SQL function, as a `name`. It is the value of `owner`
// in that role's rows, and differs from the role's name after a rename.
SqlValue get_caller_key();

// The role on whose behalf a catalog query is running, or InvalidOid outside one.
Oid get_catalog_query_caller();

// Throws unless the transaction may write. Call it before the work whose result is to be saved.
void require_writable(const std::string& hint);

// Passes rows to a query as one array for each column, for unnest($1, $2, ...).
class RowBatch {
 public:
  void add(std::initializer_list<SqlValue> row);
  // Runs the query if there are rows. `extra_parameters` follow the arrays.
  std::vector<QueryRow> run(const std::string& sql,
                            const std::vector<SqlValue>& extra_parameters = {}) const;

 private:
  std::vector<std::vector<SqlValue>> columns_;
};

}  // namespace ree::pg
