// Finds a few offending rows for each rule of a check, with the values that the rule expects. The
// rules take them from the check's own read, and the load metrics share one further read.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "postgres/checks/evaluation_observer.h"
#include "postgres/monitoring/set_check.h"

namespace ree::pg {

// By column name, the text of a value or nullopt for NULL.
using RowTexts = std::map<std::string, std::optional<std::string>>;

struct ExampleRow {
  RowTexts key;                 // empty if the table has no primary key
  RowTexts values;              // in the columns of the rule
  RowTexts identifying_values;  // without a primary key: in a few other columns
  std::optional<bool> is_new{};
  std::optional<std::string> expected{};  // such as 17, <= 2026-01-05 or NOT NULL
};

struct RuleExamples {
  std::vector<ExampleRow> rows;    // new ones first
  std::string expected_subject{};  // the column or expression that ExampleRow::expected is about
};

class ExampleCollector final : public EvaluationObserver {
 public:
  // `max_count` is the number of rows for each rule.
  explicit ExampleCollector(std::size_t max_count) : max_count_(max_count) {}

  void add_columns(ReadPlan& plan, TableId table) override;
  void visit_rule(const StoredRule& stored, const CheckResult& result, const Rule& rule,
                  const std::vector<Row>& blamed_rows, const Dataset& dataset) override;

  // Returns the examples of `rules`, which are of the observed `check`, by rule id. A rule that did
  // not fail gets none if its tables exceeded ree.max_memory.
  std::map<std::int64_t, RuleExamples> finish(const SetCheck& check,
                                              const std::vector<const CheckedRule*>& rules);

 private:
  std::size_t max_count_;
  std::map<std::int64_t, RuleExamples> examples_;
};

}  // namespace ree::pg
