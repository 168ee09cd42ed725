// The dictionary of an encoded column, with SQL semantics: maps the engine's value codes to Datums
// and text, and constants to codes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "postgres/runtime/guard.h"
#include "postgres/types/value_type.h"
#include "ree/common/hash.h"
#include "ree/storage/database.h"
#include "ree/storage/dictionary.h"

namespace ree::pg {

// Only bytes() may be called on a worker thread. No Value argument may be kNull.
class ColumnValues {
 public:
  // `column` was encoded by binary image. Merges the values that are equal in SQL, such as 1.0 and
  // 1.00, into the most frequent one. `column` and `job` must outlive this object.
  ColumnValues(const ValueType& type, Dictionary dictionary, Column& column, Job& job);

  [[nodiscard]] const ValueType& type() const { return type_; }
  [[nodiscard]] const Dictionary& dictionary() const { return dictionary_; }
  // To be called if the Column has moved.
  void set_column(Column& column) { column_ = &column; }

  // Returns the image of a by-reference value: for text, its characters.
  [[nodiscard]] std::string_view bytes(Value value) const { return dictionary_.bytes(value); }
  // Returns a copy in the current memory context.
  [[nodiscard]] Datum datum(Value value) const;
  // The value as text, as an SQL literal and as JSON, all independent of session settings.
  [[nodiscard]] std::string text(Value value) const;
  [[nodiscard]] std::string literal(Value value) const;
  [[nodiscard]] std::string json(Value value) const;

  // Returns the code of a constant, and adds it with a count of 0 if no row has it. All constants
  // must be interned before the Database aligns any columns.
  Value intern(Datum datum);
  Value intern(const std::string& text);

  // Maps the codes of both columns to shared codes, which preserve order if `ordered` is true.
  [[nodiscard]] Alignment align(const ColumnValues& right, bool ordered) const;

 private:
  using HashIndex = HashMap<std::uint64_t, Value>;

  // Returns the Datums of all non-null values. They point into `storage`.
  std::vector<Datum> materialize_datums(std::vector<std::uint64_t>& storage) const;
  [[nodiscard]] bool equal(Value value, const ColumnValues& other, Value other_value) const;
  [[nodiscard]] bool equal(Value value, Datum datum) const;
  [[nodiscard]] bool is_better_representative(Value value, Value other) const;
  [[nodiscard]] std::vector<Value> find_equivalence_classes();
  void merge_equal_values();
  [[nodiscard]] Alignment align_by_hash(const ColumnValues& right) const;

  ValueType type_;
  Dictionary dictionary_;
  Column* column_;
  Job* job_;
  std::size_t intern_call_count_ = 0;
  HashIndex index_;  // built lazily by intern()
};

}  // namespace ree::pg
