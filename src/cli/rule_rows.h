// The queries by which `ree review` shows the data behind a saved rule. All throw QueryError.
#pragma once

#include <cstddef>
#include <string>

#include "connection.h"

namespace ree::cli {

// In the results below, NULL and the empty string are spelled as in SQL.

// Returns the rows to blame, with the columns of the key and then those of the rule. With
// `only_new`, it leaves out the rows that the baseline knows.
Result fetch_blamed_rows(Connection& connection, const std::string& rule_id, std::size_t max_rows,
                         bool only_new);

// Returns the first rows of the table that the rule judges, in the rule's columns.
Result fetch_first_rows(Connection& connection, const std::string& rule_id, std::size_t max_rows);

struct Corrections {
  Result cells;  // for display
  // A statement that changes exactly `cells`, and returns the repair_id and the status of each.
  std::string repair_query;
};

// Returns what ree_errors suggests for the rule's columns in the rows that newly break it.
Corrections fetch_corrections(Connection& connection, const std::string& rule_id);

}  // namespace ree::cli
