// DiscoverOptions::disabled_passes.
#include <gmock/gmock.h>

#include "support/generated.h"

namespace ree::test {
namespace {

// zip -> city -> state, with a key and an undeclared reference to a second table.
Database make_pass_database() {
  return make_database(
      {generate_table("orders", "id zip city state store_id", 2000,
                      [](std::size_t row) {
                        const std::size_t zip = row % 200;
                        return std::vector{10000 + row, 1000 + zip, 2000 + zip / 4, 3000 + zip / 20,
                                           mix_bits(row) % 50};
                      }),
       generate_table("stores", "id", 50, [](std::size_t row) { return std::vector{row}; })});
}

DiscoverOptions make_options_without(std::vector<Pass> passes) {
  DiscoverOptions options;
  options.kinds.unique = options.kinds.references = true;
  options.disabled_passes = std::move(passes);
  return options;
}

TEST(Passes, DisablingAPassRemovesItsEffect) {
  using testing::Contains;
  using testing::HasSubstr;
  using testing::Not;
  const Database db = make_pass_database();
  const auto discover_without = [&](std::vector<Pass> passes) {
    return discover_short_rules(db, make_options_without(std::move(passes)));
  };
  EXPECT_THAT(discover_without({}),
              testing::UnorderedElementsAre("zip -> city", "city -> state", HasSubstr("UNIQUE"),
                                            HasSubstr("REFERENCES")));
  EXPECT_THAT(discover_without({Pass::kCover}), Contains("zip -> state"));
  EXPECT_THAT(discover_without({Pass::kUniqueKeys}), Not(Contains(HasSubstr("UNIQUE"))));
  for (const Pass pass : {Pass::kInferredJoins, Pass::kReferences})
    EXPECT_THAT(discover_without({pass}), Not(Contains(HasSubstr("REFERENCES"))));
  EXPECT_THAT(discover_without({Pass::kLatticeSearch}),
              testing::UnorderedElementsAre(HasSubstr("UNIQUE"), HasSubstr("REFERENCES")));
}

TEST(Passes, CountsStayExactWithAnyTwoPassesDisabled) {
  const Database db = make_pass_database();
  Job job;
  for (std::size_t first = 0; first < kPassNames.size(); ++first) {
    for (std::size_t second = first; second < kPassNames.size(); ++second) {
      SCOPED_TRACE(testing::Message() << kPassNames[first] << ", " << kPassNames[second]);
      const DiscoverOptions options = make_options_without({Pass(first), Pass(second)});
      const Discovery result = discover(db, options, job);
      EXPECT_EQ(result.min_rows, 20);
      for (const FoundRule& found : result.rules)
        EXPECT_EQ(found.total.counts, measure_rule(db, found.rule, job));
    }
  }
}

}  // namespace
}  // namespace ree::test
