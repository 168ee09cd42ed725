#include "support/generated.h"

#include <sstream>

#include "ree/rule/deparse.h"

namespace ree::test {

RawTable generate_table(const std::string& name, const std::string& columns, std::size_t rows,
                        const std::function<std::vector<std::size_t>(std::size_t)>& make_row) {
  RawTable table{name, {}, {}};
  std::istringstream names(columns);
  for (std::string column; names >> column;) table.columns.push_back(column);
  for (std::size_t row = 0; row < rows; ++row) {
    std::vector<Cell>& cells = table.rows.emplace_back();
    for (const std::size_t value : make_row(row))
      cells.emplace_back(static_cast<std::int64_t>(value));
  }
  return table;
}

Database generate(const std::string& columns, std::size_t rows,
                  const std::function<std::vector<std::size_t>(std::size_t)>& make_row) {
  return make_database({generate_table("r", columns, rows, make_row)});
}

std::string format_short_rule(const Database& db, const Rule& rule) {
  std::string text = deparse_rule(db, rule) + " ";
  text.erase(0, text.find(": ") + 2);
  const auto replace = [&](const std::string& from, const std::string& to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from))
      text.replace(at, from.size(), to);
  };
  for (const Column& column : db.tables[0].columns)
    replace("t0." + column.name + " = t1." + column.name + " ", column.name + " ");
  replace("t0.", "");
  text.pop_back();
  return text;
}

std::vector<std::string> discover_short_rules(const Database& db, const DiscoverOptions& options) {
  Job job;
  std::vector<std::string> texts;
  for (const FoundRule& found : discover(db, options, job).rules)
    texts.push_back(format_short_rule(db, found.rule));
  return texts;
}

}  // namespace ree::test
