#include "postgres/catalog/model_store.h"

#include "postgres/catalog/catalog_query.h"

extern "C" {
#include <access/xact.h>
#include <miscadmin.h>
}

namespace ree::pg {
namespace {

constexpr const char* kSelectModel = R"(
  SELECT array_replace(ARRAY[kind, ree_store.get_table_name(reads, source), ree_store.get_table_name(reads, other),
                             function, blocking, ree_store.get_owner_name(owner)::text], NULL, ''),
         threshold, ree_store.get_column_names(reads, source, columns),
         ree_store.get_column_names(reads, coalesce(other, source), other_columns),
         (SELECT coalesce(string_agg(data, '' ORDER BY part), '')
          FROM ree_store.model_data d WHERE d.name = m.name)
  FROM ree_store.models m WHERE name = $1 AND ree_store.may_read($2, owner, reads))";

// Whether the caller owns it, and whether a saved rule or another model uses it.
constexpr const char* kSelectModelStatus = R"(
  SELECT (SELECT rolsuper FROM pg_roles WHERE oid = $2) OR ree_store.is_same_tenant(reads)
           AND EXISTS (SELECT FROM pg_roles
                       WHERE rolname = ree_store.get_owner_name(owner) AND pg_has_role($2, oid, 'USAGE')),
         EXISTS (SELECT FROM ree_store.predicates WHERE model = $1),
         EXISTS (SELECT FROM ree_store.models WHERE blocking = $1)
  FROM ree_store.models WHERE name = $1)";

constexpr const char* kInsertModel = R"(
  WITH parts AS (
    INSERT INTO ree_store.model_data
    SELECT $1, part, substring($11 FROM part * 65536 + 1 FOR 65536)
    FROM generate_series(0, (length($11) + 65535) / 65536 - 1) AS part)
  INSERT INTO ree_store.models (name, kind, threshold, source, columns, other, other_columns,
                                function, blocking, owner, bytes, reads)
  VALUES ($1, $2, $3, nullif($4, ''), $5, nullif($6, ''), $7, nullif($8, ''), nullif($9, ''), $10,
          length($11), $12::text[]))";

constexpr const char* kDeleteModel = R"(
  WITH parts AS (DELETE FROM ree_store.model_data WHERE name = $1)
  DELETE FROM ree_store.models WHERE name = $1)";

// Returns whether the model exists. Throws Failure if it does and the caller may not remove it.
bool check_model_is_removable(const std::string& name) {
  const std::vector<QueryRow> rows =
      run_catalog_query(kSelectModelStatus, {name, {OIDOID, ObjectIdGetDatum(GetUserId())}});
  if (rows.empty()) return false;
  const std::string model = "model " + quote_for_message(name);
  if (!DatumGetBool(rows[0][0].datum)) {
    throw Failure(ERRCODE_INSUFFICIENT_PRIVILEGE, "must be owner of " + model);
  }
  if (DatumGetBool(rows[0][1].datum)) {
    throw Failure(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST, model + " is used by saved rules",
                  "The column \"model\" of ree_predicates shows which.",
                  "Drop those rules first, or give the new model another name.");
  }
  if (DatumGetBool(rows[0][2].datum)) {
    throw Failure(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST, model + " is used by another model",
                  "The column \"blocking\" of ree_models shows which.", "Drop that model first.");
  }
  // An older snapshot would miss a rule that was saved meanwhile.
  if (IsolationUsesXactSnapshot()) {
    throw Failure(ERRCODE_FEATURE_NOT_SUPPORTED,
                  model + " can be replaced or dropped only at isolation level READ COMMITTED");
  }
  return true;
}

}  // namespace

std::optional<ModelEntry> read_model_entry(const std::string& name) {
  const ScratchMemory scratch;
  lock_name("model " + name, false);
  const std::vector<QueryRow> rows = run_catalog_query(kSelectModel, {name, get_caller_key()});
  if (rows.empty()) return std::nullopt;
  const QueryRow& row = rows[0];
  const std::vector<std::string> texts = get_text_array(row[0].datum);
  return ModelEntry{
      .name = name,
      .kind = texts[0],
      .threshold = row[1].is_null ? std::nullopt : std::optional(DatumGetFloat8(row[1].datum)),
      .source = texts[1],
      .columns = get_text_array(row[2].datum),
      .other = texts[2],
      .other_columns = get_text_array(row[3].datum),
      .function = texts[3],
      .blocking = texts[4],
      .owner = texts[5],
      .data = get_text(row[4].datum)};
}

void check_model_name_is_free(const std::string& name, bool replace) {
  if (replace) {
    check_model_is_removable(name);
  } else if (!run_catalog_query("SELECT true FROM ree_store.models WHERE name = $1", {name})
                  .empty()) {
    throw Failure(ERRCODE_DUPLICATE_OBJECT, "model " + quote_for_message(name) + " already exists",
                  {}, "Choose another name, or add replace => true.");
  }
}

void save_model_entry(const ModelEntry& entry, ReadSet reads, bool replace) {
  for (const auto& [name, columns] :
       {std::tie(entry.source, entry.columns), std::tie(entry.other, entry.other_columns)}) {
    if (name.empty()) continue;
    const auto [schema, table_name] = split_qualified_name(name);
    const TableInfo table = TableInfo::open(find_table(schema, table_name));
    reads.add_name(table);
    for (const std::string& column : columns) reads.add_name(table, column);
  }
  if (replace) drop_model_entry(entry.name);
  const SqlValue data(BYTEAOID, SqlValue(entry.data).datum);
  run_catalog_query(kInsertModel, {entry.name, entry.kind, entry.threshold, entry.source,
                                   entry.columns, entry.other, entry.other_columns, entry.function,
                                   entry.blocking, get_caller_key(), data, reads.format_array()});
}

bool drop_model_entry(const std::string& name) {
  if (!check_model_is_removable(name)) return false;
  // This waits for every transaction that has read the model, and so might still save a rule.
  lock_name("model " + name, true);
  if (!check_model_is_removable(name)) return false;
  run_catalog_query(kDeleteModel, {name});
  return true;
}

}  // namespace ree::pg
