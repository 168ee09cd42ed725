#include "postgres/monitoring/watch_store.h"

#include "postgres/catalog/catalog_query.h"
#include "postgres/security/visibility.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

constexpr const char* kSelectWatch = R"(
  SELECT w.ruleset, w.owner::text, ree_store.get_table_name(w.reads, source),
         ree_store.get_column_name(w.reads, source, arrival), false_alarm_rate, w.time_zone,
         ree_store.get_column_names(w.reads, source, table_columns), table_types,
         ree_store.get_column_names(w.reads, source, columns), state, version
  FROM ree_store.watches w
  WHERE ree_store.may_read($1, w.owner, w.reads)
    AND (ruleset, owner) = (SELECT ruleset, owner FROM ree_store.rules WHERE rule_id = $2))";

constexpr const char* kUpsertWatch = R"(
  INSERT INTO ree_store.watches AS w (owner, ruleset, source, arrival, false_alarm_rate, time_zone,
                                      table_columns, table_types, columns, reads, state, known_rows)
  VALUES ($1, $2, $3, $4, $5, current_setting('TimeZone'), $6, $7, $8, $9::text[], $10, $11)
  ON CONFLICT (ruleset, owner) DO UPDATE
  SET (source, arrival, false_alarm_rate, time_zone, table_columns, table_types, columns, reads, state,
       known_rows, watched_at, version)
    = (excluded.source, excluded.arrival, excluded.false_alarm_rate, excluded.time_zone,
       excluded.table_columns, excluded.table_types, excluded.columns, excluded.reads, excluded.state,
       excluded.known_rows, excluded.watched_at, w.version + 1))";

constexpr const char* kUpdateWatch = R"(
  UPDATE ree_store.watches SET state = $4, known_rows = coalesce($5, known_rows), version = version + 1
  WHERE (ruleset, owner) = (SELECT ruleset, owner FROM ree_store.watches
                            WHERE owner = $1 AND ruleset = $2 AND version = $3 FOR UPDATE SKIP LOCKED)
  RETURNING 1)";

SqlValue make_bytea(const std::optional<std::string>& bytes) {
  SqlValue value(bytes);
  value.type = BYTEAOID;
  return value;
}

}  // namespace

std::optional<StoredWatch> load_watch(std::int64_t rule_id) {
  const std::vector<QueryRow> rows = run_catalog_query(kSelectWatch, {get_caller_key(), rule_id});
  if (rows.empty()) return std::nullopt;
  const QueryRow& row = rows[0];
  StoredWatch watch{get_text(row[0].datum),
                    get_text(row[1].datum),
                    get_text(row[2].datum),
                    row[3].is_null ? std::nullopt : std::optional(get_text(row[3].datum)),
                    DatumGetFloat8(row[4].datum),
                    get_text(row[5].datum),
                    get_text_array(row[6].datum),
                    get_text_array(row[7].datum),
                    get_text_array(row[8].datum)};
  watch.state = monitoring::deserialize_state(get_text(row[9].datum), watch.columns.size());
  watch.version = DatumGetInt64(row[10].datum);
  return watch;
}

std::optional<std::string> find_watched_table(const std::string& ruleset) {
  const std::vector<QueryRow> rows = run_catalog_query(
      "SELECT ree_store.get_table_name(reads, source) FROM ree_store.watches WHERE owner = $1 AND "
      "ruleset = $2",
      {get_caller_key(), ruleset});
  return rows.empty() ? std::nullopt : std::optional(get_text(rows[0][0].datum));
}

std::string load_known_rows(const StoredWatch& watch) {
  const ScratchMemory scratch;
  const std::vector<QueryRow> rows = run_catalog_query(
      "SELECT known_rows FROM ree_store.watches WHERE owner = $1::name AND ruleset = $2",
      {watch.owner, watch.ruleset});
  return rows.empty() ? "" : get_text(rows[0][0].datum);
}

void create_watch(const StoredWatch& watch, const TableInfo& table, const std::string& known_rows) {
  const ScratchMemory scratch;
  ReadSet reads;
  reads.add(table);
  std::vector<std::string> names;
  std::vector<std::string> types;
  for (const Attribute& column : table.attributes) {
    std::ranges::contains(watch.columns, column.name) ? reads.add(table, column.name)
                                                      : reads.add_name(table, column.name);
    names.push_back(column.name);
    types.push_back(get_type_name(column.declared_type));
  }
  run_catalog_query(kUpsertWatch,
                    {get_caller_key(), watch.ruleset, table.qualified_name(), watch.arrival,
                     watch.false_alarm_rate, names, types, watch.columns, reads.format_array(),
                     make_bytea(serialize_state(watch.state)), make_bytea(known_rows)});
}

bool try_update_watch(const StoredWatch& watch, const std::optional<std::string>& known_rows) {
  const ScratchMemory scratch;
  return !run_catalog_query(kUpdateWatch,
                            {get_caller_key(), watch.ruleset, watch.version,
                             make_bytea(serialize_state(watch.state)), make_bytea(known_rows)})
              .empty();
}

void lock_own_watch(const std::string& ruleset) {
  run_catalog_query("SELECT FROM ree_store.watches WHERE owner = $1 AND ruleset = $2 FOR UPDATE",
                    {get_caller_key(), ruleset});
}

}  // namespace ree::pg
