// Separates the tenants that one role serves through a setting, such as a policy that compares a
// column with current_setting('app.tenant'). A catalog row records digests of those settings, and
// its author counts as such only while they have the same values.
#pragma once

#include <string>
#include <vector>

#include "postgres/catalog/stored_names.h"

namespace ree::pg {

// An entry of kind kSetting for each setting that may decide which rows of `table` the caller sees.
std::vector<ReadEntry> get_tenant_settings(const TableInfo& table);

// Whether each setting among `entries` has the value that it had when the entry was made.
bool is_same_tenant(const std::vector<ReadEntry>& entries);

// Whether `entries` record every setting that now filters `relation`. They do not if the row was
// saved before the policy existed, and it may then hold the values of any tenant.
bool has_tenant_settings(const std::vector<ReadEntry>& entries, Oid relation);

// A short digest of the current values of the settings among `entries`.
std::string get_tenant_digest(const std::vector<ReadEntry>& entries);

}  // namespace ree::pg
