// Checks the load metrics of one watched rule set, and lists the rows behind their failures.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/checks/check_status.h"
#include "postgres/monitoring/load_scan.h"
#include "postgres/monitoring/metrics.h"

namespace ree::pg {

// The probability of a false alarm for the metrics of one column, or for one metric of the table.
double get_metric_alpha(const StoredWatch& watch);

// Opens the watched table. Throws Failure if it is missing, or if reading it for another role's
// `metric` could run that role's code.
TableInfo open_watched_table(const StoredRule& metric);

// A sentence for each column that has been added, dropped or retyped.
struct SchemaChange {
  std::vector<std::string> sentences;
  std::vector<std::string> lost_columns;  // those dropped or retyped
};
SchemaChange compare_columns(const StoredWatch& watch, const TableInfo& table);

class MetricCheck {
 public:
  // `metrics` are of one set, and not empty. The others are ree_check's arguments.
  MetricCheck(std::vector<StoredRule> metrics, const std::optional<std::string>& recent,
              double max_drop, bool is_saved = false);

  struct Outcome {
    CheckStatus status;
    std::optional<std::uint64_t> load_rows{};  // absent if the metric could not be evaluated
    // The columns whose rules fail because of this metric's failure.
    std::vector<std::string> columns{};
  };
  [[nodiscard]] Outcome get_outcome(const StoredRule& metric) const;
  [[nodiscard]] const std::optional<StoredWatch>& get_watch() const { return watch_; }
  // These two require a watch.
  [[nodiscard]] monitoring::MetricKey get_key(const MetricCall& call) const;
  [[nodiscard]] std::vector<const monitoring::Finding*> get_findings(const MetricCall& call) const;
  [[nodiscard]] bool is_recent() const { return change_.is_recent; }

  [[nodiscard]] const std::optional<LoadLocation>& get_load_location() const {
    return load_location_;
  }

  // The share of the table's rows that took the place of others since the set's rules last passed.
  [[nodiscard]] double get_replaced_share() const {
    return std::min(1.0, replaced_row_count_ / std::max(change_.row_count, 1.0));
  }

  // Notes that a rule of the set has failed, so that a repeated check gives the same result.
  void record_rule_failure();

  // Makes the load part of the watch's history. The watch must be the caller's own.
  void save() const;
  // The same, and accepts the failures of `metrics`. The caller must have locked the watch.
  // Returns the error that prevents it, if any.
  std::optional<Failure> acknowledge();
  // Adds the rows of ree_violations for `metric`. Throws the error of its status, if any.
  void write_violations(const StoredRule& metric, double max_rows, ResultSet& result) const;

 private:
  void run(const std::optional<std::string>& recent, double max_drop, bool is_saved);
  void close_corrected_findings(const LoadScan& scan, double& retracted_rows);

  std::vector<StoredRule> metrics_;
  std::optional<StoredWatch> watch_;  // with the state after the load
  std::optional<Failure> error_;
  Oid table_ = InvalidOid;
  SchemaChange schema_change_;
  monitoring::TableChange change_;
  double replaced_row_count_ = 0;
  std::vector<monitoring::Finding> table_findings_;  // those that have no rows
  std::optional<std::string> known_rows_;
  std::optional<LoadLocation> load_location_;
};

}  // namespace ree::pg
