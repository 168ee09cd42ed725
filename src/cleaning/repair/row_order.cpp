#include "cleaning/repair/row_order.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "cleaning/parameters.h"
#include "ree/common/bucketed_lists.h"
#include "ree/common/loops.h"

namespace ree::clean {
namespace {

// Returns the rank of each row's value in SQL's order, or kNull.
EncodedColumnView rank_column(const Database& db, ColumnId column) {
  const ColumnRef ref{TableId(0), column};
  const std::vector<Value>& ranks = db.get_alignment(ref, ref, true).left;
  return EncodedColumnView::from_column(db.column(ref)).recode(ranks, get_code_limit(ranks));
}

// Returns the position of each row in the permutation `rows`.
EncodedColumnView invert_permutation(const std::vector<Row>& rows) {
  Codes ranks(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) ranks[rows[i]] = Value(i + 1);
  return {std::move(ranks), rows.size() + 1};
}

// Whether the longest non-decreasing subsequence of `ranks` along `rows` has most of the rows.
bool is_mostly_sorted(const EncodedColumnView& ranks, const std::vector<Row>& rows,
                      const Job& job) {
  std::vector<Value> tails;  // the least last element of a subsequence of each length
  for_each_checked(rows.size(), job, [&](std::size_t i) {
    const Value rank = ranks[rows[i]];
    if (rank == kNull) return;
    if (tails.empty() || tails.back() <= rank) {
      tails.push_back(rank);
    } else {
      *std::ranges::upper_bound(tails, rank) = rank;
    }
  });
  return double(tails.size()) >= kCleaning.repair.min_sorted_share * double(rows.size());
}

// Whether the key is one integer column with values about as dense as a sequence's.
bool has_serial_key(const Database& db, const std::vector<ColumnId>& columns,
                    const std::vector<Row>& key_order) {
  const Table& table = db.tables[0];
  const ColumnRef key{TableId(0), columns[0]};
  if (columns.size() > 1 || db.column(key).has_nulls() ||
      db.column(key).type != TypeClass::kInteger)
    return false;
  const auto get_number = [&](Row row) {
    return std::stod(db.values->text(key, db.column(key).codes[row]));
  };
  return get_number(key_order.back()) - get_number(key_order.front()) <
         kCleaning.repair.max_serial_gap * double(table.rows);
}

}  // namespace

RowOrders::RowOrders(const Database& db, const std::vector<ColumnId>& key, const Job& job) {
  const Table& table = db.tables[0];
  std::vector<Row> physical_order(table.rows);
  std::iota(physical_order.begin(), physical_order.end(), Row(0));
  std::vector<Row> key_order = physical_order;
  bool trusts_key = false;
  if (!key.empty()) {
    // A least-significant-digit radix sort, with one digit for each key column.
    for (const ColumnId column : key | std::views::reverse) {
      const EncodedColumnView ranks = rank_column(db, column);
      const BucketedLists<Row> buckets(ranks.limit(), job, [&](auto add) {
        for (const Row row : key_order) add(ranks[row], row);
      });
      key_order.assign_range(buckets.items());
    }
    const EncodedColumnView key_ranks = invert_permutation(key_order);
    trusts_key =
        has_serial_key(db, key, key_order) || is_mostly_sorted(key_ranks, physical_order, job);
    if (trusts_key || table.columns[key[0]].type == TypeClass::kInteger)
      row_ranks_.push_back(key_ranks);
  }
  if (!trusts_key) row_ranks_.push_back(invert_permutation(physical_order));

  for (ColumnId id; id < table.columns.size(); ++id) {
    const Column& column = table.columns[id];
    if (column.type != TypeClass::kTime || column.definition) continue;
    const EncodedColumnView ranks = rank_column(db, id);
    // A column that is nearly constant is sorted in any order.
    const bool follows_insertion =
        std::ranges::max(column.counts) <= table.rows / 2 &&
        (is_mostly_sorted(ranks, physical_order, job) || is_mostly_sorted(ranks, key_order, job));
    time_columns_.push_back({id, ranks, follows_insertion});
  }
}

std::vector<RowOrder> RowOrders::get_orders(Row row, ColumnId suspect_column) const {
  auto usable = time_columns_ | std::views::filter([&](const TimeColumn& column) {
                  return column.id != suspect_column && column.ranks[row] != kNull;
                });
  const bool has_insertion_time = std::ranges::any_of(usable, &TimeColumn::follows_insertion);
  std::vector<RowOrder> orders;
  for (const EncodedColumnView& row_ranks : row_ranks_) {
    if (!has_insertion_time) orders.push_back({nullptr, &row_ranks});
    for (const TimeColumn& column : usable) {
      if (column.follows_insertion || !has_insertion_time)
        orders.push_back({&column.ranks, &row_ranks});
    }
  }
  return orders;
}

}  // namespace ree::clean
