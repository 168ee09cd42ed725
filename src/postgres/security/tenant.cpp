#include "postgres/security/tenant.h"

#include <algorithm>
#include <map>

#include "postgres/catalog/catalog_query.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <catalog/pg_class_d.h>
#include <utils/fmgrprotos.h>
#include <utils/guc.h>
#include <utils/guc_tables.h>
#include <utils/inval.h>
#include <utils/syscache.h>
}

namespace ree::pg {
namespace {

// Collects the text of the policies and the query of relation $1, and of every user-defined
// function and relation that such a text names. The body of a function has no entries in pg_depend,
// so names are matched in any schema. Returns each setting that the texts read, and NULL for one
// whose name is computed. 16384 is FirstNormalObjectId.
constexpr const char* kSelectFilterSettings = R"sql(
  WITH RECURSIVE sources (code) AS (
    SELECT quote_ident(relname) COLLATE "default" FROM pg_class WHERE oid = $1
    UNION
    SELECT definition.code COLLATE "default"
    FROM sources, regexp_matches(sources.code, '"((?:[^"]|"")+)"|(\w+)', 'g') AS word,
         LATERAL (VALUES (replace(word[1], '""', '"')::name), (lower(word[2])::name)) AS names (name),
         LATERAL (SELECT coalesce(pg_get_function_sqlbody(oid), prosrc) FROM pg_proc
                  WHERE proname = name AND oid >= 16384
                  UNION ALL
                  SELECT pg_get_viewdef(oid) FROM pg_class
                  WHERE relname = name AND relkind = 'v' AND oid >= 16384
                  UNION ALL
                  SELECT pg_get_expr(polqual, polrelid) FROM pg_class c JOIN pg_policy ON polrelid = c.oid
                  WHERE relname = name AND relrowsecurity AND polcmd IN ('r', '*')) AS definition (code))
  SELECT lower(call[1])
  FROM sources, regexp_matches(code, 'current_setting"?\s*\(\s*(?:''([^'']+)''(?:::text)?\s*[,)])?', 'gi') AS call
  UNION
  SELECT 'session_authorization' FROM sources WHERE code ~* '\msession_user\M')sql";

// Stands for all settings that no loaded module defines.
constexpr const char* kAllCustomSettings = "*";

// By relation. Any change to a relation or a function clears it.
std::map<Oid, std::vector<std::string>> filter_settings_cache;

std::vector<std::string> find_filter_settings(Oid relation) {
  [[maybe_unused]] static const bool is_registered = guarded([] {
    CacheRegisterRelcacheCallback([](Datum, Oid) { filter_settings_cache.clear(); }, 0);
    CacheRegisterSyscacheCallback(
        PROCOID, [](Datum, auto, uint32) { filter_settings_cache.clear(); }, 0);
    return true;
  });
  if (filter_settings_cache.contains(relation)) return filter_settings_cache[relation];
  std::vector<std::string> names;
  for (const QueryRow& row :
       run_catalog_query(kSelectFilterSettings, {{OIDOID, ObjectIdGetDatum(relation)}})) {
    names.push_back(row[0].is_null ? kAllCustomSettings : get_text(row[0].datum));
  }
  return filter_settings_cache[relation] = names;
}

// A custom setting that has been reset reads as an empty string, so that equals an unset one.
std::string get_setting_value(const std::string& name) {
  if (name != kAllCustomSettings) {
    const char* value = guarded([&] { return GetConfigOption(name.c_str(), true, false); });
    return value == nullptr ? "" : value;
  }
  int count = 0;
  config_generic** settings = guarded([&] {
#if PG_VERSION_NUM >= 160000
    return get_guc_variables(&count);
#else
    count = GetNumConfigOptions();
    return get_guc_variables();
#endif
  });
  std::vector<std::string> fields;
  for (const config_generic* setting : std::span(settings, count)) {
    if ((setting->flags & GUC_CUSTOM_PLACEHOLDER) == 0) continue;
    const std::string value = get_setting_value(setting->name);
    if (!value.empty()) fields.insert(fields.end(), {setting->name, value});
  }
  return format_array(fields);
}

// A setting may hold a credential, so the catalog stores only its SHA-256.
std::string compute_sha256(const std::string& text) {
  const Datum bytes = SqlValue(text).datum;
  return format_datum(BYTEAOID, guarded([&] { return DirectFunctionCall1(sha256_bytea, bytes); }))
      .substr(2);
}

bool is_setting_entry(const ReadEntry& entry) {
  return entry.get_kind() == ReadEntry::Kind::kSetting;
}

// is_same_tenant(reads text[])
Datum is_same_tenant_function(FunctionCallInfo fcinfo) {
  return BoolGetDatum(is_same_tenant(StoredNames(PG_GETARG_DATUM(0)).get_entries()));
}

}  // namespace

std::vector<ReadEntry> get_tenant_settings(const TableInfo& table) {
  std::vector<ReadEntry> entries;
  if (!table.row_security && table.kind != RELKIND_VIEW) return entries;
  for (const std::string& name : find_filter_settings(table.oid)) {
    entries.push_back({.column = name, .stamp = compute_sha256(get_setting_value(name))});
  }
  return entries;
}

bool is_same_tenant(const std::vector<ReadEntry>& entries) {
  return std::ranges::all_of(entries, [](const ReadEntry& entry) {
    return !is_setting_entry(entry) ||
           entry.stamp == compute_sha256(get_setting_value(entry.column));
  });
}

bool has_tenant_settings(const std::vector<ReadEntry>& entries, Oid relation) {
  return std::ranges::all_of(find_filter_settings(relation), [&](const std::string& name) {
    return std::ranges::any_of(entries, [&](const ReadEntry& entry) {
      return is_setting_entry(entry) && entry.column == name;
    });
  });
}

std::string get_tenant_digest(const std::vector<ReadEntry>& entries) {
  constexpr std::size_t kDigitCount = 12;
  std::vector<std::string> values;
  for (const ReadEntry& entry : entries) {
    if (is_setting_entry(entry)) values.push_back(get_setting_value(entry.column));
  }
  return compute_sha256(format_array(values)).substr(0, kDigitCount);
}

}  // namespace ree::pg

REE_FUNCTION(ree_is_same_tenant, ree::pg::is_same_tenant_function)
