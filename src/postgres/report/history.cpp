#include "postgres/report/history.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "postgres/catalog/catalog_query.h"
#include "postgres/report/parameters.h"
#include "postgres/runtime/settings.h"
#include "postgres/types/sql_text.h"
#include "ree/monitoring/load_series.h"

extern "C" {
#include <datatype/timestamp.h>
}

namespace ree::pg {
namespace {

using monitoring::Metric;
using monitoring::ViolationCount;

// The ids are of rules that the caller may see.
constexpr const char* kSelectRecentChecks = R"(
  SELECT id, to_json(checked_at)::text, failed, recent, exceptions::float8, covered_rows::float8,
         new_rows::float8
  FROM unnest($1) AS rules (id),
       LATERAL (SELECT * FROM ree_store.checks WHERE rule_id = id
                ORDER BY checked_at DESC LIMIT $2) AS latest
  ORDER BY checked_at)";

constexpr const char* kSelectTrend = R"(
  SELECT coalesce(json_agg(c ORDER BY at), '[]')::text
  FROM (SELECT checked_at AS at, sum(exceptions) AS exceptions, bool_or(failed) AS failed
        FROM ree_store.checks WHERE rule_id = ANY ($1) GROUP BY checked_at) AS c)";

struct RecordedCheck {
  Json time;
  bool has_failed;
  bool is_recent;
  ViolationCount totals;  // NaN if the rule was not evaluated
  double new_rows;
};

// Keeps the seven digits of a stored statistic, which is a float.
Json round_figure(double value) {
  if (!std::isfinite(value) || value == std::floor(value)) return value;
  return Json::from_text(std::format("{:.7g}", value));
}

// Includes the present check, unless it only repeats the last saved one.
std::map<std::int64_t, std::vector<RecordedCheck>> load_recent_checks(
    const std::vector<const CheckedRule*>& rules) {
  const ScratchMemory scratch;
  std::vector<std::int64_t> ids;
  ids.reserve(rules.size());
  for (const CheckedRule* rule : rules) ids.push_back(rule->stored.id);
  std::map<std::int64_t, std::vector<RecordedCheck>> checks;
  for (const QueryRow& row :
       run_catalog_query(kSelectRecentChecks, {ids, kReport.max_history_points + 1})) {
    const auto get_number = [&](std::size_t index) {
      return row[index].is_null ? NAN : DatumGetFloat8(row[index].datum);
    };
    checks[DatumGetInt64(row[0].datum)].push_back({Json::from_text(get_text(row[1].datum)),
                                                   DatumGetBool(row[2].datum),
                                                   DatumGetBool(row[3].datum),
                                                   {get_number(4), get_number(5)},
                                                   get_number(6)});
  }
  const Json now =
      Json::from_text(get_text(run_catalog_query("SELECT to_json(now())::text", {})[0][0].datum));
  for (const CheckedRule* rule : rules) {
    const RecordedCheck current{
        now, rule->status.failed, false,
        rule->result.error ? ViolationCount{NAN, NAN} : rule->result.get_violation_count(),
        rule->status.new_rows ? static_cast<double>(*rule->status.new_rows) : NAN};
    std::vector<RecordedCheck>& own = checks[rule->stored.id];
    const bool is_repeated = !own.empty() && own.back().has_failed == current.has_failed &&
                             (rule->stored.origin == kMetricOrigin || own.back().is_recent ||
                              (own.back().totals.violating_rows == current.totals.violating_rows &&
                               own.back().totals.covered_rows == current.totals.covered_rows));
    if (!is_repeated) own.push_back(current);
  }
  return checks;
}

// Plots the offending rows that each check added to the last one that passed. The limits are those
// of the rule's present tolerance or usual rate.
class ViolationPlotter {
 public:
  explicit ViolationPlotter(double alpha) : alpha_(alpha) {}

  RuleHistory plot(const CheckedRule& rule, const Baseline* baseline, const CheckHistory& history,
                   const std::vector<RecordedCheck>& checks) {
    const ViolationCount known = get_known_totals(rule.stored, rule.result, baseline);
    const bool is_fixed = has_fixed_limit(rule.stored, baseline, history);
    const monitoring::ViolationModel model =
        history.model.value_or(monitoring::estimate_violation_model(known));
    RuleHistory plot{"new_rows"};
    ViolationCount passed = known;
    for (std::size_t i = 0; i < checks.size(); ++i) {
      const RecordedCheck& check = checks[i];
      ViolationCount load{check.new_rows, check.totals.covered_rows};
      if (!check.is_recent && !is_fixed) {
        load = {std::min(check.new_rows,
                         std::max(0.0, check.totals.violating_rows - passed.violating_rows)),
                std::max(0.0, std::round(check.totals.covered_rows - passed.covered_rows))};
      }
      if (!check.has_failed && !check.is_recent) passed = check.totals;
      if (i + kReport.max_history_points < checks.size()) continue;
      const double tolerance = rule.stored.tolerance;
      double limit = std::isnan(check.new_rows) ? NAN
                     : is_fixed ? std::floor(tolerance * (tolerance < 1 ? load.covered_rows : 1))
                                : get_max_passing_rows(model, load);
      // Such a check had another limit, as after an acknowledged rate or with replaced rows.
      if (!check.has_failed && load.violating_rows > limit) limit = NAN;
      plot.points.push_back(Json::make_object({{"at", check.time},
                                               {"failed", check.has_failed},
                                               {"exceptions", check.totals.violating_rows},
                                               {"value", load.violating_rows},
                                               {"rows", load.covered_rows},
                                               {"high", limit}}));
    }
    return plot;
  }

 private:
  // The exact rules of a table have the same model and loads, so most calls are repeated.
  double get_max_passing_rows(const monitoring::ViolationModel& model, ViolationCount load) {
    const double row_count = std::max(load.covered_rows, load.violating_rows);
    const auto [entry, is_new] = limits_.try_emplace({model.rate, model.dispersion, row_count});
    if (is_new) entry->second = find_alarm_threshold(model, row_count, alpha_) - 1;
    return entry->second;
  }

  double alpha_;
  std::map<std::array<double, 3>, double> limits_;
};

struct LoadPlot {
  const CheckedRule* metric;
  monitoring::MetricKey key;
  std::string_view statistic = "row_count";
  std::vector<monitoring::LoadPoint> points{};
};

void compute_load_plot(const StoredWatch& watch, double alpha, LoadPlot& plot) {
  const auto [metric, column] = plot.key;
  if (metric == Metric::kVolume) {
    plot.points = get_volume_series(watch.state, alpha, kReport.max_history_points);
    return;
  }
  const monitoring::Statistic statistic =
      metric == Metric::kNullRate
          ? monitoring::Statistic::kNull
          : choose_distribution_statistic(watch.state, column, alpha, plot.metric->status.failed);
  plot.statistic = get_definition(statistic).name;
  plot.points =
      get_statistic_series(watch.state, column, statistic, alpha, kReport.max_history_points);
}

RuleHistory format_load_plot(const LoadPlot& plot) {
  const bool has_outlier = std::ranges::any_of(plot.points, [](const monitoring::LoadPoint& point) {
    return point.is_unacknowledged && point.range.excludes(point.value);
  });
  RuleHistory history{std::string(plot.statistic)};
  for (const monitoring::LoadPoint& point : plot.points) {
    constexpr double kUnixEpochDays = 10957;  // before 2000-01-01
    const bool has_failed = plot.metric->status.failed && point.is_unacknowledged &&
                            (!has_outlier || point.range.excludes(point.value));
    history.points.push_back(Json::make_sparse_object(
        {{"local_seconds", std::round((point.time + kUnixEpochDays) * SECS_PER_DAY)},
         {"failed", has_failed},
         {"backtest", point.is_backtest ? Json(true) : Json()},
         {"value", round_figure(point.value)},
         {"expected", has_failed ? round_figure(point.range.expected) : Json()},
         {"low", round_figure(point.range.low)},
         {"high", round_figure(point.range.high)}}));
  }
  return history;
}

// Returns nullopt unless the watch has a series of values for the metric.
std::optional<monitoring::MetricKey> find_series_key(const MetricCheck& check,
                                                     const CheckedRule& metric) {
  if (metric.result.error) return std::nullopt;
  const monitoring::MetricKey key = check.get_key(*get_metric_call(metric.stored.rule));
  const bool has_series = is_column_metric(key.first)
                              ? key.second < check.get_watch()->columns.size()
                              : key.first == Metric::kVolume && metric.status.name != "shrunk";
  return has_series ? std::optional(key) : std::nullopt;
}

}  // namespace

std::map<std::int64_t, RuleHistory> collect_histories(
    const SetCheck& check, const std::vector<const CheckedRule*>& rules) {
  std::map<std::int64_t, RuleHistory> histories;
  std::vector<LoadPlot> load_plots;
  std::vector<const CheckedRule*> checked_rules;  // those that are plotted by check, not by load
  std::vector<StoredRule> stored_rules;
  for (const CheckedRule* rule : rules) {
    histories[rule->stored.id].statistic = "status";
    if (rule->stored.text.empty()) continue;
    if (rule->stored.origin != kMetricOrigin) {
      stored_rules.push_back(rule->stored);
    } else if (const auto key = find_series_key(*check.get_metric_check(), *rule)) {
      load_plots.push_back({rule, *key});
      continue;
    }
    checked_rules.push_back(rule);
  }
  if (!load_plots.empty()) {
    const StoredWatch& watch = *check.get_metric_check()->get_watch();
    const double alpha = get_metric_alpha(watch);
    const Job job(make_job_settings());
    job.parallel_for(load_plots.size(),
                     [&](std::size_t i) { compute_load_plot(watch, alpha, load_plots[i]); });
    for (const LoadPlot& plot : load_plots)
      histories[plot.metric->stored.id] = format_load_plot(plot);
  }
  const std::map<std::int64_t, Baseline> baselines = load_baselines(stored_rules);
  const std::map<std::int64_t, CheckHistory> models = load_check_histories(stored_rules);
  const auto checks = load_recent_checks(checked_rules);
  ViolationPlotter plotter(check.get_policy().alpha);
  for (const CheckedRule* rule : checked_rules) {
    const ScratchMemory scratch;
    const std::int64_t id = rule->stored.id;
    if (models.contains(id) && !rule->result.error) {
      histories[id] = plotter.plot(*rule, baselines.contains(id) ? &baselines.at(id) : nullptr,
                                   models.at(id), checks.at(id));
      continue;
    }
    for (const RecordedCheck& past : checks.at(id))
      histories[id].points.push_back(
          Json::make_object({{"at", past.time}, {"failed", past.has_failed}}));
  }
  return histories;
}

Json collect_trend(const SetCheck& check) {
  std::vector<std::int64_t> ids;
  for (const CheckedRule& rule : check.get_rules()) {
    if (!rule.stored.text.empty()) ids.push_back(rule.stored.id);
  }
  return Json::from_text(get_text(run_catalog_query(kSelectTrend, {ids})[0][0].datum));
}

}  // namespace ree::pg
