#include "support/raw_table.h"

#include <algorithm>
#include <functional>

#include "ree/common/hash.h"

namespace ree::test {

std::string literal(const Cell& cell) {
  if (is_null(cell)) return "NULL";
  if (!is_text(cell)) return std::to_string(std::get<std::int64_t>(cell));
  std::string quoted = "'";
  for (const char letter : std::get<std::string>(cell)) {
    quoted.append(letter == '\'' ? 2 : 1, letter);
  }
  return quoted + "'";
}

std::uint64_t hash_cell(const Cell& cell) { return mix_bits(std::hash<Cell>{}(cell)); }

bool RawTable::is_text_column(std::size_t column) const {
  return std::ranges::any_of(rows, [&](const auto& row) { return is_text(row[column]); });
}

std::string describe(const RawTables& tables) {
  std::string text;
  for (const RawTable& table : tables) {
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      text += table.name + "." + table.columns[column] + ":";
      for (const auto& row : table.rows) {
        text += ' ';
        text += is_null(row[column]) ? "-" : literal(row[column]);
      }
      text += '\n';
    }
  }
  return text;
}

}  // namespace ree::test
