// The numeric value of numbers, dates and times, for code that proposes rules about magnitudes.
// The values are doubles and so approximate: PostgreSQL evaluates whatever a user sees.
#pragma once

#include <cstdint>

#include "ree/rule/expression.h"
#include "ree/storage/table.h"

namespace ree {

enum class NumberType : std::uint8_t {
  kNone,  // the column has no numeric value
  kSmallint,
  kInteger,
  kBigint,
  kDecimal,
  kFloat,
  kDate,            // days since 2000-01-01
  kTimestamp,       // seconds since 2000-01-01
  kZonedTimestamp,  // the same, as local time in the session's time zone
  kTimeOfDay,       // seconds since midnight
};

class NumberSource {
 public:
  virtual ~NumberSource() = default;

  [[nodiscard]] virtual NumberType get_type(ColumnRef column) const = 0;
  // NaN if the value is not finite. `value` must not be kNull. Not for worker threads.
  [[nodiscard]] virtual double get_number(ColumnRef column, Value value) const = 0;
  // Returns the SQL for the number, given that for the column: a cast if it is stored as text.
  [[nodiscard]] virtual Expression convert_to_number(ColumnRef column, Expression value) const = 0;
};

}  // namespace ree
