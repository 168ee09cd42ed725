// Each thread accumulates its net allocation, and adds it to the shared total once it exceeds
// kBatchBytes, which avoids contention. The library hides its symbols and links libstdc++
// statically, so the replaced operators see only its own allocations.
#include "postgres/runtime/memory_budget.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

namespace ree::pg {
namespace {

constexpr std::int64_t kBatchBytes = std::int64_t{32} << 10U;
constexpr std::int64_t kTrimAboveBytes = std::int64_t{16} << 20U;
constexpr std::int64_t kNoBudget = INT64_MAX;
// The resident memory is compared with the budget each time this fraction of it has been allocated.
constexpr std::int64_t kResidentChecksPerBudget = 16;

std::atomic<std::int64_t> allocated_bytes = 0;
std::atomic<std::int64_t> peak_bytes = 0;
std::atomic<std::int64_t> budget_bytes = kNoBudget;
std::atomic<std::int64_t> unchecked_bytes = 0;  // allocated since the last such comparison
std::int64_t initial_resident_bytes = 0;
thread_local std::int64_t unreported_bytes = 0;

// The private memory of the process, or 0 if unknown. It does not allocate.
std::int64_t read_resident_bytes() {
  const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  std::array<char, 128> text{};
  std::ignore = read(file, text.data(), text.size() - 1);
  close(file);
  std::array<std::int64_t, 3> pages{};  // mapped, resident, and resident but shared
  char* position = text.data();
  for (std::int64_t& count : pages) count = std::strtoll(position, &position, 10);
  return (pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

// malloc keeps freed memory, which a thread with another arena or a larger block cannot reuse. That
// memory is returned to the system before it takes the process beyond the budget.
void limit_resident_memory(std::int64_t new_bytes) {
  const std::int64_t budget = budget_bytes.load(std::memory_order_relaxed);
  if (budget == kNoBudget) return;
  unchecked_bytes += new_bytes;
  if (unchecked_bytes < budget / kResidentChecksPerBudget) return;
  unchecked_bytes = 0;
  if (read_resident_bytes() - initial_resident_bytes + new_bytes > budget) malloc_trim(0);
}

void count_bytes(std::int64_t change) {
  std::int64_t& unreported = unreported_bytes;
  unreported += change;
  if (std::abs(unreported) < kBatchBytes) return;
  if (unreported > 0) limit_resident_memory(unreported);
  const std::int64_t allocated = allocated_bytes += std::exchange(unreported, 0);
  std::int64_t peak = peak_bytes;
  while (allocated > peak && !peak_bytes.compare_exchange_weak(peak, allocated)) {
  }
}

// Large vectors are accessed randomly, so huge pages reduce page faults and TLB misses.
void advise_huge_pages(void* memory, std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  if (std::align(kHugePage, kHugePage, memory, size) == nullptr) return;
  madvise(memory, size - size % kHugePage, MADV_HUGEPAGE);
}

// Includes malloc's header, which is a quarter of the smallest block.
std::int64_t get_block_bytes(void* memory) {
  return memory == nullptr
             ? 0
             : static_cast<std::int64_t>(malloc_usable_size(memory) + sizeof(std::size_t));
}

void* allocate_counted(std::size_t size, std::size_t alignment) {
  const std::int64_t budget = budget_bytes.load(std::memory_order_relaxed);
  if (budget != kNoBudget &&
      std::cmp_greater(size, budget - allocated_bytes.load(std::memory_order_relaxed))) {
    throw MemoryBudgetExceeded();
  }
  void* memory = alignment == 0 ? std::malloc(size) : memalign(alignment, size);
  if (memory == nullptr) throw std::bad_alloc();
  advise_huge_pages(memory, size);
  count_bytes(get_block_bytes(memory));
  return memory;
}

void release_counted(void* memory) {
  count_bytes(-get_block_bytes(memory));
  std::free(memory);
}

}  // namespace

MemoryBudget::MemoryBudget(std::size_t bytes) : is_outermost_(budget_bytes == kNoBudget) {
  if (!is_outermost_) return;
  allocated_bytes = peak_bytes = unchecked_bytes = unreported_bytes = 0;
  initial_resident_bytes = read_resident_bytes();
  budget_bytes = static_cast<std::int64_t>(bytes);
}

MemoryBudget::~MemoryBudget() {
  if (!is_outermost_) return;
  budget_bytes = kNoBudget;
  // An idle connection must not retain the heap of its last call.
  release_to_system();
}

void MemoryBudget::release_to_system() {
  if (peak_bytes > kTrimAboveBytes) malloc_trim(0);
}

std::size_t MemoryBudget::get_allocated_bytes() {
  return std::max<std::int64_t>(allocated_bytes + unreported_bytes, 0);
}

std::size_t MemoryBudget::get_unused_bytes() {
  return std::max<std::int64_t>(budget_bytes - static_cast<std::int64_t>(get_allocated_bytes()), 0);
}

void MemoryBudget::adopt(std::size_t bytes) { allocated_bytes += static_cast<std::int64_t>(bytes); }

std::size_t MemoryBudget::get_peak_bytes() { return peak_bytes; }

}  // namespace ree::pg

// The array and nothrow forms of libstdc++ call these.
void* operator new(std::size_t size) { return ree::pg::allocate_counted(size, 0); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return ree::pg::allocate_counted(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { ree::pg::release_counted(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
