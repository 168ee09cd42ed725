#include "postgres/scan/memory_estimate.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <numeric>

#include "postgres/runtime/settings.h"
#include "postgres/scan/scan.h"

namespace ree::pg {

CellHasher::CellHasher(const ReadPlan::Entry& entry) {
  for (const Attribute* attribute : entry.attributes()) types_.push_back(*attribute->type);
  hashes_.resize(types_.size());
  non_null_counts_.resize(types_.size());
  byte_counts_.resize(types_.size());
}

std::span<const std::uint64_t> CellHasher::hash_row(const QueriedRow& row) {
  ++row_count_;
  for (std::size_t i = 0; i < types_.size(); ++i) {
    non_null_counts_[i] += row.nulls[i] ? 0 : 1;
    if (row.nulls[i]) {
      hashes_[i] = 0;
    } else if (types_[i].by_value) {
      hashes_[i] = Dictionary::hash(types_[i].get_word(row.datums[i]));
    } else {
      with_image(types_[i], row.datums[i], [&](std::string_view image) {
        hashes_[i] = XXH3_64bits(image.data(), image.size());
        byte_counts_[i] += image.size();
      });
    }
  }
  return hashes_;
}

StreamingSampler make_sampler(const ReadPlan::Entry& entry, std::uint64_t seed) {
  std::vector<bool> is_key;
  for (const Attribute* attribute : entry.attributes()) {
    is_key.push_back(entry.info.primary_key == std::vector{attribute->name});
  }
  return {is_key, get_max_memory_bytes() / kScan.histogram_budget_divisor, seed};
}

// Assumes that new values keep appearing at the rate of the rows that were seen.
TableMemoryModel::TableMemoryModel(const StreamingSampler& sampler, const CellHasher& hasher,
                                   double table_rows)
    : table_rows_(table_rows) {
  const double seen_rows = std::max(1.0, static_cast<double>(sampler.get_row_count()));
  for (std::size_t i = 0; i < hasher.get_byte_counts().size(); ++i) {
    const double non_null_count =
        std::max(1.0, static_cast<double>(hasher.get_non_null_counts()[i]));
    columns_.push_back(
        {std::min(sampler.estimate_distinct_count(i), non_null_count) * table_rows / seen_rows,
         non_null_count / seen_rows,
         kScan.bytes_per_value + kScan.dictionary_growth *
                                     static_cast<double>(hasher.get_byte_counts()[i]) /
                                     non_null_count});
  }
}

// If the table has more rows than the planner expects, they are all counted.
TableMemoryModel TableMemoryModel::probe_table(const ReadPlan::Entry& entry) {
  const std::string select = build_select_sql(entry);
  const double expected_rows = std::min<double>(estimate_query(select).rows, Encoder::kMaxRows);
  CellHasher hasher(entry);
  StreamingSampler sampler = make_sampler(entry, 0);
  double row_count = 0;
  bool is_probe_complete = false;
  for_each_row(select, [&](const QueriedRow& row) {
    if (is_probe_complete && row_count < expected_rows) {
      row_count = expected_rows;
      return false;
    }
    if (!is_probe_complete) {
      sampler.count_row(hasher.hash_row(row));
      is_probe_complete = hasher.get_row_count() == kScan.max_probed_rows ||
                          std::ranges::fold_left(hasher.get_byte_counts(), std::size_t{0},
                                                 std::plus()) > kScan.max_probed_bytes;
    }
    return ++row_count < Encoder::kMaxRows;
  });
  sampler.flush();
  return {sampler, hasher, row_count};
}

double TableMemoryModel::estimate_bytes(double row_count) const {
  row_count = std::min(row_count, table_rows_);
  double bytes = row_count * (kScan.bytes_per_row +
                              kScan.bytes_per_cell * static_cast<double>(columns_.size()));
  for (const ColumnStatistics& column : columns_) {
    bytes += std::min(column.distinct_count, row_count * column.non_null_fraction) *
             column.bytes_per_value;
  }
  return bytes;
}

std::size_t estimate_required_memory(const ReadPlan& plan) {
  double bytes = kScan.working_bytes;
  with_new_snapshot([&] {
    for (const ReadPlan::Entry& entry : plan.entries())
      bytes += TableMemoryModel::probe_table(entry).estimate_total_bytes();
  });
  return static_cast<std::size_t>(bytes);
}

}  // namespace ree::pg
