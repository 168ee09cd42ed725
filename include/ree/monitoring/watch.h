// The life of a watch on one table: a backtest builds its state from the table's own history, each
// check judges a load and updates that state, and an acknowledgement accepts the failed loads.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "ree/common/job.h"
#include "ree/monitoring/sample.h"
#include "ree/monitoring/watch_state.h"

namespace ree::monitoring {

// A metric, and its column or else 0.
using MetricKey = std::pair<Metric, std::size_t>;

// How the table differs from the previous check.
struct TableChange {
  bool is_recent = false;  // if so, only added_rows, digest and time are set
  double row_count = 0;
  double added_rows = 0;  // an updated row is both added and removed
  double removed_rows = 0;
  double retracted_rows = 0;           // the removed rows that were part of a failure
  double duplicate_count = 0;          // rows that repeat another, apart from a surrogate key
  std::uint64_t digest = 0;            // of the added rows
  double time = 0;                     // now, in local days since 2000-01-01
  std::vector<ColumnTotals> totals{};  // by column
};

struct CheckOptions {
  double alpha = 0;  // the probability of a false alarm from the metrics of one column
  double max_drop = 0;
  std::set<MetricKey> metrics{};  // those in force
  // Whether a check that finds no change may be a job's, although it comes soon after the previous
  // one. It is called only if all else says so.
  std::function<bool()> may_be_job = [] { return false; };
};

struct WatchBacktest {
  WatchState state;
  std::size_t load_count = 0;
  std::map<MetricKey, std::size_t>
      alarm_counts;  // of each metric, judged by the earlier loads only
};

// `table` describes all rows as added, and `sample` has no reference rows.
WatchBacktest backtest_watch(const Sample& sample, const TableChange& table, double alpha,
                             const Job& job);

struct LoadFinding {
  Finding finding;  // without row_hashes
  Rows rows;        // of the sample
};

// Judges the load `sample.rows`, and adds it to `state`: to its history if it passes, and otherwise
// to its unacknowledged loads. The caller adds the findings with rows to state.open_findings.
std::vector<LoadFinding> check_load(WatchState& state, const Sample& sample,
                                    const TableChange& change, const CheckOptions& options,
                                    const Job& job);

// Adds a finding, and drops the oldest if there are too many.
void add_open_finding(WatchState& state, Finding finding);

// Closes the failures of `metrics`, and makes the table as `change` describes it their normal
// state. The failed loads join the history once no column has an open failure.
void acknowledge_loads(WatchState& state, const TableChange& change,
                       const std::set<MetricKey>& metrics);

}  // namespace ree::monitoring
