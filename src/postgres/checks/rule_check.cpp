#include "postgres/checks/rule_check.h"

#include <format>
#include <ranges>

#include "postgres/checks/parameters.h"
#include "postgres/runtime/query.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/security/trust.h"

extern "C" {
#include <catalog/pg_class.h>
}

namespace ree::pg {
namespace {

// Whether a sample of the pages of the rule's table shows about `row_count` rows or more.
bool has_kept_rows(const StoredRule& rule, std::uint64_t row_count) {
  const double share =
      static_cast<double>(kChecks.min_incremental_rows) / static_cast<double>(row_count);
  double estimate = 0;
  run_in_subtransaction([&] {
    require_trust(rule, ReadPlan());
    const RuleVariable& subject = rule.rule.variables[rule.rule.get_subject_variable()];
    const TableInfo table = TableInfo::open(find_table(subject.schema, subject.table));
    if (table.kind == RELKIND_VIEW || table.kind == RELKIND_FOREIGN_TABLE ||
        table.has_foreign_descendant)
      return;
    with_new_snapshot([&] {
      for_each_row(std::format("SELECT count(*) FROM {} TABLESAMPLE SYSTEM ({}) REPEATABLE (0)",
                               table.qualified_name(), 100 * share),
                   [&](const QueriedRow& row) {
                     estimate = static_cast<double>(row.count(0)) / share;
                     return true;
                   });
    });
  });
  return estimate >= (1 - kChecks.max_estimated_loss) * static_cast<double>(row_count);
}

// The rules on large tables that have evidently not lost rows, and so need no count of all rows.
std::set<std::int64_t> select_incremental_rules(const std::vector<StoredRule>& rules,
                                                const std::map<std::int64_t, Baseline>& baselines) {
  std::map<std::string, bool> is_intact;  // by table
  std::set<std::int64_t> ids;
  for (const StoredRule& rule : rules) {
    const auto baseline = baselines.find(rule.id);
    if (baseline == baselines.end()) continue;
    const std::uint64_t row_count =
        std::max(baseline->second.coverage.row_count, baseline->second.last_covered_rows);
    if (row_count < kChecks.min_incremental_rows) continue;
    const auto [entry, is_new] =
        is_intact.try_emplace(rule.rule.variables[rule.rule.get_subject_variable()].sql_name);
    if (is_new) entry->second = has_kept_rows(rule, row_count);
    if (entry->second) ids.insert(rule.id);
  }
  return ids;
}

}  // namespace

std::vector<CheckedRule> check_saved_rules(std::vector<StoredRule> rules, const CheckPolicy& policy,
                                           const std::optional<std::string>& recent,
                                           const std::optional<LoadLocation>& load_location) {
  const std::map<std::int64_t, Baseline> baselines = load_baselines(rules, recent.has_value());
  const std::map<std::int64_t, CheckHistory> histories = load_check_histories(rules);
  std::vector<CheckResult> results = evaluate_saved_rules(
      rules, recent, recent ? select_incremental_rules(rules, baselines) : std::set<std::int64_t>(),
      load_location);
  std::vector<CheckedRule> checked;
  checked.reserve(rules.size());
  for (auto [rule, result] : std::views::zip(rules, results)) {
    const Baseline* baseline = baselines.contains(rule.id) ? &baselines.at(rule.id) : nullptr;
    CheckStatus status =
        compute_check_status(rule, result, baseline, histories.at(rule.id), policy, recent);
    checked.push_back({std::move(rule), std::move(result), std::move(status), baseline != nullptr});
  }
  return checked;
}

CheckPolicy make_default_policy(std::size_t rule_count) {
  return {kChecks.default_max_drop, kChecks.default_false_alarm_rate /
                                        static_cast<double>(std::max<std::size_t>(rule_count, 1))};
}

}  // namespace ree::pg
