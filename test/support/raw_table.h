// Unencoded test tables, with one Cell for each value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace ree::test {

// NULL, an integer or a text. All the values of a column are of one kind.
using Cell = std::variant<std::monostate, std::int64_t, std::string>;
inline constexpr std::monostate kNullCell{};

inline bool is_null(const Cell& cell) { return cell.index() == 0; }
inline bool is_text(const Cell& cell) { return cell.index() == 2; }

// The cell as an SQL literal.
std::string literal(const Cell& cell);
std::uint64_t hash_cell(const Cell& cell);

// RawTable{"t", {"zip", "city"}, {{10001, "New York"}, {kNullCell, "Boston"}}}
struct RawTable {
  std::string name;
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;

  // A column that holds only NULLs is an integer column.
  [[nodiscard]] bool is_text_column(std::size_t column) const;
};

using RawTables = std::vector<RawTable>;

// One line for each column, for failure messages.
std::string describe(const RawTables& tables);

}  // namespace ree::test
