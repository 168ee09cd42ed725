#include "ree/evaluation/monotone.h"

#include <algorithm>
#include <ranges>

#include "ree/common/hash.h"
#include "ree/common/radix_sort.h"
#include "ree/evaluation/link.h"

namespace ree {
namespace {

struct MonotonePoint {
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  Row row;
};

EncodedColumnView get_ranks(const Database& db, TableId table, ColumnId column) {
  return get_aligned_codes(db, {table, column}, {table, column}, true).left;
}

// Orders each run of `points` with equal coordinates by `key_ranks`, the primary key.
void sort_duplicates(std::span<MonotonePoint> points,
                     const std::vector<EncodedColumnView>& key_ranks, const Job& job) {
  const auto is_equal = [](const MonotonePoint& a, const MonotonePoint& b) {
    return a.x == b.x && a.y == b.y;
  };
  for (std::size_t step = 0; const auto run : points | std::views::chunk_by(is_equal)) {
    job.check_interrupts(++step);
    sort_checked(run, job, [&](const MonotonePoint& a, const MonotonePoint& b) {
      for (const EncodedColumnView& ranks : key_ranks) {
        if (ranks[a.row] != ranks[b.row]) return ranks[a.row] < ranks[b.row];
      }
      return a.row < b.row;
    });
  }
}

}  // namespace

std::vector<bool> find_subsequence_exceptions(std::span<const std::uint64_t> keys, bool is_strict,
                                              const Job& job) {
  // Patience sorting from the end. lengths[i] is the length of the longest subsequence that starts
  // at index i, and max_starts[n] is the highest first key of a subsequence of length n + 1.
  std::vector<std::uint32_t> lengths(keys.size());
  std::vector<std::uint64_t> max_starts;
  for (std::size_t i = keys.size(); i-- > 0;) {
    job.check_interrupts(i + 1);
    const auto can_follow = [&](std::uint64_t key) {
      return is_strict ? key > keys[i] : key >= keys[i];
    };
    if (max_starts.empty() || can_follow(max_starts.back())) {
      max_starts.push_back(keys[i]);
      lengths[i] = max_starts.size();
    } else {
      const auto slot = std::ranges::partition_point(max_starts, can_follow);
      *slot = keys[i];
      lengths[i] = slot - max_starts.begin() + 1;
    }
  }
  // Elements of equal length have descending keys, so the first of each length can always follow.
  std::vector<bool> exceptions(keys.size());
  for (std::size_t i = 0, remaining = max_starts.size(); i < keys.size(); ++i) {
    exceptions[i] = lengths[i] != remaining;
    if (lengths[i] == remaining) --remaining;
  }
  return exceptions;
}

std::vector<bool> find_monotone_exceptions(const Database& db, const MonotoneForm& form,
                                           std::span<const std::uint32_t> violations,
                                           const Job& job) {
  std::vector<bool> exceptions(violations.size());
  if (std::ranges::all_of(violations, std::logical_not())) return exceptions;

  const TableId table = form.grouping.variables[0];
  const EncodedColumnView x_ranks = get_ranks(db, table, form.x.column);
  const EncodedColumnView y_ranks = get_ranks(db, table, form.y.column);
  std::vector<EncodedColumnView> key_ranks;
  for (const ColumnId column : db.tables[table].primary_key) {
    if (rejects_duplicates(form)) key_ranks.push_back(get_ranks(db, table, column));
  }
  const RowBuckets groups(get_symmetric_groups(db, form.grouping, job),
                          RowMask(violations.size(), 1), job);
  const auto reverse_if = [](bool condition, std::uint32_t rank) {
    return condition ? ~rank : rank;
  };

  std::vector<MonotonePoint> points;
  std::vector<std::uint64_t> keys;
  for (std::size_t group = 1; group < groups.limit(); ++group) {
    job.check_interrupts(group * 16);
    const std::span<const Row> rows = groups[group];
    if (std::ranges::all_of(rows, [&](Row row) { return violations[row] == 0; })) continue;
    points.clear();
    for_each_checked(rows.size(), job, [&](std::size_t i) {
      const Row row = rows[i];
      if (x_ranks[row] == kNull || y_ranks[row] == kNull) return;
      points.push_back({reverse_if(form.x.is_descending, x_ranks[row]),
                        reverse_if(form.y.is_descending, y_ranks[row]), row});
    });
    radix_sort(std::span(points), job, [&](const MonotonePoint& point) {
      return pack_codes(point.x, reverse_if(!form.x.is_strict, point.y));
    });
    if (rejects_duplicates(form)) sort_duplicates(points, key_ranks, job);

    // If both comparisons are strict, rows may share y only if they share x.
    const bool is_fully_strict = form.x.is_strict && form.y.is_strict;
    keys.clear();
    for (const MonotonePoint& point : points) {
      keys.push_back(pack_codes(point.y, is_fully_strict ? ~point.x : 0));
    }
    const std::vector<bool> removed =
        find_subsequence_exceptions(keys, rejects_duplicates(form), job);
    for (std::size_t i = 0; i < points.size(); ++i) exceptions[points[i].row] = removed[i];
  }
  return exceptions;
}

}  // namespace ree
