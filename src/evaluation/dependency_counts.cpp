// In a typical dependency most rows have the majority value of their group. One sequential pass
// finds a candidate for that value by Boyer-Moore voting, a second counts its rows, and only the
// other rows go through a hash table.
#include "evaluation/dependency_counts.h"

#include "ree/common/hash.h"
#include "ree/evaluation/dependency.h"

namespace ree {
namespace {

struct GroupMajority {
  Value candidate;
  std::uint32_t candidate_count = 0;  // during the voting pass, the Boyer-Moore counter
  std::uint32_t row_count = 0;
};

}  // namespace

RowCounts count_dependency(const EncodedColumnView& groups, const Column& column, const Job& job) {
  const std::size_t rows = groups.size();
  const CodeView group_codes = groups.view();
  const CodeView value_codes = column.codes.view();
  std::vector<GroupMajority> majorities(groups.limit());
  const auto for_each_grouped_row = [&](auto visit) {
    for (std::size_t row = 0; row < rows; ++row) {
      job.check_interrupts(row);
      if (group_codes[row] != kNull && value_codes[row] != kNull)
        visit(row, majorities[group_codes[row]]);
    }
  };
  for_each_grouped_row([&](std::size_t row, GroupMajority& majority) {
    if (majority.candidate_count == 0) majority.candidate = value_codes[row];
    majority.candidate_count += majority.candidate == value_codes[row] ? 1 : -1;
    ++majority.row_count;
  });

  for (GroupMajority& majority : majorities) majority.candidate_count = majority.row_count;
  HashMap<std::uint64_t, std::uint32_t> minority_counts;
  for_each_grouped_row([&](std::size_t row, GroupMajority& majority) {
    if (majority.candidate == value_codes[row]) return;
    --majority.candidate_count;
    ++minority_counts[pack_codes(group_codes[row], value_codes[row])];
  });

  // Replace each candidate that is not the most frequent value of its group.
  std::vector<std::pair<std::uint64_t, std::uint32_t>> replaced;
  const auto rank = [&](Value value, std::uint32_t value_count) {
    return get_majority_rank(value_count, column.hashes[value]);
  };
  std::size_t step = 0;
  for (const auto& [cell, value_count] : minority_counts) {
    job.check_interrupts(step++);
    const Value group(cell >> 32U);
    const Value value(cell & UINT32_MAX);
    GroupMajority& majority = majorities[group];
    if (rank(value, value_count) <= rank(majority.candidate, majority.candidate_count)) continue;
    replaced.emplace_back(pack_codes(group, majority.candidate), majority.candidate_count);
    majority.candidate = value;
    majority.candidate_count = value_count;
  }
  minority_counts.insert(replaced.begin(), replaced.end());

  RowCounts counts = RowCounts::make_zeroed(rows);
  for_each_grouped_row([&](std::size_t row, const GroupMajority& majority) {
    std::uint32_t value_count = majority.candidate_count;
    if (majority.candidate != value_codes[row]) {
      value_count = minority_counts.at(pack_codes(group_codes[row], value_codes[row]));
      counts.blamed[row] = true;
    }
    counts.support[row] = value_count - 1;
    counts.violations[row] = majority.row_count - value_count;
  });
  return counts;
}

}  // namespace ree
