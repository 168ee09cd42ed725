// Load metrics in the catalog. A metric is saved like a rule, whose consequence is a call such as
// usual_null_rate(t0.amount), so it has an id, a status, a note and a history, and follows renames.
#pragma once

#include <optional>
#include <string>

#include "postgres/catalog/rule_store.h"
#include "ree/monitoring/watch_state.h"

namespace ree::pg {

inline constexpr const char* kWatchOrigin = "watch";    // of a rule that ree_watch chose
inline constexpr const char* kMetricOrigin = "metric";  // of a load metric

struct MetricCall {
  monitoring::Metric metric;
  std::optional<ast::Column> column{};
};

// Returns nullopt unless `rule` is a load metric.
std::optional<MetricCall> get_metric_call(const RuleTree& rule);

// `ids` is a bigint[].
std::vector<StoredRule> load_metrics(Datum ids);

bool is_metric_expression(const Expression& expression);

Expression make_metric_expression(const MetricCall& call);

// Throws the Failure for an operation that needs a rule on rows.
[[noreturn]] void reject_metric();

// A noun phrase for the faults that the metric detects.
std::string describe_metric(const MetricCall& call);

}  // namespace ree::pg
