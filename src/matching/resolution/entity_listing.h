// Orders the rows of entities and lists their pairs, for both the classifier and the chase.
#pragma once

#include <span>
#include <vector>

#include "ree/common/hash.h"
#include "ree/matching/resolution/resolve.h"

namespace ree::match {

using RowList = std::span<const std::uint32_t>;

// Returns the rows in the order of their keys, and then of `records`. A type that has no natural
// order is ordered by hash.
std::vector<std::uint32_t> sort_rows_by_key(const Database& db, const std::vector<ColumnRef>& key,
                                            const Codes& records, const Job& job);

// Groups the rows of `order` by get_label(row).
template <class GetLabel>
EntityRows group_entity_rows(const std::vector<std::uint32_t>& order, const Job& job,
                             GetLabel&& get_label) {
  HashMap<std::uint64_t, std::uint32_t> entity_by_label;
  std::vector<std::uint32_t> entities(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    job.check_interrupts(i);
    entities[i] =
        entity_by_label.try_emplace(get_label(order[i]), entity_by_label.size()).first->second;
  }
  return {entity_by_label.size(), job, [&](auto add) {
            for (std::size_t i = 0; i < order.size(); ++i) add(entities[i], order[i]);
          }};
}

// Calls add(rows) for the output pairs of an entity. Returns false if they were truncated. Within
// one table, `lefts` and `rights` are the same list.
template <class Add>
bool list_pairs(RowList lefts, RowList rights, Add&& add) {
  const bool same_table = lefts.data() == rights.data();
  const bool is_complete = lefts.size() * rights.size() <= kMaxEntityPairs * (same_table ? 2 : 1);
  for (std::size_t i = 0; i < lefts.size(); ++i) {
    const std::size_t end = is_complete || i == 0 ? rights.size() : 1;
    for (std::size_t j = same_table ? i + 1 : 0; j < end; ++j) add(Link{lefts[i], rights[j]});
  }
  return is_complete;
}

}  // namespace ree::match
