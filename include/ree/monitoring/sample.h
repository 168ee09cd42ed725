// The rows of a watched table that monitoring works on: a load, or a sample of the table's history,
// with each distinct value decoded once.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ree/rule/expression.h"
#include "ree/storage/table.h"

namespace ree::monitoring {

using Rows = std::vector<Row>;

struct SampleColumn {
  enum class Unit : std::uint8_t { kNone, kInteger, kDecimal, kDate, kTimestamp };

  const Column* encoded = nullptr;
  Unit unit = Unit::kNone;
  bool is_key = false;       // part of the primary key or of a foreign key
  bool is_required = false;  // declared NOT NULL
  // These are indexed by Value, and empty if the type has none. Times are in days since 2000-01-01.
  std::vector<double> numbers{};
  std::vector<std::string_view> texts{};
  std::vector<std::uint64_t> hashes{};  // the same in every database
  // Returns a value as an SQL constant. Not for worker threads.
  std::function<Expression(Value)> make_constant{};

  [[nodiscard]] bool is_temporal() const { return unit >= Unit::kDate; }
  [[nodiscard]] bool is_numeric() const { return unit == Unit::kInteger || unit == Unit::kDecimal; }
  [[nodiscard]] Value get_value(Row row) const { return encoded->codes[row]; }
  // NaN for NULL.
  [[nodiscard]] double get_number(Row row) const { return numbers[get_value(row)]; }
};

struct Sample {
  std::vector<SampleColumn> columns;
  Rows rows{};                           // of the load or the history, in physical order
  Rows reference_rows{};                 // a sample of the rows before the load; may be empty
  double weight = 1;                     // the table's rows that each of `rows` stands for
  std::optional<std::size_t> arrival{};  // the index of the column that orders the loads

  // The arrival column if it is a date or a time, or else null.
  [[nodiscard]] const SampleColumn* get_calendar() const {
    return arrival && columns[*arrival].is_temporal() ? &columns[*arrival] : nullptr;
  }
};

// The index of the date or time column that rises most steadily with the physical order, if any.
std::optional<std::size_t> detect_arrival_column(const Sample& sample);

// `sample.rows` in the order of their arrival.
Rows sort_by_arrival(const Sample& sample);

}  // namespace ree::monitoring
