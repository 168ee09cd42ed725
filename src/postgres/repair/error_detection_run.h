// One run of error detection for ree_errors or ree_repair: loads the table's rules from the
// catalog, reads the tables, discovers further rules, calls clean::find_errors and validates its
// suggestions.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "postgres/discovery/discovery_request.h"
#include "postgres/runtime/arguments.h"
#include "postgres/scan/dataset.h"
#include "postgres/streaming/table_partition.h"
#include "ree/cleaning/detection/errors.h"

namespace ree::pg {

inline constexpr TableId kSource{0};
// From this size on, the bytes of a value exceed its overhead in a dictionary.
inline constexpr std::size_t kMinLongValueBytes = 100;

class ErrorDetectionRun {
 public:
  enum class Rules : std::uint8_t {
    kAny,       // those of the argument `ruleset`, or else the accepted and the mined ones
    kAccepted,  // only accepted rules report cells; throws Failure if there is none
  };

  // Calls `visit` with one run, or with one for each partition of a table that exceeds
  // ree.max_memory. The arguments are named as in ree_errors.
  using Visitor = std::function<void(const ErrorDetectionRun&)>;
  static void for_each_run(const Arguments& arguments, Rules rules, Job& job, const Visitor& visit);

  [[nodiscard]] const Dataset& dataset() const { return *dataset_; }
  [[nodiscard]] const std::vector<clean::Finding>& findings() const { return findings_; }
  // The rules that are not used as groups of rows, and for a repair the dependencies that hold.
  [[nodiscard]] std::span<const clean::Constraint> constraints() const { return constraints_; }
  // The columns of find_row_key, if they could be read.
  [[nodiscard]] const std::vector<ColumnId>& key() const { return key_; }
  [[nodiscard]] std::optional<std::int64_t> get_rule_id(const clean::Finding& finding) const;
  // Returns the number of rows that an accepted rule blames and that have no finding.
  [[nodiscard]] std::size_t count_unexplained_rows() const;

 private:
  ErrorDetectionRun() = default;
  void detect_errors(const Arguments& arguments, Rules rules, const DiscoveryRequest& request,
                     const std::optional<TablePartition>& partition, Job& job);

  std::optional<Dataset> dataset_;
  std::shared_ptr<const NumberSource> numbers_;
  std::vector<ColumnId> key_;
  std::vector<clean::Constraint> constraints_;
  std::vector<std::int64_t> rule_ids_;  // of a prefix of ErrorOptions::rules
  std::vector<Rule> accepted_rules_;    // those about the source, without their exempt rows
  std::vector<clean::Finding> findings_;
};

// Returns the validated argument `min_probability`.
std::optional<double> get_min_probability(const Arguments& arguments);

// Returns, as jsonb, the `key` of a row of the source, or all its values if `key` is empty or has
// a NULL.
SqlValue format_row_identity(const Dataset& dataset, const std::vector<ColumnId>& key, Row row);

// Returns nullopt for kNull.
std::optional<std::string> format_cell(const Dataset& dataset, ColumnId column, Value value);

}  // namespace ree::pg
