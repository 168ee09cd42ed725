#include "matching/resolution/entity_listing.h"

#include <numeric>

#include "matching/parallel.h"

namespace ree::match {

std::vector<std::uint32_t> sort_rows_by_key(const Database& db, const std::vector<ColumnRef>& key,
                                            const Codes& records, const Job& job) {
  std::vector<std::vector<std::uint64_t>> ranks;  // by key column, then by row
  for (const ColumnRef ref : key) {
    const Column& column = db.column(ref);
    const auto* order =
        column.type != TypeClass::kOther ? &db.get_alignment(ref, ref, true) : nullptr;
    auto& column_ranks = ranks.emplace_back();
    for (const Value value : column.codes.view().unpack()) {
      column_ranks.push_back(order != nullptr ? std::uint64_t{order->left[value]}
                                              : column.hashes[value]);
    }
  }
  std::vector<std::uint32_t> rows(records.size());
  std::iota(rows.begin(), rows.end(), 0);
  sort_by_prefix(
      std::span(rows), job, [&](std::uint32_t row) { return ranks.empty() ? 0 : ranks[0][row]; },
      [&](std::uint32_t a, std::uint32_t b) {
        for (const auto& rank : ranks) {
          if (rank[a] != rank[b]) return rank[a] < rank[b];
        }
        return std::pair(records[a], a) < std::pair(records[b], b);
      });
  return rows;
}

}  // namespace ree::match
