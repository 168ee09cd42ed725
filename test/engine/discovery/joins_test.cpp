// Joins found by overlapping values, and the rules along them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "discovery/pipeline.h"
#include "support/generated.h"

namespace ree::test {
namespace {

// Each order has one of 50 customers, whose key is `stride` apart, and copies its country.
Database make_shop_database(const std::string& reference, std::size_t stride) {
  TestRandom random(1);
  return make_database({
      generate_table("orders", "id quantity " + reference + " ship_country", 600,
                     [&](std::size_t row) {
                       const std::size_t customer = random.draw_below(50);
                       return std::vector{row, 1 + random.draw_below(9), customer * stride,
                                          900 + customer % 7};
                     }),
      generate_table("customers", "id country", 50,
                     [&](std::size_t row) { return std::vector{row * stride, 900 + row % 7}; }),
  });
}

std::vector<Join> infer_test_joins(const Database& db) {
  Job job;
  const DiscoverOptions options;
  Pipeline pipeline(db, options, job);
  pipeline.run_stage(Stage::kPredicates);
  return pipeline.joins;
}

Join make_customer_join(const Database& db, const std::string& from) {
  return {{find_column(db, from)}, {find_column(db, "customers.id")}};
}

TEST(Joins, DenseIntegerKeysRequireAMatchingName) {
  EXPECT_THAT(infer_test_joins(make_shop_database("buyer", 1)), testing::IsEmpty());
  const Database named = make_shop_database("customer_id", 1);
  EXPECT_THAT(infer_test_joins(named),
              testing::ElementsAre(make_customer_join(named, "customer_id")));
}

TEST(Joins, SparseKeysRequireNoMatchingName) {
  const Database db = make_shop_database("buyer", 1009);
  EXPECT_THAT(infer_test_joins(db), testing::ElementsAre(make_customer_join(db, "buyer")));
}

TEST(Joins, FindCopiedColumnsButNoRuleOfTheLookupTable) {
  EXPECT_THAT(discover_short_rules(make_shop_database("customer_id", 1), {}),
              testing::ElementsAre("customer_id = t1.id -> ship_country = t1.country",
                                   "customer_id -> ship_country"));
}

TEST(Joins, AColumnThatRenamesOneOfALookupFollowsFromIt) {
  const Database db = make_database({
      generate_table("sales", "product_id vat", 2000,
                     [](std::size_t row) { return std::vector{row % 100, 500 + row % 100 % 8}; }),
      generate_table("products", "id category", 100,
                     [](std::size_t row) { return std::vector{row, 900 + row % 8}; }),
  });
  EXPECT_THAT(discover_short_rules(db, {}),
              testing::Contains(testing::EndsWith("t2.category = t3.category -> vat")));
}

}  // namespace
}  // namespace ree::test
