#include "postgres/repair/rule_edits.h"

#include <algorithm>
#include <format>
#include <map>

#include "postgres/cluster/work_order.h"
#include "postgres/expressions/type_checker.h"
#include "postgres/repair/error_detection_run.h"
#include "postgres/runtime/settings.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

constexpr double kDefaultRepairProbability = 0.9;

// Returns the indexes ($1) of those corrections that the caller has already applied to a row ($2).
constexpr const char* kSelectRepeatedCorrections = R"(
  SELECT c.edit_index
  FROM unnest($1, $2, $3, $4, $5) AS c (edit_index, row_key, column_name, old_value, new_value)
  WHERE (c.row_key::jsonb, c.column_name, c.old_value, c.new_value) IN
        (SELECT row_key, column_name, old_value, new_value FROM ree_store.repairs WHERE owner = $6))";

std::string format_row_key(const ErrorDetectionRun& run, Row row) {
  return format_datum(JSONBOID, format_row_identity(run.dataset(), run.key(), row).datum);
}

CellEdit make_edit(const ErrorDetectionRun& run, const clean::Finding& finding) {
  const Dataset& dataset = run.dataset();
  const Table& table = dataset.db().tables[kSource];
  const Column& column = table.columns[finding.column];
  CellEdit edit{format_row_key(run, finding.row),
                {},
                column.name,
                format_cell(dataset, finding.column, column.codes[finding.row]),
                finding.suggestion,
                finding.probability,
                run.get_rule_id(finding)};
  using Risk = clean::Finding::Risk;
  if (finding.risk == Risk::kValueChange) edit.status = CellEdit::Status::kValueChange;
  if (finding.risk == Risk::kPlaceholder) edit.status = CellEdit::Status::kPlaceholder;
  for (const ColumnId id : run.key()) {
    const auto text = format_cell(dataset, id, table.columns[id].codes[finding.row]);
    edit.key.push_back(text.value_or(edit.row_key));
    if (!text) edit.status = CellEdit::Status::kNullKey;
  }
  return edit;
}

// A new value that resembles the old one looks like a misspelling in each newest row, because each
// repair removes its earlier occurrence. The log still has that occurrence.
void skip_repeated_corrections(const ErrorDetectionRun& run, std::vector<CellEdit>& edits) {
  const ScratchMemory scratch;
  RowBatch batch;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (const std::optional<Row> previous = run.findings()[i].previous_row) {
      batch.add({std::uint64_t{i}, format_row_key(run, *previous), edits[i].column, edits[i].from,
                 edits[i].to});
    }
  }
  for (const std::int64_t index :
       get_first_column_ids(batch.run(kSelectRepeatedCorrections, {get_caller_key()}))) {
    edits[index].status = CellEdit::Status::kValueChange;
  }
}

// Skips edits until those that remain in a row, taken together, violate no rule that holds.
// `edits` is parallel to the findings.
void skip_violating_edits(const ErrorDetectionRun& run, std::vector<CellEdit>& edits) {
  std::map<Row, std::vector<std::size_t>> pending_by_row;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (edits[i].status == CellEdit::Status::kPending)
      pending_by_row[run.findings()[i].row].push_back(i);
  }
  const auto get_changes = [&](const std::vector<std::size_t>& indexes) {
    run.dataset().job().check_interrupts();
    std::vector<clean::CellChange> changes(indexes.size());
    std::ranges::transform(indexes, changes.begin(),
                           [&](std::size_t i) { return run.findings()[i].get_change(); });
    return changes;
  };
  // Rows that change together still satisfy a dependency.
  for (const auto& [row, indexes] : pending_by_row) {
    const std::vector<clean::CellChange> changes = get_changes(indexes);
    for (const clean::Constraint& constraint : run.constraints()) {
      if (constraint.test) constraint.test->assume_changes(row, changes);
    }
  }
  for (auto& [row, indexes] : pending_by_row) {
    while (!indexes.empty()) {
      const auto* violated =
          clean::find_violated_constraint(run.constraints(), row, get_changes(indexes));
      if (violated == nullptr) break;
      std::erase_if(indexes, [&](std::size_t i) {
        if (violated->find_operand(run.findings()[i].column) == nullptr) return false;
        edits[i].status = CellEdit::Status::kViolatesRule;
        return true;
      });
    }
  }
}

// `columns` and `exclude_columns` limit what a repair changes. All columns are evidence.
Arguments make_detection_arguments(const Arguments& repair_arguments) {
  Arguments arguments;
  arguments.set("min_probability", {format_number(kDefaultRepairProbability)});
  for (const char* name : {"source", "ruleset", "min_probability"}) {
    if (repair_arguments.has(name)) arguments.set(name, {repair_arguments.get_required(name)});
  }
  return arguments;
}

void append_edits(const ErrorDetectionRun& run, const EditFilter& filter,
                  std::vector<CellEdit>& kept) {
  std::vector<CellEdit> edits;
  for (ScratchMemory scratch; const clean::Finding& finding : run.findings()) {
    run.dataset().job().check_interrupts();
    edits.push_back(make_edit(run, finding));
    scratch.reset();
  }
  skip_repeated_corrections(run, edits);
  std::vector<bool> is_kept(edits.size());
  for (std::size_t i = 0; i < edits.size(); ++i) {
    is_kept[i] = filter(edits[i]);
    if (!is_kept[i]) edits[i].status = CellEdit::Status::kSuppressed;
  }
  with_expression_settings([&] { skip_violating_edits(run, edits); });
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (is_kept[i]) kept.push_back(std::move(edits[i]));
  }
}

std::vector<CellEdit> detect_edits(const Arguments& repair_arguments, const EditFilter& filter,
                                   bool reports_unexplained_rows) {
  const Arguments arguments = make_detection_arguments(repair_arguments);
  Job job(make_job_settings());
  std::vector<CellEdit> kept;
  std::size_t rows = 0;  // that break an accepted rule and have no finding
  // The rows must arrive in their physical order.
  with_stable_scans([&] {
    ErrorDetectionRun::for_each_run(
        arguments, ErrorDetectionRun::Rules::kAccepted, job, [&](const ErrorDetectionRun& run) {
          append_edits(run, filter, kept);
          rows += reports_unexplained_rows ? run.count_unexplained_rows() : 0;
        });
  });
  if (rows > 0) {
    report_message(
        NOTICE,
        std::format("leaving {} {} an accepted rule", rows,
                    rows == 1 ? "row that breaks" : "rows that break"),
        std::format("None of their cells is wrong with a probability of {}. They may be true "
                    "exceptions.",
                    arguments.get_required("min_probability")),
        R"(ree_violations lists them. To change them, lower "min_probability" or pass "cells".)");
  }
  return kept;
}

}  // namespace

std::vector<CellEdit> plan_rule_edits(const Arguments& arguments, const EditFilter& filter) {
  return detect_edits(arguments, filter, true);
}

void revalidate_rule_edits(const Arguments& arguments, const EditFilter& filter,
                           std::vector<CellEdit>& edits) {
  if (!std::ranges::contains(edits, CellEdit::Status::kPending, &CellEdit::status)) return;
  std::map<std::pair<std::vector<std::string>, std::string>, std::optional<std::string>> new_values;
  // The first plan has sent the same notices.
  with_settings({{"client_min_messages", "error"}}, [&] {
    for (const CellEdit& edit : detect_edits(arguments, filter, false)) {
      if (edit.status == CellEdit::Status::kPending) new_values[{edit.key, edit.column}] = edit.to;
    }
  });
  for (CellEdit& edit : edits) {
    if (edit.status == CellEdit::Status::kPending && new_values[{edit.key, edit.column}] != edit.to)
      edit.status = CellEdit::Status::kEvidenceChanged;
  }
}

}  // namespace ree::pg
