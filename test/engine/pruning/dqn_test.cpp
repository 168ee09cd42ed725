// Compares discovery with and without pruning.
#include <gmock/gmock.h>

#include <algorithm>

#include "discovery/candidates/space_builder.h"
#include "discovery/strategy.h"
#include "ree/rule/deparse.h"
#include "support/generated.h"

namespace ree::test {
namespace {

// `sum` depends on a, b and c but on no two of them, and `flag` is 1 where all three are 0. Each of
// p, q and r depends on two columns, which gives the model training examples.
RawTable make_table_with_long_rules(std::size_t rows) {
  TestRandom random(7);
  return generate_table("r", "a b c sum flag u v w p q r", rows, [&](std::size_t) {
    const auto noisy = [&](std::size_t value, std::size_t limit) {
      return random.draw_percent(1) ? random.draw_below(limit) : value % limit;
    };
    const std::size_t a = random.draw_below(4);
    const std::size_t b = random.draw_below(4);
    const std::size_t c = random.draw_below(4);
    const std::size_t u = random.draw_below(150);
    const std::size_t v = random.draw_below(150);
    const std::size_t w = random.draw_below(150);
    const std::size_t flag = a + b + c == 0 ? 1 : random.draw_below(3);
    return std::vector{a,
                       b,
                       c,
                       noisy(a + b + c, 4),
                       flag,
                       u,
                       v,
                       w,
                       noisy(u + a, 150),
                       noisy(v + b, 150),
                       noisy(w + c, 150)};
  });
}

struct PrunedDiscovery {
  Discovery discovery;
  std::vector<std::string> patterns;
};

PrunedDiscovery discover_pruned(const Database& db, DiscoverOptions options, Pruning pruning,
                                int threads = 1) {
  Job job({.threads = threads, .interrupted = nullptr, .progress = {}});
  options.pruning = pruning;
  PrunedDiscovery result{discover(db, options, job), {}};
  for (const FoundRule& found : result.discovery.rules) {
    const Rule& rule = found.rule;
    if (rule.tableau.empty()) result.patterns.push_back(format_short_rule(db, rule));
    for (const auto& pattern : rule.tableau)
      result.patterns.push_back(format_short_rule(db, instantiate(rule, pattern)));
  }
  return result;
}

class LearnedPruning : public testing::Test {
 protected:
  RawTable table_ = make_table_with_long_rules(12'000);
  Database db_ = make_database({table_});
};

TEST_F(LearnedPruning, KeepsRulesWhoseParentsAreUncorrelated) {
  const PrunedDiscovery full = discover_pruned(db_, {}, Pruning::kNone);
  const PrunedDiscovery dqn = discover_pruned(db_, {}, Pruning::kDqn);
  EXPECT_THAT(full.patterns, testing::IsSupersetOf({"a AND b AND c -> sum",
                                                    "a = 0 AND b = 0 AND c = 0 -> flag = 1"}));
  EXPECT_EQ(dqn.patterns, full.patterns);
  EXPECT_LT(dqn.discovery.candidates_counted, full.discovery.candidates_counted * 3 / 4);
  EXPECT_EQ(dqn.discovery.pruning, Pruning::kDqn);
  EXPECT_FALSE(dqn.discovery.exhaustive);
}

TEST(LearnedPruningUnequal, FindsTheSameRulesWithFarLessCounting) {
  TestRandom random(3);
  const Database db = generate("x y parity u v w", 3000, [&](std::size_t) {
    const std::size_t x = random.draw_below(2);
    const std::size_t y = random.draw_below(2);
    return std::vector{
        x, y, x ^ y, random.draw_below(3), random.draw_below(4), random.draw_below(5)};
  });
  DiscoverOptions options;
  options.kinds = {.equal = true, .unequal = true};
  options.reduce = false;
  const PrunedDiscovery full = discover_pruned(db, options, Pruning::kNone);
  const PrunedDiscovery dqn = discover_pruned(db, options, Pruning::kDqn);
  EXPECT_THAT(full.patterns, testing::Contains(testing::HasSubstr("<>")));
  EXPECT_EQ(dqn.patterns, full.patterns);
  EXPECT_LT(dqn.discovery.candidates_counted, full.discovery.candidates_counted / 2);
}

TEST_F(LearnedPruning, DependsNeitherOnThreadsNorOnTheOrderOfRows) {
  const PrunedDiscovery first = discover_pruned(db_, {}, Pruning::kDqn);
  std::ranges::reverse(table_.rows);
  const PrunedDiscovery second = discover_pruned(make_database({table_}), {}, Pruning::kDqn, 3);
  EXPECT_EQ(second.patterns, first.patterns);
  EXPECT_EQ(second.discovery.candidates_counted, first.discovery.candidates_counted);
  EXPECT_TRUE(second.discovery.pruning_model == first.discovery.pruning_model);
}

TEST_F(LearnedPruning, ReusesItsModelUntilTheTableHasChangedTooMuch) {
  const PrunedDiscovery first = discover_pruned(db_, {}, Pruning::kDqn);
  DiscoverOptions options;
  options.pruning_model = first.discovery.pruning_model;
  const PrunedDiscovery again = discover_pruned(db_, options, Pruning::kDqn);
  EXPECT_EQ(again.patterns, first.patterns);
  EXPECT_EQ(again.discovery.candidates_counted, first.discovery.candidates_counted);
  EXPECT_TRUE(again.discovery.pruning_model.empty());
  const auto retrains = [&](std::size_t rows) {
    const Database db = make_database({make_table_with_long_rules(rows)});
    return !discover_pruned(db, options, Pruning::kDqn).discovery.pruning_model.empty();
  };
  EXPECT_FALSE(retrains(11'000));
  EXPECT_TRUE(retrains(6'000));
}

TEST_F(LearnedPruning, TheProbeAloneTrainsNoModel) {
  const PrunedDiscovery full = discover_pruned(db_, {}, Pruning::kNone);
  const PrunedDiscovery probe = discover_pruned(db_, {}, Pruning::kProbe);
  EXPECT_EQ(probe.patterns, full.patterns);
  EXPECT_LT(probe.discovery.candidates_counted, full.discovery.candidates_counted);
  EXPECT_TRUE(probe.discovery.pruning_model.empty());
}

TEST_F(LearnedPruning, TheBaselinesPruneAsMuchAndKeepTheDecisionsOfTheProbe) {
  const PrunedDiscovery dqn = discover_pruned(db_, {}, Pruning::kDqn);
  for (const Pruning baseline : {Pruning::kGain, Pruning::kRandom}) {
    const PrunedDiscovery other = discover_pruned(db_, {}, baseline);
    const auto expected = static_cast<double>(dqn.discovery.candidates_pruned);
    EXPECT_NEAR(static_cast<double>(other.discovery.candidates_pruned), expected, expected / 20);
    // The probe finds these significant, so no baseline may prune them.
    EXPECT_THAT(other.patterns, testing::IsSupersetOf({"a AND b AND c -> sum",
                                                       "a = 0 AND b = 0 AND c = 0 -> flag = 1"}));
  }
}

TEST_F(LearnedPruning, AutoPrunesOnlyALongSearchForReducedRules) {
  const auto get_choice = [](const Database& db, std::size_t max_predicates, bool reduce) {
    DiscoverOptions options;
    options.pruning = Pruning::kAuto;
    options.max_predicates = max_predicates;
    options.reduce = reduce;
    Job job;
    const Problem problem(db, options);
    return choose_pruning(problem, build_space(problem, job));
  };
  TestRandom random(1);
  std::string columns = "c0";
  for (int c = 1; c < 40; ++c) columns += " c" + std::to_string(c);
  const Database wide = generate(columns, 10'000, [&](std::size_t) {
    std::vector<std::size_t> row(40);
    for (std::size_t& cell : row) cell = random.draw_below(200);
    return row;
  });
  EXPECT_EQ(get_choice(db_, 4, true), Pruning::kNone);
  EXPECT_EQ(get_choice(wide, 2, true), Pruning::kNone);
  EXPECT_EQ(get_choice(wide, 4, true), Pruning::kDqn);
  const Database few_rows =
      generate(columns, 2000, [&](std::size_t row) { return std::vector(40, row % 200); });
  EXPECT_EQ(get_choice(few_rows, 4, true), Pruning::kGlance);
  EXPECT_EQ(get_choice(wide, 4, false), Pruning::kNone);
}

// On tables this small the sample is the whole table. The counts of unpruned rules must be exact.
TEST(LearnedPruningSmall, ReturnsExactCountsWithEveryKindOfPredicate) {
  TestRandom random(get_first_seed());
  std::size_t checked = 0;
  for (std::size_t round = 0; round < 24; ++round) {
    const Database db = generate("a b c d e", round * 9, [&](std::size_t) {
      const std::size_t a = random.draw_below(3);
      const std::size_t b = random.draw_below(3);
      const std::size_t c = random.draw_below(2);
      return std::vector{a, b, c, (a + b + c) % 3, a == 0 ? b : random.draw_below(4)};
    });
    DiscoverOptions options;
    options.kinds.unequal = round % 3 == 1;
    options.kinds.one_sided = options.kinds.order = round % 3 == 2;
    options.reduce = round % 2 == 0;
    Job job;
    for (const FoundRule& found : discover_pruned(db, options, Pruning::kDqn).discovery.rules) {
      ASSERT_EQ(found.total.counts, measure_rule(db, found.rule, job))
          << deparse_rule(db, found.rule);
      ++checked;
    }
  }
  EXPECT_GT(checked, 50);
}

}  // namespace
}  // namespace ree::test
