// A Database made from raw tables, without a server.
#pragma once

#include <string_view>

#include "ree/storage/database.h"
#include "support/raw_table.h"

namespace ree::test {

// Integer columns share one domain and text columns another. Values are numbered in scan order,
// and texts are ordered by their bytes. No table has a primary key until the caller sets one.
Database make_database(const RawTables& tables);

// The Value of `cell`, which is added to the column if no row holds it.
Value intern(Database& db, ColumnRef column, const Cell& cell);

// The reverse of intern.
const Cell& get_cell(const Database& db, ColumnRef column, Value value);

// Takes "table.column", or "column" for the first table.
ColumnRef find_column(const Database& db, std::string_view name);

}  // namespace ree::test
