// Position list indexes (PLIs): partitions of a table into groups of rows that are equal in a set
// of columns, and their refinement by a further column.
#pragma once

#include <boost/core/noinit_adaptor.hpp>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ree/common/job.h"
#include "ree/storage/encoded_column_view.h"

namespace ree {

// A range of the row array of a Pli.
struct Group {
  std::uint32_t begin;
  std::uint32_t size;

  // The number of ordered pairs of distinct rows.
  [[nodiscard]] std::uint64_t pair_count() const { return std::uint64_t{size} * (size - 1); }
};

// Returns the range from the first group to the last, including gaps.
inline Group get_group_range(std::span<const Group> groups) {
  if (groups.empty()) return {0, 0};
  return {groups[0].begin, groups.back().begin + groups.back().size - groups[0].begin};
}

// Splits `groups` into at most `worker_count` runs with similar row counts. Run i consists of the
// groups in [result[i], result[i + 1]).
std::vector<std::size_t> split_into_runs(std::span<const Group> groups, int worker_count);

// Rows that are NULL in an indexed column, or whose group is below the minimum size, are omitted.
class Pli {
 public:
  // Returns the PLI of the empty column set.
  static Pli make_single_group(std::size_t row_count);

  [[nodiscard]] std::span<const Group> groups() const { return groups_; }
  [[nodiscard]] std::span<const Row> rows(Group group) const {
    return {rows_.data() + group.begin, group.size};
  }

  // The upper bound for prefetching beyond a group.
  [[nodiscard]] const Row* last_row() const { return &rows_.back(); }

  // Removes all groups and keeps the allocated memory.
  void clear() { groups_.clear(); }

 private:
  friend class PliRefiner;
  friend class SortedPli;

  // Groups are sorted by Group::begin, and most are contiguous.
  std::vector<Row> rows_;
  std::vector<Group, boost::noinit_adaptor<std::allocator<Group>>> groups_;
};

// Refines PLIs by one column. All workers of a job may use one PliRefiner concurrently.
class PliRefiner {
 public:
  explicit PliRefiner(Job& job);

  // Overwrites `child` and reuses its memory. Drops groups below `min_size` rows, which must be 1
  // or 2.
  void refine(const Pli& parent, const EncodedColumnView& column, std::uint32_t min_size,
              Pli& child);
  // Appends the refinement of `groups` of `parent`, which must lie after all groups of `child`.
  void extend(const Pli& parent, std::span<const Group> groups, const EncodedColumnView& column,
              std::uint32_t min_size, Pli& child);

 private:
  // A part is the set of rows of one group that have the same code.
  struct alignas(64) Scratch {
    std::vector<std::uint32_t> part_of_code;
    std::uint32_t next_part = 1;
    std::vector<std::int8_t> starts;  // per row of a block: -1 at the first row of a group

    std::vector<Row> remaining_rows;

    std::vector<std::uint32_t> part_of_row;
    std::vector<std::uint32_t> ranks;  // index of each row within its part
    std::vector<std::uint32_t> sizes;  // per part; all zero between blocks
  };
  struct Output {
    std::uint32_t min_size;
    Row* rows;
    std::uint32_t row_count;
    Group* groups;
  };

  void split(const Pli& parent, std::span<const Group> groups, const EncodedColumnView& column,
             Output& output);
  std::span<const Row> extract_frequent_parts(std::span<const Row> group,
                                              const EncodedColumnView& column, Scratch& scratch,
                                              Output& output) const;
  std::size_t number_parts(std::size_t size, Scratch& scratch) const;
  void allocate_parts(std::uint32_t* sizes, std::size_t parts, std::uint32_t discard_index,
                      Output& output) const;
  void split_large_group(std::span<const Row> group, const EncodedColumnView& column,
                         Output& output) const;
  void split_block(std::span<const Row> block, bool dense, const EncodedColumnView& column,
                   Scratch& scratch, Output& output) const;

  Job& job_;
  std::vector<Scratch> scratch_;
};

}  // namespace ree
