// Reads the result of a SELECT in several steps. Between two steps the caller may run other queries
// and subtransactions, which it may not do inside a RowVisitor.
#pragma once

#include "postgres/runtime/query.h"

namespace ree::pg {

// Passes the next rows to the visitor until that returns false. Returns false once the result is
// exhausted, and must not be called after that.
using RowFetcher = std::function<bool(const RowVisitor&)>;

// Starts `sql` under the active snapshot, without parallel workers, and runs `body`.
void with_cursor(const std::string& sql, const std::function<void(const RowFetcher&)>& body);

}  // namespace ree::pg
