#include "ree/storage/pli.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "ree/common/assert.h"
#include "ree/common/loops.h"

namespace ree {
namespace {

constexpr std::size_t kMinRowsPerRun = 32768;
constexpr std::size_t kRowsPerBlock = 1024;
constexpr std::size_t kMinDenseRows = 32;
constexpr std::size_t kMinLargeGroupRows = std::size_t{1} << 19U;
constexpr std::size_t kSampleSize = 8;
constexpr std::size_t kMinSampleMatches = 4;

// Returns a code that at least half of a small, evenly spaced sample of `rows` has.
std::optional<Value> find_frequent_code(std::span<const Row> rows, const CodeView column) {
  std::array<std::uint32_t, kSampleSize> codes{};
  const std::size_t step = rows.size() / kSampleSize;
  for (std::size_t i = 0; i < kSampleSize; ++i) codes[i] = column[rows[i * step]];
  for (std::size_t i = 0; i < 3; ++i) {
    std::size_t match_count = 0;
    for (const std::uint32_t code : codes) match_count += code == codes[i] ? 1 : 0;
    if (match_count >= kMinSampleMatches) return Value(codes[i]);
  }
  return std::nullopt;
}

// Copies the rows that have `code` to `matching` and the rest to `others`, which may alias `rows`.
// Returns the number of matching rows. Codes are loaded in batches, as in for_each_key().
template <class Code>
std::size_t partition_rows(std::span<const Row> rows, const Code* codes, std::uint32_t code,
                           Row* matching, Row* others, const Job& job) {
  constexpr std::size_t kBatchSize = 4;
  std::size_t match_count = 0;
  const auto store_row = [&](std::size_t i, Row row, std::uint32_t row_code) {
    matching[match_count] = others[i - match_count] = row;
    match_count += row_code == code ? 1 : 0;
  };
  std::size_t i = 0;
  for (; i + kBatchSize <= rows.size(); i += kBatchSize) {
    job.check_interrupts(i + kBatchSize);
    std::array<Row, kBatchSize> batch;
    std::array<std::uint32_t, kBatchSize> batch_codes;
    for (std::size_t k = 0; k < kBatchSize; ++k) {
      batch[k] = rows[i + k];
      batch_codes[k] = codes[batch[k]];
    }
    for (std::size_t k = 0; k < kBatchSize; ++k) store_row(i + k, batch[k], batch_codes[k]);
  }
  for (; i < rows.size(); ++i) store_row(i, rows[i], codes[rows[i]]);
  return match_count;
}

}  // namespace

Pli Pli::make_single_group(std::size_t row_count) {
  Pli pli;
  pli.rows_.resize(row_count);
  std::iota(pli.rows_.begin(), pli.rows_.end(), Row{});
  if (row_count > 0) pli.groups_.push_back({0, static_cast<std::uint32_t>(row_count)});
  return pli;
}

std::vector<std::size_t> split_into_runs(std::span<const Group> groups, int worker_count) {
  std::vector<std::size_t> bounds{0};
  const Group span = get_group_range(groups);
  const std::size_t runs =
      std::min(static_cast<std::size_t>(worker_count), span.size / kMinRowsPerRun);
  for (std::size_t run = 1; run < runs; ++run) {
    const auto bound =
        std::ranges::lower_bound(groups, span.begin + span.size * run / runs, {}, &Group::begin);
    const auto index = static_cast<std::size_t>(bound - groups.begin());
    if (index > bounds.back() && index < groups.size()) bounds.push_back(index);
  }
  bounds.push_back(groups.size());
  return bounds;
}

PliRefiner::PliRefiner(Job& job)
    : job_(job), scratch_(static_cast<std::size_t>(job.thread_count())) {}

// Counting sort is slowest if most rows have one code, because every increment depends on the
// previous one. This function emits such parts first, in one pass each, and returns the remaining
// rows.
std::span<const Row> PliRefiner::extract_frequent_parts(std::span<const Row> group,
                                                        const EncodedColumnView& column,
                                                        Scratch& scratch, Output& output) const {
  while (group.size() >= kMinDenseRows) {
    const std::optional<Value> code = find_frequent_code(group, column.view());
    if (!code) break;
    if (scratch.remaining_rows.size() < group.size()) scratch.remaining_rows.resize(group.size());
    const auto match_count = static_cast<std::uint32_t>(column.visit([&](const auto* codes) {
      return partition_rows(group, codes, *code, output.rows + output.row_count,
                            scratch.remaining_rows.data(), job_);
    }));
    if (*code != kNull) {
      *output.groups++ = {output.row_count, match_count};
      output.row_count += match_count;
    }
    const bool was_frequent = 4 * std::size_t{match_count} >= group.size();
    group = std::span(scratch.remaining_rows).first(group.size() - match_count);
    if (!was_frequent) break;
  }
  return group;
}

// Replaces the code of each row by its part number, or by 0 for NULL, and returns the limit of
// those numbers. Part numbers increase across groups, so a code is new in a group if its last part
// number precedes the first part of the group.
std::size_t PliRefiner::number_parts(std::size_t size, Scratch& scratch) const {
  if (scratch.next_part > UINT32_MAX - size) {
    std::ranges::fill(scratch.part_of_code, 0);
    scratch.next_part = 1;
  }
  const std::int8_t* const starts = scratch.starts.data();
  std::uint32_t* const part_of_code = scratch.part_of_code.data();
  std::uint32_t* const part_of_row = scratch.part_of_row.data();
  const std::uint32_t base = scratch.next_part;
  std::uint32_t next = base;
  std::uint32_t first_of_group = base;
  for_each_key(part_of_row, size, job_, [&](std::size_t i, std::uint32_t code) {
    first_of_group = std::max(first_of_group, next & static_cast<std::uint32_t>(starts[i]));
    const std::uint32_t old = part_of_code[code];
    const auto is_new = static_cast<std::uint32_t>(old < first_of_group);
    const std::uint32_t part = old + ((next - old) & (0 - is_new));
    next += is_new;
    part_of_code[code] = part;
    part_of_row[i] = code != kNull ? part - base + 1 : 0;
  });
  scratch.next_part = next;
  return next - base + 1;
}

// Emits a group for each part with at least output.min_size rows, and replaces its entry in `sizes`
// by its start index. All other parts get `discard_index`, which lies after the emitted groups.
void PliRefiner::allocate_parts(std::uint32_t* sizes, std::size_t parts,
                                std::uint32_t discard_index, Output& output) const {
  sizes[0] = 0;
  const std::uint32_t min_size = output.min_size;
  std::uint32_t row_count = output.row_count;
  Group* group = output.groups;
  for_each_key(sizes, parts, job_, [&](std::size_t part, std::uint32_t rows) {
    const auto keep = static_cast<std::uint32_t>(rows >= min_size);
    sizes[part] = discard_index + ((row_count - discard_index) & (0 - keep));
    *group = {row_count, rows};
    group += keep;
    row_count += rows & (0 - keep);
  });
  output.row_count = row_count;
  output.groups = group;
}

// Counting sort of a block of groups. Most groups have few rows and branches on them are
// unpredictable, so the loops cover the whole block without branches: they always write, and
// advance by 0 or 1. A `dense` block is a single group whose part numbers are its codes.
void PliRefiner::split_block(std::span<const Row> block, bool dense,
                             const EncodedColumnView& column, Scratch& scratch,
                             Output& output) const {
  const std::size_t size = block.size();

  std::uint32_t* const part_of_row = scratch.part_of_row.data();
  std::uint32_t* const sizes = scratch.sizes.data();
  std::uint32_t* const ranks = scratch.ranks.data();
  for (std::size_t first = 0; first < size; first += kStepsPerCheck) {
    if (first > 0) job_.check_interrupts();
    column.gather(block.subspan(first, std::min(kStepsPerCheck, size - first)),
                  part_of_row + first);
  }
  const std::size_t parts = dense ? column.limit() : number_parts(size, scratch);
  for_each_key(part_of_row, size, job_,
               [&](std::size_t i, std::uint32_t part) { ranks[i] = sizes[part]++; });

  const std::uint32_t before = output.row_count;
  const auto discard_index = static_cast<std::uint32_t>(before + size - 1);
  allocate_parts(sizes, parts, discard_index, output);
  if (output.row_count != before) {
    Row* const rows = output.rows;
    for_each_checked(size, job_, [&](std::size_t i) {
      part_of_row[i] = std::min(sizes[part_of_row[i]] + ranks[i], discard_index);
    });
    for_each_key(part_of_row, size, job_,
                 [&](std::size_t i, std::uint32_t index) { rows[index] = block[i]; });
  }
  std::fill_n(sizes, parts, 0);
}

// Counting sort of one group without per-row scratch memory: the codes are read twice.
void PliRefiner::split_large_group(std::span<const Row> group, const EncodedColumnView& column,
                                   Output& output) const {
  const auto for_each_code = [&](auto body) {
    std::array<std::uint32_t, kRowsPerBlock> codes;
    for (std::size_t first = 0; first < group.size(); first += kRowsPerBlock) {
      job_.check_interrupts(first);
      const std::span<const Row> rows =
          group.subspan(first, std::min(kRowsPerBlock, group.size() - first));
      column.gather(rows, codes.data());
      for_each_key(codes.data(), rows.size(), job_,
                   [&](std::size_t i, std::uint32_t code) { body(rows[i], code); });
    }
  };
  std::vector<std::uint32_t> sizes(column.limit());
  for_each_code([&](Row, std::uint32_t code) { ++sizes[code]; });
  const auto discard_index = static_cast<std::uint32_t>(output.row_count + group.size() - 1);
  allocate_parts(sizes.data(), sizes.size(), discard_index, output);
  for_each_code([&](Row row, std::uint32_t code) {
    output.rows[std::min(sizes[code]++, discard_index)] = row;
  });
}

void PliRefiner::split(const Pli& parent, std::span<const Group> groups,
                       const EncodedColumnView& column, Output& output) {
  Scratch& scratch = scratch_[static_cast<std::size_t>(Job::worker_index())];
  const auto grow = [](auto& vector, std::size_t size) {
    if (vector.size() < size) vector.resize(size);
  };
  const std::size_t min_dense_rows = std::max(kMinDenseRows, column.limit() / 2);
  for (std::size_t g = 0, blocks = 0; g < groups.size(); ++blocks) {
    const bool dense = groups[g].size >= min_dense_rows;
    if (groups[g].size >= std::max(min_dense_rows, kMinLargeGroupRows)) {
      split_large_group(parent.rows(groups[g++]), column, output);
      continue;
    }
    Group block = dense ? groups[g++] : Group{groups[g].begin, 0};
    if (!dense) {
      grow(scratch.part_of_code, column.limit());
      grow(scratch.starts, kRowsPerBlock + min_dense_rows);
      std::int8_t* const starts = scratch.starts.data();
      std::fill_n(starts, kRowsPerBlock, 0);
      for (; g < groups.size() && block.size < kRowsPerBlock && groups[g].size < min_dense_rows &&
             groups[g].begin == block.begin + block.size;
           ++g) {
        starts[block.size] = -1;
        block.size += groups[g].size;
      }
    }
    if (blocks % 16 == 0 || block.size > 2 * kRowsPerBlock) job_.check_interrupts();
    const std::span<const Row> rows =
        dense ? extract_frequent_parts(parent.rows(block), column, scratch, output)
              : parent.rows(block);
    if (rows.size() < output.min_size) continue;
    grow(scratch.part_of_row, rows.size());
    grow(scratch.ranks, rows.size());
    grow(scratch.sizes, (dense ? column.limit() : block.size) + 1);
    split_block(rows, dense, column, scratch, output);
  }
}

void PliRefiner::refine(const Pli& parent, const EncodedColumnView& column, std::uint32_t min_size,
                        Pli& child) {
  child.clear();
  extend(parent, parent.groups(), column, min_size, child);
}

void PliRefiner::extend(const Pli& parent, std::span<const Group> groups,
                        const EncodedColumnView& column, std::uint32_t min_size, Pli& child) {
  REE_ASSERT(min_size == 1 || min_size == 2);
  const std::vector<std::size_t> bounds = split_into_runs(groups, job_.thread_count());
  const std::size_t runs = bounds.size() - 1;
  const auto run_groups = [&](std::size_t run) {
    return groups.subspan(bounds[run], bounds[run + 1] - bounds[run]);
  };

  // Reserve the maximum number of groups of each run, plus one for the unconditional write.
  std::vector<std::size_t> starts{child.groups_.size()};
  for (std::size_t run = 0; run < runs; ++run) {
    const std::span<const Group> run_slice = run_groups(run);
    const std::size_t span = get_group_range(run_slice).size;
    starts.push_back(starts.back() + std::min(span / min_size, run_slice.size() * column.limit()) +
                     1);
  }
  if (child.rows_.size() < parent.rows_.size()) child.rows_.resize(parent.rows_.size());

  child.groups_.resize(starts.back());

  Group* const first = child.groups_.data();
  std::vector<Group*> ends(runs);
  job_.parallel_for(runs, [&](std::size_t run) {
    const std::span<const Group> run_slice = run_groups(run);
    Output output{min_size, child.rows_.data(), get_group_range(run_slice).begin,
                  first + starts[run]};
    split(parent, run_slice, column, output);
    ends[run] = output.groups;
  });
  Group* end = ends[0];
  for (std::size_t run = 1; run < runs; ++run) end = std::copy(first + starts[run], ends[run], end);
  child.groups_.resize(static_cast<std::size_t>(end - first));
}

}  // namespace ree
