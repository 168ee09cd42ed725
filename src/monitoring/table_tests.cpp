#include "monitoring/table_tests.h"

#include <algorithm>
#include <chrono>

#include "monitoring/forecast.h"
#include "monitoring/parameters.h"
#include "ree/monitoring/sentences.h"

namespace ree::monitoring {
namespace {

constexpr int kWeekLength = 7;
constexpr const auto& kVolume = kMonitoring.volume;

std::string format_day(double day) {
  const std::chrono::year_month_day date = to_calendar_date(day);
  return std::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()});
}

struct VolumeTest {
  double expected;
  int direction;  // -1 if there are too few rows, 1 if too many, and otherwise 0
};

struct VolumeForecast : Forecast {
  bool is_regular = false;  // the loads vary far less than Poisson counts, as with a row per store
};

// `series` has the logarithms of row counts.
bool is_regular(std::span<const Observation> series) {
  if (series.size() < kVolume.regular_load_count) return false;
  const auto [low, high] =
      std::ranges::minmax(series.last(kVolume.regular_load_count), {}, &Observation::value);
  const double row_count = std::exp(low.value);
  return row_count >= kVolume.min_regular_rows &&
         std::exp(high.value) - row_count <= kVolume.max_regular_range * std::sqrt(row_count);
}

// Forecasts on the logarithmic scale, with Poisson noise. With `is_daily`, it forecasts the rows
// for each day of arrival. Returns nullopt if too few loads are comparable.
std::optional<VolumeForecast> forecast_row_count(std::span<const VolumeEntry> history,
                                                 const VolumeEntry& load, bool is_daily) {
  const auto observe = [&](const VolumeEntry& entry) {
    return Observation{std::log(entry.row_count / (is_daily ? entry.day_count : 1)),
                       1 / entry.row_count, entry.phase};
  };
  // If each load so far was one day, the days of the backtest are loads too.
  const bool is_nightly = std::ranges::contains(history, load.kind, &VolumeEntry::kind) &&
                          std::ranges::all_of(history, [](const VolumeEntry& entry) {
                            return entry.row_count == 0 || entry.day_count == 1;
                          });
  std::vector<Observation> series;
  for (const VolumeEntry& entry : history) {
    if (entry.row_count > 0 &&
        (is_daily ? entry.day_count > 0 : is_nightly || entry.kind == load.kind))
      series.push_back(observe(entry));
  }
  if (series.size() < kVolume.min_checked_loads || (is_daily && load.day_count == 0))
    return std::nullopt;
  return VolumeForecast{forecast_next(series, load.phase), is_regular(series)};
}

// The significant change in the logarithm, for a load of `row_count` rows.
double get_volume_limit(const VolumeForecast& forecast, double row_count, double alpha) {
  return std::max(std::log(kVolume.min_factor),
                  forecast.is_regular ? 0 : forecast.get_limit(1 / row_count, alpha));
}

// A second lower bound, since the logarithm's variance overstates the noise of a very small count.
double get_poisson_bound(const Forecast& forecast, double expected, double alpha) {
  return expected * std::exp(-forecast.get_limit(1 / expected, alpha)) - 3 * std::sqrt(expected);
}

std::optional<VolumeTest> test_row_count(std::span<const VolumeEntry> history,
                                         const VolumeEntry& load, bool is_daily, double alpha) {
  const std::optional<VolumeForecast> forecast = forecast_row_count(history, load, is_daily);
  if (!forecast) return std::nullopt;
  const double day_count = is_daily ? load.day_count : 1;
  const double expected = std::exp(forecast->expected) * day_count;
  const double deviation = forecast->get_deviation(std::log(load.row_count / day_count));
  const double limit = get_volume_limit(*forecast, std::min(expected, load.row_count), alpha);
  const bool is_far_below = deviation < -std::log(kVolume.min_factor) &&
                            load.row_count < get_poisson_bound(*forecast, expected, alpha);
  return VolumeTest{expected, deviation > limit ? 1 : deviation < -limit || is_far_below ? -1 : 0};
}

// Fails only if no comparison accepts the load: by its days, or as up to `max_loads` usual loads.
std::optional<VolumeTest> find_volume_anomaly(std::span<const VolumeEntry> history,
                                              const VolumeEntry& load, int max_loads,
                                              double alpha) {
  std::optional<VolumeTest> anomaly = test_row_count(history, load, true, alpha);
  if (anomaly && anomaly->direction == 0) return std::nullopt;
  for (int count = std::min(max_loads, kWeekLength); count >= 1; --count) {
    VolumeEntry part = load;
    part.row_count /= count;
    const std::optional<VolumeTest> test = test_row_count(history, part, false, alpha);
    if (!test) break;
    if (test->direction == 0) return std::nullopt;
    if (count == 1 && !anomaly) anomaly = test;
  }
  return anomaly;
}

// The longest run of days without a row.
double get_max_gap(std::span<const VolumeEntry> volumes) {
  double max_gap = 1;
  double gap = 1;
  for (const VolumeEntry& entry : volumes) {
    gap = entry.row_count == 0 ? gap + 1 : 1;
    max_gap = std::max({max_gap, gap, entry.interval_days});
  }
  return max_gap;
}

}  // namespace

std::chrono::year_month_day to_calendar_date(double day) {
  namespace chrono = std::chrono;
  constexpr double kMaxDays = 1e6;
  return chrono::sys_days(chrono::year(2000) / 1 / 1) +
         chrono::days(std::lround(std::floor(std::clamp(day, -kMaxDays, kMaxDays))));
}

int get_weekday(double day) {
  return static_cast<int>(std::floor(day) - kWeekLength * std::floor(day / kWeekLength));
}

ArrivalSummary summarize_arrivals(const Sample& sample, double previous_newest, double now) {
  ArrivalSummary summary;
  const SampleColumn* calendar = sample.get_calendar();
  std::vector<double> times;
  for (std::size_t i = 0; calendar != nullptr && i < sample.rows.size(); ++i) {
    if (const double time = calendar->get_number(sample.rows[i]); !std::isnan(time))
      times.push_back(time);
  }
  if (times.empty()) return summary;
  const double high = get_quantile(times, 0.99);
  double limit = high + std::max(kMonitoring.backtest.max_time_gap_days,
                                 2 * (high - get_quantile(times, 0.9)));
  if (high <= now + 1) limit = std::min(limit, now + 1);
  std::map<double, double> rows_by_day;
  summary.newest = -HUGE_VAL;
  for (const double time : times) {
    if (time > limit) continue;
    summary.newest = std::max(summary.newest, time);
    summary.later_rows += time > previous_newest ? sample.weight : 0;
    ++rows_by_day[std::floor(time)];
  }
  // A few late or early rows neither continue a day nor start one.
  const double min_rows = static_cast<double>(times.size()) /
                          static_cast<double>(rows_by_day.size()) *
                          kVolume.max_irregular_empty_share;
  summary.is_aligned =
      rows_by_day[std::floor(previous_newest < HUGE_VAL ? previous_newest : 0)] <= min_rows;
  for (const auto& [day, row_count] : rows_by_day)
    summary.later_days += day > previous_newest && row_count > min_rows ? 1 : 0;
  return summary;
}

void add_volume(WatchState& state, const VolumeEntry& entry) {
  state.volumes.push_back(entry);
  if (state.volumes.size() > kMonitoring.history.max_volume_count)
    state.volumes.erase(state.volumes.begin());
}

PassingRange get_passing_volumes(std::span<const VolumeEntry> history, const VolumeEntry& load,
                                 double alpha) {
  PassingRange range;
  for (const bool is_daily : {false, true}) {
    const std::optional<VolumeForecast> forecast = forecast_row_count(history, load, is_daily);
    if (!forecast) continue;
    const double day_count = is_daily ? load.day_count : 1;
    range.expected = std::exp(forecast->expected) * day_count;
    const double least = std::exp(forecast->get_min_prediction()) * day_count;
    // The limit depends on the row count, so the lower bound is a fixed point.
    constexpr int kIterationCount = 4;
    double low = range.expected;
    for (int i = 0; i < kIterationCount && low >= 1; ++i)
      low = least * std::exp(-get_volume_limit(*forecast, low, alpha));
    low = std::max(low, std::min(least / kVolume.min_factor,
                                 get_poisson_bound(*forecast, range.expected, alpha)));
    const double limit = get_volume_limit(*forecast, range.expected, alpha);
    range.low = std::fmin(range.low, low);
    range.high =
        std::fmax(range.high, std::exp(forecast->get_max_prediction() + limit) * day_count);
  }
  return range;
}

std::size_t backtest_volume(WatchState& state, const Sample& sample, const TableChange& table,
                            double alpha) {
  state.row_count = table.row_count;
  state.duplicate_count = table.duplicate_count;
  state.totals = table.totals;
  state.last_load_time = table.time;
  state.newest_arrival = summarize_arrivals(sample, NAN, table.time).newest;
  if (std::isnan(state.newest_arrival)) return 0;
  // The last day may be incomplete, and so may the first.
  std::vector<double> rows_by_age(kMonitoring.history.max_volume_count + 2);
  const double last_day = std::floor(state.newest_arrival);
  for (const Row row : sample.rows) {
    const double age = last_day - std::floor(sample.get_calendar()->get_number(row));
    if (age >= 0 && age < static_cast<double>(rows_by_age.size()))
      rows_by_age[static_cast<std::size_t>(age)] += sample.weight;
  }
  while (rows_by_age.back() == 0) rows_by_age.pop_back();
  const auto day_count = static_cast<double>(rows_by_age.size());
  const double active_days = day_count - static_cast<double>(std::ranges::count(rows_by_age, 0));
  if (rows_by_age.size() < kMonitoring.backtest.min_calendar_days ||
      active_days < kMonitoring.backtest.min_active_day_share * day_count) {
    return 0;
  }
  if (std::abs(table.time - state.newest_arrival) <= kVolume.max_live_age_days)
    state.usual_age = std::max(0.0, table.time - state.newest_arrival);
  std::size_t alarm_count = 0;
  for (std::size_t age = rows_by_age.size() - 2; age > 0; --age) {
    const VolumeEntry entry{LoadKind::kBacktest, get_weekday(last_day - static_cast<double>(age)),
                            rows_by_age[age], 1};
    if (entry.row_count > 0 && state.volumes.size() >= kWeekLength)
      alarm_count += find_volume_anomaly(state.volumes, entry, 0, alpha) ? 1 : 0;
    add_volume(state, entry);
  }
  return alarm_count;
}

TableTests::TableTests(WatchState& state, const Sample& sample, const TableChange& change,
                       const CheckOptions& options)
    : state_(state),
      change_(change),
      options_(options),
      arrivals_(summarize_arrivals(sample, state.newest_arrival, change.time)),
      previous_row_count_(change.row_count - change.added_rows + change.removed_rows) {
  const double growth = change.added_rows - change.removed_rows;
  state.carried.row_count = std::max(0.0, state.carried.row_count + std::min(growth, 0.0));
  entry_.row_count = std::max({0.0, growth, arrivals_.later_rows});
  // Rows that come back after a loss are a correction.
  const double restored_rows = change.is_recent ? 0
                                                : std::min(state.row_count - previous_row_count_,
                                                           growth - arrivals_.later_rows);
  is_correction_ = change.retracted_rows > 0 || restored_rows > 0;
  if (change.is_recent) {
    entry_.kind = LoadKind::kRecent;
  } else if (change.removed_rows - change.retracted_rows > previous_row_count_ / 2 &&
             change.added_rows > 0) {
    entry_ = {.kind = LoadKind::kReload, .row_count = change.row_count};
  } else if (std::min(entry_.row_count, change.added_rows - restored_rows) <
             change.added_rows / 2) {
    entry_.kind = LoadKind::kUpdate;
    is_update_ = true;
  }
  if (const SampleColumn* calendar = sample.get_calendar();
      calendar != nullptr && change.removed_rows > 0 && change.added_rows == 0) {
    for (const Row row : sample.reference_rows) {
      if (calendar->get_number(row) <= state.newest_arrival)
        remaining_newest_ = std::fmax(remaining_newest_, calendar->get_number(row));
    }
  }
  entry_.interval_days = change.time - state.last_load_time;
  entry_.is_advancing = !(arrivals_.newest <= state.newest_arrival);
  // Only then do the days of the load account for its rows.
  const bool is_incremental =
      entry_.kind == LoadKind::kAppend || arrivals_.later_rows > entry_.row_count * 0.9;
  if (is_incremental &&
      (arrivals_.is_aligned || arrivals_.later_days >= kVolume.min_unaligned_days)) {
    entry_.day_count = arrivals_.later_days;
  }
  if (std::isnan(state.newest_arrival)) {
    entry_.phase = state.volumes.empty()
                       ? 0
                       : (state.volumes.back().phase + 1 + state.carried_check_count) % kWeekLength;
  } else if (std::isnan(arrivals_.newest)) {
    entry_.phase = get_weekday(state.newest_arrival + 1 + state.empty_load_count);
  } else if (arrivals_.later_days <= 1) {
    entry_.phase = get_weekday(arrivals_.newest);
  }
}

bool TableTests::is_due() const {
  std::vector<double> intervals;
  for (const VolumeEntry& entry : state_.volumes) {
    if (entry.kind != LoadKind::kBacktest) intervals.push_back(entry.interval_days);
  }
  const double usual = intervals.empty() ? 1 : get_quantile(intervals, 0.5);
  const double earliest = kVolume.due_interval_share * usual;
  if (entry_.interval_days < earliest - kVolume.due_grace_days) return false;
  if (has_load() || entry_.interval_days >= kVolume.max_repeat_days) return true;
  return !state_.is_idle && change_.added_rows + change_.removed_rows == 0 &&
         state_.job_load_count >= kVolume.min_job_loads &&
         entry_.interval_days >= earliest - kVolume.job_grace_days && options_.may_be_job();
}

std::optional<Finding> TableTests::test_row_loss() {
  if (change_.is_recent) return std::nullopt;
  const double lost_rows = state_.row_count - change_.row_count;
  const double share = lost_rows / std::max(state_.row_count, 1.0);
  // Successive reloads may each hold one day, and are then judged like any other loads.
  const double base = entry_.kind == LoadKind::kReload
                          ? std::max(options_.max_drop, 1 - 1 / kVolume.min_factor)
                          : kVolume.loss_share_of_max_drop * options_.max_drop;
  // A small table that gets appends may well be empty at times, unlike a lookup table.
  const bool is_lookup = std::ranges::all_of(state_.volumes, [](const VolumeEntry& entry) {
    return entry.row_count == 0 || entry.kind == LoadKind::kReload;
  });
  const double min_lost_rows = is_lookup && change_.row_count == 0 ? 1 : kVolume.min_lost_rows;
  const bool has_failed =
      options_.max_drop < 1 && lost_rows >= min_lost_rows &&
      (change_.row_count == 0 || share > std::max(base, 1.5 * state_.max_loss_share));
  const bool is_daily_reload =
      entry_.kind == LoadKind::kReload && arrivals_.later_rows > change_.row_count / 2;
  if (has_failed && !is_daily_reload) {
    return Finding{Metric::kVolume, 0, "shrunk",
                   std::format("The table has {}, down from {:.0f}.",
                               format_count(change_.row_count, "row"), state_.row_count)};
  }
  state_.row_count = std::min(state_.row_count, change_.row_count);
  return std::nullopt;
}

std::optional<Finding> TableTests::test_empty_load() const {
  std::vector<double> sizes;
  double checked_count = 0;
  double same_phase_balance = 0;  // the empty loads in this phase, less the others
  std::array<double, kWeekLength> empty_counts{};
  std::array<double, kWeekLength> full_counts{};
  for (const VolumeEntry& entry : state_.volumes) {
    if (entry.row_count > 0) sizes.push_back(entry.row_count);
    checked_count += entry.kind != LoadKind::kBacktest ? 1 : 0;
    const auto phase = static_cast<std::size_t>(std::clamp(entry.phase, 0, kWeekLength - 1));
    ++(entry.row_count > 0 ? full_counts : empty_counts).at(phase);
    if (entry.phase == entry_.phase) same_phase_balance += entry.row_count > 0 ? -1 : 1.5;
  }
  double irregular_count = 0;  // empty loads that the weekday does not explain
  for (std::size_t phase = 0; phase < kWeekLength; ++phase)
    irregular_count += full_counts.at(phase) > 0 ? empty_counts.at(phase) : 0;
  const bool is_loaded = checked_count > 0 || !std::isnan(state_.usual_age) || change_.is_recent;
  if (!is_loaded || sizes.size() < kVolume.min_checked_loads - 1 || same_phase_balance > 0 ||
      irregular_count >
          kVolume.max_irregular_empty_share * static_cast<double>(state_.volumes.size())) {
    return std::nullopt;
  }
  const double usual = get_quantile(sizes, 0.5);
  if (std::exp(-usual) > options_.alpha) return std::nullopt;  // a Poisson count may well be 0
  return Finding{Metric::kVolume, 0, "empty",
                 std::format("No row is {}, where about {:.0f} are usual.",
                             change_.is_recent ? "recent" : "new since the previous check", usual)};
}

std::optional<Finding> TableTests::test_volume() {
  if (is_correction_) return std::nullopt;  // corrections are not a load
  VolumeEntry total = entry_;
  if (!change_.is_recent && entry_.kind != LoadKind::kReload) {
    total.kind = LoadKind::kAppend;
    total.row_count += state_.carried.row_count;
    total.day_count += state_.carried.day_count;
    if (entry_.row_count == 0)
      total.phase = total.row_count > 0 ? state_.carried.phase : total.phase;
  }
  // A check that is repeated gives the same failure.
  const bool is_expected = change_.is_recent || is_due() || state_.carried_check_count > 0;
  if (total.row_count == 0) return is_expected ? test_empty_load() : std::nullopt;
  // After checks of recent rows, the rows since the last full check are any number of loads.
  if (!change_.is_recent && state_.recent_digest != 0) return std::nullopt;
  const auto anomaly =
      find_volume_anomaly(state_.volumes, total, 1 + state_.carried_check_count, options_.alpha);
  if (!anomaly) return std::nullopt;
  is_incomplete_ = anomaly->direction < 0 && !is_expected && total.day_count == 0;
  if (is_incomplete_) return std::nullopt;
  return Finding{Metric::kVolume, 0, "unusual",
                 std::format("The load has {}, where about {:.0f} are usual.",
                             format_count(total.row_count, "row"), anomaly->expected)};
}

std::optional<Finding> TableTests::test_advance() const {
  // A check of recent rows does not record them as known, so they may have been checked before.
  const bool is_seen =
      (change_.is_recent || state_.recent_digest != 0) && arrivals_.newest >= state_.newest_arrival;
  if (entry_.is_advancing || entry_.kind == LoadKind::kUpdate || is_correction_ ||
      state_.carried_check_count > 0 || is_seen) {
    return std::nullopt;
  }
  std::vector<double> sizes;
  for (const VolumeEntry& entry : state_.volumes) {
    if (entry.row_count == 0) continue;
    if (!entry.is_advancing) return std::nullopt;
    sizes.push_back(entry.row_count);
  }
  // A few late rows are not a load.
  if (sizes.size() < kVolume.min_checked_loads || entry_.row_count < get_quantile(sizes, 0) / 2)
    return std::nullopt;
  return Finding{
      Metric::kFreshness, 0, "stale",
      std::format("The newest of {} is from {}, but the table already had rows up to {}.",
                  format_count(change_.added_rows, "new row"), format_day(arrivals_.newest),
                  format_day(state_.newest_arrival))};
}

std::optional<Finding> TableTests::test_age() const {
  const double newest = std::fmax(state_.newest_arrival, arrivals_.newest);
  const double max_age = state_.usual_age + get_max_gap(state_.volumes) + kVolume.age_grace_days;
  if (!(change_.time - newest > max_age)) return std::nullopt;
  return Finding{Metric::kFreshness, 0, "stale",
                 std::format("The newest row is from {}, {} days ago, where at most {} are usual.",
                             format_day(newest), format_rounded(change_.time - newest),
                             format_rounded(max_age))};
}

std::optional<Finding> TableTests::test_duplicates() {
  if (change_.is_recent) return std::nullopt;
  const double usual_share = state_.duplicate_count / std::max(previous_row_count_, 1.0);
  const double added = change_.duplicate_count - state_.duplicate_count;
  const bool is_open = state_.repeated_row_count > 0 && added >= state_.repeated_row_count / 2;
  const bool is_new = usual_share <= kVolume.max_usual_duplicate_share &&
                      added >= kVolume.min_duplicate_rows &&
                      previous_row_count_ >= change_.added_rows &&
                      added >= (kVolume.min_duplicate_share + 2 * usual_share) * change_.added_rows;
  if (!is_open && !is_new) {
    state_.duplicate_count = change_.duplicate_count;
    state_.repeated_row_count = 0;
    return std::nullopt;
  }
  state_.repeated_row_count = std::max(state_.repeated_row_count, added);
  return Finding{Metric::kDuplicates, 0, "unusual",
                 std::format("{} repeat other rows, where {} of the rows usually do.",
                             format_count(added, "new row"), format_percentage(usual_share))};
}

void TableTests::record_volume(bool has_failed, bool is_retracted) {
  const bool was_due = is_due();
  const bool is_cumulative = !change_.is_recent && entry_.kind != LoadKind::kReload;
  if (!std::isnan(arrivals_.newest) && !is_retracted) {
    state_.newest_arrival = std::fmax(state_.newest_arrival, arrivals_.newest);
    const double age = change_.time - state_.newest_arrival;
    if (age >= 0 && age < state_.usual_age + 1 && !has_failed) state_.usual_age = age;
  }
  // Once the newest rows are deleted, they may be loaded again.
  if (remaining_newest_ < state_.newest_arrival && !is_retracted)
    state_.newest_arrival = remaining_newest_;
  if (entry_.row_count > 0) state_.job_load_count += 1;
  if (entry_.row_count == 0 && !was_due && !has_failed) state_.job_load_count = 0;
  if (entry_.row_count == 0 && !was_due && !has_failed && state_.carried_check_count == 0) return;
  state_.empty_load_count = entry_.row_count == 0 ? state_.empty_load_count + (was_due ? 1 : 0) : 0;
  if (has_failed || is_incomplete_) {
    state_.carried = {is_cumulative ? LoadKind::kAppend : entry_.kind,
                      entry_.phase,
                      entry_.row_count + (is_cumulative ? state_.carried.row_count : 0),
                      entry_.day_count + (is_cumulative ? state_.carried.day_count : 0),
                      entry_.interval_days,
                      entry_.is_advancing};
    if (is_incomplete_) return;
    if (was_due || state_.carried_check_count == 0) ++state_.carried_check_count;
  } else {
    const bool is_single_load = state_.carried_check_count == 0 && !is_retracted &&
                                !is_correction_ && (change_.is_recent || state_.recent_digest == 0);
    if (is_cumulative) {
      entry_.kind = LoadKind::kAppend;
      entry_.row_count += state_.carried.row_count;
    }
    if (is_single_load) add_volume(state_, entry_);
    state_.carried = {};
    state_.carried_check_count = 0;
  }
  state_.last_load_time = change_.time;
}

}  // namespace ree::monitoring
