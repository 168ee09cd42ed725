// The texts, numbers and value frequencies of each column of the source table: the input of all
// other parts of the error model.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cleaning/parameters.h"
#include "ree/common/job.h"
#include "ree/discovery/number_source.h"
#include "ree/storage/database.h"
#include "ree/storage/encoded_column_view.h"

namespace ree::clean {

// The right value of a cell, if the evidence does not determine it.
inline constexpr Value kUnknown{UINT32_MAX};

// A bound on the error that a few floating-point operations cause.
inline double get_rounding_error(double number) { return 1e-13 * std::abs(number); }
// Whole numbers are exact, however large they are.
inline bool is_same_number(double a, double b) {
  return a == b ||
         (std::abs(a - b) <= get_rounding_error(a) && (a != std::rint(a) || b != std::rint(b)));
}

struct ColumnProfile {
  // The table's column, or a copy in which numbers that differ only by rounding are one value.
  const Column* column = nullptr;
  std::shared_ptr<const Column> merged_column;
  // Indexed by Value. Empty unless the column is text with at most max_text_count values. A text
  // over max_text_bytes is stored as "".
  std::vector<std::string> texts;
  EncodedColumnView present;  // the column's codes, with kNull for placeholders
  std::vector<Value> placeholders;
  std::size_t present_row_count = 0;
  std::size_t distinct_count = 0;  // of present values
  std::size_t frequent_count = 0;  // of values that are not rare
  bool is_trusted = false;  // never suspect: it is in the primary key, or is a derived column

  // The next three are empty if number_type is kNone.
  NumberType number_type = NumberType::kNone;
  std::vector<double> numbers;          // by Value; NaN for one that has no finite number
  std::vector<Value> sorted_values;     // those of rows that have a number, in ascending order
  std::vector<double> cumulative_rows;  // for each of them, the rows up to and including it
  bool is_identifier = false;           // its numbers name things, and have no magnitude
  bool is_amount = false;               // it has many fractional numbers, so equal ones are chance

  // The share of swap errors that draw a frequent value uniformly. The others copy a random row.
  double uniform_swap_share = kCleaning.profile.uniform_swap_share;

  [[nodiscard]] double get_frequency(Value value) const {
    if (value >= column->counts.size()) return 0;
    return column->counts[value] / static_cast<double>(present_row_count + 1);
  }
  [[nodiscard]] double get_uniform_probability(Value value) const {
    return std::min(kCleaning.profile.max_uniform_boost * get_frequency(value),
                    1 / static_cast<double>(frequent_count + 1));
  }
  // Returns the probability that a swap error produces `value`.
  [[nodiscard]] double get_swap_probability(Value value) const {
    return (1 - uniform_swap_share) * get_frequency(value) +
           uniform_swap_share * get_uniform_probability(value);
  }
  [[nodiscard]] std::string_view get_text(Value value) const {
    return value < texts.size() ? texts[value] : std::string_view();
  }
  // Returns the values of rows that have a text and are no placeholder.
  [[nodiscard]] std::vector<Value> list_text_values() const;

  [[nodiscard]] bool is_quantity() const {
    return !sorted_values.empty() && number_type < NumberType::kDate && !is_identifier;
  }
  [[nodiscard]] double get_units_per_day() const {
    return number_type == NumberType::kDate ? 1 : 86400;
  }
  // These two require sorted_values.
  [[nodiscard]] Value get_quantile(double share) const;
  [[nodiscard]] double count_rows_up_to(double number) const;
  // Whether programs write the value for "unknown", as they do -1, 9999 and 1900-01-01.
  [[nodiscard]] bool has_sentinel_form(Value value) const;
};

using ColumnProfiles = std::vector<ColumnProfile>;  // indexed by ColumnId

// Profiles db.tables[0]. `numbers` may be null. Calls the ValueSource.
ColumnProfiles build_column_profiles(const Database& db, const NumberSource* numbers,
                                     const Job& job);

}  // namespace ree::clean
