// Small seeded tables in which rules hold, nearly hold and fail.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "ree/common/hash.h"
#include "support/raw_table.h"

namespace ree::test {

// A generator whose sequence, unlike <random>'s distributions, is the same in any standard library.
class TestRandom {
 public:
  explicit TestRandom(std::uint64_t seed) : state_(mix_bits(seed)) {}

  std::size_t draw_below(std::size_t limit) { return mix_bits(++state_) % limit; }
  std::size_t draw_between(std::size_t low, std::size_t high) {
    return low + draw_below(high - low + 1);
  }
  bool draw_percent(std::size_t percentage) { return draw_below(100) < percentage; }

  template <class T>
  T draw_from(const std::vector<T>& choices) {
    return choices[draw_below(choices.size())];
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[draw_below(i)]);
  }

 private:
  std::uint64_t state_;
};

// Returns the environment variable REE_FIRST_SEED, or 0. Set it to test other seeds.
std::uint64_t get_first_seed();

// Columns a, b, c, ... of few values. Each is random, skewed, constant, unique, all NULL, a copy of
// an earlier column or a function of earlier ones, with or without noise and NULLs. Some rows
// repeat others.
RawTable make_random_table(TestRandom& random, std::string name, std::size_t rows,
                           std::size_t columns);

// Appends a column whose rows hold 0, 1, 2, ...
void add_key(RawTable& table, const std::string& name);

// Appends a column of values below `limit`, with a few NULLs and values out of that range.
void add_reference(TestRandom& random, RawTable& table, const std::string& name, std::size_t limit);

}  // namespace ree::test
