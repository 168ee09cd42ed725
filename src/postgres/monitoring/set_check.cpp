#include "postgres/monitoring/set_check.h"

#include <algorithm>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/rulesets.h"
#include "postgres/monitoring/failure_causes.h"
#include "postgres/runtime/settings.h"

extern "C" {
#include <access/xact.h>
#include <utils/timestamp.h>
}

namespace ree::pg {
namespace {

constexpr const char* kSelectOwnRule =
    "SELECT FROM ree_store.rules WHERE owner = $1 AND ruleset = $2 LIMIT 1";

constexpr const char* kSelectRulesOfSet = R"(
  SELECT rule_id FROM ree_store.rules
  WHERE (rule_id = ANY ($3) OR owner = $1 AND ruleset = $2)
    AND (status = 'accepted' OR status = 'discovered' AND NOT $4)
  ORDER BY rule_id)";

// Shared locks, in the order of lock_own_rules: they wait for a discovery or a deletion, and not
// for another check.
constexpr const char* kShareRuns = R"(
  SELECT FROM ree_store.runs
  WHERE owner = $1 AND ruleset IN (SELECT ruleset FROM ree_store.rules WHERE rule_id = ANY ($2))
  ORDER BY ruleset FOR SHARE)";

// Two transactions with shared locks would deadlock if both went on to change the set. So of those
// that can run further statements, only one at a time takes them.
constexpr const char* kTryLockSets = R"(
  SELECT FROM (SELECT DISTINCT ruleset FROM ree_store.rules
               WHERE owner = $1 AND rule_id = ANY ($2)) AS sets
  WHERE NOT pg_try_advisory_xact_lock(
    hashtextextended(format('ree_check %L %L', $1, ruleset), 0)))";

constexpr const char* kShareRules = R"(
  SELECT rule_id FROM ree_store.rules
  WHERE owner = $1 AND rule_id = ANY ($2) AND ree_store.is_same_tenant(reads)
  ORDER BY rule_id FOR KEY SHARE)";

// Of concurrent checks, only one takes a rule's first baseline.
constexpr const char* kTryLockRule =
    "SELECT FROM ree_store.rules WHERE rule_id = $1 FOR NO KEY UPDATE SKIP LOCKED";

constexpr const char* kInsertChecks = R"(
  INSERT INTO ree_store.checks (checked_at, rule_id, status, failed, support, violations, confidence,
                                exceptions, new_rows, covered_rows, table_rows, recent, detail,
                                total_covered_rows)
  SELECT $14, * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13))";

constexpr const char* kTrimChecks = R"(
  DELETE FROM ree_store.checks WHERE ctid = ANY (ARRAY(
    SELECT c.ctid
    FROM unnest($1) AS checked (id),
         LATERAL (SELECT checked_at FROM ree_store.checks WHERE rule_id = id
                  ORDER BY checked_at DESC OFFSET $2 LIMIT 1) AS surplus,
         ree_store.checks c
    WHERE c.rule_id = id AND c.checked_at <= surplus.checked_at FOR UPDATE OF c SKIP LOCKED)))";

bool is_metric(const StoredRule& rule) { return rule.origin == kMetricOrigin; }

CheckedRule make_metric_row(const StoredRule& metric, const MetricCheck& check) {
  const MetricCheck::Outcome outcome = check.get_outcome(metric);
  CheckedRule row{metric, {}, outcome.status, true};
  if (!outcome.load_rows) {
    row.result.error = Failure(ERRCODE_DATA_EXCEPTION, "the metric was not evaluated");
    return row;
  }
  const std::uint64_t offending_rows = outcome.status.new_rows.value_or(0);
  const std::uint64_t row_count = std::max(*outcome.load_rows, offending_rows);
  row.result.counts = {row_count - offending_rows, offending_rows, offending_rows};
  row.result.coverage = {row_count, row_count};
  row.result.only_recent = check.is_recent();
  row.result.has_totals = false;
  return row;
}

}  // namespace

std::vector<std::int64_t> select_checked_rule_ids(const std::string& ruleset, bool only_accepted) {
  const bool is_own = !run_catalog_query(kSelectOwnRule, {get_caller_key(), ruleset}).empty();
  const std::vector<std::int64_t> visible_ids =
      is_own ? std::vector<std::int64_t>() : get_ruleset_rule_ids(ruleset);
  return get_first_column_ids(run_catalog_query(
      kSelectRulesOfSet, {get_caller_key(), ruleset, visible_ids, only_accepted}));
}

SetCheck::SetCheck(const std::string& ruleset, bool only_accepted,
                   const std::optional<std::string>& recent, double max_drop, bool is_saved) {
  std::vector<std::int64_t> ids;
  with_one_snapshot([&] {
    ids = select_checked_rule_ids(ruleset, only_accepted);
    check_visible_rules(ids, recent, max_drop, is_saved);
  });
  std::set<std::int64_t> hidden_ids(ids.begin(), ids.end());
  for (const CheckedRule& rule : rules_) hidden_ids.erase(rule.stored.id);
  for (const std::int64_t id : hidden_ids) {
    CheckedRule& rule = rules_.emplace_back();
    rule.stored.id = id;
    rule.result.error = Failure(ERRCODE_INSUFFICIENT_PRIVILEGE,
                                "you may no longer read all the columns of this rule");
    rule.status = make_error_status(*rule.result.error);
  }
  group_by_cause(rules_, metric_check_);
  with_one_snapshot([&] { find_causes_in_other_sets(rules_, ruleset, recent, max_drop); });
}

void SetCheck::check_visible_rules(const std::vector<std::int64_t>& ids,
                                   const std::optional<std::string>& recent, double max_drop,
                                   bool is_saved) {
  std::vector<StoredRule> rules = load_rules(ids);
  std::vector<StoredRule> metrics;
  std::ranges::copy_if(rules, std::back_inserter(metrics), is_metric);
  std::erase_if(rules, is_metric);
  policy_ = make_default_policy(rules.size());
  policy_.max_drop = max_drop;
  if (!metrics.empty()) {
    const MetricCheck& check = metric_check_.emplace(metrics, recent, max_drop, is_saved);
    for (const StoredRule& metric : metrics) rules_.push_back(make_metric_row(metric, check));
    if (check.get_watch())
      policy_.alpha = get_rule_alpha(check.get_watch()->false_alarm_rate, rules.size());
    policy_.is_watched = check.get_watch().has_value();
    policy_.replaced_share = check.get_replaced_share();
  }
  rules_.append_range(std::views::as_rvalue(
      check_saved_rules(std::move(rules), policy_, recent,
                        metric_check_ ? metric_check_->get_load_location() : std::nullopt)));
  if (metric_check_ && std::ranges::any_of(rules_, [](const CheckedRule& rule) {
        return rule.status.failed && !is_metric(rule.stored);
      })) {
    metric_check_->record_rule_failure();
  }
}

// Another role's counts may reveal rows that the owner cannot see, so they are not saved.
void SetCheck::save() const {
  std::vector<std::int64_t> ids;
  ids.reserve(rules_.size());
  for (const CheckedRule& rule : rules_) ids.push_back(rule.stored.id);
  if (IsTransactionBlock() && !run_catalog_query(kTryLockSets, {get_caller_key(), ids}).empty()) {
    report_message(WARNING, "the results of this check are not saved",
                   "Another open transaction has checked the same rule set.",
                   "End that transaction, or run ree_check outside a transaction block.");
    return;
  }
  run_catalog_query(kShareRuns, {get_caller_key(), ids});
  const std::vector<std::int64_t> own_ids =
      get_first_column_ids(run_catalog_query(kShareRules, {get_caller_key(), ids}));
  confirm_table_names(own_ids);
  RowBatch history;
  bool has_own_metric = false;
  for (const CheckedRule& rule : rules_) {
    if (!std::ranges::binary_search(own_ids, rule.stored.id)) continue;
    has_own_metric |= is_metric(rule.stored);
    const CheckResult& result = rule.result;
    history.add(
        {rule.stored.id, rule.status.name, rule.status.failed,
         rule.get_if_evaluated(result.counts.support),
         rule.get_if_evaluated(result.counts.violations), result.counts.confidence(),
         rule.get_if_evaluated(result.counts.exceptions), rule.status.new_rows,
         rule.get_if_evaluated(result.coverage.covered_rows),
         rule.get_if_evaluated(result.coverage.row_count), result.only_recent, rule.status.detail,
         result.has_totals ? rule.get_if_evaluated(result.total_covered_rows) : std::nullopt});
    if (!rule.has_baseline && !result.only_recent && !rule.status.failed &&
        rule.status.new_rows == 0 && !run_catalog_query(kTryLockRule, {rule.stored.id}).empty()) {
      save_baseline(rule.stored, result.coverage, result.blamed);
    }
  }
  history.run(kInsertChecks,
              {SqlValue(TIMESTAMPTZOID, TimestampTzGetDatum(GetCurrentTimestamp()))});
  run_catalog_query(kTrimChecks, {own_ids, get_check_history_length()});
  if (has_own_metric) metric_check_->save();
}

}  // namespace ree::pg
