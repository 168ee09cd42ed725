// Items grouped by a small integer key with a counting sort, in compressed sparse row layout.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "ree/common/job.h"

namespace ree {

// One list of items for each key in [0, key_count). All lists share one array.
template <class Item>
class BucketedLists {
 public:
  BucketedLists() = default;

  // Calls fill(add) twice: to count and to store. Both calls must make the same sequence of
  // add(key, item) calls, which is the order of each list.
  template <class Fill>
  BucketedLists(std::size_t key_count, const Job& job, Fill&& fill) : starts_(key_count + 2) {
    std::size_t steps = 0;
    fill([&](std::size_t key, const Item&) {
      job.check_interrupts(++steps);
      ++starts_[key + 2];
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    items_.resize(starts_.back());
    fill([&](std::size_t key, const Item& item) {
      job.check_interrupts(++steps);
      items_[starts_[key + 1]++] = item;
    });
    starts_.pop_back();
  }

  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  [[nodiscard]] std::span<const Item> items() const { return items_; }
  std::span<Item> operator[](std::size_t key) {
    return {items_.data() + starts_[key], items_.data() + starts_[key + 1]};
  }
  std::span<const Item> operator[](std::size_t key) const {
    return {items_.data() + starts_[key], items_.data() + starts_[key + 1]};
  }

 private:
  std::vector<std::size_t> starts_{0};
  std::vector<Item> items_;
};

}  // namespace ree
