// Locks, verifies and updates single cells of a user's table with the caller's privileges, for
// ree_repair and ree_undo.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "postgres/catalog/catalog_query.h"
#include "postgres/scan/table_info.h"

namespace ree::pg {

// The change of one cell. Values are in the text form of format_datum.
struct CellEdit {
  enum class Status : std::uint8_t {
    kPending,
    kDone,
    kChanged,          // the cell no longer holds `from`
    kEvidenceChanged,  // another cell on which the edit was based has changed
    kValueChange,      // Finding::Risk::kValueChange
    kPlaceholder,      // Finding::Risk::kPlaceholder
    kViolatesRule,     // the row would violate another rule that holds
    kNullKey,          // the row has a NULL in the unique index that identifies the rows
    kRowGone,
    kKey,
    kGenerated,
    kNullKept,
    kNoSuggestion,
    kAlreadyRight,
    kSuppressed,  // by a trigger or a policy
  };

  std::string row_key;           // as JSON
  std::vector<std::string> key;  // in the order of the table's key
  std::string column;
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<double> probability{};
  std::optional<std::int64_t> rule_id{};
  int ordinal = 0;  // in the log
  Status status = Status::kPending;
};

// Returns the text of the column `status` for an edit that is neither pending nor done.
const char* format_skip_reason(CellEdit::Status status);

// Returns "1 cell" or "N cells".
std::string format_cell_count(std::size_t count);

class CellEditor {
 public:
  enum class Match : std::uint8_t { kEqual, kSameText };

  // Throws Failure unless find_row_key gives a key, which becomes table().primary_key.
  explicit CellEditor(TableInfo table);

  [[nodiscard]] const TableInfo& table() const { return table_; }
  // Returns kKey or kGenerated for a column that must not be updated, and otherwise kPending.
  [[nodiscard]] CellEdit::Status get_protection(const std::string& column) const;

  // Reads a JSON array of objects with the members of a row of ree_errors.
  [[nodiscard]] std::vector<CellEdit> read_edits(SqlValue cells) const;

  // Sorts `edits` by row, and skips each pending one whose cell does not match `from`. In the
  // others, sets `from` to the cell's text. If `lock`, locks their rows until the transaction ends.
  void verify(std::vector<CellEdit>& edits, Match match, bool lock) const;
  // Skips the pending edits of each verified row in which any readable column differs from the
  // snapshot of the calling query.
  void skip_changed_rows(std::vector<CellEdit>& edits) const;
  // Applies the verified edits with one UPDATE for each row, and sets `to` to the stored value.
  void write(std::vector<CellEdit>& edits) const;

 private:
  class Statements;

  // Leaves only the pending edits in `row`.
  void verify_row(Statements& statements, std::vector<CellEdit*>& row, Match match,
                  bool lock) const;
  [[nodiscard]] Oid get_column_type(const std::string& column) const;
  [[nodiscard]] bool matches_text(const std::string& column, const SqlValue& cell,
                                  const std::optional<std::string>& text, Match match) const;

  TableInfo table_;
  std::map<std::string, CellEdit::Status> protected_;
  std::string key_condition_;  // a WHERE clause on the first parameters
};

}  // namespace ree::pg
