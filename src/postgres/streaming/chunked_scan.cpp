#include "postgres/streaming/chunked_scan.h"

#include <algorithm>

#include "postgres/runtime/cursor.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/streaming/parameters.h"

namespace ree::pg {
namespace {

std::size_t get_max_chunk_bytes() {
  return static_cast<std::size_t>(kStreaming.chunk_memory_share *
                                  static_cast<double>(MemoryBudget::get_unused_bytes()));
}

}  // namespace

std::size_t get_max_chunk_rows(std::size_t column_count, const Job& job) {
  const std::size_t row_bytes = column_count * kStreaming.bytes_per_cell +
                                job.thread_count() * kStreaming.bytes_per_thread_row;
  return std::clamp(get_max_chunk_bytes() / row_bytes, kStreaming.min_chunk_rows,
                    kStreaming.max_chunk_rows);
}

void for_each_chunk(const ReadPlan& plan, TableId table, const std::string& order_by, Job& job,
                    const std::function<void(Dataset&)>& visit) {
  const ReadPlan::Entry& entry = plan.entries()[table];
  const std::string select = build_select_sql(entry) + " t0" + order_by;
  const double expected_rows = estimate_query(select).rows;
  with_cursor(select, [&](const RowFetcher& fetch_rows) {
    double scanned_rows = 0;
    for (bool has_more_rows = true; has_more_rows;) {
      const ScratchMemory scratch;
      std::vector<ScannedTable> tables(plan.entries().size());
      for (TableId other; other < tables.size(); ++other) {
        if (other != table) tables[other] = scan_table(plan.entries()[other], 0, job);
      }
      const std::size_t max_rows = get_max_chunk_rows(entry.columns.size(), job);
      const std::size_t max_bytes = get_max_chunk_bytes();
      tables[table] =
          encode_table(entry, static_cast<double>(max_rows), job, [&](const RowVisitor& add_row) {
            const std::size_t byte_limit = MemoryBudget::get_allocated_bytes() + max_bytes;
            std::size_t row_count = 0;
            has_more_rows = fetch_rows([&](const QueriedRow& row) {
              return add_row(row) && ++row_count < max_rows &&
                     MemoryBudget::get_allocated_bytes() < byte_limit;
            });
          });
      scanned_rows += static_cast<double>(tables[table].rows);
      job.report_progress("count", scanned_rows / std::max(expected_rows, scanned_rows + 1));
      Dataset chunk(plan, std::move(tables), job);
      visit(chunk);
    }
  });
}

}  // namespace ree::pg
