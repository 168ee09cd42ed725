// The metrics of a whole load: its volume, its freshness and its duplicates.
#pragma once

#include <chrono>
#include <optional>

#include "ree/monitoring/load_series.h"
#include "ree/monitoring/watch.h"

namespace ree::monitoring {

// The days of arrival in a load, beside the newest arrival before it.
struct ArrivalSummary {
  double newest = NAN;      // without outliers; NaN if the table has no calendar
  double later_rows = 0;    // of the table, that arrived after the previous newest
  double later_days = 0;    // the distinct days of those, after the day of the previous newest
  bool is_aligned = false;  // no row continues that day
};

ArrivalSummary summarize_arrivals(const Sample& sample, double previous_newest, double now);

// Clamped to about 2,700 years from 2000. `day` must not be NaN.
std::chrono::year_month_day to_calendar_date(double day);

// 0 to 6.
int get_weekday(double day);

// The row counts with which `load` passes as one load after `history`.
PassingRange get_passing_volumes(std::span<const VolumeEntry> history, const VolumeEntry& load,
                                 double alpha);

// Initializes the volumes and the freshness of `state` from the days of the table's history, and
// returns the number of days whose volume would have failed.
std::size_t backtest_volume(WatchState& state, const Sample& sample, const TableChange& table,
                            double alpha);

// Judges one check's change. Call each test at most once, and then record_volume.
class TableTests {
 public:
  TableTests(WatchState& state, const Sample& sample, const TableChange& change,
             const CheckOptions& options);

  [[nodiscard]] LoadKind get_load_kind() const { return entry_.kind; }
  // False if rows were only updated, corrected or deleted.
  [[nodiscard]] bool has_load() const {
    return entry_.row_count > 0 && !is_update_ && !is_correction_;
  }
  [[nodiscard]] int get_phase() const { return entry_.phase; }

  [[nodiscard]] std::optional<Finding> test_row_loss();
  [[nodiscard]] std::optional<Finding> test_volume();
  // Whether the load has only old rows, and whether the table's newest row is too old.
  [[nodiscard]] std::optional<Finding> test_advance() const;
  [[nodiscard]] std::optional<Finding> test_age() const;
  [[nodiscard]] std::optional<Finding> test_duplicates();
  // `is_retracted` says that the load failed in another way, and so may be loaded again.
  void record_volume(bool has_failed, bool is_retracted);

 private:
  [[nodiscard]] bool is_due() const;
  [[nodiscard]] std::optional<Finding> test_empty_load() const;

  WatchState& state_;
  const TableChange& change_;
  const CheckOptions& options_;
  ArrivalSummary arrivals_;
  VolumeEntry entry_;  // of this load alone
  double previous_row_count_;
  double remaining_newest_ = NAN;  // the newest arrival, if rows were only deleted
  bool is_update_ = false;
  bool is_correction_ = false;
  bool is_incomplete_ = false;  // the load is small, but more of it may arrive
};

// Appends to state.volumes, within its bound.
void add_volume(WatchState& state, const VolumeEntry& entry);

}  // namespace ree::monitoring
