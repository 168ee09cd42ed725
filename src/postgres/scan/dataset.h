// The tables of one call, read into the engine's Database, together with the dictionaries that map
// its codes back to SQL values. Derived columns and matchers are added as rules are bound.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "postgres/scan/read_plan.h"
#include "postgres/scan/scan.h"
#include "postgres/types/column_values.h"
#include "postgres/types/sql_value.h"
#include "ree/storage/database.h"

namespace ree::pg {

// A column whose codes are equal only where the binary images of the values are.
struct ExactColumn {
  ValueType type;
  CodeView codes;
  std::size_t value_limit = 0;
  const Dictionary* dictionary = nullptr;
};

// See expressions/evaluator.h.
struct DerivedColumn {
  ColumnRef column;
  std::vector<Row> failed_rows;  // on which the expression raises an error; they hold NULL
};

// Tables keep the TableId that the plan gave them.
class Dataset {
 public:
  // Reads all the tables under one snapshot, with the caller's rights. `job` must outlive it.
  Dataset(const ReadPlan& plan, Job& job);
  // Takes tables that have been read already.
  Dataset(ReadPlan plan, std::vector<ScannedTable> scanned, Job& job);
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;

  [[nodiscard]] const Database& db() const { return db_; }
  [[nodiscard]] Job& job() const { return job_; }
  [[nodiscard]] const ReadPlan& plan() const { return plan_; }
  [[nodiscard]] const TableInfo& info(TableId table) const { return plan_.info(table); }
  // The column must be in the plan, or have been derived.
  [[nodiscard]] ColumnRef column(TableId table, const std::string& name) const;

  [[nodiscard]] ColumnValues& values(ColumnRef ref) { return values_[ref.table][ref.column]; }
  [[nodiscard]] const ColumnValues& values(ColumnRef ref) const {
    return values_[ref.table][ref.column];
  }

  // The row's primary key as a jsonb object, or NULL if the key was not read.
  [[nodiscard]] SqlValue row_key(TableId table, Row row) const;
  // The same for any columns of one table.
  [[nodiscard]] SqlValue row_values(const std::vector<ColumnRef>& columns, Row row) const;

  // Adds to db().matchers, and sets Matcher::model_name.
  MatcherId add_matcher(const std::string& model, Matcher matcher);
  [[nodiscard]] const std::string& model_name(MatcherId matcher) const {
    return db_.matchers[matcher].model_name;
  }

  // If the plan did not have the column as an expression input, equal values are still merged.
  [[nodiscard]] ExactColumn get_exact_column(TableId table, const std::string& name) const;
  // `key` identifies the expression. Returns null if the column has not been added.
  [[nodiscard]] const DerivedColumn* find_derived_column(TableId table,
                                                         const std::string& key) const;
  // Invalidates references to the table's Column and ColumnValues objects.
  const DerivedColumn& add_derived_column(TableId table, const std::string& key,
                                          Expression definition, const ValueType& type,
                                          EncodedColumn encoded, std::vector<Row> failed_rows);
  void set_value_set(ColumnRef derived, ValueSet set) {
    db_.tables[derived.table].columns[derived.column].value_set = std::move(set);
  }
  // Allows constants to be interned again after columns have been aligned.
  void clear_alignments() { db_.clear_alignments(); }

 private:
  Column& add_column(TableId table, const std::string& name, const ValueType& type,
                     EncodedColumn encoded);
  std::uint32_t assign_domain(const ValueType& type);

  ReadPlan plan_;
  Job& job_;
  Database db_;
  std::vector<std::vector<ColumnValues>> values_;
  std::map<ColumnRef, EncodedColumn> unmerged_columns_;  // of ReadPlan::Entry::get_inexact_inputs
  std::map<std::pair<TableId, std::string>, DerivedColumn> derived_columns_;
  // For Column::domain.
  std::map<std::pair<Oid, Oid>, std::uint32_t> domains_;  // by type and collation
  std::map<Oid, Oid> first_special_collations_;           // by type
  std::uint32_t domain_count_ = 0;
};

}  // namespace ree::pg
