// Infers the order in which the rows of the source table were created: from a time column, else
// from the primary key, else from the physical position.
//
// A column follows the insertion order if it ascends with the key or with the physical position. If
// the table does not single out one order, all plausible ones are returned.
#pragma once

#include <vector>

#include "ree/common/job.h"
#include "ree/storage/database.h"
#include "ree/storage/encoded_column_view.h"

namespace ree::clean {

struct RowOrder {
  const EncodedColumnView* time_ranks;  // null if the order uses no time column
  const EncodedColumnView* row_ranks;   // unique; breaks ties in time

  // A row whose time is NULL has no position in the order.
  [[nodiscard]] bool contains(Row row) const {
    return time_ranks == nullptr || (*time_ranks)[row] != kNull;
  }
  // Newer rows have greater ranks.
  [[nodiscard]] std::pair<Value, Value> get_rank(Row row) const {
    return {time_ranks == nullptr ? kNull : (*time_ranks)[row], (*row_ranks)[row]};
  }
  friend auto operator<=>(const RowOrder&, const RowOrder&) = default;
};

class RowOrders {
 public:
  // The rows of db.tables[0] must be in their physical order. `key` identifies them, and may be
  // empty. Calls the ValueSource.
  RowOrders(const Database& db, const std::vector<ColumnId>& key, const Job& job);

  // Returns at least one order that contains `row`. None depends on `suspect_column`.
  [[nodiscard]] std::vector<RowOrder> get_orders(Row row, ColumnId suspect_column) const;

 private:
  struct TimeColumn {
    ColumnId id;
    EncodedColumnView ranks;
    bool follows_insertion;
  };

  std::vector<EncodedColumnView> row_ranks_;  // by key, by physical position, or both
  std::vector<TimeColumn> time_columns_;
};

}  // namespace ree::clean
