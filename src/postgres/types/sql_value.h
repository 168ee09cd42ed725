// Converts between C++ values and Datums, for query parameters and the results of SQL functions.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "postgres/runtime/guard.h"

namespace ree::pg {

// A temporary memory context, which is current for the lifetime of the object.
class ScratchMemory {
 public:
  ScratchMemory();
  ~ScratchMemory();
  ScratchMemory(const ScratchMemory&) = delete;
  ScratchMemory& operator=(const ScratchMemory&) = delete;

  void reset();

 private:
  MemoryContext scratch_;
  MemoryContext outer_;
};

// A typed, nullable Datum, allocated in the current memory context. A 64-bit integer becomes a
// bigint, a vector an array, and nullopt NULL.
// NOLINTBEGIN(google-explicit-constructor)
struct SqlValue {
  Oid type = InvalidOid;
  Datum datum = 0;
  bool is_null = false;

  SqlValue(Oid type, Datum datum) : type(type), datum(datum) {}
  SqlValue(bool value);
  SqlValue(int value);
  SqlValue(std::int64_t value);
  SqlValue(std::uint64_t value);
  SqlValue(double value);
  SqlValue(std::string_view value);
  SqlValue(const std::string& value) : SqlValue(std::string_view(value)) {}
  SqlValue(const char* value) : SqlValue(std::string_view(value)) {}

  template <class T>
  SqlValue(const std::optional<T>& value) : SqlValue(value.value_or(T{})) {
    is_null = !value;
  }
  template <class T>
  SqlValue(const std::vector<T>& values)
      : SqlValue(array(SqlValue(T{}).type, std::vector<SqlValue>(values.begin(), values.end()))) {}

  static SqlValue array(Oid element_type, std::span<const SqlValue> elements);
  static SqlValue jsonb(const std::string& json);
  // Builds a jsonb object from `members` of the form "key":value. Returns NULL if there are none.
  static SqlValue object(const std::vector<std::string>& members);
};
// NOLINTEND(google-explicit-constructor)

// Collects the rows of a set-returning function in a tuplestore.
class ResultSet {
 public:
  explicit ResultSet(FunctionCallInfo call);
  void add(std::initializer_list<SqlValue> row);

 private:
  FunctionCallInfo call_;
};

// Builds the result of a function that returns one composite value.
Datum make_result_row(FunctionCallInfo call, std::initializer_list<SqlValue> row);

// Copies the content of a text or bytea value.
std::string get_text(Datum datum);
// Returns the elements in storage order.
std::vector<SqlValue> get_array_elements(Datum array);
// Throws Failure if an element is NULL.
std::vector<std::string> get_text_array(Datum array);

}  // namespace ree::pg
