// ree_repair: plans edits from accepted rules or from given cells, verifies them under row locks,
// applies them and logs them.
#include <algorithm>
#include <set>

#include "postgres/catalog/repair_log.h"
#include "postgres/parser/column_names.h"
#include "postgres/repair/cell_editor.h"
#include "postgres/repair/error_detection_run.h"
#include "postgres/repair/rule_edits.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <access/xact.h>
#include <utils/snapmgr.h>
}

namespace ree::pg {
namespace {

using RepairStatus = CellEdit::Status;

constexpr int kCellsArgument = 3;
constexpr double kDefaultMaxChanges = 1000;

std::size_t count_status(const std::vector<CellEdit>& edits, RepairStatus status) {
  return std::ranges::count(edits, status, &CellEdit::status);
}

std::set<std::string> get_named_columns(const Arguments& arguments, const std::string& argument,
                                        const ReadPlan& plan) {
  std::set<std::string> columns;
  with_argument_context(argument, [&] {
    for (const std::string& name : arguments.get_list(argument)) {
      columns.insert(require_columns(plan, name)[0].name);
    }
  });
  return columns;
}

EditFilter make_edit_filter(const Arguments& arguments, const ReadPlan& plan,
                            const CellEditor& editor) {
  return [&editor, fillable = get_named_columns(arguments, "fill_nulls", plan),
          has_column_list = arguments.has("columns"),
          included = get_named_columns(arguments, "columns", plan),
          excluded = get_named_columns(arguments, "exclude_columns", plan)](CellEdit& edit) {
    if (!edit.to) edit.status = RepairStatus::kNoSuggestion;
    if (!edit.from && !fillable.contains(edit.column)) edit.status = RepairStatus::kNullKept;
    if (edit.status == RepairStatus::kPending) edit.status = editor.get_protection(edit.column);
    return (!has_column_list || included.contains(edit.column)) && !excluded.contains(edit.column);
  };
}

void check_max_changes(std::size_t changes, double max_changes, bool applies) {
  if (static_cast<double>(changes) <= max_changes) return;
  const std::string message = "repair would change " + format_cell_count(changes) +
                              ", more than max_changes (" +
                              std::to_string(std::llround(max_changes)) + ")";
  const std::string hint = "Read the dry run, and then raise max_changes.";
  if (applies) throw Failure(ERRCODE_PROGRAM_LIMIT_EXCEEDED, message, "Nothing was changed.", hint);
  report_message(WARNING, message, "With apply => true, it would be refused.", hint);
}

// Returns a number that changes whenever a new snapshot would see another completed transaction.
// It is constant in a transaction that uses a single snapshot.
std::uint64_t get_snapshot_version() {
  if (IsolationUsesXactSnapshot()) return 0;
  return guarded([] { return GetTransactionSnapshot()->snapXactCompletionCount; });
}

Datum repair_function(FunctionCallInfo fcinfo) {
  ResultSet result(fcinfo);
  const Arguments arguments(fcinfo);
  const bool applies = arguments.get_flag("apply").value_or(false);
  const bool by_rules = arguments.get_text("cells") == "null";
  const double max_changes = arguments.get_number("max_changes", 0, 1e19, "Give a count of cells.")
                                 .value_or(kDefaultMaxChanges);
  get_min_probability(arguments);
  if (!by_rules && arguments.has("ruleset")) {
    reject_argument("ruleset", quote_for_message(arguments.get_required("ruleset")),
                    R"(Give either "ruleset" or "cells".)");
  }
  if (applies) require_writable("Leave out apply => true for a dry run.");
  ReadPlan plan;
  plan.add_table(arguments.get_table("source"));
  const CellEditor editor(plan.info(kSource));
  const EditFilter filter = make_edit_filter(arguments, plan, editor);

  const std::uint64_t snapshot_version = get_snapshot_version();
  std::vector<CellEdit> edits;
  if (by_rules) {
    edits = plan_rule_edits(arguments, filter);
  } else if (arguments.has("cells")) {
    with_argument_context("cells", [&] {
      for (CellEdit& edit : editor.read_edits({JSONBOID, PG_GETARG_DATUM(kCellsArgument)})) {
        if (filter(edit)) edits.push_back(std::move(edit));
      }
    });
  }
  editor.verify(edits, CellEditor::Match::kEqual, applies);
  if (applies && !by_rules) editor.skip_changed_rows(edits);
  if (applies && by_rules && get_snapshot_version() != snapshot_version)
    revalidate_rule_edits(arguments, filter, edits);
  const std::size_t changes = count_status(edits, RepairStatus::kPending);
  check_max_changes(changes, max_changes, applies);
  if (applies) {
    editor.write(edits);
  } else if (changes > 0) {
    report_message(NOTICE, "dry run: " + format_cell_count(changes) + " would change", "",
                   "Use apply => true to change the table.");
  }
  const std::optional<std::int64_t> id = log_repair(editor.table(), edits);

  ScratchMemory scratch;
  for (const CellEdit& edit : edits) {
    const bool done = edit.status == RepairStatus::kDone;
    result.add({done ? id : std::nullopt, SqlValue::jsonb(edit.row_key), edit.column, edit.from,
                edit.to, edit.probability, edit.rule_id,
                done                                    ? "repaired"
                : edit.status == RepairStatus::kPending ? "would repair"
                                                        : format_skip_reason(edit.status)});
    scratch.reset();
  }
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_repair, ree::pg::repair_function)
