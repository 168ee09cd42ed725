// Writes rules as the files of a dbt project: a schema.yml with dbt's own generic tests where one
// means exactly what a rule means, and a singular test for each other rule.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "postgres/catalog/rule_store.h"

namespace ree::pg {

// Returns the content of each file by its path in the project. No test fails on the current data.
// `models` names the tables, or the schemas of those, that dbt builds: tests refer to them by
// ref(), and to all others by source(). `rules` are no load metrics.
std::map<std::string, std::string> write_dbt_project(std::vector<StoredRule> rules,
                                                     const std::vector<std::string>& models);

}  // namespace ree::pg
