// Writes the results of a check as JUnit XML: a test suite for each rule set, and a test case for
// each rule.
#pragma once

#include <string>
#include <vector>

#include "row_set.h"

namespace ree::cli {

// A row of ree_check. A NULL is an empty string.
struct CheckedRule {
  bool has_failed;
  std::string ruleset;
  std::string rule_id;
  std::string status;
  std::string summary;
  std::string rule;
  std::string detail;
};

// A statement with an error becomes a test case with an <error>.
std::string format_junit(const std::vector<CheckedRule>& rules,
                         const std::vector<RowSet::Statement>& statements);

}  // namespace ree::cli
