#include "postgres/catalog/repair_log.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/security/visibility.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

constexpr const char* kInsertRepair = R"(
  INSERT INTO ree_store.repairs (row_key, column_name, old_value, new_value, probability, rule_id,
                                 reads, ordinal, repair_id, source, owner)
  SELECT row_key::jsonb, column_name, old_value, new_value, probability, rule_id,
         reads::text[], ordinal, $9, $10, $11
  FROM unnest($1, $2, $3, $4, $5, $6, $7, $8)
       AS c (row_key, column_name, old_value, new_value, probability, rule_id, reads, ordinal))";

constexpr const char* kLockRepair = R"(
  WITH cells AS MATERIALIZED (
    SELECT reads, source, undone_at FROM ree_store.repairs
    WHERE repair_id = $2 AND ree_store.may_read($1, owner, reads) ORDER BY ordinal FOR UPDATE)
  SELECT reads, source, undone_at IS NOT NULL FROM cells ORDER BY 3 LIMIT 1)";

// $3 has the current names of the primary key's columns.
constexpr const char* kSelectRepairedCells = R"(
  SELECT reads, column_name, current_key::text, new_value, old_value, ordinal,
         ARRAY(SELECT current_key ->> unnest($3))
  FROM ree_store.repairs, ree_store.rename_keys(reads, row_key, original => true) AS current_key
  WHERE repair_id = $2 AND undone_at IS NULL AND ree_store.may_read($1, owner, reads))";

enum RepairedCellColumn : std::uint8_t {
  kCellReads,
  kCellColumnName,
  kCellRowKey,
  kCellNewValue,
  kCellOldValue,
  kCellOrdinal,
  kCellKeyValues
};

std::optional<std::string> get_optional_text(const SqlValue& value) {
  return value.is_null ? std::nullopt : std::optional(get_text(value.datum));
}

[[noreturn]] void refuse_undo(std::int64_t id, const std::string& detail) {
  throw Failure(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                "cannot undo repair " + std::to_string(id), detail,
                "ree_repairs still has the old values.");
}

// Whether `column` is one of the columns that the log row was read from, under whatever name.
bool is_logged_column(StoredNames& names, const std::string& column) {
  return std::ranges::any_of(names.get_entries(), [&](const ReadEntry& entry) {
    const ResolvedRead read = names.resolve_entry(entry);
    return read.original.column > 0 && read.column_name == column;
  });
}

}  // namespace

std::optional<std::int64_t> log_repair(const TableInfo& table, const std::vector<CellEdit>& edits) {
  // An array holds at most 1 GB, so large cells are inserted in several batches.
  constexpr std::size_t kBatchBytes = std::size_t{16} << 20U;
  if (!std::ranges::contains(edits, CellEdit::Status::kDone, &CellEdit::status))
    return std::nullopt;
  const std::int64_t id =
      get_first_column_ids(run_catalog_query("SELECT ree_store.next_repair_id()", {}))[0];
  std::map<std::string, std::string> reads_by_column;
  ScratchMemory scratch;
  int ordinal = 0;
  for (auto edit = edits.begin(); edit != edits.end(); scratch.reset()) {
    RowBatch batch;
    for (std::size_t bytes = 0; edit != edits.end() && bytes < kBatchBytes; ++edit) {
      if (edit->status != CellEdit::Status::kDone) continue;
      std::string& reads = reads_by_column[edit->column];
      if (reads.empty()) {
        ReadSet columns;
        columns.add(table, edit->column);
        for (const std::string& column : table.primary_key) columns.add(table, column);
        reads = columns.format_array();
      }
      batch.add({edit->row_key, edit->column, edit->from, edit->to, edit->probability,
                 edit->rule_id, reads, ++ordinal});
      bytes +=
          reads.size() + (edit->from ? edit->from->size() : 0) + (edit->to ? edit->to->size() : 0);
    }
    batch.run(kInsertRepair, {id, table.qualified_name(), get_caller_key()});
  }
  return id;
}

std::optional<TableInfo> open_repaired_table(std::int64_t id) {
  const std::vector<QueryRow> rows = run_catalog_query(kLockRepair, {get_caller_key(), id});
  if (rows.empty()) {
    throw Failure(ERRCODE_UNDEFINED_OBJECT, "repair " + std::to_string(id) + " does not exist", "",
                  "ree_repairs shows the repairs that you may see.");
  }
  if (DatumGetBool(rows[0][2].datum)) return std::nullopt;
  const std::string source = get_text(rows[0][1].datum);
  const Oid table = StoredNames(rows[0][0].datum).resolve_name(source, "").original.table;
  if (table == InvalidOid)
    refuse_undo(id, "The table that it changed, " + source + ", has been dropped or replaced.");
  return TableInfo::open(table);
}

UndoEdits load_undo_edits(std::int64_t id, const TableInfo& table) {
  const ScratchMemory scratch;
  UndoEdits result;
  for (const QueryRow& row :
       run_catalog_query(kSelectRepairedCells, {get_caller_key(), id, table.primary_key})) {
    StoredNames names(row[kCellReads].datum, StoredNames::Target::kOriginal);
    const ResolvedRead cell = names.resolve_name("", get_text(row[kCellColumnName].datum));
    CellEdit& edit =
        (cell.original.column > 0 ? result.edits : result.in_dropped_columns).emplace_back();
    edit.row_key = get_text(row[kCellRowKey].datum);
    edit.column = cell.column_name;
    edit.from = get_optional_text(row[kCellNewValue]);
    edit.to = get_optional_text(row[kCellOldValue]);
    edit.ordinal = DatumGetInt32(row[kCellOrdinal].datum);
    for (const auto& [column, value] :
         std::views::zip(table.primary_key, get_array_elements(row[kCellKeyValues].datum))) {
      if (value.is_null || !is_logged_column(names, column)) {
        refuse_undo(id,
                    "The primary key of table " + quote_for_message(table.name) + " has changed.");
      }
      const Oid type = table.require_column(column).type->oid;
      edit.key.push_back(format_datum(type, parse_datum(type, get_text(value.datum))));
    }
  }
  return result;
}

void mark_cells_undone(std::int64_t id, const std::vector<int>& ordinals) {
  run_catalog_query(R"(UPDATE ree_store.repairs SET undone_at = statement_timestamp()
                       WHERE repair_id = $1 AND ordinal = ANY ($2))",
                    {id, ordinals});
}

}  // namespace ree::pg
