// Runs SELECT statements on user tables with the caller's privileges. Rows are streamed from the
// executor, whereas SPI would materialize the result.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>

#include "postgres/runtime/guard.h"

namespace ree::pg {

// A view of the executor's slot, valid until the next row is fetched.
struct QueriedRow {
  const Datum* datums;
  const bool* nulls;

  // Returns the value of a non-null bigint column.
  [[nodiscard]] std::uint64_t count(std::size_t column) const { return datums[column]; }
};

// Returns false to stop the scan.
using RowVisitor = std::function<bool(const QueriedRow&)>;

// Calls `visit` for each row of `sql`, under the active snapshot. The plan may be parallel.
void for_each_row(const std::string& sql, const RowVisitor& visit);

// Materializes the result of `sql`, on disk beyond work_mem, and passes `body` a function that
// scans it and may be called repeatedly.
using StoredRowScan = std::function<void(const RowVisitor&)>;
void with_stored_rows(const std::string& sql,
                      const std::function<void(const StoredRowScan&)>& body);

struct PlanEstimate {
  double rows;
  double row_bytes;
};

// Plans `sql` without running it. As a side effect, this locks the partitions of its tables and the
// base tables of its views.
PlanEstimate estimate_query(const std::string& sql);

// Runs `body` under a new snapshot, in which this transaction's earlier commands are visible.
void with_new_snapshot(const std::function<void()>& body);

// Runs `body` with the (name, value) pairs of `settings`, and then restores the previous values.
void with_settings(std::initializer_list<std::pair<const char*, const char*>> settings,
                   const std::function<void()>& body);

}  // namespace ree::pg
