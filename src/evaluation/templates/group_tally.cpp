#include "evaluation/templates/group_tally.h"

#include <algorithm>
#include <array>

#include "ree/common/loops.h"

namespace ree {
namespace {

constexpr std::uint32_t kMaxSmallGroupRows = 8;

// A summary of a group's histogram.
struct GroupSummary {
  std::uint64_t non_null_rows = 0;
  std::uint64_t agreeing = 0;     // ordered pairs
  std::uint64_t unique_rows = 0;  // rows with a unique value
  std::uint64_t mode_rows = 0;
};

GroupSummary summarize_group(const ValueCounts& counts) {
  GroupSummary summary{counts.get_non_null_rows()};
  for (const Value value : counts.get_values()) {
    const std::uint64_t value_rows = counts[value];
    summary.agreeing += value_rows * (value_rows - 1);
    summary.unique_rows += value_rows == 1 ? 1 : 0;
    summary.mode_rows = std::max(summary.mode_rows, value_rows);
  }
  return summary;
}

// Most groups are small. Padding them with NULLs to a fixed size allows branch-free comparison.
template <class Code>
GroupSummary summarize_small_group(const Code* column, std::span<const Row> rows) {
  using Int4 = std::int32_t __attribute__((vector_size(16)));
  std::array<std::int32_t, kMaxSmallGroupRows> codes{};
  for (std::size_t i = 0; i < kMaxSmallGroupRows; ++i) {
    const std::uint32_t code = column[rows[std::min(i, rows.size() - 1)]];
    codes[i] = static_cast<std::int32_t>(code & (0 - static_cast<std::uint32_t>(i < rows.size())));
  }
  const Int4 low{codes[0], codes[1], codes[2], codes[3]};
  const Int4 high{codes[4], codes[5], codes[6], codes[7]};
  Int4 low_counts{};
  Int4 high_counts{};
  for (const std::int32_t code : codes) {
    low_counts -= low == code;
    high_counts -= high == code;
  }
  low_counts &= low != 0;
  high_counts &= high != 0;
  // Packs three sums, each below 256, into the bytes of one integer.
  const Int4 sums = (low_counts + high_counts) - ((low != 0) + (high != 0)) * 0x100 -
                    ((low_counts == 1) + (high_counts == 1)) * 0x10000;
  const Int4 maxima = low_counts > high_counts ? low_counts : high_counts;
  const auto sum = static_cast<std::uint32_t>(sums[0] + sums[1] + sums[2] + sums[3]);
  const std::uint32_t non_null_rows = (sum >> 8U) & 0xFFU;
  return {non_null_rows, (sum & 0xFFU) - non_null_rows, sum >> 16U,
          static_cast<std::uint64_t>(std::max({maxima[0], maxima[1], maxima[2], maxima[3]}))};
}

Tally make_group_tally(std::uint64_t rows, std::uint64_t support) {
  Tally tally;
  if (rows >= 2) tally.add(rows, rows - 1, support);
  return tally;
}

// Indexed by the number of rows and by half the support.
using SmallTallies =
    std::array<std::array<Tally, kMaxSmallGroupRows*(kMaxSmallGroupRows - 1) / 2 + 1>,
               kMaxSmallGroupRows + 1>;

SmallTallies make_small_tallies() noexcept {
  SmallTallies tallies;
  for (std::uint64_t rows = 2; rows <= kMaxSmallGroupRows; ++rows) {
    for (std::uint64_t half = 0; 2 * half <= rows * (rows - 1); ++half)
      tallies[rows][half] = make_group_tally(rows, 2 * half);
  }
  return tallies;
}

const SmallTallies kSmallTallies = make_small_tallies();

}  // namespace

void ValueCounts::count_values(const EncodedColumnView& column, std::span<const Row> rows,
                               const Job& job) {
  for (const Value value : get_values()) counts_[value] = 0;
  if (counts_.size() < column.limit()) {
    counts_.resize(column.limit());
    values_.resize(column.limit() + 1);
  }
  std::uint32_t* const counts = counts_.data();
  Value* const values = values_.data();
  std::size_t distinct_count = 0;
  counts[kNull] = 1;  // so that kNull is never appended to `values`

  constexpr std::size_t kChunkRows = 256;
  std::array<std::uint32_t, kChunkRows> codes;
  for (std::size_t begin = 0; begin < rows.size(); begin += kChunkRows) {
    job.check_interrupts(begin + kChunkRows);
    const std::size_t size = std::min(kChunkRows, rows.size() - begin);
    column.gather(rows.subspan(begin, size), codes.data());
    // Fast path: the groups of a nearly valid rule are mostly constant.
    const Value first(codes[0]);
    std::uint32_t equal_count = 0;
#pragma omp simd reduction(+ : equal_count)
    for (std::size_t i = 0; i < size; ++i) equal_count += codes[i] == first ? 1 : 0;
    if (equal_count == size) {
      if (counts[first] == 0) values[distinct_count++] = first;
      counts[first] += equal_count;
      continue;
    }
    // Each increment of one count would wait for the previous one, so a majority is counted first.
    std::size_t other_count = size;
    if (2 * std::size_t{equal_count} > size) {
      if (counts[first] == 0) values[distinct_count++] = first;
      counts[first] += equal_count;
      other_count = 0;
      for_each_key(codes.data(), size, job, [&](std::size_t, std::uint32_t code) {
        codes[other_count] = code;
        other_count += code != first ? 1 : 0;
      });
    }
    for_each_key(codes.data(), other_count, job, [&](std::size_t, std::uint32_t code) {
      if (counts[code]++ == 0) values[distinct_count++] = Value(code);
    });
  }
  distinct_count_ = distinct_count;
  non_null_rows_ = static_cast<std::uint32_t>(rows.size()) - (counts[kNull] - 1);
}

void add_group(Tally& sum, const EncodedColumnView& column, std::span<const Row> rows, bool agree,
               ValueCounts& scratch, const Job& job) {
  const bool is_small = rows.size() <= kMaxSmallGroupRows;
  if (!is_small) scratch.count_values(column, rows, job);
  const auto [non_null_rows, agreeing, unique_rows, mode_rows] =
      is_small ? column.visit([&](const auto* codes) { return summarize_small_group(codes, rows); })
               : summarize_group(scratch);
  const std::uint64_t support = agree ? agreeing : non_null_rows * (non_null_rows - 1) - agreeing;
  if (is_small) {
    sum.add(kSmallTallies[non_null_rows][support / 2]);
  } else {
    sum.add(make_group_tally(non_null_rows, support));
  }
  sum.counts.exceptions += non_null_rows - (agree ? mode_rows : unique_rows);
  sum.supporting_rows +=
      agree ? non_null_rows - unique_rows : (mode_rows < non_null_rows ? non_null_rows : 0);
}

}  // namespace ree
