// An in-memory table of dictionary-encoded columns. The engine works only on these integer codes.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ree/common/id.h"
#include "ree/storage/codes.h"

namespace ree {

struct Expression;

enum class TypeClass : std::uint8_t { kInteger, kNumber, kTime, kText, kBoolean, kOther };

// The test `column [NOT] IN (values)`, or `column [NOT] BETWEEN values[0] AND values[1]`.
struct ValueSet {
  ColumnId column;
  std::vector<Value> values;
  bool is_range = false;
  bool is_negated = false;
  Value true_value{};  // the code of `true` in the derived column
};

struct Column {
  std::string name;
  std::string sql_name;  // as quote_ident prints it
  TypeClass type = TypeClass::kOther;
  // Columns with the same domain can be compared for equality, and equal values have equal hashes.
  std::uint32_t domain = 0;
  // Columns with the same nonzero scale can also be compared with `<`.
  std::uint8_t scale = 0;

  // Two rows have the same code exactly if their values are equal in SQL.
  PackedCodes codes;
  // The row count of each Value, including kNull. It is 0 for a constant that occurs only in a
  // rule.
  std::vector<std::uint32_t> counts{0};
  // The content hash of each Value. Codes depend on the scan order, so tie-breaking and sampling
  // must use these hashes instead.
  std::vector<std::uint64_t> hashes{0};
  // Set for a derived column: the expression, on other columns of t0, that computes it.
  std::shared_ptr<const Expression> definition{};
  // Set if `definition` is such a test on a column of the same table.
  std::optional<ValueSet> value_set{};

  // The maximum Value plus one.
  [[nodiscard]] std::size_t value_limit() const { return counts.size(); }
  [[nodiscard]] bool has_nulls() const { return counts[kNull] > 0; }
};

struct Table {
  std::string sql_name;  // as regclass prints it
  std::size_t rows = 0;
  std::vector<Column> columns;
  std::vector<ColumnId> primary_key;  // empty if there is none, or if it was not read
  std::string schema{};
  std::string name{};
};

struct ColumnRef {
  TableId table;
  ColumnId column;

  friend auto operator<=>(const ColumnRef&, const ColumnRef&) = default;
};

}  // namespace ree
