#include "postgres/streaming/group_counter.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>

#include "postgres/runtime/memory_budget.h"
#include "postgres/streaming/parameters.h"
#include "ree/common/loops.h"
#include "ree/evaluation/dependency.h"

namespace ree::pg {
namespace {

bool is_cell_before(const GroupCell& left, const GroupCell& right) {
  return left.group != right.group ? left.group < right.group : left.value < right.value;
}

void elect_majority(GroupCell& majority, const GroupCell& cell) {
  if (get_majority_rank(cell.row_count, cell.value) >=
      get_majority_rank(majority.row_count, majority.value))
    majority = cell;
}

}  // namespace

void GroupSummary::add_cell(const GroupCell& cell) {
  const std::uint64_t other_rows = cell.row_count - 1;
  row_count += cell.row_count;
  recent_count += cell.recent_count;
  agreeing_pairs += cell.row_count * other_rows;
  recent_agreeing_pairs += cell.recent_count * other_rows;
  agreeing_rows += other_rows > 0 ? cell.row_count : 0;
  elect_majority(majority, cell);
  if (cell.row_count > cell.recent_count)
    elect_majority(old_majority, {cell.group, cell.value, cell.row_count - cell.recent_count});
}

void GroupCounter::grow_table() {
  constexpr std::size_t kMinSlots = 256;
  for (const GroupCell& cell :
       std::exchange(slots_, std::vector<GroupCell>(std::max(kMinSlots, 2 * slots_.size())))) {
    if (cell.row_count > 0) find_slot(cell.group, cell.value) = cell;
  }
}

// The hashes of the groups are uniform, so a counting sort by their top bits leaves little to
// compare.
std::vector<GroupCell> GroupCounter::take_sorted_cells(const Job& job) {
  const std::vector<GroupCell> slots = std::exchange(slots_, {});
  std::vector<GroupCell> cells(std::exchange(cell_count_, 0));
  const int bit_count = std::bit_width(cells.size() | 1U);
  const auto get_bucket = [&](const GroupCell& cell) { return cell.group >> (64 - bit_count); };
  std::vector<std::uint32_t> ends(std::size_t{1} << bit_count);
  for_each_checked(slots.size(), job, [&](std::size_t i) {
    ends[get_bucket(slots[i])] += slots[i].row_count > 0 ? 1 : 0;
  });
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
  for_each_checked(slots.size(), job, [&](std::size_t i) {
    if (slots[i].row_count > 0) cells[ends[get_bucket(slots[i])]++] = slots[i];
  });
  for_each_checked(ends.size(), job, [&](std::size_t i) {
    const std::size_t begin = i == 0 ? 0 : ends[i - 1];
    if (ends[i] - begin < 2) return;
    sort_checked(std::span(cells).subspan(begin, ends[i] - begin), job,
                 [](const GroupCell& a, const GroupCell& b) { return is_cell_before(a, b); });
  });
  return cells;
}

void GroupCounter::spill_table(SpillFile& file, const Job& job) {
  const std::vector<GroupCell> cells = take_sorted_cells(job);
  file_ = &file;
  if (!cells.empty())
    runs_.push_back({file.append_bytes(std::as_bytes(std::span(cells))), cells.size()});
}

// Visits the cells in order, each once.
void GroupCounter::merge_runs(const Job& job, const std::function<void(const GroupCell&)>& visit) {
  const std::size_t buffer_cells = std::clamp<std::size_t>(
      MemoryBudget::get_unused_bytes() / 4 / sizeof(GroupCell) / runs_.size(), 1,
      kStreaming.max_merge_buffer_cells);
  std::vector<std::vector<GroupCell>> buffers(runs_.size());  // each in reverse order
  using Head = std::pair<GroupCell, std::size_t>;             // with the index of its run
  const auto is_after = [](const Head& a, const Head& b) {
    return is_cell_before(b.first, a.first);
  };
  std::priority_queue<Head, std::vector<Head>, decltype(is_after)> heads;
  const auto advance_run = [&](std::size_t index) {
    Run& run = runs_[index];
    std::vector<GroupCell>& buffer = buffers[index];
    if (buffer.empty()) {
      if (run.cell_count == 0) return;
      job.check_interrupts();
      buffer.resize(std::min(buffer_cells, run.cell_count));
      file_->read_bytes(run.offset, std::as_writable_bytes(std::span(buffer)));
      run = {run.offset + buffer.size() * sizeof(GroupCell), run.cell_count - buffer.size()};
      std::ranges::reverse(buffer);
    }
    heads.emplace(buffer.back(), index);
    buffer.pop_back();
  };
  for (std::size_t i = 0; i < runs_.size(); ++i) advance_run(i);
  while (!heads.empty()) {
    GroupCell sum = heads.top().first;
    sum.row_count = sum.recent_count = 0;
    while (!heads.empty() && !is_cell_before(sum, heads.top().first)) {
      const auto [cell, index] = heads.top();
      heads.pop();
      sum.row_count += cell.row_count;
      sum.recent_count += cell.recent_count;
      advance_run(index);
    }
    visit(sum);
  }
}

void GroupCounter::for_each_group(const Job& job,
                                  const std::function<void(const GroupSummary&)>& visit) {
  GroupSummary summary;
  const auto add_cell = [&](const GroupCell& cell) {
    if (summary.row_count > 0 && cell.group != summary.majority.group)
      visit(std::exchange(summary, {}));
    summary.add_cell(cell);
  };
  if (runs_.empty()) {
    const std::vector<GroupCell> cells = take_sorted_cells(job);
    for_each_checked(cells.size(), job, [&](std::size_t i) { add_cell(cells[i]); });
  } else {
    spill_table(*file_, job);
    merge_runs(job, add_cell);
  }
  if (summary.row_count > 0) visit(summary);
}

std::size_t get_max_counter_bytes() {
  return static_cast<std::size_t>(kStreaming.counter_memory_share *
                                  static_cast<double>(MemoryBudget::get_unused_bytes()));
}

void run_counters(std::span<GroupCounter* const> counters, std::size_t max_bytes, SpillFile& file,
                  const Job& job, const std::function<void(std::size_t)>& count) {
  const auto batch_size = static_cast<std::size_t>(job.thread_count());
  for (std::size_t first = 0; first < counters.size(); first += batch_size) {
    job.parallel_for(std::min(batch_size, counters.size() - first),
                     [&](std::size_t i) { count(first + i); });
    std::size_t byte_count = 0;
    for (const GroupCounter* counter : counters) byte_count += counter->get_byte_count();
    for (;;) {
      GroupCounter& largest =
          **std::ranges::max_element(counters, {}, &GroupCounter::get_byte_count);
      if (byte_count <= max_bytes &&
          static_cast<double>(largest.get_byte_count()) <=
              kStreaming.max_single_counter_share * static_cast<double>(max_bytes))
        break;
      byte_count -= largest.get_byte_count();
      largest.spill_table(file, job);
    }
  }
}

void GroupTotals::add_group(const GroupSummary& group) {
  const std::uint64_t other_rows = group.row_count - 1;
  std::uint64_t blamed_recent_rows = 0;
  std::uint64_t blamed_old_rows = 0;
  std::pair values{group.majority.value, group.old_majority.value};
  if (is_unique) {
    (other_rows == 0 ? counts.support : counts.violations) += group.recent_count;
    total_bindings += group.row_count;
    if (other_rows > 0) {
      blamed_recent_rows = group.recent_count;
      blamed_old_rows = group.old_majority.row_count == 1 ? 1 : 0;
    }
    values = {1, 1 - blamed_old_rows};
  } else {
    if (other_rows == 0) return;
    counts.support += group.recent_agreeing_pairs;
    counts.violations += group.recent_count * other_rows - group.recent_agreeing_pairs;
    total_bindings += group.row_count * other_rows;
    blamed_recent_rows = group.recent_count - group.majority.recent_count;
    if (values.first != values.second) blamed_old_rows = group.old_majority.row_count;
  }
  covered_rows += group.recent_count;
  total_covered_rows += group.row_count;
  counts.exceptions += blamed_recent_rows + blamed_old_rows;
  blames_old_rows |= blamed_old_rows > 0;
  if (keeps_blame && blamed_recent_rows + blamed_old_rows > 0)
    violated_groups.emplace(group.majority.group, values);
}

}  // namespace ree::pg
