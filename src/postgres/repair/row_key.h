// The columns by which ree_errors and ree_repair identify a row.
#pragma once

#include <string>
#include <vector>

#include "postgres/scan/table_info.h"

namespace ree::pg {

// Returns the primary key, or else the columns of a unique index that covers all rows and that the
// caller may read. An index whose columns are NOT NULL is preferred, then a narrow one, then an old
// one. Returns an empty vector if there is none.
std::vector<std::string> find_row_key(const TableInfo& table);

}  // namespace ree::pg
