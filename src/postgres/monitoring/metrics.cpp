#include "postgres/monitoring/metrics.h"

#include <algorithm>
#include <array>

#include "postgres/types/sql_value.h"

namespace ree::pg {
namespace {

struct MetricDefinition {
  const char* function;
  std::string_view description;  // {} stands for the column
};

// In the order of monitoring::Metric.
constexpr auto kMetricDefinitions = std::to_array<MetricDefinition>({
    {"usual_columns", "A column that is added, dropped or retyped"},
    {"usual_volume", "An empty, partial or oversized load, and lost rows"},
    {"usual_freshness", "A load of old rows, and a newest {} that is too old"},
    {"usual_duplicates", "A load that repeats earlier rows"},
    {"usual_null_rate", "More NULLs in {} than usual"},
    {"usual_distribution", "Values of {} that are rescaled, defaulted, reformatted or swapped"},
    {"usual_combinations", "Values of two columns that earlier rows do not have together"},
});

// Returns null unless `expression` calls a metric.
const MetricDefinition* find_metric_definition(const Expression& expression) {
  const auto* function = expression.get_if<ast::Function>();
  if (function == nullptr) return nullptr;
  const auto* found =
      std::ranges::find(kMetricDefinitions, function->sql_name, &MetricDefinition::function);
  return found != kMetricDefinitions.end() ? found : nullptr;
}

}  // namespace

std::vector<StoredRule> load_metrics(Datum ids) {
  std::vector<std::int64_t> numbers;
  for (const SqlValue& id : get_array_elements(ids)) numbers.push_back(DatumGetInt64(id.datum));
  return load_rules(numbers);
}

bool is_metric_expression(const Expression& expression) {
  return find_metric_definition(expression) != nullptr;
}

std::optional<MetricCall> get_metric_call(const RuleTree& rule) {
  const MetricDefinition* found = find_metric_definition(rule.consequence);
  if (found == nullptr) return std::nullopt;
  MetricCall call{static_cast<monitoring::Metric>(found - kMetricDefinitions.begin())};
  for (const ast::Column& column : get_columns(rule.consequence)) call.column = column;
  return call;
}

Expression make_metric_expression(const MetricCall& call) {
  Expression expression{
      ast::Function{kMetricDefinitions.at(std::to_underlying(call.metric)).function}};
  if (call.column) expression.operands.push_back({*call.column});
  return expression;
}

void reject_metric() {
  throw Failure(
      ERRCODE_FEATURE_NOT_SUPPORTED, "a load metric is not a rule on rows",
      "It compares a load with the history of earlier ones.",
      "ree_check evaluates it, ree_violations lists its rows, and ree_reject switches it off.");
}

std::string describe_metric(const MetricCall& call) {
  std::string description(kMetricDefinitions.at(std::to_underlying(call.metric)).description);
  if (const std::size_t position = description.find("{}"); position != std::string::npos)
    description.replace(position, 2, call.column ? call.column->sql_name : "");
  return description;
}

}  // namespace ree::pg
