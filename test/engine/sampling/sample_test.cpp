// Sampling may lose rules, but must not add a rule or change a count.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "ree/rule/deparse.h"
#include "ree/sampling/samplers.h"
#include "support/generated.h"

namespace ree::test {
namespace {

constexpr std::array kSamplers{Sampling::kGroups, Sampling::kWalk, Sampling::kBfs,
                               Sampling::kUniform};

std::map<std::string, Counts> discover_patterns(const Database& db, const DiscoverOptions& options,
                                                int threads = 1) {
  Job job({.threads = threads, .interrupted = nullptr, .progress = {}});
  std::map<std::string, Counts> patterns;
  for (const FoundRule& found : discover(db, options, job).rules) {
    if (found.patterns.empty()) patterns[format_short_rule(db, found.rule)] = found.total.counts;
    for (std::size_t i = 0; i < found.patterns.size(); ++i) {
      patterns[format_short_rule(db, instantiate(found.rule, found.rule.tableau[i]))] =
          found.patterns[i].counts;
    }
  }
  return patterns;
}

TEST(Sampling, GivesTheBoundsOfThePapersExampleFive) {
  const SampleBounds bounds = get_sample_bounds(100, 0.9, 0.1, 0.9);
  EXPECT_EQ(bounds.min_support, 2);
  EXPECT_EQ(bounds.rounds, 6);
  EXPECT_NEAR(bounds.min_confidence, 0.86, 0.005);
}

// The samples are small enough to misestimate confidence, which confirmation must correct.
TEST(Sampling, AddsNoRuleAndChangesNoCount) {
  std::size_t found = 0;
  std::size_t lost = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    TestRandom random(seed);
    RawTables tables{make_random_table(random, "r", random.draw_between(60, 300), 5)};
    DiscoverOptions options;
    options.reduce = false;
    options.kinds.unequal = seed % 5 == 1;
    options.kinds.one_sided = seed % 5 == 2;
    options.max_predicates = seed % 5 == 1 || seed % 5 == 2 ? 2 : 3;
    if (seed % 5 == 3) options.max_variables = 3;
    const Database db = make_database(tables);
    const auto exact = discover_patterns(db, options);
    options.sampling = kSamplers.at(seed % kSamplers.size());
    options.sample_ratio = 0.2;
    options.rounds = 1 + seed % 2;
    const auto sampled = discover_patterns(db, options);
    for (const auto& [text, counts] : sampled) {
      ASSERT_TRUE(exact.contains(text) && exact.at(text) == counts)
          << "seed " << seed << ": " << text;
    }
    found += sampled.size();
    lost += exact.size() - sampled.size();

    random.shuffle(tables[0].rows);
    ASSERT_EQ(discover_patterns(make_database(tables), options, 3), sampled) << "seed " << seed;
  }
  EXPECT_GT(found, 500);
  EXPECT_GT(lost, 0);
}

TEST(Sampling, GroupsKeepARuleOfFewPairsThatAUniformSampleLoses) {
  TestRandom random(1);
  const Database db = generate("twin value other", 40000, [&](std::size_t row) {
    const std::size_t twin = row < 4000 ? row / 2 : row;
    return std::vector{twin, 100000 + mix_bits(twin) % 50, 200000 + random.draw_below(9)};
  });
  DiscoverOptions options;
  options.sample_ratio = 0.02;
  options.rounds = 1;
  options.sampling = Sampling::kGroups;
  EXPECT_THAT(discover_short_rules(db, options), testing::ElementsAre("twin -> value"));
  options.sampling = Sampling::kWalk;
  EXPECT_THAT(discover_short_rules(db, options), testing::ElementsAre("twin -> value"));
  options.sampling = Sampling::kUniform;
  options.sample_ratio = 0.005;
  EXPECT_THAT(discover_short_rules(db, options), testing::IsEmpty());
}

TEST(Sampling, RecoversPatternsWhoseConstantsTheSampleLacks) {
  TestRandom random(2);
  // Kind 0 is common, and kinds 1 to 20 have five rows each. The rest say nothing of `size`.
  const Database db = generate("kind size", 4000, [&](std::size_t row) {
    if (row < 100) return std::vector{1 + row / 5, 101 + row / 5};
    return row < 2000 ? std::vector<std::size_t>{0, 100}
                      : std::vector<std::size_t>{50, 200 + random.draw_below(9)};
  });
  DiscoverOptions options;
  options.kinds = {.constant = true};
  options.reduce = false;
  options.min_rows = 5;
  options.consequences = {find_column(db, "size")};
  const auto exact = discover_patterns(db, options);
  ASSERT_EQ(exact.size(), 21);

  // About 40 rows, one of which is of a rare kind.
  options.sampling = Sampling::kUniform;
  options.sample_ratio = 0.01;
  options.rounds = 1;
  EXPECT_EQ(discover_patterns(db, options), exact);
  options.recover = false;
  EXPECT_THAT(discover_patterns(db, options),
              testing::ElementsAre(testing::Key("kind = 0 -> size = 100")));
}

TEST(Sampling, SamplesDuplicateRowsIndependently) {
  const Database db = generate("a", 10000, [](std::size_t row) { return std::vector{row % 2}; });
  Job job;
  EXPECT_NEAR(
      static_cast<double>(sample_uniformly(RowSamplingKeys(db.tables[0], job), 0.1, 1, job).size()),
      1000, 120);
}

}  // namespace
}  // namespace ree::test
