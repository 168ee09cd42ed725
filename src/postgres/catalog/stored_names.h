// Decodes the `reads` column of a catalog row, and translates the table and column names that the
// row was saved with into their current names. ReadSet in security/visibility.h encodes the column.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "postgres/catalog/identities.h"

namespace ree::pg {

// One row of the two-dimensional array `reads`. The fields that are empty decide its kind.
struct ReadEntry {
  enum class Kind : std::uint8_t {
    kColumn,      // data that was read; `stamp` is table_id.ordinal, with ordinal 0 for no column
    kName,        // the same without `owner`: the row names the column but has none of its data
    kAuthor,      // `owner` saved the row, and `stamp` is its role_id
    kSetting,     // the setting `column` filtered the data, and `stamp` is a digest of its value
    kAuthorOnly,  // data that no privilege describes
  };

  std::string schema{};
  std::string table{};
  std::string owner{};
  std::string column{};
  std::string stamp{};

  [[nodiscard]] Kind get_kind() const;
  friend auto operator<=>(const ReadEntry&, const ReadEntry&) = default;
};

// A column in the system catalogs. A part that does not exist is 0.
struct ColumnAddress {
  Oid table = InvalidOid;
  AttrNumber column = 0;
};

struct ResolvedRead {
  ColumnAddress original;     // what was read
  ColumnAddress current;      // the same, or what has replaced it
  bool is_restricted = true;  // whether roles could see different rows when the table last existed
  // Current names, or the last known ones.
  std::string table_name{};
  std::string column_name{};
};

class StoredNames {
 public:
  // Which table names a read whose original table has been replaced but still exists.
  enum class Target : std::uint8_t { kCurrent, kOriginal };

  explicit StoredNames(Datum reads, Target target = Target::kCurrent);

  [[nodiscard]] const std::vector<ReadEntry>& get_entries() const { return entries_; }
  ResolvedRead resolve_entry(const ReadEntry& entry);

  // `table` is a qualified name as it was saved; if it is empty, any table matches. If `column` is
  // empty, any column matches. Names that `reads` lacks resolve to themselves.
  ResolvedRead resolve_name(const std::string& table, const std::string& column);

  // `rule` is rule text on the qualified `tables`. The result has qualified tables too.
  std::string translate_rule(const std::vector<std::string>& tables, const std::string& rule);

  // `argument` is a column name, predicate or join in the arguments of a run on `source`.
  std::string translate_argument(const std::string& source, const std::string& argument);

  // The entries with the current names.
  std::vector<ReadEntry> translate_entries();

 private:
  std::vector<ReadEntry> entries_;
  Target target_;
  std::map<std::string, TableIdentity> identities_;
};

// The input text of a `reads` value.
std::string format_read_entries(const std::vector<ReadEntry>& entries);

// The FROM list of rule text, for these names of the tables of t0, t1, ...
std::string format_from_list(const std::vector<std::string>& tables);

// `rule` is rule text on the qualified `tables`. The result names them as the search_path does.
std::string localize_rule_text(std::vector<std::string> tables, const std::string& rule);

// Splits the result of TableInfo::qualified_name into schema and table.
std::pair<std::string, std::string> split_qualified_name(const std::string& name);

}  // namespace ree::pg
