// Disjoint sets that remember which step of the chase connected any two members.
#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace ree::match {

// Union by size without path compression, so steps never decrease on the way to a root.
class MergeForest {
 public:
  explicit MergeForest(std::size_t size) : parents_(size), sizes_(size, 1), steps_(size, kNever) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  [[nodiscard]] std::size_t size() const { return parents_.size(); }

  [[nodiscard]] std::uint32_t find_root(std::uint32_t node) const {
    while (parents_[node] != node) node = parents_[node];
    return node;
  }

  // Returns false if they were in one set already. `step` must not be below any earlier one.
  bool merge_sets(std::uint32_t a, std::uint32_t b, std::uint32_t step) {
    a = find_root(a);
    b = find_root(b);
    if (a == b) return false;
    if (sizes_[a] < sizes_[b]) std::swap(a, b);
    parents_[b] = a;
    sizes_[a] += sizes_[b];
    steps_[b] = step;
    return true;
  }

  // `a` and `b` must be in one set. Returns 0 if they are equal.
  [[nodiscard]] std::uint32_t get_connecting_step(std::uint32_t a, std::uint32_t b) const {
    std::uint32_t step = 0;
    while (a != b) {
      std::uint32_t& earlier = steps_[a] < steps_[b] ? a : b;
      step = steps_[earlier];
      earlier = parents_[earlier];
    }
    return step;
  }

 private:
  static constexpr std::uint32_t kNever = UINT32_MAX;

  std::vector<std::uint32_t> parents_;
  std::vector<std::uint32_t> sizes_;
  std::vector<std::uint32_t> steps_;  // at which each node got its parent
};

}  // namespace ree::match
