// The target values of one group of rows, from oldest to newest. Tells a period in which the group
// had another right value, such as a new or a former price, from an isolated error.
#pragma once

#include <span>
#include <vector>

#include "cleaning/repair/row_order.h"
#include "ree/common/hash.h"

namespace ree::clean {

class ValueHistory {
 public:
  struct Entry {
    Row row;
    Value value;
  };
  // The entries around a row. Each is null at that end of the history.
  struct Neighbors {
    const Entry* previous;
    const Entry* next;
  };

  // Ignores the `rows` that are not in `order` or whose code in `values` is kNull.
  ValueHistory(std::span<const Row> rows, const EncodedColumnView& values, RowOrder order,
               const Job& job);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::span<const Entry> get_entries() const { return entries_; }
  // In the following methods, `row` must be in the order. It need not have a value.
  [[nodiscard]] Neighbors get_neighbors(Row row) const;
  [[nodiscard]] bool occurs_after(Value value, Row row) const;
  // Returns the length of the longest suffix that contains `row` and in which the row's value has
  // a strict majority, or 0.
  [[nodiscard]] std::size_t get_current_period_length(Row row) const;
  // Whether the row's value has a strict majority in such a suffix or in a prefix of several
  // entries, or is repeated in consecutive entries more often than a random order explains.
  [[nodiscard]] bool is_in_period(Row row) const;

 private:
  struct ValueStatistics {
    std::size_t count = 0;
    std::size_t last_index = 0;
    std::size_t prefix_length = 0;
    std::size_t suffix_length = 0;
  };

  // Returns the index of the row's entry, or else of the next one.
  [[nodiscard]] std::size_t find_index(Row row) const;
  [[nodiscard]] bool is_entry(std::size_t index, Row row) const {
    return index < size() && entries_[index].row == row;
  }
  void mark_significant_runs();

  RowOrder order_;
  std::vector<Entry> entries_;
  HashMap<Value, ValueStatistics> statistics_;
  std::vector<bool> is_in_run_;
};

}  // namespace ree::clean
