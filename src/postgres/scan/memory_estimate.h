// Estimates the memory that the rows of a table need once they are encoded and searched. It sizes
// the samples of a large table, and gives the figure that an out-of-memory error recommends.
#pragma once

#include <span>
#include <vector>

#include "postgres/runtime/query.h"
#include "postgres/scan/read_plan.h"
#include "ree/sampling/streaming_sample.h"

namespace ree::pg {

struct ScanParameters {
  // For the codes, and for the position lists and derived codes that a search builds from them.
  double bytes_per_cell = 22;
  double bytes_per_row = 64;
  // For a distinct value's count, hash and dictionary entry.
  double bytes_per_value = 72;
  // A dictionary's storage grows by half when it is full.
  double dictionary_growth = 1.5;
  // For the encoder's buffers and a typical lattice. Every recommended amount includes it.
  double working_bytes = 64 << 20;

  // The first rows that an estimate reads: enough to extrapolate distinct counts, in under a
  // second.
  std::size_t max_probed_rows = 50'000;
  std::size_t max_probed_bytes = std::size_t{32} << 20U;
  // The share of ree.max_memory for the histograms that find frequent values.
  std::size_t histogram_budget_divisor = 8;

  // In a sample of this size, a pattern on 1% of the rows still has 20 rows.
  double min_sample_rows = 2000;
  // Larger samples slow the search, and improve recall little.
  std::size_t max_sample_rows = 200'000;
  double max_total_sample_rows = 2'000'000;
  // A recommended amount is this much above the minimum, so that the retry does not fail again.
  double recommendation_margin = 1.25;
};
inline constexpr ScanParameters kScan;

// Hashes the cells of scanned rows, and keeps statistics of the rows that it has seen.
class CellHasher {
 public:
  explicit CellHasher(const ReadPlan::Entry& entry);

  // The result is valid until the next call.
  std::span<const std::uint64_t> hash_row(const QueriedRow& row);
  [[nodiscard]] std::size_t get_row_count() const { return row_count_; }
  // Both by column. The bytes are those of by-reference values.
  [[nodiscard]] const std::vector<std::size_t>& get_non_null_counts() const {
    return non_null_counts_;
  }
  [[nodiscard]] const std::vector<std::size_t>& get_byte_counts() const { return byte_counts_; }

 private:
  std::vector<ValueType> types_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::size_t> non_null_counts_;
  std::vector<std::size_t> byte_counts_;
  std::size_t row_count_ = 0;
};

StreamingSampler make_sampler(const ReadPlan::Entry& entry, std::uint64_t seed);

class TableMemoryModel {
 public:
  // `sampler` and `hasher` have seen the same rows, which are some or all of `table_rows`.
  TableMemoryModel(const StreamingSampler& sampler, const CellHasher& hasher, double table_rows);
  // Reads the first rows under the active snapshot. The planner's widths are no substitute: it has
  // none for a view or a new table, and counts only the pointer of a toasted value.
  static TableMemoryModel probe_table(const ReadPlan::Entry& entry);

  [[nodiscard]] double estimate_bytes(double row_count) const;
  [[nodiscard]] double estimate_total_bytes() const { return estimate_bytes(table_rows_); }

 private:
  struct ColumnStatistics {
    double distinct_count;
    double non_null_fraction;
    double bytes_per_value;
  };

  double table_rows_;
  std::vector<ColumnStatistics> columns_;
};

// The value of ree.max_memory, in bytes, that suffices to hold all the tables of `plan`.
std::size_t estimate_required_memory(const ReadPlan& plan);

}  // namespace ree::pg
