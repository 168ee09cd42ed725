#include "cleaning/repair/value_history.h"

#include <algorithm>

#include "cleaning/parameters.h"
#include "ree/common/loops.h"

namespace ree::clean {

ValueHistory::ValueHistory(std::span<const Row> rows, const EncodedColumnView& values,
                           RowOrder order, const Job& job)
    : order_(order) {
  for (const Row row : rows) {
    if (values[row] != kNull && order.contains(row)) entries_.push_back({row, values[row]});
  }
  sort_checked(entries_, job, [&](const Entry& a, const Entry& b) {
    return order.get_rank(a.row) < order.get_rank(b.row);
  });
  HashMap<Value, std::size_t> suffix_counts;
  for_each_checked(size(), job, [&](std::size_t index) {
    const std::size_t length = index + 1;
    ValueStatistics& statistics = statistics_[entries_[index].value];
    statistics.last_index = index;
    // A single oldest row is not a period: it would exempt the first row of every group.
    if (2 * ++statistics.count > length && length > 1) statistics.prefix_length = length;
    const Value value = entries_[size() - length].value;
    if (2 * ++suffix_counts[value] > length) statistics_[value].suffix_length = length;
  });
  mark_significant_runs();
}

void ValueHistory::mark_significant_runs() {
  for (std::size_t begin = 0, end = 0; begin < size(); begin = end) {
    const Value value = entries_[begin].value;
    const std::size_t count = statistics_.at(value).count;
    // The expected number of such runs in a random permutation of the entries.
    auto expected_runs = static_cast<double>(size());
    for (; end < size() && entries_[end].value == value; ++end)
      expected_runs *= double(count - (end - begin)) / double(size() - (end - begin));
    is_in_run_.resize(end, expected_runs < kCleaning.repair.run_significance);
  }
}

std::size_t ValueHistory::find_index(Row row) const {
  const auto get_rank = [&](const Entry& entry) { return order_.get_rank(entry.row); };
  return std::ranges::lower_bound(entries_, order_.get_rank(row), {}, get_rank) - entries_.begin();
}

ValueHistory::Neighbors ValueHistory::get_neighbors(Row row) const {
  const std::size_t index = find_index(row);
  const std::size_t next = is_entry(index, row) ? index + 1 : index;
  return {index > 0 ? &entries_[index - 1] : nullptr, next < size() ? &entries_[next] : nullptr};
}

bool ValueHistory::occurs_after(Value value, Row row) const {
  const auto found = statistics_.find(value);
  return found != statistics_.end() &&
         order_.get_rank(entries_[found->second.last_index].row) > order_.get_rank(row);
}

std::size_t ValueHistory::get_current_period_length(Row row) const {
  const std::size_t index = find_index(row);
  if (!is_entry(index, row)) return 0;
  const std::size_t length = statistics_.at(entries_[index].value).suffix_length;
  return index + length >= size() ? length : 0;
}

bool ValueHistory::is_in_period(Row row) const {
  const std::size_t index = find_index(row);
  return is_entry(index, row) && (is_in_run_[index] || get_current_period_length(row) > 0 ||
                                  index < statistics_.at(entries_[index].value).prefix_length);
}

}  // namespace ree::clean
