#include "ree/storage/sorted_pli.h"

#include <gtest/gtest.h>

#include <map>

#include "support/random_tables.h"

namespace ree::test {
namespace {

// Low codes are the most frequent, and NULL is one of them.
EncodedColumnView make_skewed_column(TestRandom& random, std::size_t row_count) {
  const std::size_t limit = random.draw_between(2, 400);
  Codes codes(row_count);
  for (Value& code : codes) code = Value(random.draw_below(random.draw_between(1, limit)));
  return EncodedColumnView(std::move(codes), limit).pack();
}

TEST(SortedPliTest, MeasuresTheGroupsOfTwoColumns) {
  Job job;
  PliRefiner refiner(job);
  for (std::uint64_t seed = get_first_seed(); seed < get_first_seed() + 50; ++seed) {
    TestRandom random(seed);
    const std::size_t row_count = random.draw_below(3000);
    const EncodedColumnView a = make_skewed_column(random, row_count);
    const EncodedColumnView b = make_skewed_column(random, row_count);
    std::map<std::pair<Value, Value>, std::uint32_t> group_sizes;
    for (std::size_t row = 0; row < row_count; ++row) {
      if (a[row] != kNull && b[row] != kNull) ++group_sizes[{a[row], b[row]}];
    }
    PliSize expected;
    for (const auto& [key, size] : group_sizes) {
      if (size < 2) continue;
      expected.pair_count += std::uint64_t{size} * (size - 1);
      expected.row_count += size;
      ++expected.group_count;
    }

    Pli parent;
    refiner.refine(Pli::make_single_group(row_count), a, 2, parent);
    const PliSize actual = SortedPli(parent, job).measure_refinement(b, job);
    EXPECT_EQ(actual.pair_count, expected.pair_count) << "seed " << seed;
    EXPECT_EQ(actual.row_count, expected.row_count) << "seed " << seed;
    EXPECT_EQ(actual.group_count, expected.group_count) << "seed " << seed;
  }
}

}  // namespace
}  // namespace ree::test
