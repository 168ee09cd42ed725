#include "ree/sampling/samplers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "ree/common/hash.h"
#include "ree/common/loops.h"
#include "ree/common/radix_sort.h"

namespace ree {
namespace {

constexpr std::size_t kRowsPerChunk = 65536;
constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15ULL;

// Returns the value that a uniform key stays below with the given probability.
std::uint64_t get_key_threshold(double probability) {
  return probability >= 1 ? UINT64_MAX : static_cast<std::uint64_t>(probability * 0x1p64);
}

template <class IsSelected>
std::vector<Row> select_rows(std::size_t rows, Job& job, IsSelected is_selected) {
  std::vector<std::vector<Row>> parts((rows + kRowsPerChunk - 1) / kRowsPerChunk);
  parallel_for_chunks(rows, kRowsPerChunk, job, [&](std::size_t begin, std::size_t end) {
    for (Row row(begin); row < end; ++row) {
      if (is_selected(row)) parts[begin / kRowsPerChunk].push_back(row);
    }
  });
  std::vector<Row> selected;
  for (const std::vector<Row>& part : parts)
    selected.insert(selected.end(), part.begin(), part.end());
  return selected;
}

}  // namespace

RowSamplingKeys::RowSamplingKeys(const Table& table, Job& job) : rows_(table.rows) {
  const auto key = std::ranges::find_if(table.columns, [&](const Column& column) {
    const auto absent = std::count(column.counts.begin() + 1, column.counts.end(), 0);
    return column.value_limit() - 1 - static_cast<std::size_t>(absent) == table.rows;
  });
  if (key != table.columns.end()) {
    unique_column_ = &*key;
    return;
  }
  row_hashes_.resize(table.rows);
  parallel_for_chunks(table.rows, kRowsPerChunk, job, [&](std::size_t begin, std::size_t end) {
    for (const Column& column : table.columns) {
      column.codes.view().visit(
          [begin, end, hashes = column.hashes.data(), out = row_hashes_.data()](const auto* codes) {
            for (std::size_t row = begin; row < end; ++row)
              out[row] = mix_bits(out[row]) + hashes[codes[row]];
          });
    }
  });

  // Numbers the duplicates of each row. They are interchangeable, so the scan order has no effect.
  const std::size_t parts = std::clamp<std::size_t>(table.rows >> 18U, 2, 32);
  std::vector<std::vector<std::pair<Row, std::uint32_t>>> copies(parts);
  job.parallel_for(parts, [&](std::size_t part) {
    HashMap<std::uint64_t, std::uint32_t> seen(table.rows / parts);
    for (Row row; row < table.rows; ++row) {
      job.check_interrupts(row);
      if (((row_hashes_[row] >> 32U) * parts >> 32U) != part) continue;
      if (const std::uint32_t copy_number = seen[row_hashes_[row]]++; copy_number > 0)
        copies[part].emplace_back(row, copy_number);
    }
  });
  job.parallel_for(parts, [&](std::size_t part) {
    for (const auto& [row, copy_number] : copies[part])
      row_hashes_[row] = mix_bits(mix_bits(row_hashes_[row]) + copy_number);
  });
}

std::uint64_t RowSamplingKeys::get_key(Row row, std::uint64_t salt) const {
  return mix_bits((unique_column_ != nullptr ? unique_column_->hashes[unique_column_->codes[row]]
                                             : row_hashes_[row]) +
                  salt * kGoldenRatio);
}

void RowSamplingKeys::sort_rows(std::span<Row> rows, std::uint64_t salt, const Job& job) const {
  std::vector<std::pair<std::uint64_t, Row>> keyed(rows.size());
  for_each_checked(rows.size(), job,
                   [&](std::size_t i) { keyed[i] = {get_key(rows[i], salt), rows[i]}; });
  radix_sort(std::span(keyed), job, [](const auto& entry) { return entry.first; });
  std::ranges::copy(keyed | std::views::values, rows.begin());
}

std::vector<Row> RowSamplingKeys::get_sorted_rows(std::uint64_t salt, const Job& job) const {
  std::vector<Row> rows(rows_);
  std::iota(rows.begin(), rows.end(), Row{});
  sort_rows(rows, salt, job);
  return rows;
}

std::vector<Row> sample_uniformly(const RowSamplingKeys& keys, double ratio, std::uint64_t salt,
                                  Job& job) {
  const std::uint64_t threshold = get_key_threshold(ratio);
  return select_rows(keys.get_row_count(), job,
                     [&](Row row) { return keys.get_key(row, salt) <= threshold; });
}

// A group is selected with probability g, and then each of its rows with sqrt(pair_ratio / g).
std::vector<Row> sample_groups(const RowSamplingKeys& keys, const Attribute& attribute,
                               double pair_ratio, std::uint64_t large_group_rows,
                               std::uint64_t salt, Job& job) {
  std::vector<float> row_ratios(attribute.get_counts().size());
  for (std::size_t value = 1; value < row_ratios.size(); ++value) {
    job.check_interrupts(value);
    if (attribute.get_counts()[value] < 2) continue;
    const double relative_size =
        attribute.get_counts()[value] / static_cast<double>(large_group_rows);
    const double group_ratio = std::clamp(relative_size, std::min(pair_ratio, 1.0), 1.0);
    if (mix_bits(attribute.get_hash(Value(value)) + salt * kGoldenRatio) >
        get_key_threshold(group_ratio))
      continue;
    row_ratios[value] = static_cast<float>(std::sqrt(pair_ratio / group_ratio));
  }
  return select_rows(keys.get_row_count(), job, [&](Row row) {
    const float ratio = row_ratios[attribute.codes[row]];
    return ratio > 0 && keys.get_key(row, salt) <= get_key_threshold(ratio);
  });
}

}  // namespace ree
