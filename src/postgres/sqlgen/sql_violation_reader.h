// Reads the rows that violate a rule with SQL queries, under the active snapshot. It blames the
// same rows as the engine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "postgres/checks/fingerprints.h"
#include "postgres/runtime/query.h"
#include "postgres/sqlgen/rule_deparser.h"
#include "postgres/sqlgen/sql_counting.h"

namespace ree::pg {

// The value of ree.max_memory, in bytes, that suffices for this many blamed rows.
std::size_t estimate_blame_memory(std::size_t row_count);

class SqlViolationReader {
 public:
  // Valid only during its visit.
  class ViolatingRow {
   public:
    [[nodiscard]] std::uint64_t get_conflict_count() const;
    [[nodiscard]] std::uint64_t get_fingerprint() const;
    // jsonb objects with the primary key, and with the columns that the rule uses.
    [[nodiscard]] SqlValue get_key() const { return make_json(reader_.key_indexes_); }
    [[nodiscard]] SqlValue get_values() const { return make_json(reader_.value_indexes_); }

   private:
    friend class SqlViolationReader;
    ViolatingRow(const SqlViolationReader& reader, const QueriedRow& row)
        : reader_(reader), row_(row) {}
    [[nodiscard]] SqlValue make_json(const std::vector<std::size_t>& indexes) const;

    const SqlViolationReader& reader_;
    const QueriedRow& row_;
  };
  // Returns whether to continue.
  using Visitor = std::function<bool(const ViolatingRow&)>;
  // Calls its argument with each row. It can be run repeatedly.
  using RowScan = std::function<void(const Visitor&)>;

  explicit SqlViolationReader(RuleDeparser rule);

  // The support, violations and covered rows of the subject's rows that pass `conditions`.
  [[nodiscard]] Totals count_matching_rows(const std::vector<Expression>& conditions) const;

  // Gives `body` a scan of the blamed rows. With `is_ordered`, they come by descending number of
  // conflicts, and then by key.
  void with_blamed_rows(bool is_ordered, const std::function<void(const RowScan&)>& body);
  static Fingerprints collect_fingerprints(const RowScan& scan);
  Fingerprints get_blamed_fingerprints();
  std::uint64_t count_blamed_rows();
  // After with_blamed_rows: visits at least `max_rows` of the other violating rows, if there are so
  // many, in the same order.
  void for_each_unblamed_row(double max_rows, const Visitor& visit) const;

 private:
  // Joins the rows to their verdicts `v`, for the verdicts that pass `filter`.
  [[nodiscard]] std::string build_query(const std::string& filter, const SqlList& columns,
                                        const SqlList& where = {}) const;
  [[nodiscard]] std::string build_violating_rows_query(const std::string& filter,
                                                       bool is_ordered) const;
  [[nodiscard]] std::uint64_t hash_consequence(const ViolatingRow& row) const;
  void find_majority_values(const RowScan& scan);
  void find_removed_positions(const RowScan& scan);
  [[nodiscard]] bool is_blamed(const ViolatingRow& row) const;

  RuleDeparser rule_;
  bool is_dependency_;
  bool is_monotone_;
  std::vector<Attribute> columns_;  // those of the key and of the rule, sorted by name
  std::vector<std::size_t> key_indexes_;
  std::vector<std::size_t> value_indexes_;
  // Of a dependency: the column of its consequence, and for each group whose most frequent values
  // are tied, the hash of the majority value.
  ast::Column consequence_column_;
  ValueType consequence_type_;
  HashMap<std::uint64_t, std::uint64_t> majority_hashes_;
  std::uint64_t tied_row_count_ = 0;
  // Of a monotone rule: the positions of the blamed rows, sorted.
  std::vector<std::uint64_t> removed_positions_;
};

}  // namespace ree::pg
