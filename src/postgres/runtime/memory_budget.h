// Enforces ree.max_memory by replacing the library's operator new and operator delete. Memory that
// PostgreSQL allocates with palloc is not counted.
#pragma once

#include <cstddef>
#include <new>

namespace ree::pg {

// Callers that can fall back to SQL queries catch this.
class MemoryBudgetExceeded : public std::bad_alloc {
 public:
  explicit MemoryBudgetExceeded(std::size_t required_bytes = 0) : required_bytes_(required_bytes) {}

  [[nodiscard]] const char* what() const noexcept override { return "memory budget exceeded"; }
  // Returns an estimate of the budget that would suffice, or 0 if unknown.
  [[nodiscard]] std::size_t get_required_bytes() const { return required_bytes_; }

 private:
  std::size_t required_bytes_;
};

// While an instance exists, operator new throws MemoryBudgetExceeded if the net allocation since
// its construction would exceed `bytes`. A nested instance has no effect.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t bytes);
  ~MemoryBudget();
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;

  // The maximum and the current net allocation under the active budget.
  [[nodiscard]] static std::size_t get_peak_bytes();
  [[nodiscard]] static std::size_t get_allocated_bytes();
  // What the active budget still allows.
  [[nodiscard]] static std::size_t get_unused_bytes();
  // Charges the active budget with `bytes` that an earlier call allocated.
  static void adopt(std::size_t bytes);
  // Returns freed heap memory to the operating system.
  static void release_to_system();

 private:
  bool is_outermost_;
};

}  // namespace ree::pg
