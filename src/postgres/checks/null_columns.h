// Finds the column whose NULLs keep a rule from applying, which tells a lost column from a load
// that merely has other kinds of rows.
#pragma once

#include <optional>
#include <string>

#include "postgres/catalog/rule_store.h"

namespace ree::pg {

struct NullColumn {
  std::string name;      // of the rule's columns on its subject, the one with most such rows
  double null_rows = 0;  // in which that column is NULL
  // The rows with a NULL in any of those columns, unless a condition of the rule excludes them.
  double uncovered_rows = 0;
};

// Runs a query on the rows that pass `recent`, or on all.
NullColumn find_null_column(const StoredRule& rule, const std::optional<std::string>& recent);

}  // namespace ree::pg
