// ree_undo: writes the old values of a logged repair back to the table that it changed.
#include <ranges>

#include "postgres/catalog/repair_log.h"
#include "postgres/runtime/arguments.h"

namespace ree::pg {
namespace {

Datum undo_function(FunctionCallInfo call) {
  ResultSet result(call);
  const std::string name = "repair " + Arguments(call).get_required("repair_id");
  const std::int64_t id = DatumGetInt64(call->args[0].value);
  require_writable("");
  std::optional<TableInfo> table = open_repaired_table(id);
  if (!table) {
    report_message(NOTICE, name + " has been undone already");
    return 0;
  }
  const CellEditor editor(*std::move(table));
  auto [edits, in_dropped_columns] = load_undo_edits(id, editor.table());
  editor.verify(edits, CellEditor::Match::kSameText, true);
  const std::vector<CellEdit> requested_edits = edits;
  editor.write(edits);

  std::size_t failure_count = 0;
  ScratchMemory scratch;
  const auto add_row = [&](const CellEdit& edit, std::string_view status) {
    result.add({SqlValue::jsonb(edit.row_key), edit.column, edit.to, edit.from, status});
    if (status != "restored") ++failure_count;
    scratch.reset();
  };
  std::vector<int> undone_ordinals;
  for (const auto& [requested, actual] : std::views::zip(requested_edits, edits)) {
    if (actual.status != CellEdit::Status::kDone) {
      add_row(requested, format_skip_reason(actual.status));
      continue;
    }
    undone_ordinals.push_back(actual.ordinal);
    add_row(requested,
            actual.to == requested.to ? "restored" : "written back, but altered by a trigger");
  }
  for (const CellEdit& edit : in_dropped_columns)
    add_row(edit, "skipped: the column has been dropped");
  mark_cells_undone(id, undone_ordinals);
  if (failure_count > 0) {
    report_message(WARNING,
                   format_cell_count(failure_count) + " of " + name + " could not be restored",
                   "Column \"status\" says why.");
  }
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_undo, ree::pg::undo_function)
