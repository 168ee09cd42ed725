#include "postgres/monitoring/metric_check.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/checks/parameters.h"
#include "postgres/checks/recent_filter.h"
#include "postgres/monitoring/parameters.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/runtime/time_zone.h"
#include "postgres/security/trust.h"
#include "postgres/types/datum_values.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

using monitoring::Finding;
using monitoring::Metric;

// A failure in another of the caller's sets that came with the last check of rule $3. Each rule's
// last two checks count, since a check after a correction may reach the other set first.
constexpr const char* kSelectOtherFailure = R"(
  SELECT FROM ree_store.rules r,
       LATERAL (SELECT failed, checked_at FROM ree_store.checks WHERE rule_id = r.rule_id
                ORDER BY checked_at DESC LIMIT 2) AS c
  WHERE owner = $1 AND ruleset <> $2 AND failed AND checked_at < statement_timestamp()
    AND checked_at > (SELECT checked_at FROM ree_store.checks WHERE rule_id = $3
                      ORDER BY checked_at DESC OFFSET 1 LIMIT 1)
  LIMIT 1)";

// A jsonb object with those of `names` that the scan reads.
SqlValue make_row_object(const ReadPlan::Entry& entry, const QueriedRow& row,
                         const std::vector<std::string>& names) {
  std::vector<std::string> members;
  for (const auto& [index, column] : std::views::enumerate(entry.attributes())) {
    if (!std::ranges::contains(names, column->name)) continue;
    const ValueType& type = *column->type;
    Datum datum = row.datums[index];
    if (!row.nulls[index] && type.length < 0)
      datum = guarded([&] { return PointerGetDatum(PG_DETOAST_DATUM_PACKED(datum)); });
    members.push_back(
        quote_json_string(column->name) + ":" +
        (row.nulls[index] ? "null" : format_json_value(type, format_value(type, datum))));
  }
  return SqlValue::object(members);
}

}  // namespace

double get_metric_alpha(const StoredWatch& watch) {
  constexpr double kTableMetricCount = 2;  // volume and combinations
  return (1 - kChecks.rule_budget_share) * watch.false_alarm_rate /
         (static_cast<double>(watch.columns.size()) + kTableMetricCount);
}

TableInfo open_watched_table(const StoredRule& metric) {
  require_trust(metric, ReadPlan());
  const RuleVariable& variable = metric.rule.variables.at(0);
  return TableInfo::open(find_table(variable.schema, variable.table));
}

SchemaChange compare_columns(const StoredWatch& watch, const TableInfo& table) {
  SchemaChange change;
  for (const auto& [name, type] : std::views::zip(watch.table_columns, watch.table_types)) {
    const Attribute* column = table.find(name);
    const std::string current_type = column != nullptr ? get_type_name(column->declared_type) : "";
    if (current_type == type) continue;
    change.lost_columns.push_back(name);
    change.sentences.push_back(column == nullptr
                                   ? std::format("Column {} was dropped.", quote_for_message(name))
                                   : std::format("Column {} changed from type {} to {}.",
                                                 quote_for_message(name), type, current_type));
  }
  for (const Attribute& column : table.attributes) {
    if (std::ranges::contains(watch.table_columns, column.name)) continue;
    change.sentences.push_back(std::format("Column {} of type {} was added.",
                                           quote_for_message(column.name),
                                           get_type_name(column.declared_type)));
  }
  return change;
}

MetricCheck::MetricCheck(std::vector<StoredRule> metrics, const std::optional<std::string>& recent,
                         double max_drop, bool is_saved)
    : metrics_(std::move(metrics)) {
  error_ = run_in_subtransaction([&] {
    const TableInfo table = open_watched_table(metrics_.at(0));
    table_ = table.oid;
    watch_ = load_watch(metrics_[0].id);
    if (!watch_) {
      throw Failure(ERRCODE_INSUFFICIENT_PRIVILEGE,
                    "permission denied for the history of the watch", "",
                    "It needs SELECT on all the watched columns.");
    }
    schema_change_ = compare_columns(*watch_, table);
    if (schema_change_.lost_columns.empty())
      with_time_zone(watch_->time_zone, [&] { run(recent, max_drop, is_saved); });
  });
}

monitoring::MetricKey MetricCheck::get_key(const MetricCall& call) const {
  if (!is_column_metric(call.metric) || !call.column) return {call.metric, 0};
  const std::vector<std::string>& columns = watch_->columns;
  return {call.metric, std::ranges::find(columns, call.column->name) - columns.begin()};
}

void MetricCheck::close_corrected_findings(const LoadScan& scan, double& retracted_rows) {
  monitoring::WatchState& state = watch_->state;
  std::vector<Finding> open;
  for (auto [finding, remaining] :
       std::views::zip(state.open_findings, scan.get_remaining_counts())) {
    const auto row_count = static_cast<double>(finding.row_hashes.size());
    if (remaining > kWatch.max_remaining_share * row_count) {
      open.push_back(std::move(finding));
    } else {
      retracted_rows = std::max(retracted_rows, row_count - remaining);
    }
  }
  state.open_findings = std::move(open);
  if (state.open_findings.empty()) state.unacknowledged_loads.clear();
}

void MetricCheck::run(const std::optional<std::string>& recent, double max_drop, bool is_saved) {
  monitoring::CheckOptions options{get_metric_alpha(*watch_), max_drop};
  // A check that is not saved inspects the previous one, and one after a failure tests a
  // correction.
  options.may_be_job = [&] {
    return is_saved && run_catalog_query(kSelectOtherFailure,
                                         {get_caller_key(), watch_->ruleset, metrics_[0].id})
                           .empty();
  };
  for (const StoredRule& metric : metrics_)
    options.metrics.insert(get_key(*get_metric_call(metric.rule)));
  Job job(make_job_settings());
  monitoring::WatchState& state = watch_->state;
  const std::optional<std::string> condition =
      recent ? format_recent_condition(*recent, table_) : std::nullopt;
  std::optional<LoadScan> scan(std::in_place, *watch_, table_, job);
  double retracted_rows = 0;
  std::vector<monitoring::LoadFinding> findings;
  if (condition) {
    if (!state.open_findings.empty()) {
      with_new_snapshot([&] {
        scan->for_each_hashed_row([](std::uint64_t, const QueriedRow&) { return true; });
      });
      close_corrected_findings(*scan, retracted_rows);
    }
    // The other rows are read only if they may explain a failure.
    for (const bool with_reference_rows : {false, true}) {
      scan.emplace(*watch_, table_, job);
      scan->read_recent_rows(*condition, with_reference_rows);
      change_ = scan->get_change();
      load_location_ = scan->get_load_location();
      monitoring::WatchState next = state;
      // Combinations need the earlier rows, so they would be judged only beside another failure.
      options.metrics.erase({Metric::kCombinations, 0});
      findings = check_load(next, scan->get_sample(), change_, options, job);
      if (with_reference_rows || findings.empty() ||
          !is_column_metric(findings.back().finding.metric)) {
        state = std::move(next);
        break;
      }
    }
  } else {
    scan->read_new_rows(load_known_rows(*watch_));
    change_ = scan->get_change();
    close_corrected_findings(*scan, change_.retracted_rows);
    findings = check_load(state, scan->get_sample(), change_, options, job);
    if (change_.added_rows > 0 || change_.removed_rows > 0) known_rows_ = scan->serialize_rows();
  }
  replaced_row_count_ = std::exchange(state.replaced_row_count, 0) +
                        std::min(change_.added_rows, change_.removed_rows);
  for (auto& [finding, rows] : findings) {
    finding.row_hashes = scan->get_hashes(rows);
    if (rows.empty()) {
      table_findings_.push_back(std::move(finding));
    } else {
      add_open_finding(state, std::move(finding));
    }
  }
}

void MetricCheck::record_rule_failure() {
  if (!watch_) return;
  watch_->state.is_idle = true;
  watch_->state.replaced_row_count = replaced_row_count_;
}

// The latest first.
std::vector<const Finding*> MetricCheck::get_findings(const MetricCall& call) const {
  std::vector<const Finding*> findings;
  for (const auto* list : {&watch_->state.open_findings, &table_findings_}) {
    for (const Finding& finding : *list) {
      if (finding.get_key() == get_key(call)) findings.insert(findings.begin(), &finding);
    }
  }
  return findings;
}

MetricCheck::Outcome MetricCheck::get_outcome(const StoredRule& metric) const {
  if (error_) return {make_error_status(*error_)};
  const MetricCall call = *get_metric_call(metric.rule);
  if (call.metric == Metric::kColumns && !schema_change_.sentences.empty()) {
    return {{"changed", true, std::nullopt, join_strings(schema_change_.sentences, " ")},
            std::nullopt,
            schema_change_.lost_columns};
  }
  if (!schema_change_.lost_columns.empty()) {
    const bool is_reported = std::ranges::any_of(metrics_, [](const StoredRule& other) {
      return get_metric_call(other.rule)->metric == Metric::kColumns;
    });
    return {{"skipped", !is_reported, std::nullopt,
             schema_change_.sentences[0] + " The metric resumes after ree_acknowledge."}};
  }
  Outcome outcome{{"ok", false, 0}, static_cast<std::uint64_t>(change_.added_rows)};
  const std::vector<const Finding*> findings = get_findings(call);
  if (findings.empty()) return outcome;
  const Finding& latest = *findings[0];
  std::string detail = latest.detail;
  if (call.column) outcome.columns = {call.column->name};
  if (latest.other_column)
    outcome.columns = {watch_->columns[latest.column], watch_->columns[*latest.other_column]};
  if (call.metric == Metric::kCombinations) detail = "Column " + detail;
  if (is_column_metric(call.metric)) {
    std::vector<std::string> names;
    names.reserve(outcome.columns.size());
    for (const std::string& name : outcome.columns) names.push_back(quote_for_message(name));
    detail =
        (names.size() > 1 ? "Columns " : "Column ") + join_strings(names, " and ") + " " + detail;
  }
  std::uint64_t row_count = 0;
  for (const Finding* finding : findings) row_count += finding->row_hashes.size();
  outcome.status = {latest.status, true, row_count, detail};
  return outcome;
}

void MetricCheck::save() const {
  if (error_ || !schema_change_.lost_columns.empty() || try_update_watch(*watch_, known_rows_))
    return;
  report_message(
      WARNING,
      "the load was not added to the history of rule set " + quote_for_message(watch_->ruleset),
      "Another transaction has checked the set, and was still open.",
      "A later check takes these rows as new again.");
}

std::optional<Failure> MetricCheck::acknowledge() {
  if (error_) return error_;
  std::set<monitoring::MetricKey> keys;
  for (const StoredRule& metric : metrics_) keys.insert(get_key(*get_metric_call(metric.rule)));
  acknowledge_loads(watch_->state, change_, keys);
  save();
  return std::nullopt;
}

void MetricCheck::write_violations(const StoredRule& metric, double max_rows,
                                   ResultSet& result) const {
  if (error_) throw Failure(*error_);
  if (!schema_change_.lost_columns.empty()) return;
  const MetricCall call = *get_metric_call(metric.rule);
  HashMap<std::uint64_t, std::uint32_t> unlisted;
  std::vector<std::string> columns;
  for (const Finding* finding : get_findings(call)) {
    for (const std::uint64_t hash : finding->row_hashes) ++unlisted[hash];
    if (finding->other_column)
      columns.append_range(
          std::array{watch_->columns[finding->column], watch_->columns[*finding->other_column]});
  }
  if (unlisted.empty() || max_rows < 1) return;
  if (call.column) columns.push_back(call.column->name);
  Job job(make_job_settings());
  LoadScan scan(*watch_, table_, job);
  const std::vector<std::string> key = scan.get_entry().info.get_usable_key();
  with_new_snapshot([&] {
    scan.for_each_hashed_row([&](std::uint64_t hash, const QueriedRow& row) {
      const auto found = unlisted.find(hash);
      if (found == unlisted.end() || found->second == 0) return true;
      --found->second;
      const ScratchMemory scratch;
      result.add({make_row_object(scan.get_entry(), row, key),
                  make_row_object(scan.get_entry(), row, columns), true, true, std::int64_t{1}});
      return --max_rows >= 1;
    });
  });
}

}  // namespace ree::pg
