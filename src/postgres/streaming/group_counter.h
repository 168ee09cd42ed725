// Counts the rows of a dependency or a key by the 64-bit hashes of their group and value. The
// counts accumulate in a hash table, which can be spilled as a sorted run. The runs are merged in
// the end, so neither many groups nor one huge group needs more memory.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "postgres/streaming/spill_file.h"
#include "ree/common/hash.h"
#include "ree/evaluation/measure.h"

namespace ree::pg {

// The rows that have one value in one group. If no rows are marked as recent, all are recent.
struct GroupCell {
  std::uint64_t group = 0;
  std::uint64_t value = 0;
  std::uint32_t row_count = 0;
  std::uint32_t recent_count = 0;
  std::uint64_t tag = 0;  // the caller's, from any one of the rows
};

struct GroupSummary {
  GroupCell majority;
  GroupCell old_majority;  // among the rows that are not recent; its row_count counts only those
  std::uint64_t row_count = 0;
  std::uint64_t recent_count = 0;
  std::uint64_t agreeing_pairs = 0;         // ordered
  std::uint64_t recent_agreeing_pairs = 0;  // those whose first row is recent
  std::uint64_t agreeing_rows = 0;          // the rows that share their value with another

  void add_cell(const GroupCell& cell);
};

class GroupCounter {
 public:
  // These two may run on a worker thread.
  void add_row(std::uint64_t group, std::uint64_t value, bool is_recent, std::uint64_t tag = 0) {
    if (4 * cell_count_ >= 3 * slots_.size()) grow_table();
    GroupCell& cell = find_slot(group, value);
    if (cell.row_count == 0) {
      cell = {group, value, 0, 0, tag};
      ++cell_count_;
    }
    ++cell.row_count;
    cell.recent_count += is_recent ? 1 : 0;
  }
  // Counts a row that is not recent, if an earlier row has its group and value.
  bool try_add_old_row(std::uint64_t group, std::uint64_t value) {
    if (slots_.empty()) return false;
    GroupCell& cell = find_slot(group, value);
    if (cell.row_count == 0) return false;
    ++cell.row_count;
    return true;
  }

  [[nodiscard]] std::size_t get_byte_count() const { return slots_.size() * sizeof(GroupCell); }
  // Moves the table to `file`, which must be the same in each call.
  void spill_table(SpillFile& file, const Job& job);
  // Call once, after the last row.
  void for_each_group(const Job& job, const std::function<void(const GroupSummary&)>& visit);

 private:
  struct Run {
    std::uint64_t offset;
    std::size_t cell_count;
  };

  GroupCell& find_slot(std::uint64_t group, std::uint64_t value) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t index = ((3 * group + value) * 0x9e3779b97f4a7c15ULL >> 32U) & mask;
    while (slots_[index].row_count != 0 &&
           (slots_[index].group != group || slots_[index].value != value))
      index = (index + 1) & mask;
    return slots_[index];
  }
  void grow_table();
  std::vector<GroupCell> take_sorted_cells(const Job& job);
  void merge_runs(const Job& job, const std::function<void(const GroupCell&)>& visit);

  std::vector<GroupCell> slots_;  // open addressing; the size is a power of 2
  std::size_t cell_count_ = 0;
  SpillFile* file_ = nullptr;
  std::vector<Run> runs_;
};

// The memory that the GroupCounters of a scan may take together.
std::size_t get_max_counter_bytes();

// Calls count(i) for each of `counters`, on the job's workers. Between calls it spills the largest
// counters until all of them take at most `max_bytes`.
void run_counters(std::span<GroupCounter* const> counters, std::size_t max_bytes, SpillFile& file,
                  const Job& job, const std::function<void(std::size_t)>& count);

// The counts of a dependency or a UNIQUE rule, summed over its groups, and its rows to blame.
struct GroupTotals {
  bool is_unique = false;
  bool keeps_blame = true;  // is_blamed needs an entry for each group that has a violation

  // Of the recent rows. The exceptions include older rows that the recent ones make exceptions.
  Counts counts{};
  std::uint64_t covered_rows = 0;
  bool blames_old_rows = false;
  // Of all rows.
  std::uint64_t total_bindings = 0;
  std::uint64_t total_covered_rows = 0;
  // By group: the value that is not blamed, and the one that is blamed in an older row.
  HashMap<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> violated_groups{};

  void add_group(const GroupSummary& group);
  // After the last group. The value of a row in a UNIQUE rule is 0.
  [[nodiscard]] bool is_blamed(std::uint64_t group, std::uint64_t value, bool is_recent) const {
    const auto found = violated_groups.find(group);
    return found != violated_groups.end() && value != found->second.first &&
           (is_recent || value == found->second.second);
  }
};

}  // namespace ree::pg
