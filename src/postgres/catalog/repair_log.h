// The repair log, ree_store.repairs: one row for each cell that ree_repair has changed.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "postgres/repair/cell_editor.h"

namespace ree::pg {

// Logs the `edits` whose status is kDone. Returns the new repair id, or nullopt if there is none.
std::optional<std::int64_t> log_repair(const TableInfo& table, const std::vector<CellEdit>& edits);

// Locks the log rows of repair `id`, and opens the physical table that it changed. Returns nullopt
// if all its cells have been undone. Throws Failure if the caller may see no such repair, or if the
// table has been dropped, whatever now has its name.
std::optional<TableInfo> open_repaired_table(std::int64_t id);

struct UndoEdits {
  std::vector<CellEdit> edits;  // from the new value to the old one, with current column names
  std::vector<CellEdit> in_dropped_columns;
};

// The cells of repair `id` that have not been undone. Throws Failure unless the logged keys cover
// the primary key of `table`.
UndoEdits load_undo_edits(std::int64_t id, const TableInfo& table);

void mark_cells_undone(std::int64_t id, const std::vector<int>& ordinals);

}  // namespace ree::pg
