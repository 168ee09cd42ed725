// Parallel loops and a row index, shared by the similarity joins and entity resolution.
#pragma once

#include <algorithm>
#include <vector>

#include "ree/common/bucketed_lists.h"
#include "ree/common/loops.h"
#include "ree/common/radix_sort.h"
#include "ree/storage/table.h"

namespace ree::match {

// Returns the rows of each code in [0, limit).
inline BucketedLists<std::uint32_t> group_rows_by_code(const Codes& codes, std::size_t limit,
                                                       const Job& job) {
  return {limit, job, [&](auto add) {
            for (std::uint32_t row = 0; row < codes.size(); ++row) add(codes[row], row);
          }};
}

// Sorts `items` by get_prefix(item), an unsigned integer, and those with equal prefixes by `less`.
template <class Item, class GetPrefix, class Less>
void sort_by_prefix(std::span<Item> items, const Job& job, GetPrefix get_prefix, Less less) {
  radix_sort(items, job, get_prefix);
  for (std::size_t first = 0, last = 0; first < items.size(); first = last) {
    const auto prefix = get_prefix(items[first]);
    while (last < items.size() && get_prefix(items[last]) == prefix) job.check_interrupts(++last);
    if (last - first > 1) sort_checked(items.subspan(first, last - first), job, less);
  }
}

inline constexpr std::size_t kParallelChunkSize = 128;

// Calls body(i) for each i in [0, count), in parallel.
template <class Body>
void parallel_for_each(std::size_t count, Job& job, Body&& body) {
  parallel_for_chunks(count, kParallelChunkSize, job, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      job.check_interrupts();
      body(i);
    }
  });
}

// Calls body(i, out) in parallel, and returns everything appended to `out`, ordered by i.
template <class Item, class Body>
std::vector<Item> parallel_collect(std::size_t count, Job& job, Body&& body) {
  std::vector<std::vector<Item>> parts((count + kParallelChunkSize - 1) / kParallelChunkSize);
  parallel_for_each(count, job, [&](std::size_t i) { body(i, parts[i / kParallelChunkSize]); });
  std::size_t total = 0;
  for (const auto& part : parts) total += part.size();
  std::vector<Item> all;
  all.reserve(total);
  for (auto& part : parts) {
    job.check_interrupts();
    all.insert(all.end(), part.begin(), part.end());
    part = std::vector<Item>();
  }
  return all;
}

}  // namespace ree::match
