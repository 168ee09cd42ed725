#include "postgres/monitoring/acknowledgement.h"

#include <algorithm>
#include <format>

#include "postgres/catalog/catalog_query.h"
#include "postgres/checks/parameters.h"
#include "postgres/monitoring/metric_check.h"
#include "postgres/monitoring/watch_setup.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/runtime/time_zone.h"

namespace ree::pg {
namespace {

constexpr const char* kSelectMetricsBySet = R"(
  SELECT array_agg(rule_id) FROM ree_store.rules
  WHERE rule_id = ANY ($1) AND origin = 'metric' GROUP BY ruleset ORDER BY ruleset)";

// `metrics` are of one set. `ids` are all the acknowledged rules. Returns the error that prevents
// it, if any.
std::optional<Failure> acknowledge_metrics(const std::vector<StoredRule>& metrics,
                                           const std::vector<std::int64_t>& ids) {
  std::optional<StoredWatch> watch = load_watch(metrics.at(0).id);
  if (watch) lock_own_watch(watch->ruleset);
  std::optional<TableInfo> table;
  run_in_subtransaction([&] { table = open_watched_table(metrics[0]); });
  const SchemaChange change = watch && table ? compare_columns(*watch, *table) : SchemaChange{};
  const bool accepts_columns = std::ranges::any_of(metrics, [](const StoredRule& metric) {
    return get_metric_call(metric.rule)->metric == monitoring::Metric::kColumns;
  });
  if (change.sentences.empty() || !accepts_columns)
    return MetricCheck(metrics, std::nullopt, kChecks.default_max_drop).acknowledge();
  std::vector<std::int64_t> obsolete_ids;
  for (const StoredRule& rule : load_rules(ids)) {
    if (uses_any_column(rule.rule, {table->schema, table->name}, change.lost_columns))
      obsolete_ids.push_back(rule.id);
  }
  delete_uncurated_watch_rules(obsolete_ids);
  if (watch->arrival && std::ranges::contains(change.lost_columns, *watch->arrival))
    watch->arrival.reset();
  with_time_zone(watch->time_zone, [&] {
    start_watch({table->oid, watch->ruleset, watch->arrival, watch->false_alarm_rate});
  });
  return std::nullopt;
}

// One warning for each distinct error.
void warn_of_unacknowledged_rules(const std::map<std::int64_t, Failure>& errors) {
  std::map<std::string, std::vector<std::int64_t>> ids_by_message;
  for (const auto& [id, error] : errors) ids_by_message[error.what()].push_back(id);
  for (const auto& [message, ids] : ids_by_message) {
    report_message(
        WARNING,
        std::format("rule {}{} cannot be acknowledged: {}", ids[0],
                    ids.size() > 1 ? std::format(" and {} more", ids.size() - 1) : "", message),
        "A rule that cannot be evaluated fails every check.",
        "Correct the cause, or use ree_delete_rule or ree_delete_ruleset.");
  }
}

}  // namespace

std::size_t acknowledge_rules(const std::vector<std::int64_t>& ids) {
  std::map<std::int64_t, Failure> errors;
  // The metrics go first, since accepting a dropped column deletes the rules on it.
  for (const QueryRow& row : run_catalog_query(kSelectMetricsBySet, {ids})) {
    const std::vector<StoredRule> metrics = load_metrics(row[0].datum);
    if (metrics.empty()) continue;
    if (const std::optional<Failure> error = acknowledge_metrics(metrics, ids)) {
      for (const StoredRule& metric : metrics) errors.emplace(metric.id, *error);
    }
  }
  std::vector<std::int64_t> obsolete_ids;
  for (const auto& [id, error] : acknowledge_violations(load_rules(ids))) {
    errors.emplace(id, error);
    if (error.sqlstate() == ERRCODE_UNDEFINED_COLUMN ||
        error.sqlstate() == ERRCODE_DATATYPE_MISMATCH)
      obsolete_ids.push_back(id);
  }
  for (const std::int64_t id : delete_uncurated_watch_rules(obsolete_ids)) errors.erase(id);
  warn_of_unacknowledged_rules(errors);
  return ids.size() - errors.size();
}

}  // namespace ree::pg
