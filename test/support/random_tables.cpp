#include "support/random_tables.h"

#include <algorithm>
#include <cstdlib>

namespace ree::test {
namespace {

using ColumnValues = std::vector<std::size_t>;

ColumnValues draw_column(TestRandom& random, std::size_t rows,
                         const std::vector<ColumnValues>& earlier) {
  const std::size_t values = random.draw_between(2, 4);
  const std::size_t distribution = random.draw_below(earlier.empty() ? 8 : 20);
  const std::size_t noise = random.draw_from<std::size_t>({0, 0, 8, 20});
  const ColumnValues first = earlier.empty() ? ColumnValues{} : random.draw_from(earlier);
  const ColumnValues second = earlier.empty() ? ColumnValues{} : random.draw_from(earlier);
  const auto draw = [&](std::size_t row) -> std::size_t {
    if (distribution < 4 || random.draw_percent(noise)) return random.draw_below(values);
    if (distribution < 6) return std::min(random.draw_below(values), random.draw_below(values));
    if (distribution == 6) return 1;
    if (distribution == 7) return row;
    if (distribution < 11) return first[row];
    if (distribution < 14) return (first[row] + 1) % values;
    if (distribution < 17) return (first[row] + second[row]) % values;
    return first[row] == 0 ? second[row] : random.draw_below(values);
  };
  ColumnValues numbers(rows);
  for (std::size_t row = 0; row < rows; ++row) numbers[row] = draw(row);
  return numbers;
}

Cell make_cell(std::size_t number, bool text) {
  if (text) return std::string(number, 'x');
  return static_cast<std::int64_t>(number);
}

}  // namespace

std::uint64_t get_first_seed() {
  const char* given = std::getenv("REE_FIRST_SEED");
  return given == nullptr ? 0 : std::stoull(given);
}

RawTable make_random_table(TestRandom& random, std::string name, std::size_t rows,
                           std::size_t columns) {
  RawTable table{std::move(name), {}, std::vector<std::vector<Cell>>(rows)};
  std::vector<ColumnValues> numbers;
  for (std::size_t column = 0; column < columns; ++column) {
    table.columns.emplace_back(1 + column / 26, static_cast<char>('a' + column % 26));
    numbers.push_back(draw_column(random, rows, numbers));
    const bool text = random.draw_percent(25);
    const std::size_t null_percent =
        random.draw_percent(3) ? 100 : random.draw_from<std::size_t>({0, 0, 0, 10, 40});
    for (std::size_t row = 0; row < rows; ++row) {
      table.rows[row].push_back(
          random.draw_percent(null_percent) ? Cell{} : make_cell(numbers[column][row], text));
    }
  }
  const std::size_t duplicate_percent = random.draw_from<std::size_t>({0, 10, 30});
  for (std::size_t row = 1; row < rows; ++row) {
    if (random.draw_percent(duplicate_percent))
      table.rows[row] = table.rows[random.draw_below(row)];
  }
  return table;
}

void add_key(RawTable& table, const std::string& name) {
  table.columns.push_back(name);
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    table.rows[row].push_back(make_cell(row, false));
  }
}

void add_reference(TestRandom& random, RawTable& table, const std::string& name,
                   std::size_t limit) {
  table.columns.push_back(name);
  const bool follows_first_column = random.draw_percent(50);
  for (auto& row : table.rows) {
    std::size_t target = random.draw_below(limit);
    if (follows_first_column && random.draw_percent(80)) target = hash_cell(row[0]) % limit;
    if (random.draw_percent(5)) target = limit;
    row.push_back(random.draw_percent(7) ? Cell{} : make_cell(target, false));
  }
}

}  // namespace ree::test
