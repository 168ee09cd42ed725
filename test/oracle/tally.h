// Counts a rule by trying every valuation, as docs/rules.md defines it.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "oracle/statement.h"

namespace ree::oracle {

// A model as a list of the cells that it accepts. It is NULL if either cell is.
struct Model {
  std::size_t left_column = 0;
  std::size_t right_column = 0;
  std::set<std::pair<Cell, Cell>> accepted;
  std::optional<std::size_t> weaker{};  // the same model at a lower threshold
};

struct Dataset {
  RawTables tables;
  std::vector<Model> models;
};

struct Tally {
  std::uint64_t support = 0;
  std::uint64_t violations = 0;
  // For each row of the consequence's left variable.
  std::vector<std::uint32_t> row_support;
  std::vector<std::uint32_t> row_violations;
  // For each variable, whether each row is in a valuation that supports the rule.
  std::vector<std::vector<bool>> supporting_rows;
};

// `patterns` differ only in their constants, and are counted as one rule.
Tally count_valuations(const Dataset& dataset, const std::vector<Statement>& patterns);

// For each row of the consequence's left variable, whether it is an exception. There are two right
// answers where the rows fall into groups only by coincidence, in spite of overlapping patterns or
// of a further variable that is no lookup: the manual does not say whether such a rule is a
// dependency.
std::set<std::vector<bool>> find_exception_rows(const Dataset& dataset,
                                                const std::vector<Statement>& patterns);

// Whether every pattern has the form of a monotone rule.
bool is_monotone(const std::vector<Statement>& patterns);

// For a rule on two variables of one table: whether it has no violation without the `removed` rows,
// and no smaller set of rows has that property. The table may have at most 128 rows.
bool is_minimum_removal(const Dataset& dataset, const std::vector<Statement>& patterns,
                        const std::vector<bool>& removed);

// Whether no two rows are equal in all of `columns`.
bool is_key(const test::RawTable& table, const std::vector<std::size_t>& columns);

// SQL's comparison of two cells, with no value for NULL.
std::optional<bool> compare_as_sql(const Cell& left, Op op, const Cell& right);

}  // namespace ree::oracle
