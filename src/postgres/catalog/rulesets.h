// Names of rule sets, and the upkeep of a set after its tables or columns have been renamed.
// A set is the rows of ree_store.runs and ree_store.rules that share `owner` and `ruleset`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "postgres/runtime/arguments.h"
#include "postgres/scan/table_info.h"

namespace ree::pg {

// Throws Failure if the argument `ruleset` is given and is not a valid name.
void check_ruleset_name(const Arguments& arguments);

// Returns `name`, with a suffix if the caller's set of that name belongs to another tenant.
std::string get_tenant_ruleset(const std::string& name);

// The stored name of the set that `name` refers to. `name` is that of a set, or the current name of
// the table that a set is named after. Returns `name` if no set matches.
std::string resolve_ruleset_name(const std::string& name);

// The set for rules on `source` when the caller gives no name: the caller's set that is named after
// `source`, or else its name, with the schema if the plain name is in use for another table.
std::string get_default_ruleset(const TableInfo& source);

// Rewrites the names and digests of the caller's rules in `ruleset` whose tables or columns have
// been renamed. Call it before store_rules, which recognizes a saved rule by its digests.
void update_renamed_rules(const std::string& ruleset);

// Deletes the caller's set with its run and its watch. Returns the number of its rules, or nullopt
// if there was no such set.
std::optional<std::size_t> delete_own_ruleset(const std::string& ruleset);

// Records that the rules `ids` are in use under the current names of their tables. A new table with
// an earlier name then no longer takes them over.
void confirm_table_names(const std::vector<std::int64_t>& ids);

}  // namespace ree::pg
