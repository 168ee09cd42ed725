// The tables and columns that a call is going to read. Adding one checks that it exists and that
// the caller may read it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/scan/table_info.h"
#include "ree/common/id.h"
#include "ree/rule/rule_tree.h"

namespace ree::pg {

class ReadPlan {
 public:
  struct Entry {
    TableInfo info;
    std::set<std::string> columns;
    // Two subsets of `columns`. An opaque column has a type without equality, such as json. It is
    // encoded by its binary image, and its Attribute::type in `info` says so.
    std::set<std::string> expression_inputs{};
    std::set<std::string> opaque_columns{};

    // The columns to read, in the table's order. A column's index here is its ColumnId.
    [[nodiscard]] std::vector<const Attribute*> attributes() const;
    // The expression inputs without has_exact_image. The scan encodes these a second time.
    [[nodiscard]] std::vector<ColumnId> get_inexact_inputs() const;
  };

  // Opens the table, unless it is in the plan already.
  TableId add_table(Oid table);
  // Throws Failure if the column is missing, may not be read, or has no equality.
  void add_column(TableId table, const std::string& column);
  // These two also accept a column without equality.
  void add_null_tested_column(TableId table, const std::string& column);
  void add_expression_input(TableId table, const std::string& column);
  // Adds all usable columns but `except`, with a NOTICE for each that is not usable.
  void add_all_columns(TableId table, const std::set<std::string>& except = {});
  // Returns false if the table has no primary key that the caller may read.
  bool add_primary_key(TableId table);
  void remove_column(TableId table, const std::string& column) {
    entries_[table].columns.erase(column);
  }

  [[nodiscard]] std::optional<TableId> find(Oid table) const;
  // The table must be in the plan.
  [[nodiscard]] TableId get_table_id(const RuleVariable& variable) const;
  [[nodiscard]] const TableInfo& info(TableId table) const { return entries_[table].info; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  // The name of the derived column that is identified by `key`. No column of the table has it.
  [[nodiscard]] std::string make_derived_column_name(TableId table, std::string key) const;

 private:
  std::vector<Entry> entries_;
};

// Whether values of the column that are equal in SQL are also the same to every function. They are
// not for 1.0 and 1.00, for 0 and -0, or under a nondeterministic collation.
bool has_exact_image(const Attribute& attribute);

}  // namespace ree::pg
