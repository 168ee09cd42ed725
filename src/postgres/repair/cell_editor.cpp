#include "postgres/repair/cell_editor.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>
#include <tuple>

#include "postgres/repair/row_key.h"
#include "postgres/runtime/spi.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <executor/spi.h>
#include <miscadmin.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace ree::pg {
namespace {

using EditStatus = CellEdit::Status;

constexpr const char* kSelectProtectedColumns = R"(
  SELECT attname::text, is_key
  FROM pg_attribute a,
  LATERAL (SELECT EXISTS (SELECT FROM pg_index
                          WHERE indrelid = a.attrelid AND indisunique
                            AND (a.attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
                                 OR indexprs::text ~ format(':varattno %s ', a.attnum)))) AS k (is_key)
  WHERE attrelid = $1 AND (is_key OR attgenerated <> '' OR attidentity <> ''))";

// The equality of a type, named so that no search_path can change it.
constexpr const char* kSelectOperator = R"(
  SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator
  WHERE oid = $1)";

constexpr const char* kSelectEdits = R"(
  SELECT (cell -> 'row_key')::text,
         ARRAY(SELECT cell -> 'row_key' ->> name FROM unnest($2) WITH ORDINALITY AS k (name, n) ORDER BY n),
         cell ->> 'column_name', cell ->> 'value', cell ->> 'suggestion',
         (cell ->> 'probability')::float8, (cell ->> 'rule_id')::bigint,
         jsonb_typeof(cell) = 'object' AND cell ?& '{row_key,column_name,value,suggestion}',
         coalesce((cell ->> 'ordinal')::int, 0), coalesce(cell -> 'row_key' ?& $2, false)
  FROM jsonb_array_elements(CASE jsonb_typeof($1) WHEN 'array' THEN $1 ELSE jsonb_build_array($1) END) AS cell)";

enum EditField {
  kRowKey,
  kKeyValues,
  kColumnName,
  kFrom,
  kTo,
  kProbability,
  kRuleId,
  kIsComplete,
  kOrdinal,
  kHasKeyMembers
};

std::optional<std::string> format_nullable(const SqlValue& value) {
  return value.is_null ? std::nullopt : std::optional(format_datum(value.type, value.datum));
}

// Calls visit with the pending edits of each row.
template <class Visit>
void for_each_edited_row(std::vector<CellEdit>& edits, Visit visit) {
  for (auto next = edits.begin(); next != edits.end();) {
    guarded([] { CHECK_FOR_INTERRUPTS(); });
    std::vector<CellEdit*> row;
    for (const auto first = next; next != edits.end() && next->key == first->key; ++next) {
      if (next->status == EditStatus::kPending) row.push_back(&*next);
    }
    if (!row.empty()) visit(row);
  }
}

std::string format_column_list(const std::vector<CellEdit*>& row) {
  std::vector<std::string> names(row.size());
  std::ranges::transform(row, names.begin(),
                         [](const CellEdit* edit) { return quote_sql_identifier(edit->column); });
  return join_strings(names, ", ");
}

}  // namespace

const char* format_skip_reason(CellEdit::Status status) {
  switch (status) {
    case EditStatus::kChanged:
      return "skipped: the cell has changed";
    case EditStatus::kEvidenceChanged:
      return "skipped: the evidence has changed";
    case EditStatus::kValueChange:
      return "skipped: the right value may have changed";
    case EditStatus::kPlaceholder:
      return "skipped: based on a placeholder";
    case EditStatus::kViolatesRule:
      return "skipped: would violate another rule";
    case EditStatus::kNullKey:
      return "skipped: the row's key is NULL";
    case EditStatus::kRowGone:
      return "skipped: no such row";
    case EditStatus::kKey:
      return "skipped: part of a key";
    case EditStatus::kGenerated:
      return "skipped: a generated column";
    case EditStatus::kNullKept:
      return "skipped: NULL, and not in fill_nulls";
    case EditStatus::kNoSuggestion:
      return "skipped: no suggestion";
    case EditStatus::kAlreadyRight:
      return "skipped: nothing to change";
    default:
      return "skipped: by a trigger or policy";
  }
}

std::string format_cell_count(std::size_t count) {
  return std::to_string(count) + (count == 1 ? " cell" : " cells");
}

// Runs statements on single rows and caches their plans. Must be used inside with_spi.
class CellEditor::Statements {
 public:
  explicit Statements(const CellEditor& editor) : editor_(editor) {}

  // The parameters are the row's key and then, if `with_values`, the new values. The result is
  // empty if there is no such row, and is valid until the next call. A `read_only` statement
  // uses the active snapshot, and any other takes a new one.
  QueryRow run(const std::string& sql, const std::vector<CellEdit*>& row, bool with_values,
               bool read_only = false) {
    scratch_.reset();
    guarded([&] { SPI_freetuptable(std::exchange(result_, nullptr)); });
    std::vector<Oid> types;
    std::vector<Datum> datums;
    std::string nulls;
    const auto add = [&](const std::string& column, const std::optional<std::string>& text) {
      types.push_back(editor_.get_column_type(column));
      datums.push_back(text ? parse_datum(types.back(), *text) : 0);
      nulls += text ? ' ' : 'n';
    };
    const TableInfo& table = editor_.table_;
    for (std::size_t i = 0; i < table.primary_key.size(); ++i)
      add(table.primary_key[i], row[0]->key[i]);
    for (std::size_t i = 0; with_values && i < row.size(); ++i) add(row[i]->column, row[i]->to);

    SPIPlanPtr& plan = plans_[sql];
    const int status = guarded([&] {
      MemoryContext scratch = CurrentMemoryContext;
      if (plan == nullptr)
        plan = SPI_prepare(sql.c_str(), static_cast<int>(types.size()), types.data());
      const int code = SPI_execute_plan(plan, datums.data(), nulls.c_str(), read_only, 0);
      MemoryContextSwitchTo(scratch);
      return code;
    });
    if (status < 0) throw std::logic_error(SPI_result_code_string(status));
    result_ = SPI_tuptable;
    if (SPI_processed > 1) {
      throw Failure(ERRCODE_CARDINALITY_VIOLATION,
                    "several rows of table " + quote_for_message(table.name) + " have the key " +
                        row[0]->row_key,
                    "A primary key does not hold across tables that inherit.",
                    "Repair each of those tables by itself.");
    }
    QueryRow values;
    for (int i = 1; SPI_processed == 1 && i <= result_->tupdesc->natts; ++i) {
      SqlValue& value =
          values.emplace_back(TupleDescAttr(result_->tupdesc, i - 1)->atttypid, Datum{0});
      value.datum = guarded(
          [&] { return SPI_getbinval(result_->vals[0], result_->tupdesc, i, &value.is_null); });
    }
    return values;
  }

 private:
  const CellEditor& editor_;
  ScratchMemory scratch_;
  std::map<std::string, SPIPlanPtr> plans_;
  SPITupleTable* result_ = nullptr;
};

CellEditor::CellEditor(TableInfo table) : table_(std::move(table)) {
  if (has_inheritance_children(table_.oid, table_.kind)) {
    throw Failure(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "cannot repair " + quote_for_message(table_.name),
                  "Other tables inherit from it, and no primary key holds across them.",
                  "Repair each of those tables by itself.");
  }
  table_.primary_key = find_row_key(table_);
  if (table_.primary_key.empty()) {
    throw Failure(
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot repair " + quote_for_message(table_.name),
        "It has no primary key or unique index, so a changed row could not be named in the log or "
        "found again.",
        "Add a primary key, or repair the table that the rows come from.");
  }
  std::vector<std::string> conditions;
  for (const std::string& column : table_.primary_key) {
    const Oid type = table_.require_column(column).type->oid;
    const Oid equality = guarded([&] { return lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr; });
    const auto name = run_catalog_query(kSelectOperator, {{OIDOID, ObjectIdGetDatum(equality)}});
    conditions.push_back(quote_sql_identifier(column) + " " + get_text(name[0][0].datum) + " $" +
                         std::to_string(conditions.size() + 1));
  }
  key_condition_ = " WHERE " + join_strings(conditions, " AND ");
  for (const QueryRow& row :
       run_catalog_query(kSelectProtectedColumns, {{OIDOID, ObjectIdGetDatum(table_.oid)}})) {
    protected_[get_text(row[0].datum)] =
        DatumGetBool(row[1].datum) ? EditStatus::kKey : EditStatus::kGenerated;
  }
}

CellEdit::Status CellEditor::get_protection(const std::string& column) const {
  const auto found = protected_.find(column);
  return found == protected_.end() ? EditStatus::kPending : found->second;
}

Oid CellEditor::get_column_type(const std::string& column) const {
  return table_.require_column(column).type->oid;
}

std::vector<CellEdit> CellEditor::read_edits(SqlValue cells) const {
  const ScratchMemory scratch;
  std::vector<CellEdit> edits;
  for (const QueryRow& row : run_catalog_query(kSelectEdits, {cells, table_.primary_key})) {
    const std::vector<SqlValue> key = get_array_elements(row[kKeyValues].datum);
    if (!DatumGetBool(row[kIsComplete].datum) || row[kColumnName].is_null) {
      throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                    "a cell must be an object with row_key, column_name, value and suggestion", "",
                    "Pass rows of ree_errors, as in (SELECT jsonb_agg(e) FROM ree_errors(...) e).");
    }
    CellEdit edit{get_text(row[kRowKey].datum),
                  {},
                  get_text(row[kColumnName].datum),
                  format_nullable(row[kFrom]),
                  format_nullable(row[kTo])};
    std::ignore = table_.require_column(edit.column);
    for (std::size_t i = 0; i < key.size(); ++i) {
      if (key[i].is_null && DatumGetBool(row[kHasKeyMembers].datum)) {
        edit.status = EditStatus::kNullKey;
        edit.key.push_back(edit.row_key);
        continue;
      }
      if (key[i].is_null) {
        throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                      "row key " + edit.row_key + " has no value for column " +
                          quote_for_message(table_.primary_key[i]));
      }
      const Oid type = get_column_type(table_.primary_key[i]);
      edit.key.push_back(format_datum(type, parse_datum(type, get_text(key[i].datum))));
    }
    if (!row[kProbability].is_null) edit.probability = DatumGetFloat8(row[kProbability].datum);
    if (!row[kRuleId].is_null) edit.rule_id = DatumGetInt64(row[kRuleId].datum);
    edit.ordinal = DatumGetInt32(row[kOrdinal].datum);
    edits.push_back(std::move(edit));
  }
  return edits;
}

bool CellEditor::matches_text(const std::string& column, const SqlValue& cell,
                              const std::optional<std::string>& text, Match match) const {
  if (format_nullable(cell) == text) return true;
  if (match == Match::kSameText || cell.is_null || !text) return false;
  const ValueType& type = *table_.require_column(column).type;
  return type.equal(cell.datum, parse_datum(type.oid, *text));
}

void CellEditor::verify(std::vector<CellEdit>& edits, Match match, bool lock) const {
  // A fixed lock order prevents deadlocks between repairs. Sorting by length orders numbers.
  std::ranges::stable_sort(edits, [&](const CellEdit& a, const CellEdit& b) {
    return std::forward_as_tuple(a.key[0].size(), a.key, a.column) <
           std::forward_as_tuple(b.key[0].size(), b.key, b.column);
  });
  const auto duplicate =
      std::ranges::adjacent_find(edits, [](const CellEdit& a, const CellEdit& b) {
        return a.key == b.key && a.column == b.column && a.status != EditStatus::kNullKey;
      });
  if (duplicate != edits.end()) {
    throw Failure(ERRCODE_CARDINALITY_VIOLATION, "column " + quote_for_message(duplicate->column) +
                                                     " of row " + duplicate->row_key +
                                                     " is given twice");
  }
  with_spi([&] {
    Statements statements(*this);
    for_each_edited_row(
        edits, [&](std::vector<CellEdit*>& row) { verify_row(statements, row, match, lock); });
  });
}

void CellEditor::verify_row(Statements& statements, std::vector<CellEdit*>& row, Match match,
                            bool lock) const {
  const QueryRow cells =
      statements.run("SELECT " + format_column_list(row) + " FROM " + table_.qualified_name() +
                         key_condition_ + (lock ? " FOR NO KEY UPDATE" : ""),
                     row, false);
  for (std::size_t i = 0; i < row.size(); ++i) {
    CellEdit& edit = *row[i];
    if (cells.empty()) {
      edit.status = EditStatus::kRowGone;
    } else if (!matches_text(edit.column, cells[i], edit.from, match)) {
      edit.status = EditStatus::kChanged;
    } else {
      edit.from = format_nullable(cells[i]);
      if (edit.from == edit.to) edit.status = EditStatus::kAlreadyRight;
      // A dry run, too, reports a value that the column's type cannot read.
      if (edit.to) parse_datum(get_column_type(edit.column), *edit.to);
    }
  }
  std::erase_if(row, [](const CellEdit* edit) { return edit->status != EditStatus::kPending; });
}

void CellEditor::skip_changed_rows(std::vector<CellEdit>& edits) const {
  std::vector<std::string> columns;
  for (const Attribute& attribute : table_.attributes) {
    if (attribute.readable) columns.push_back(quote_sql_identifier(attribute.name));
  }
  const std::string sql =
      "SELECT " + join_strings(columns, ", ") + " FROM " + table_.qualified_name() + key_condition_;
  with_spi([&] {
    Statements statements(*this);
    for_each_edited_row(edits, [&](std::vector<CellEdit*>& row) {
      const auto read_row = [&](bool read_only) {
        return statements.run(sql, row, false, read_only) | std::views::transform(format_nullable) |
               std::ranges::to<std::vector>();
      };
      if (read_row(true) == read_row(false)) return;
      for (CellEdit* edit : row) edit->status = EditStatus::kEvidenceChanged;
    });
  });
}

void CellEditor::write(std::vector<CellEdit>& edits) const {
  with_spi([&] {
    Statements statements(*this);
    for_each_edited_row(edits, [&](std::vector<CellEdit*>& row) {
      // A trigger on an earlier row may have changed this one.
      verify_row(statements, row, Match::kSameText, true);
      if (row.empty()) return;
      std::vector<std::string> assignments;
      assignments.reserve(row.size());
      for (const CellEdit* edit : row) {
        assignments.push_back(quote_sql_identifier(edit->column) + " = $" +
                              std::to_string(table_.primary_key.size() + assignments.size() + 1));
      }
      const QueryRow cells = statements.run("UPDATE " + table_.qualified_name() + " SET " +
                                                join_strings(assignments, ", ") + key_condition_ +
                                                " RETURNING " + format_column_list(row),
                                            row, true);
      for (std::size_t i = 0; i < row.size(); ++i) {
        const bool stored = !cells.empty() && format_nullable(cells[i]) != row[i]->from;
        row[i]->status = stored ? EditStatus::kDone : EditStatus::kSuppressed;
        if (stored) row[i]->to = format_nullable(cells[i]);
      }
    });
  });
}

}  // namespace ree::pg
