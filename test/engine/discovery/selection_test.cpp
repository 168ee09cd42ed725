// The rules that `reduce => true` keeps and drops, and the verdicts of explain().
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "ree/discovery/explain.h"
#include "support/generated.h"

namespace ree::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAreArray;

Rule make_dependency(const Database& db, const std::vector<std::string>& from,
                     const std::string& to) {
  const auto equal = [&](const std::string& name) {
    const ColumnId column = find_column(db, name).column;
    return Predicate::terms({Var{0}, column}, Op::kEq, {Var{1}, column});
  };
  Rule rule{{TableId{}, TableId{}}, {}, equal(to), {}};
  for (const std::string& name : from) rule.precondition.push_back(equal(name));
  return rule;
}

TEST(Selection, IndependentColumnsGiveNoRules) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    TestRandom random(seed);
    std::vector<std::pair<std::size_t, std::size_t>>
        shapes;  // values, and the percent of the first
    shapes.reserve(7);
    for (int column = 0; column < 7; ++column) {
      shapes.emplace_back(random.draw_from<std::size_t>({2, 3, 10, 50, 1000}),
                          random.draw_from<std::size_t>({0, 0, 60, 90, 97, 99}));
    }
    const auto rows = random.draw_from<std::size_t>({30, 200, 3000});
    const Database db = generate("a b c d e f g", rows, [&](std::size_t) {
      std::vector<std::size_t> row;
      row.reserve(shapes.size());
      for (const auto& [values, skew] : shapes)
        row.push_back(random.draw_percent(skew) ? 0 : random.draw_below(values));
      return row;
    });
    DiscoverOptions options;
    options.kinds.unequal = options.kinds.order = seed % 4 == 0 && rows < 1000;
    EXPECT_THAT(discover_short_rules(db, options), IsEmpty()) << "seed " << seed;
  }
}

TEST(Selection, CountsEachEntityAsOneObservation) {
  TestRandom random(1);
  std::vector<std::size_t> order(6);
  const Database db =
      generate("id customer month pay channel clerk product", 6000, [&](std::size_t row) {
        if (row == 0 || random.draw_below(20) == 0) {
          const std::size_t pay = random.draw_below(4);
          order = {row,
                   random.draw_below(40),
                   random.draw_below(12),
                   pay,
                   pay == 3 ? 0 : random.draw_below(3),
                   random.draw_below(7)};
        }
        std::vector<std::size_t> line = order;
        line.push_back(random.draw_below(300));
        return line;
      });
  std::vector<std::string> with_constants = discover_short_rules(db, {});
  std::erase_if(with_constants,
                [](const std::string& text) { return text.find('=') == std::string::npos; });
  EXPECT_THAT(with_constants, ElementsAre("pay = 3 -> channel = 0"));
}

TEST(Selection, ComparesSerialColumnsOnlyUnconditionally) {
  TestRandom random(1);
  const Database db = generate("id copy batch year amount low high", 4000, [&](std::size_t row) {
    const std::size_t low = 10000 + random.draw_below(500);
    return std::vector{row,
                       row + 20,
                       20000 + row / 100,
                       2000 + random.draw_below(20),
                       random.draw_below(4000),
                       low,
                       low + random.draw_below(30)};
  });
  DiscoverOptions options;
  options.kinds.order = true;
  EXPECT_THAT(discover_short_rules(db, options),
              testing::UnorderedElementsAre("id IS NOT NULL -> id <= copy",
                                            "low IS NOT NULL -> low <= high"));
}

TEST(Selection, RanksPlantedRulesFirst) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    TestRandom random(seed);
    const auto noisy = [&](std::size_t value, std::size_t limit) {
      return random.draw_percent(1) ? random.draw_below(limit) : value;
    };
    const Database db =
        generate("zip city x y sum country code street kind flag skewed", 8000, [&](std::size_t) {
          const std::size_t zip = random.draw_below(300);
          const std::size_t x = random.draw_below(12);
          const std::size_t y = random.draw_below(12);
          const std::size_t country = random.draw_below(5);
          const std::size_t code = random.draw_below(80);
          const std::size_t kind = random.draw_below(8);
          return std::vector{zip,
                             100 + noisy(zip % 40, 40),
                             x,
                             y,
                             200 + noisy((x + y) % 12, 12),
                             country,
                             code,
                             300 + noisy(country == 0 ? code / 2 : random.draw_below(40), 40),
                             kind,
                             400 + noisy(kind == 3 ? 1 : random.draw_below(4), 4),
                             random.draw_percent(95) ? 500 : 500 + random.draw_below(9)};
        });
    const std::vector<std::string> planted{"zip -> city",
                                           "x AND y -> sum",
                                           "x AND sum -> y",
                                           "y AND sum -> x",
                                           "country = 0 AND t1.country = 0 AND code -> street",
                                           "kind = 3 -> flag = 401"};
    std::vector<std::string> found = discover_short_rules(db, {});
    ASSERT_GE(found.size(), planted.size());
    found.resize(planted.size());
    EXPECT_THAT(found, UnorderedElementsAreArray(planted)) << "seed " << seed;
  }
}

// zip gives the state exactly, but the city only nearly, and the city the state only nearly.
Database make_address_database() {
  TestRandom random(1);
  return generate("zip city state area noise", 6000, [&](std::size_t) {
    const std::size_t zip = random.draw_below(200);
    const std::size_t city = random.draw_below(1000) < 15 ? random.draw_below(50) : zip / 4;
    return std::vector{zip, 1000 + city, 2000 + zip / 20, 3000 + zip / 100,
                       random.draw_percent(96) ? 0 : random.draw_below(5)};
  });
}

TEST(Selection, AnExactRuleStaysBesideApproximateOnesThatImplyIt) {
  EXPECT_THAT(
      discover_short_rules(make_address_database(), {}),
      UnorderedElementsAreArray({"zip -> state", "state -> area", "zip -> city", "city -> state"}));
}

TEST(Selection, ColumnsThatDetermineEachOtherDoNotMultiplyTheOutput) {
  TestRandom random(2);
  const Database db = generate("a a2 a3 b c", 3000, [&](std::size_t) {
    const std::size_t a = random.draw_below(9);
    const std::size_t b = random.draw_below(9);
    return std::vector{a, 10 + a, 20 + a, 30 + b, 40 + (a * b + b) % 5};
  });
  const std::vector<std::string> found = discover_short_rules(db, {});
  EXPECT_THAT(found, Contains("a AND b -> c"));
  EXPECT_EQ(
      std::ranges::count_if(
          found, [](const std::string& text) { return text.find("a2") != std::string::npos; }),
      2);
}

TEST(Selection, RejectsARuleSupportedByOneGroup) {
  TestRandom random(3);
  const Database db = generate("name a b", 10000, [&](std::size_t row) {
    return row < 50 ? std::vector<std::size_t>{0, 1, 2}
                    : std::vector{row, 10 + random.draw_below(20), 40 + random.draw_below(20)};
  });
  DiscoverOptions exact;
  exact.reduce = false;
  EXPECT_THAT(discover_short_rules(db, exact), Contains("name -> a"));
  EXPECT_THAT(discover_short_rules(db, {}), Each(Not(HasSubstr("name"))));
}

TEST(Selection, CountsDuplicateRowsAsOneObservation) {
  for (const std::size_t copies : {2, 10, 30}) {
    const Database db = generate("id a b c d e", 3000, [&](std::size_t row) {
      TestRandom random(row / copies);
      return std::vector{row,
                         10000 + random.draw_below(40),
                         20000 + random.draw_below(60),
                         30000 + random.draw_below(90),
                         40000 + random.draw_below(5),
                         50000 + random.draw_below(3)};
    });
    for (const std::string& text : discover_short_rules(db, {}))
      ADD_FAILURE() << copies << " copies: " << text;
  }
}

TEST(Selection, RejectsRulesSupportedByDuplicates) {
  for (const std::size_t repeated : {40, 400, 1500}) {
    const Database db = generate("id a b c d e f g zone", 4000 + repeated, [&](std::size_t row) {
      TestRandom random(row % 4000);
      std::vector cells{row};
      for (const std::size_t values : {100, 100, 100, 100, 30, 10, 3})
        cells.push_back(10000 * cells.size() + random.draw_below(values));
      cells.push_back((cells[1] + cells[5]) % 50);
      return cells;
    });
    const std::vector<std::string> texts = discover_short_rules(db, {});
    EXPECT_THAT(texts, Contains("a AND e -> zone"));
    EXPECT_THAT(texts, Each(HasSubstr("zone"))) << repeated;
    EXPECT_LE(texts.size(), 3) << testing::PrintToString(texts);
  }
}

TEST(Selection, KeepsADependencyWhoseDuplicatesAreExpected) {
  TestRandom random(5);
  const Database db = generate("x y sum", 1000, [&](std::size_t) {
    const std::size_t x = random.draw_below(10);
    const std::size_t y = random.draw_below(10);
    return std::vector{x, 100 + y, 200 + (x + y) % 10};
  });
  EXPECT_THAT(discover_short_rules(db, {}), Contains("x AND y -> sum"));
}

TEST(Selection, KeepsARuleOnAllNonUniqueColumns) {
  const Database db = generate("id state county office", 9000, [](std::size_t row) {
    const std::size_t state = row % 300 / 6;
    const std::size_t county = (3 * state + row % 6) % 160;
    return std::vector{row, 10000 + state, 20000 + county,
                       30000 + mix_bits(1000 * state + county) % 300};
  });
  EXPECT_THAT(discover_short_rules(db, {}), Contains("state AND county -> office"));
}

TEST(Selection, KeepsANoisyDependencyOnASkewedColumn) {
  TestRandom random(6);
  const Database db = generate("store foreign", 4000, [&](std::size_t) {
    const std::size_t store = random.draw_below(200);
    return std::vector<std::size_t>{store, (store < 8) != random.draw_percent(1) ? 1001U : 1000U};
  });
  EXPECT_THAT(discover_short_rules(db, {}), Contains("store -> foreign"));
}

TEST(Explain, ReturnsEachVerdict) {
  const Database db = make_address_database();
  Job job;
  const auto explanation = [&](const Rule& rule, const DiscoverOptions& options = {}) {
    return explain(db, options, rule, job);
  };
  EXPECT_EQ(explanation(make_dependency(db, {"zip"}, "city")).verdict, "found");
  EXPECT_EQ(explanation(make_dependency(db, {"state"}, "zip")).verdict, "unconfident");
  EXPECT_EQ(explanation(make_dependency(db, {"zip"}, "noise")).verdict, "chance");

  const Explanation implied = explanation(make_dependency(db, {"zip"}, "area"));
  EXPECT_EQ(implied.verdict, "implied");
  EXPECT_THAT(implied.because, ElementsAre(make_dependency(db, {"zip"}, "state"),
                                           make_dependency(db, {"state"}, "area")));

  DiscoverOptions options;
  options.min_support = 1e6;
  EXPECT_EQ(explanation(make_dependency(db, {"zip"}, "city"), options).verdict, "infrequent");
  options = {};
  options.excluded = {find_column(db, "city")};
  EXPECT_EQ(explanation(make_dependency(db, {"zip"}, "city"), options).verdict, "not searched");
}

TEST(Explain, ReportsADominatedRuleAsOutranked) {
  TestRandom random(4);
  const Database db = generate("a b c kind code goal", 20000, [&](std::size_t) {
    const std::size_t kind = random.draw_below(20);
    const std::size_t code = random.draw_below(30);
    const std::size_t goal = kind == 0 ? code / 3 : random.draw_below(10);
    const auto finer = [&] { return 100 + goal * 20 + random.draw_below(20); };
    return std::vector{finer(), 1000 + finer(), 2000 + finer(), kind, 50 + code, 5000 + goal};
  });
  Rule rule = make_dependency(db, {"code"}, "goal");
  const ColumnRef kind = find_column(db, "kind");
  Value zero{1};
  while (get_cell(db, kind, zero) != Cell{0}) ++zero;
  for (const Var var : {Var{0}, Var{1}})
    rule.precondition.push_back(Predicate::with_constant({var, kind.column}, Op::kEq, zero));
  Job job;
  EXPECT_EQ(explain(db, {}, rule, job).verdict, "outranked");
  DiscoverOptions fewer;
  fewer.excluded = {find_column(db, "c")};
  EXPECT_EQ(explain(db, fewer, rule, job).verdict, "found");
}

}  // namespace
}  // namespace ree::test
