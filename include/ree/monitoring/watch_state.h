// What a watch remembers between checks: bounded histories of its loads, and the failures that are
// neither corrected nor acknowledged. Times are in days since 2000-01-01.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ree/monitoring/statistic.h"

namespace ree::monitoring {

// The numbers of both enumerations are stored, so only append.
enum class Metric : std::uint8_t {
  kColumns,
  kVolume,
  kFreshness,
  kDuplicates,
  kNullRate,
  kDistribution,
  kCombinations
};

constexpr bool is_column_metric(Metric metric) {
  return metric == Metric::kNullRate || metric == Metric::kDistribution;
}

enum class LoadKind : std::uint8_t {
  kBacktest,  // a part of the table at the time of ree_watch
  kAppend,
  kRecent,  // selected by ree_check's argument `recent`
  kReload,  // it replaced most of the table
  kUpdate,  // mostly changed rows, which are a biased sample of the table
};

// How the values of a column follow the position of a load in time. The numbers are stored.
enum class TimeDependence : std::uint8_t {
  kNone,
  kSequence,  // rows that arrive together have close integers, as in a counter
  kPeriod,    // they have equal values, as in a month or a batch number
};

struct Measure {
  float mean = 0;
  float deviation = 0;          // among the rows; 0 for a share
  std::uint32_t row_count = 0;  // 0 if the statistic does not apply
};

// The shares of the most frequent values, by their hashes.
using ShareMap = std::map<std::uint32_t, float>;

struct ValueSummary {
  ShareMap values;
  ShareMap folded_values;  // without case and spaces
  ShareMap shapes;         // sequences of digits, letters and punctuation
  double row_count = 0;
};

struct LoadProfile {
  LoadKind kind = LoadKind::kAppend;
  bool is_reference = false;  // from the backtest, or acknowledged
  int phase = -1;             // its position in the week; -1 if it has none
  double time = 0;            // of the check, or the latest arrival in a backtest; may be NaN
  double row_count = 0;
  std::vector<std::array<Measure, kStatisticCount>> columns{};
  std::vector<ValueSummary> summaries{};  // by column; empty once they are in WatchState::values
};

struct VolumeEntry {
  LoadKind kind = LoadKind::kAppend;
  int phase = -1;
  double row_count = 0;
  double day_count = 0;      // the days of arrival that it covers; 0 if that is not known
  double interval_days = 0;  // since the previous load was checked
  bool is_advancing = true;  // whether it had rows that arrived later than all before
};

// Of one column in all rows of the table.
struct ColumnTotals {
  std::uint64_t digest = 0;  // of the multiset of its values
  std::uint64_t null_count = 0;
};

// A failure of a metric.
struct Finding {
  Metric metric = Metric::kVolume;
  std::size_t column = 0;  // for kCombinations and the metrics of a column
  std::string status{};
  std::string detail{};  // for the metrics of a column, a sentence without its subject, the column
  std::optional<std::size_t> other_column{};  // with which the column is swapped or combined
  std::vector<std::uint64_t> row_hashes{};    // of the rows that show it, sorted

  [[nodiscard]] std::pair<Metric, std::size_t> get_key() const {
    return {metric, is_column_metric(metric) ? column : 0};
  }
};

struct WatchState {
  std::vector<LoadProfile> loads;    // the oldest first
  LoadProfile table;                 // of all rows, at the time of ree_watch or of the last reload
  std::vector<ValueSummary> values;  // a moving average over the loads, by column
  std::vector<TimeDependence> time_dependences;  // by column
  std::vector<VolumeEntry> volumes;

  double row_count = 0;       // of the table, at the last check that lost no rows
  double max_loss_share = 0;  // of the rows, that one check has accepted as deleted
  double duplicate_count = 0;
  std::vector<ColumnTotals> totals;  // by column, at the last check of all rows
  double newest_arrival = NAN;
  double usual_age = NAN;  // of the newest arrival; NaN if the table does not follow the clock
  double last_load_time = 0;
  // Whether the last event was ree_watch, a failure, a correction or an acknowledgement, after
  // which a check is commonly repeated without a load.
  bool is_idle = true;
  int job_load_count = 0;    // the loads since the last check that repeated another
  int empty_load_count = 0;  // consecutive
  // The rows and days that earlier checks saw and did not record, and the number of those checks.
  VolumeEntry carried;
  int carried_check_count = 0;
  double replaced_row_count = 0;    // that took the place of others since the rules last passed
  double repeated_row_count = 0;    // of a failure of kDuplicates that is still open
  std::uint64_t recent_digest = 0;  // of the last load of kind kRecent; 0 after a full check

  std::vector<Finding> open_findings;
  std::vector<LoadProfile> unacknowledged_loads;
};

std::string serialize_state(const WatchState& state);
// Throws Error unless `bytes` is the state of a watch on `column_count` columns.
WatchState deserialize_state(std::string_view bytes, std::size_t column_count);

// A sorted multiset of hashes, in about three bytes each.
std::string serialize_hashes(const std::vector<std::uint64_t>& sorted_hashes);
std::vector<std::uint64_t> deserialize_hashes(std::string_view bytes);

}  // namespace ree::monitoring
