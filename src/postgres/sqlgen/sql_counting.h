// Counts rules with SQL queries: those that the engine cannot evaluate (see requires_sql in
// expressions/lowering.h), and those beyond ree.max_memory that cannot be streamed.
#pragma once

#include <expected>
#include <vector>

#include "postgres/catalog/rule_store.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/scan/dataset.h"
#include "ree/evaluation/tally.h"

namespace ree::pg {

// Runs `body` under one snapshot of the plan's tables, with the planner settings for counting.
void with_counting_snapshot(const ReadPlan& plan, const std::function<void()>& body);

// Throws the errors that binding `rule` would, given a dataset of its plan without rows.
void validate_saved_rule(const StoredRule& rule, Dataset& empty_dataset);

struct Totals {
  Counts counts;
  std::uint64_t covered_rows = 0;
};

// Runs under the active snapshot. An error in an expression fails only its rule.
std::vector<std::expected<Totals, Failure>> try_count_by_sql(const std::vector<StoredRule>& rules,
                                                             const Job& job);

// For rules that are bound to a sample of the tables. The second is ExternalTable::count_patterns.
StoredRule decompile_sample_rule(const Rule& rule, const Dataset& sample);
std::vector<std::vector<Tally>> count_patterns_by_sql(const std::vector<Rule>& rules,
                                                      const Dataset& sample);

}  // namespace ree::pg
