#include "ree/monitoring/watch.h"

#include <algorithm>

#include "monitoring/column_tests.h"
#include "monitoring/combinations.h"
#include "monitoring/parameters.h"
#include "monitoring/table_tests.h"
#include "ree/monitoring/sentences.h"
#include "ree/monitoring/time_dependence.h"

namespace ree::monitoring {
namespace {

using AllTraits = std::vector<std::optional<ColumnTraits>>;

Metric get_metric(Statistic statistic) {
  return statistic == Statistic::kNull ? Metric::kNullRate : Metric::kDistribution;
}

LoadProfile profile_load(const AllTraits& traits, std::span<const Row> rows,
                         const std::vector<ValueSummary>& known, const Job& job) {
  LoadProfile load{.row_count = static_cast<double>(rows.size())};
  load.columns.resize(traits.size());
  load.summaries.resize(traits.size());
  job.parallel_for(traits.size(), [&](std::size_t i) {
    const LoadColumn column(*traits[i], rows, known[i]);
    load.columns[i] = column.measure_all();
    load.summaries[i] = column.summarize_values();
  });
  return load;
}

// Evicts the oldest load of the same class, so that passed loads never replace the references.
void add_to_history(WatchState& state, LoadProfile load) {
  for (std::size_t i = 0; i < load.summaries.size(); ++i)
    merge_summary(state.values[i], load.summaries[i]);
  load.summaries.clear();
  if (load.kind == LoadKind::kUpdate) return;
  if (load.kind == LoadKind::kReload) state.table = load;
  const bool is_reference = load.is_reference;
  state.loads.push_back(std::move(load));
  const auto& limits = kMonitoring.history;
  if (std::cmp_greater(std::ranges::count(state.loads, is_reference, &LoadProfile::is_reference),
                       is_reference ? limits.max_reference_loads : limits.max_passed_loads)) {
    state.loads.erase(std::ranges::find(state.loads, is_reference, &LoadProfile::is_reference));
  }
}

// A column that varies in the table, but rightly has one value in a load, is a period.
void mark_constant_columns(WatchState& state, const LoadProfile& load) {
  constexpr auto kIndex = std::to_underlying(Statistic::kConstant);
  for (std::size_t i = 0; load.kind != LoadKind::kUpdate && i < load.columns.size(); ++i) {
    const Measure& measure = load.columns[i][kIndex];
    if (measure.row_count >= kMonitoring.time_dependence.min_rows && measure.mean == 1 &&
        state.table.columns[i][kIndex].mean < kMonitoring.columns.min_new_category_share) {
      state.time_dependences[i] = TimeDependence::kPeriod;
    }
  }
}

struct Slice {
  std::span<const Row> rows;
  int phase = -1;
};

// The last days are a load each, if they are large enough. The rows before them are cut into equal
// slices, which show how the table changes over longer periods.
std::vector<Slice> cut_history(const Sample& sample, std::span<const Row> rows,
                               const WatchState& state) {
  const auto& parameters = kMonitoring.backtest;
  std::vector<Slice> days;
  if (!state.volumes.empty()) {
    const auto get_day = [&](Row row) {
      return std::floor(sample.get_calendar()->get_number(row));
    };
    std::span<const Row> rest = rows;
    while (!rest.empty() && get_day(rest.back()) > state.newest_arrival)
      rest = rest.first(rest.size() - 1);
    const std::size_t row_count = rest.size();
    while (!rest.empty() && days.size() < parameters.daily_load_count &&
           !std::isnan(get_day(rest.back()))) {
      std::size_t start = rest.size();
      while (start > 0 && get_day(rest[start - 1]) == get_day(rest.back())) --start;
      days.push_back({rest.subspan(start), get_weekday(get_day(rest.back()))});
      rest = rest.first(start);
    }
    if (row_count - rest.size() >= days.size() * parameters.min_slice_rows) {
      rows = rest;
    } else {
      days.clear();
    }
  }
  const std::size_t min_rows =
      days.empty() ? parameters.min_slice_rows
                   : std::max(parameters.min_slice_rows, days[days.size() / 2].rows.size());
  const std::size_t count = std::min(parameters.slice_count, rows.size() / min_rows);
  std::vector<Slice> slices;
  slices.reserve(count + days.size());
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t start = rows.size() * i / count;
    slices.push_back({rows.subspan(start, rows.size() * (i + 1) / count - start)});
  }
  slices.insert(slices.end(), days.rbegin(), days.rend());
  return slices;
}

Rows select_offending_rows(const Sample& sample, const LoadColumn& column, const Anomaly& anomaly) {
  Rows rows;
  for (const Row row : sample.rows) {
    const double term = column.get_row_term(anomaly.statistic, row);
    if (std::isfinite(term) &&
        (!is_share(anomaly.statistic) || (term > 0) == (anomaly.observed > anomaly.expected))) {
      rows.push_back(row);
    }
  }
  return rows;
}

std::string get_row_noun(const Sample& sample, const TableChange& change, LoadKind kind) {
  const std::string prefix = sample.weight > 1 ? "sampled " : "";
  if (change.removed_rows == 0) return prefix + (change.is_recent ? "recent row" : "new row");
  return prefix + (kind == LoadKind::kUpdate && change.added_rows == change.removed_rows
                       ? "changed row"
                       : "new or changed row");
}

bool has_same_values(const WatchState& state, const TableChange& change, std::size_t column) {
  return !change.is_recent && change.totals[column].digest == state.totals[column].digest;
}

// An update may select any rows, so what they have in `column` may be what they had before. The
// totals of the table tell whether it is.
bool predates_update(const WatchState& state, const TableChange& change, std::size_t column,
                     const Anomaly& anomaly) {
  if (change.removed_rows == 0 || change.retracted_rows > 0) return false;
  if (anomaly.statistic != Statistic::kNull) return has_same_values(state, change, column);
  const double excess = static_cast<double>(change.totals[column].null_count) -
                        static_cast<double>(state.totals[column].null_count) -
                        anomaly.expected * (change.added_rows - change.removed_rows);
  return excess < (anomaly.observed - anomaly.expected) * change.added_rows / 2;
}

// At most one finding for each metric of each column.
std::vector<LoadFinding> test_columns(const WatchState& state, const Sample& sample,
                                      const TableChange& change, const AllTraits& traits,
                                      const LoadProfile& load, const CheckOptions& options,
                                      const Job& job) {
  const std::string noun = get_row_noun(sample, change, load.kind);
  std::vector<LoadFinding> findings;
  std::set<MetricKey> pending = options.metrics;
  for (const auto& [left, right] : find_swapped_columns(state, load)) {
    if (has_same_values(state, change, left) || has_same_values(state, change, right) ||
        pending.erase({Metric::kDistribution, left}) == 0) {
      continue;
    }
    pending.erase({Metric::kDistribution, right});
    findings.push_back({{Metric::kDistribution, left, "unusual",
                         std::format("are swapped in {}: each has the usual values of the other.",
                                     format_count(load.row_count, noun)),
                         right},
                        sample.rows});
  }
  for (std::size_t i = 0; i < traits.size(); ++i) {
    job.check_interrupts();
    for (const Anomaly& anomaly :
         find_anomalies(state, load, sample.columns[i], i, options.alpha)) {
      const MetricKey key{get_metric(anomaly.statistic), i};
      if (!pending.contains(key) || predates_update(state, change, i, anomaly)) continue;
      const LoadColumn column(*traits[i], sample.rows, state.values[i]);
      if (is_explained_by_mix(sample, traits, i, column, anomaly)) continue;
      pending.erase(key);
      findings.push_back(
          {{key.first, i, "unusual",
            describe_anomaly(anomaly, sample.columns[i], column, load.columns[i],
                             (state.loads.empty() ? state.table : state.loads.back()).columns[i],
                             noun)},
           select_offending_rows(sample, column, anomaly)});
    }
  }
  // Any other failure would show in the combinations too.
  if (findings.empty() && pending.contains({Metric::kCombinations, 0})) {
    auto finding =
        find_unusual_combination(sample, state.time_dependences, options.alpha, noun, job);
    if (finding && !(has_same_values(state, change, finding->finding.column) &&
                     has_same_values(state, change, *finding->finding.other_column))) {
      findings.push_back(*std::move(finding));
    }
  }
  return findings;
}

}  // namespace

WatchBacktest backtest_watch(const Sample& sample, const TableChange& table, double alpha,
                             const Job& job) {
  WatchBacktest backtest;
  WatchState& state = backtest.state;
  state.values.resize(sample.columns.size());
  backtest.alarm_counts[{Metric::kVolume, 0}] = backtest_volume(state, sample, table, alpha);
  const AllTraits traits = describe_columns(sample, job);
  const Rows rows = sort_by_arrival(sample);
  state.time_dependences.resize(traits.size());
  job.parallel_for(traits.size(), [&](std::size_t i) {
    state.time_dependences[i] = detect_time_dependence(sample, rows, i);
  });
  for (const Slice& slice : cut_history(sample, rows, state)) {
    job.check_interrupts();
    LoadProfile load = profile_load(traits, slice.rows, state.values, job);
    load.kind = LoadKind::kBacktest;
    load.is_reference = true;
    load.phase = slice.phase;
    load.time = sample.get_calendar() != nullptr
                    ? sample.get_calendar()->get_number(slice.rows.back())
                    : NAN;
    for (std::size_t i = 0; i < traits.size(); ++i) {
      std::set<Metric> failed;
      for (const Anomaly& anomaly : find_anomalies(state, load, sample.columns[i], i, alpha))
        failed.insert(get_metric(anomaly.statistic));
      for (const Metric metric : failed) ++backtest.alarm_counts[{metric, i}];
    }
    // The profile is of a sample, but later loads are compared with its size in the table.
    load.row_count *= sample.weight;
    add_to_history(state, std::move(load));
    ++backtest.load_count;
  }
  // An even sample of the history stands for a reload.
  Rows spread;
  const std::size_t stride = 1 + rows.size() / kMonitoring.backtest.max_table_profile_rows;
  for (std::size_t i = 0; i < rows.size(); i += stride) spread.push_back(rows[i]);
  state.table = profile_load(traits, spread, state.values, job);
  state.table.summaries.clear();
  return backtest;
}

std::vector<LoadFinding> check_load(WatchState& state, const Sample& sample,
                                    const TableChange& change, const CheckOptions& options,
                                    const Job& job) {
  // The same recent rows as last time have been judged already.
  if (change.is_recent && change.added_rows > 0 && (change.digest | 1U) == state.recent_digest &&
      state.carried_check_count == 0) {
    return {};
  }
  TableTests table(state, sample, change, options);
  std::vector<LoadFinding> findings;
  const auto add_finding = [&](std::optional<Finding> finding, const Rows& rows) {
    const bool is_added = finding && options.metrics.contains({finding->metric, 0});
    if (is_added) findings.push_back({*std::move(finding), rows});
    return is_added;
  };
  const bool has_lost_rows = add_finding(table.test_row_loss(), {});
  const bool is_repeated = add_finding(table.test_duplicates(), {});
  const bool has_wrong_volume =
      !has_lost_rows && !is_repeated && add_finding(table.test_volume(), {});
  const bool is_stale = add_finding(table.test_advance(), sample.rows);
  if (!is_stale) add_finding(table.test_age(), {});

  bool has_wrong_values = false;
  if (!sample.rows.empty()) {
    const AllTraits traits = describe_columns(sample, job);
    LoadProfile load = profile_load(traits, sample.rows, state.values, job);
    load.kind = table.get_load_kind();
    load.phase = table.get_phase();
    load.time = change.time;
    if (table.has_load()) detect_next_period(sample, state);
    // An update may select any rows, so their keys say nothing about the new values.
    CheckOptions column_options = options;
    for (std::size_t i = 0; load.kind == LoadKind::kUpdate && i < sample.columns.size(); ++i) {
      if (sample.columns[i].is_key) column_options.metrics.erase({Metric::kDistribution, i});
    }
    std::vector<LoadFinding> column_findings =
        test_columns(state, sample, change, traits, load, column_options, job);
    has_wrong_values = !column_findings.empty();
    findings.append_range(std::move(column_findings));
    load.row_count *= sample.weight;
    if (!has_wrong_values) {
      add_to_history(state, std::move(load));
    } else {
      auto& loads = state.unacknowledged_loads;
      loads.push_back(std::move(load));
      if (loads.size() > kMonitoring.history.max_unacknowledged_loads) loads.erase(loads.begin());
    }
  }
  table.record_volume(has_wrong_volume, is_stale || is_repeated || has_lost_rows);
  // The rows of a failed load may be deleted again.
  if (findings.empty() && state.open_findings.empty() && !change.is_recent)
    state.row_count = change.row_count;
  if (change.added_rows + change.removed_rows > 0 || !findings.empty())
    state.is_idle = !findings.empty() || !state.open_findings.empty() || !table.has_load();
  if (!change.is_recent) state.totals = change.totals;
  state.recent_digest = change.is_recent ? change.digest | 1U : 0;
  return findings;
}

void add_open_finding(WatchState& state, Finding finding) {
  state.open_findings.push_back(std::move(finding));
  if (state.open_findings.size() > kMonitoring.history.max_open_failures)
    state.open_findings.erase(state.open_findings.begin());
}

void acknowledge_loads(WatchState& state, const TableChange& change,
                       const std::set<MetricKey>& metrics) {
  if (metrics.contains({Metric::kVolume, 0})) {
    if (state.carried_check_count > 0) add_volume(state, state.carried);
    state.carried = {};
    state.carried_check_count = 0;
    if (change.row_count > 0 && state.row_count > change.row_count)
      state.max_loss_share = std::max(state.max_loss_share, 1 - change.row_count / state.row_count);
    state.row_count = change.row_count;
  }
  if (metrics.contains({Metric::kFreshness, 0})) {
    if (std::ranges::contains(state.open_findings, Metric::kFreshness, &Finding::metric) &&
        !state.volumes.empty())
      state.volumes.back().is_advancing = false;
    if (change.time - state.newest_arrival > state.usual_age + 1)
      state.usual_age = change.time - state.newest_arrival;
  }
  if (metrics.contains({Metric::kDuplicates, 0})) {
    state.repeated_row_count = 0;
    state.duplicate_count = change.duplicate_count;
  }
  std::erase_if(state.open_findings,
                [&](const Finding& finding) { return metrics.contains(finding.get_key()); });
  state.is_idle = true;
  if (!state.open_findings.empty()) return;
  for (LoadProfile& load : std::exchange(state.unacknowledged_loads, {})) {
    load.is_reference = true;
    mark_constant_columns(state, load);
    add_to_history(state, std::move(load));
  }
}

}  // namespace ree::monitoring
