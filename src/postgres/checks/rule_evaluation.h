// Evaluates saved rules on the current data, for checks, baselines and exports: in memory with one
// scan of each table, or by streaming and SQL queries if the tables exceed ree.max_memory.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/catalog/baselines.h"
#include "postgres/catalog/rule_store.h"

namespace ree::pg {

// Where an earlier scan of the same check has found the recent rows, so that a later one can skip
// the pages before them.
struct LoadLocation {
  Oid table = InvalidOid;
  std::string time_zone;  // in which `recent` was evaluated
  std::uint32_t first_block = 0;
};

struct CheckResult {
  std::optional<Failure> error;  // if set, the rule could not be evaluated and all counts are 0
  bool only_recent = false;      // whether the next three fields are restricted to recent rows
  Counts counts;
  Coverage coverage;
  Fingerprints blamed;  // of the rows that counts.exceptions counts

  // These are over all rows. They are not counted, and has_totals is false, if only the recent rows
  // and their groups were read.
  bool has_totals = true;
  std::uint64_t total_bindings = 0;  // support plus violations
  std::uint64_t total_covered_rows = 0;
  std::uint64_t nonexempt_covered_rows = 0;

  std::vector<monitoring::ViolationCount> loads;  // see backtest_saved_rules

  [[nodiscard]] monitoring::ViolationCount get_violation_count() const {
    return {static_cast<double>(counts.exceptions), static_cast<double>(coverage.covered_rows)};
  }
};

// Returns a result for each rule, evaluated in the rule's time zone. An error in one rule does not
// affect the others. `recent` is ree_check's argument: if a rule's table has its columns, only the
// rows that satisfy it are counted, although they are compared with all rows. The rules
// `incremental_ids` then need no totals, so most of them are evaluated without holding the table.
std::vector<CheckResult> evaluate_saved_rules(
    const std::vector<StoredRule>& rules, const std::optional<std::string>& recent = {},
    const std::set<std::int64_t>& incremental_ids = {},
    const std::optional<LoadLocation>& load_location = {});

// The same on all rows, which it also cuts into CheckResult::loads of equal size: by the column
// `arrival` for `source`, and otherwise in physical order. A rule that SQL counts has one load.
std::vector<CheckResult> backtest_saved_rules(const std::vector<StoredRule>& rules, Oid source,
                                              const std::optional<std::string>& arrival);

// Whether `rule` names any of the `columns` of `table`.
bool uses_any_column(const RuleTree& rule, const RuleVariable& table,
                     const std::vector<std::string>& columns);

// Saves the current violations of `rules` as their baselines, and warns of each rule that cannot be
// evaluated. The caller must own the rules and have locked them. Load metrics are skipped.
void take_baselines(std::vector<StoredRule> rules);

// The same, and the rate of the violations that were new becomes ordinary. It does not warn, but
// returns the errors by rule id.
std::map<std::int64_t, Failure> acknowledge_violations(std::vector<StoredRule> rules);

}  // namespace ree::pg
