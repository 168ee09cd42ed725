// An interruptible least-significant-digit radix sort on unsigned integer keys.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "ree/common/loops.h"

namespace ree {

// Sorts `items` by get_key(item), an unsigned integer. The order of equal keys is unspecified.
template <class Item, class GetKey>
void radix_sort(std::span<Item> items, const Job& job, GetKey get_key) {
  constexpr std::size_t kMinItems = 256;  // below this, clearing the histogram dominates
  constexpr unsigned kMaxDigitBits = 11;  // the histogram and the write positions fit in L1 cache
  if (items.size() < kMinItems) {
    std::ranges::sort(items, {}, get_key);
    return;
  }
  std::uint64_t min_key = UINT64_MAX;
  std::uint64_t max_key = 0;
  bool is_sorted = true;
  for_each_checked(items.size(), job, [&](std::size_t i) {
    const std::uint64_t key = get_key(items[i]);
    is_sorted &= key >= max_key;
    min_key = std::min(min_key, key);
    max_key = std::max(max_key, key);
  });
  if (is_sorted) return;

  const unsigned key_bits = std::bit_width(max_key - min_key);
  const unsigned pass_count = (key_bits + kMaxDigitBits - 1) / kMaxDigitBits;
  const unsigned digit_bits = (key_bits + pass_count - 1) / pass_count;
  std::vector<Item> buffer(items.size());
  std::vector<std::size_t> offsets(std::size_t{1} << digit_bits);
  std::span<Item> source = items;
  std::span<Item> target = buffer;
  for (unsigned shift = 0; shift < key_bits; shift += digit_bits) {
    const auto get_digit = [&, mask = offsets.size() - 1](const Item& item) {
      return ((get_key(item) - min_key) >> shift) & mask;
    };
    std::ranges::fill(offsets, 0);
    for_each_checked(source.size(), job, [&](std::size_t i) { ++offsets[get_digit(source[i])]; });
    std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), std::size_t{0});
    for_each_checked(source.size(), job,
                     [&](std::size_t i) { target[offsets[get_digit(source[i])]++] = source[i]; });
    std::swap(source, target);
  }
  if (source.data() != items.data()) std::ranges::copy(source, items.begin());
}

}  // namespace ree
