// ValueOrder against a direct count, on random groups, values and observation ids.
#include "cleaning/dependencies/value_order.h"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

namespace ree::clean {
namespace {

EncodedColumnView make_random_codes(std::size_t row_count, std::size_t limit,
                                    std::mt19937& random) {
  Codes codes(row_count);
  for (Value& code : codes) code = Value(random() % limit);
  return {std::move(codes), limit};
}

TEST(ValueOrder, CountsTheRowsAndObservationsOfEachGroupAndValue) {
  constexpr std::size_t kRowCount = 5000;  // several blocks
  std::mt19937 random(1);
  const Job job;
  for (const std::size_t value_limit : {1, 3, 9000}) {
    const EncodedColumnView values = make_random_codes(kRowCount, value_limit, random);
    const EncodedColumnView groups = make_random_codes(kRowCount, 40, random);
    const EncodedColumnView entities = make_random_codes(kRowCount, 25, random);
    std::vector<Row> rows(kRowCount);
    std::iota(rows.begin(), rows.end(), Row());
    const ValueOrder order(values, ValueOrder(entities, rows, job).get_rows(), job);

    std::vector<std::uint32_t> ids;
    std::map<std::pair<Value, Value>, std::multiset<std::uint32_t>> expected;
    for (const Row row : order.get_rows()) {
      ids.push_back(row % 7 == 0 ? 0 : +entities[row]);
      if (groups[row] != kNull) expected[{groups[row], values[row]}].insert(ids.back());
    }
    const std::vector<GroupValueCount> counts = order.count_group_values(groups, ids, job);
    ASSERT_EQ(counts.size(), expected.size());
    for (const GroupValueCount& count : counts) {
      const auto& own_ids = expected.at({count.group, count.value});
      std::set<std::uint32_t> distinct_ids(own_ids.begin(), own_ids.end());
      distinct_ids.erase(0);
      EXPECT_EQ(count.row_count, own_ids.size());
      EXPECT_EQ(count.observations, distinct_ids.size());
      EXPECT_EQ(groups[count.example_row], count.group);
    }
  }
}

}  // namespace
}  // namespace ree::clean
