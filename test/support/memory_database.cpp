#include "support/memory_database.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "ree/common/error.h"

namespace ree::test {
namespace {

struct Dictionary {
  bool text = false;
  std::vector<Cell> cells{kNullCell};
  std::unordered_map<Cell, Value> values{{kNullCell, kNull}};
};

class MemoryValues : public ValueSource {
 public:
  std::map<ColumnRef, Dictionary> dictionaries;

  [[nodiscard]] std::string text(ColumnRef column, Value value) const override {
    const Cell& cell = dictionaries.at(column).cells.at(value);
    return is_text(cell) ? std::get<std::string>(cell) : test::literal(cell);
  }

  [[nodiscard]] std::string literal(ColumnRef column, Value value) const override {
    return test::literal(dictionaries.at(column).cells.at(value));
  }

  [[nodiscard]] Alignment align(ColumnRef left, ColumnRef right, bool ordered) const override {
    const Dictionary& first = dictionaries.at(left);
    const Dictionary& second = dictionaries.at(right);
    if (first.text != second.text) {
      throw Error(Error::Kind::kInvalidArgument, "cannot compare an integer with a text");
    }
    std::map<Cell, Value> codes;
    for (const Cell& cell : first.cells) codes.emplace(cell, Value{codes.size()});
    for (const Cell& cell : second.cells) codes.emplace(cell, Value{codes.size()});
    if (ordered) {
      std::size_t rank = 0;
      for (auto& entry : codes) entry.second = Value{rank++};
    }
    Alignment alignment;
    for (const Cell& cell : first.cells) alignment.left.push_back(codes.at(cell));
    for (const Cell& cell : second.cells) alignment.right.push_back(codes.at(cell));
    return alignment;
  }
};

Dictionary& get_dictionary(const Database& db, ColumnRef column) {
  return dynamic_cast<MemoryValues&>(*db.values).dictionaries[column];
}

Value add_value(Column& column, Dictionary& dictionary, const Cell& cell) {
  const auto [entry, added] = dictionary.values.try_emplace(cell, dictionary.cells.size());
  if (added) {
    if (is_text(cell) != dictionary.text) {
      throw std::invalid_argument("column " + column.name + " mixes integers and texts");
    }
    dictionary.cells.push_back(cell);
    column.counts.push_back(0);
    column.hashes.push_back(hash_cell(cell));
  }
  return entry->second;
}

Column encode_column(const RawTable& table, std::size_t index, Dictionary& dictionary) {
  dictionary.text = table.is_text_column(index);
  Column column;
  column.name = column.sql_name = table.columns[index];
  column.type = dictionary.text ? TypeClass::kText : TypeClass::kInteger;
  column.domain = dictionary.text ? 2 : 1;
  for (const auto& row : table.rows) {
    column.codes.push_back(add_value(column, dictionary, row.at(index)));
    ++column.counts[column.codes[column.codes.size() - 1]];
  }
  return column;
}

}  // namespace

Database make_database(const RawTables& tables) {
  Database db;
  db.values = std::make_unique<MemoryValues>();
  for (const RawTable& raw : tables) {
    const TableId id{db.tables.size()};
    Table& table = db.tables.emplace_back();
    table.sql_name = raw.name;
    table.rows = raw.rows.size();
    for (ColumnId column; column < raw.columns.size(); ++column) {
      table.columns.push_back(encode_column(raw, column, get_dictionary(db, {id, column})));
    }
  }
  return db;
}

Value intern(Database& db, ColumnRef column, const Cell& cell) {
  return add_value(db.tables[column.table].columns[column.column], get_dictionary(db, column),
                   cell);
}

const Cell& get_cell(const Database& db, ColumnRef column, Value value) {
  return get_dictionary(db, column).cells.at(value);
}

ColumnRef find_column(const Database& db, std::string_view name) {
  for (TableId table; table < db.tables.size(); ++table) {
    const auto& columns = db.tables[table].columns;
    for (ColumnId column; column < columns.size(); ++column) {
      const std::string& column_name = columns[column].name;
      if (name == db.tables[table].sql_name + "." + column_name ||
          (table == 0 && name == column_name)) {
        return {table, column};
      }
    }
  }
  throw std::invalid_argument("no column " + std::string(name));
}

}  // namespace ree::test
