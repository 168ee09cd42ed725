// The statistical models of monitoring, against simulations and known values.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "monitoring/forecast.h"
#include "ree/common/error.h"
#include "ree/monitoring/violation_model.h"
#include "ree/monitoring/watch_state.h"

namespace ree::monitoring {
namespace {

// With a = b = 1, each count from 0 to n is equally likely.
TEST(ViolationModel, TailOfTheUniformCase) {
  EXPECT_NEAR(compute_tail_probability({0.5, 0.5}, {8, 9}), 0.2, 1e-9);
  EXPECT_EQ(find_alarm_threshold({0.5, 0.5}, 9, 0.25), 8);
  EXPECT_EQ(find_alarm_threshold({0.5, 0.5}, 9, 0.01), 10);
}

TEST(ViolationModel, BacktestKeepsItsFalseAlarmRateOnOverdispersedLoads) {
  std::mt19937_64 random(1);
  const auto draw_load = [&] {
    const double rate = std::gamma_distribution<double>(2, 0.01)(random);
    return ViolationCount{static_cast<double>(std::binomial_distribution<int>(1000, rate)(random)),
                          1000};
  };
  int alarm_count = 0;
  for (int table = 0; table < 100; ++table) {
    std::vector<ViolationCount> loads(48);
    std::ranges::generate(loads, draw_load);
    const RuleBacktest backtest = backtest_rule(loads, 0.01);
    ASSERT_TRUE(backtest.is_useful);
    EXPECT_LT(compute_tail_probability(backtest.model, {200, 1000}), 0.01);
    for (int night = 0; night < 100; ++night)
      alarm_count += compute_tail_probability(backtest.model, draw_load()) < 0.01 ? 1 : 0;
  }
  EXPECT_LE(alarm_count, 130);  // three standard deviations above 1% of 10,000
}

TEST(ViolationModel, BacktestDropsARuleThatWholeLoadsBreak) {
  std::vector<ViolationCount> loads(20, {0, 100});
  loads[7] = loads[15] = {100, 100};
  EXPECT_FALSE(backtest_rule(loads, 1e-4).is_useful);
}

TEST(Forecast, FollowsATrendWithAWeeklyPattern) {
  const auto get_value = [](int day) { return 0.004 * day - (day % 7 >= 5 ? 1 : 0); };
  std::vector<Observation> history;
  history.reserve(40);
  for (int day = 0; day < 40; ++day) history.push_back({get_value(day), 1e-4, day % 7});
  const Forecast forecast = forecast_next(history, 40 % 7);
  const double limit = forecast.get_limit(1e-4, 0.001);
  EXPECT_LT(std::abs(forecast.get_deviation(get_value(40))), limit);
  EXPECT_GT(std::abs(forecast.get_deviation(get_value(39))), limit);
}

TEST(WatchState, RoundTripsAndRejectsTruncatedInput) {
  WatchState state;
  state.table.columns.resize(1);
  state.table.columns[0][2] = {0.25, 0.5, 7};
  state.values = {{{{3, 0.5F}}, {}, {}, 10}};
  state.time_dependences = {TimeDependence::kPeriod};
  state.totals = {{UINT64_MAX, 3}};
  state.volumes = {{LoadKind::kRecent, -1, 100}};
  state.open_findings = {{Metric::kNullRate, 0, "unusual", "is NULL", 0, {1, 1, 900}}};
  const std::string bytes = serialize_state(state);
  const WatchState copy = deserialize_state(bytes, 1);
  EXPECT_EQ(serialize_state(copy), bytes);
  EXPECT_EQ(copy.volumes.at(0).phase, -1);
  EXPECT_EQ(copy.open_findings.at(0).row_hashes, state.open_findings[0].row_hashes);
  EXPECT_THROW(deserialize_state(bytes, 2), Error);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(deserialize_state(bytes.substr(0, size), 1), Error);
}

}  // namespace
}  // namespace ree::monitoring
