// Loop and sort helpers that check a Job for interrupts at negligible cost.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "ree/common/job.h"

namespace ree {

inline constexpr std::size_t kStepsPerCheck = 65536;

// Calls body(i) for each i in [0, count).
template <class Body>
void for_each_checked(std::size_t count, const Job& job, Body body) {
  for (std::size_t begin = 0; begin < count; begin += kStepsPerCheck) {
    if (begin > 0) job.check_interrupts();
    const std::size_t end = std::min(count, begin + kStepsPerCheck);
#pragma GCC unroll 4
    for (std::size_t i = begin; i < end; ++i) body(i);
  }
}

// Calls body(i, keys[i]) for each i in [0, count), for a body that stores to an address derived
// from the key. With speculative store bypass disabled, as on most virtual machines, each key load
// would stall on the preceding store, so keys are loaded in batches.
template <class Body>
void for_each_key(const std::uint32_t* keys, std::size_t count, const Job& job, Body body) {
  constexpr std::size_t kBatchSize = 8;
  std::size_t i = 0;
  for (; i + kBatchSize <= count; i += kBatchSize) {
    if ((i + kBatchSize) % kStepsPerCheck == 0) job.check_interrupts();
    std::array<std::uint32_t, kBatchSize> batch;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kBatchSize; ++k) batch[k] = keys[i + k];
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kBatchSize; ++k) body(i + k, batch[k]);
  }
  for (; i < count; ++i) body(i, keys[i]);
}

// Splits [0, count) into ranges of at most `chunk_size` and calls body(begin, end) on them in
// parallel.
template <class Body>
void parallel_for_chunks(std::size_t count, std::size_t chunk_size, const Job& job, Body body) {
  job.parallel_for((count + chunk_size - 1) / chunk_size, [&](std::size_t chunk) {
    body(chunk * chunk_size, std::min(count, (chunk + 1) * chunk_size));
  });
}

// std::sort with interrupt checks.
template <class Items, class Less = std::less<>>
void sort_checked(Items&& items, const Job& job, Less less = {}) {
  std::size_t steps = 0;
  std::sort(items.begin(), items.end(), [&](const auto& a, const auto& b) {
    job.check_interrupts(++steps);
    return less(a, b);
  });
}

}  // namespace ree
