// Binomial coefficients in floating point, for estimating the size of a search space.
#pragma once

#include <algorithm>
#include <cstddef>

namespace ree {

// The number of subsets of `size` elements among `items` elements.
constexpr double count_subsets(double items, std::size_t size) {
  double count = 1;
  for (std::size_t k = 0; k < size; ++k) {
    count *= std::max(items - static_cast<double>(k), 0.0) / static_cast<double>(k + 1);
  }
  return count;
}

// The number of subsets whose size is in [min_size, max_size].
constexpr double count_subsets(double items, std::size_t min_size, std::size_t max_size) {
  double count = 0;
  for (std::size_t size = min_size; size <= max_size; ++size) count += count_subsets(items, size);
  return count;
}

}  // namespace ree
