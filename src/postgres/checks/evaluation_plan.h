// The plan for evaluating saved rules that share a time zone, and its executors.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "postgres/checks/parameters.h"
#include "postgres/checks/rule_evaluation.h"

namespace ree::pg {

class EvaluationObserver;

struct EvaluationPlan {
  std::vector<StoredRule> rules;
  ReadPlan reads;
  EvaluationObserver* observer = nullptr;
  std::vector<TableId> tables;  // for each rule, the table whose rows it checks
  // The argument `recent`, as a single-row rule on each of `tables` that has its columns.
  std::map<TableId, RuleTree> recent_filters;
  // For CheckResult::loads: whether to count them, and the column that orders one table's rows.
  bool counts_loads = false;
  std::optional<std::pair<TableId, std::string>> arrival;
  std::optional<LoadLocation> load_location;
};

// Where a Dataset lies in its table, if it is one chunk of it.
struct ChunkPosition {
  std::size_t first_row = 0;
  std::size_t table_rows = 0;

  // The load of a backtest that the chunk's `row` is in.
  [[nodiscard]] std::size_t get_load_index(std::size_t row) const {
    const std::size_t load_count = std::clamp<std::size_t>(
        table_rows / kChecks.min_backtest_load_rows, 1, kChecks.backtest_load_count);
    // A view with a volatile function can have more rows than were counted.
    return (first_row + row) * load_count / std::max(table_rows, first_row + row + 1);
  }
};

// Binds `filters`, and returns for each of their tables which rows pass.
std::map<TableId, std::vector<bool>> find_recent_rows(const std::map<TableId, RuleTree>& filters,
                                                      Dataset& dataset);

// Calls step(index) in a subtransaction for each result without an error, and stores any error.
void for_each_valid_rule(std::vector<CheckResult>& results,
                         const std::function<void(std::size_t)>& step);

// The executors complete the `results` that have no error, and return the same values.
// evaluate_in_memory throws MemoryBudgetExceeded if the tables do not fit. It reads them with
// `read_tables` if that is set.
using TableReader = std::function<std::vector<ScannedTable>(Job&)>;
std::vector<CheckResult> evaluate_in_memory(const EvaluationPlan& plan,
                                            std::vector<CheckResult> results,
                                            const TableReader& read_tables = {});
std::vector<CheckResult> evaluate_on_dataset(const EvaluationPlan& plan,
                                             std::vector<CheckResult> results, Dataset& dataset,
                                             std::optional<ChunkPosition> position = {});
// Holds no table. It streams the rules that it can, and has SQL count the others.
std::vector<CheckResult> evaluate_beyond_memory(const EvaluationPlan& plan,
                                                std::vector<CheckResult> results);
// Runs under the active snapshot, and returns which results it has completed. Without
// `finds_blame`, it leaves out CheckResult::blamed.
std::vector<bool> evaluate_by_streaming(const EvaluationPlan& plan, bool finds_blame,
                                        std::vector<CheckResult>& results, Job& job);

// Whether only the recent rows, and the rows that share a key with one, decide the rule's result.
bool is_incremental_rule(const RuleTree& rule);
// For such rules on one table, which has a recent filter. It leaves out the totals.
std::vector<CheckResult> evaluate_incrementally(const EvaluationPlan& plan,
                                                std::vector<CheckResult> results);

}  // namespace ree::pg
