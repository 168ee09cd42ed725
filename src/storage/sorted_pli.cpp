#include "ree/storage/sorted_pli.h"

#include <algorithm>
#include <array>
#include <bit>

#include "ree/common/loops.h"
#include "ree/common/vector_clones.h"

namespace ree {
namespace {

// A row's rank is the number of earlier rows in its part, which is the number of its new pairs.
REE_VECTOR_CLONES void add_ranks(const std::uint32_t* codes, const std::uint32_t* begins,
                                 const std::uint32_t* ends, std::size_t count, PliSize& size) {
  std::uint64_t rank_sum = 0;
  std::uint32_t second_rows = 0;
  std::uint32_t later_rows = 0;
#pragma omp simd reduction(+ : rank_sum, second_rows, later_rows)
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t rank = (ends[i] - 1 - begins[i]) * (codes[i] != kNull ? 1 : 0);
    rank_sum += rank;
    second_rows += rank == 1 ? 1 : 0;
    later_rows += rank != 0 ? 1 : 0;
  }
  size.pair_count += 2 * rank_sum;
  size.row_count += later_rows + second_rows;
  size.group_count += second_rows;
}

}  // namespace

SortedPli::SortedPli(const Pli& source, const Job& job) {
  const std::span<const Group> groups = source.groups();
  // A counting sort by the leading zeros of the size.
  std::array<std::uint32_t, 34> group_offsets{};
  std::array<std::uint32_t, 34> row_offsets{};
  const auto get_bucket = [](Group group) {
    return static_cast<std::size_t>(std::countl_zero(group.size));
  };
  for (const Group group : groups) {
    ++group_offsets[get_bucket(group) + 1];
    row_offsets[get_bucket(group) + 1] += group.size;
  }
  for (std::size_t i = 1; i < group_offsets.size(); ++i) {
    group_offsets[i] += group_offsets[i - 1];
    row_offsets[i] += row_offsets[i - 1];
  }
  pli_.groups_.resize(groups.size());
  pli_.rows_.resize(row_offsets.back());
  group_begins_.resize(row_offsets.back());
  for_each_checked(groups.size(), job, [&](std::size_t g) {
    const std::size_t bucket = get_bucket(groups[g]);
    const Group copy{row_offsets[bucket], groups[g].size};
    row_offsets[bucket] += copy.size;
    pli_.groups_[group_offsets[bucket]++] = copy;
    std::ranges::copy(source.rows(groups[g]), &pli_.rows_[copy.begin]);
    std::fill_n(&group_begins_[copy.begin], copy.size, copy.begin);
  });
}

// ends[code] is the begin of the last group that had the code, plus its rows in that group. It
// cannot exceed the begin of a later group, so no count has to be reset between groups.
PliSize SortedPli::measure_refinement(const EncodedColumnView& column, const Job& job) const {
  constexpr std::size_t kBlockRows = 512;
  std::vector<std::uint32_t> ends(column.limit());
  std::array<std::uint32_t, kBlockRows> codes;
  std::array<std::uint32_t, kBlockRows> row_ends;
  PliSize size;
  for (std::size_t first = 0; first < pli_.rows_.size(); first += kBlockRows) {
    job.check_interrupts(first + kBlockRows);
    const std::size_t count = std::min(kBlockRows, pli_.rows_.size() - first);
    column.gather({&pli_.rows_[first], count}, codes.data());
    const std::uint32_t* const begins = &group_begins_[first];
    std::uint32_t* const end_of = ends.data();
    for_each_key(codes.data(), count, job, [&](std::size_t i, std::uint32_t code) {
      row_ends[i] = end_of[code] = std::max(end_of[code], begins[i]) + 1;
    });
    add_ranks(codes.data(), begins, row_ends.data(), count, size);
  }
  return size;
}

}  // namespace ree
