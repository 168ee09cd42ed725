// Compares the measured recall of each sampler with the requested one, on rules at the thresholds.
#include <gtest/gtest.h>

#include <format>

#include "support/generated.h"

namespace ree::test {
namespace {

constexpr std::size_t kRowCount = 2000;
constexpr std::size_t kRuleCount = 6;
constexpr std::size_t kRuleRows = 300;
constexpr std::uint64_t kSeedCount = 20;

// Each rule k<i> -> v<i> has kRuleRows rows in groups of two, a tenth of which violate it. Its
// other rows have unique values. The noise columns give walks and neighborhoods other edges.
Database make_table_of_borderline_rules() {
  std::string columns = "noise1 noise2";
  for (std::size_t i = 0; i < kRuleCount; ++i) columns += std::format(" k{0} v{0}", i);
  return generate(columns, kRowCount, [](std::size_t row) {
    std::vector<std::size_t> cells{mix_bits(row) % 700, mix_bits(row + kRowCount) % 40};
    for (std::size_t i = 0; i < kRuleCount; ++i) {
      const std::size_t index = (row + i * kRuleRows) % kRowCount;
      const std::size_t key = index < kRuleRows ? index / 2 : index;
      const bool is_violation = index < kRuleRows && index % 20 == 0;
      cells.insert(cells.end(), {key, is_violation ? kRowCount + key : key});
    }
    return cells;
  });
}

class Recall : public testing::TestWithParam<Sampling> {
 protected:
  Recall() {
    options_.kinds = {.equal = true};
    options_.reduce = false;
    options_.max_predicates = 1;
    options_.min_support = options_.min_rows = kRuleRows * 9 / 10;
    for (std::size_t i = 0; i < kRuleCount; ++i) {
      options_.preconditions.emplace_back(find_column(db_, std::format("k{}", i)));
      options_.consequences.emplace_back(find_column(db_, std::format("v{}", i)));
    }
    for (const char* name : {"noise1", "noise2"})
      options_.preconditions.emplace_back(find_column(db_, name));
    options_.sampling = GetParam();
  }

  struct Measurement {
    double recall = 0;
    double sampled_fraction = 0;  // of the table, in all rounds together
  };

  Measurement measure_recall(double requested) {
    options_.recall = requested;
    Measurement measured;
    Job job;
    for (options_.seed = 0; options_.seed < kSeedCount; ++options_.seed) {
      const Discovery discovery = discover(db_, options_, job);
      EXPECT_EQ(discovery.exhaustive, requested == 1);
      measured.recall += static_cast<double>(discovery.rules.size()) / (kRuleCount * kSeedCount);
      measured.sampled_fraction =
          discovery.sample.ratio * static_cast<double>(discovery.sample.rounds);
    }
    return measured;
  }

  Database db_ = make_table_of_borderline_rules();
  DiscoverOptions options_;
};

TEST_P(Recall, ReachesTheRequestedValueAndRisesWithIt) {
  std::vector<Measurement> measured;
  for (const double requested : {0.3, 0.7, 0.95}) {
    measured.push_back(measure_recall(requested));
    EXPECT_GE(measured.back().recall, requested);
  }
  EXPECT_LT(measured[0].recall, measured[2].recall);
  EXPECT_LT(measured[0].sampled_fraction, measured[1].sampled_fraction);
  EXPECT_LT(measured[1].sampled_fraction, measured[2].sampled_fraction);
  EXPECT_NEAR(measure_recall(1).recall, 1, 1e-9);
}

TEST_P(Recall, ChoosesTheOtherArgumentIfRatioOrRoundsIsGiven) {
  options_.sample_ratio = 0.08;
  EXPECT_GE(measure_recall(0.9).recall, 0.9);
  options_.sample_ratio.reset();
  options_.rounds = 3;
  EXPECT_GE(measure_recall(0.9).recall, 0.9);
}

INSTANTIATE_TEST_SUITE_P(Samplers, Recall,
                         testing::Values(Sampling::kGroups, Sampling::kWalk, Sampling::kBfs,
                                         Sampling::kUniform));

}  // namespace
}  // namespace ree::test
