#include "postgres/monitoring/watch_setup.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/extension_schema.h"
#include "postgres/catalog/given_rule.h"
#include "postgres/catalog/rulesets.h"
#include "postgres/checks/evaluation_plan.h"
#include "postgres/expressions/lowering.h"
#include "postgres/monitoring/metric_check.h"
#include "postgres/monitoring/parameters.h"
#include "postgres/parser/expression_parser.h"
#include "postgres/runtime/scoped_override.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/types/sql_text.h"
#include "ree/monitoring/column_rules.h"
#include "ree/monitoring/sentences.h"
#include "ree/rule/deparse.h"

extern "C" {
#include <miscadmin.h>
#include <utils/guc.h>
}

namespace ree::pg {
namespace {

using monitoring::Metric;

// Moves the rules $3 into the set $2, or finds them there. Returns both ids of each.
constexpr const char* kAdoptRules = R"(
  WITH existing AS (
    SELECT DISTINCT ON (candidate.rule_id) candidate.rule_id AS candidate_id, saved.rule_id
    FROM ree_store.rules candidate JOIN ree_store.rules saved USING (meaning)
    WHERE candidate.rule_id = ANY ($3) AND saved.owner = $1 AND saved.ruleset = $2
    ORDER BY candidate.rule_id, saved.rule_id),
  moved AS (
    UPDATE ree_store.rules SET ruleset = $2, origin = $4, run_id = NULL, identity = meaning
    WHERE rule_id = ANY ($3) AND rule_id NOT IN (SELECT candidate_id FROM existing)
    RETURNING rule_id)
  TABLE existing UNION ALL SELECT rule_id, rule_id FROM moved)";

// The rules of origin $3 other than $4.
constexpr const char* kSelectReplacedRules = R"(
  SELECT rule_id FROM ree_store.rules
  WHERE owner = $1 AND ruleset = $2 AND origin = $3 AND rule_id <> ALL ($4))";

constexpr const char* kSelectUncuratedRules = R"(
  SELECT rule_id FROM ree_store.rules r
  WHERE rule_id = ANY ($1) AND origin = $2 AND status = 'discovered' AND note IS NULL
    AND NOT has_tolerance AND NOT EXISTS (SELECT FROM ree_store.exceptions WHERE rule_id = r.rule_id))";

std::vector<std::int64_t> select_replaced_rules(const std::string& ruleset, const char* origin,
                                                const std::vector<std::int64_t>& kept_ids) {
  return get_first_column_ids(
      run_catalog_query(kSelectReplacedRules, {get_caller_key(), ruleset, origin, kept_ids}));
}

RuleTree make_row_rule(const TableInfo& table, Expression consequence) {
  return {{{table.schema, table.name, table.qualified_name()}}, {}, std::move(consequence)};
}

// A declared key is enforced already.
bool is_declared_key(const RuleTree& rule, const TableInfo& table) {
  if (!rule.is_key() || !rule.precondition.empty() || rule.has_expression()) return false;
  const std::set<std::string> columns = rule.get_column_names(Var(0));
  const auto has_columns = [&](const std::vector<std::string>& key) {
    return columns == std::set(key.begin(), key.end());
  };
  return rule.consequence.get<ast::Key>().op == Op::kUnique
             ? has_columns(table.primary_key)
             : std::ranges::any_of(table.foreign_keys, has_columns, &ForeignKey::columns);
}

class WatchBuilder {
 public:
  explicit WatchBuilder(const WatchRequest& request)
      : request_(request),
        table_(TableInfo::open(request.source)),
        watch_{.ruleset = request.ruleset,
               .arrival = request.arrival,
               .false_alarm_rate = std::clamp(request.false_alarm_rate, kWatch.min_false_alarm_rate,
                                              kWatch.max_false_alarm_rate)} {
    if (request.arrival)
      with_argument_context("arrival",
                            [&] { std::ignore = table_.require_column(*request.arrival); });
    std::vector<std::string> unreadable_names;
    for (const Attribute& column : table_.attributes) {
      column.readable ? watch_.columns.push_back(column.name)
                      : unreadable_names.push_back(quote_for_message(column.name));
    }
    if (!unreadable_names.empty()) {
      report_message(
          NOTICE, "some columns of table " + quote_for_message(table_.name) + " are not watched",
          "You have no permission to read " + join_strings(unreadable_names, ", ") + ".");
    }
  }

  std::vector<ChosenCheck> run() {
    lock_name("watch " + watch_.ruleset + " by " + format_datum(NAMEOID, get_caller_key().datum),
              true);
    lock_own_set(watch_.ruleset);
    update_renamed_rules(watch_.ruleset);
    profile_history();
    if (request_.discovery_arguments) choose_rules();
    return std::move(chosen_);
  }

 private:
  void profile_history() {
    Job job(make_job_settings());
    LoadScan scan(watch_, table_.oid, job);
    scan.read_new_rows("");
    monitoring::Sample& sample = scan.get_sample();
    if (!sample.arrival) sample.arrival = detect_arrival_column(sample);
    if (sample.arrival) watch_.arrival = watch_.columns[*sample.arrival];
    monitoring::WatchBacktest backtest =
        backtest_watch(sample, scan.get_change(), get_metric_alpha(watch_), job);
    watch_.state = std::move(backtest.state);
    create_watch(watch_, table_, scan.serialize_rows());
    save_metrics(scan, backtest);
    if (!request_.discovery_arguments) return;
    const monitoring::Rows rows = sort_by_arrival(sample);
    for (std::size_t i = 0; i < sample.columns.size(); ++i) {
      if (is_stationary(sample, rows, i)) stationary_columns_.insert(watch_.columns[i]);
      if (watch_.state.time_dependences[i] == monitoring::TimeDependence::kPeriod &&
          !sample.columns[i].numbers.empty())
        period_columns_.insert(watch_.columns[i]);
    }
    for (Expression& consequence : choose_column_rules(sample, watch_.state.time_dependences, job))
      column_rules_.push_back(make_row_rule(table_, std::move(consequence)));
  }

  void save_metrics(LoadScan& scan, monitoring::WatchBacktest& backtest) {
    const monitoring::Sample& sample = scan.get_sample();
    std::vector<RuleRecord> records;
    const auto add_metric = [&](Metric metric, std::optional<std::size_t> column = {}) {
      MetricCall call{metric};
      if (column) call.column = make_column(Var(0), watch_.columns[*column]);
      const RuleTree rule = make_row_rule(table_, make_metric_expression(call));
      const auto row_count = static_cast<std::uint64_t>(scan.get_change().row_count);
      records.push_back({{rule, deparse_rule(rule), {TableId(0)}, {}}, {{row_count}, 0}, {}});
      const std::size_t load_count = is_column_metric(metric)    ? backtest.load_count
                                     : metric == Metric::kVolume ? watch_.state.volumes.size()
                                                                 : 0;
      chosen_.push_back({0, describe_metric(call) + ".", load_count,
                         backtest.alarm_counts[{metric, column.value_or(0)}]});
    };
    add_metric(Metric::kColumns);
    add_metric(Metric::kVolume);
    if (sample.get_calendar() != nullptr) add_metric(Metric::kFreshness, sample.arrival);
    add_metric(Metric::kDuplicates);
    add_metric(Metric::kCombinations);
    for (std::size_t i = 0; i < sample.columns.size(); ++i) {
      if (!sample.columns[i].is_required) add_metric(Metric::kNullRate, i);
      if (!sample.columns[i].hashes.empty()) add_metric(Metric::kDistribution, i);
    }
    const std::vector<std::int64_t> ids = store_rules(scan.get_dataset().plan(), records,
                                                      watch_.ruleset, kMetricOrigin, std::nullopt);
    for (auto [check, id] : std::views::zip(chosen_, ids)) check.rule_id = id;
    delete_rules(select_replaced_rules(watch_.ruleset, kMetricOrigin, ids));
  }

  // Saves the candidates in a set of their own, so that the user's discovery on the table stays.
  std::vector<std::int64_t> save_candidates(const std::string& ruleset) const {
    std::vector<std::string> arguments = *request_.discovery_arguments;
    arguments.insert(arguments.begin(), quote_sql_literal(table_.qualified_name()));
    arguments.push_back("ruleset => " + quote_sql_literal(ruleset));
    std::vector<std::int64_t> ids;
    with_new_snapshot([&] {
      // The notices of a discovery advise on arguments that ree_watch does not have.
      const ScopedOverride level(client_min_messages, std::max(client_min_messages, WARNING));
      for_each_row(
          std::format("SELECT rule_id FROM {}({})", qualify_extension_object("ree_discover"),
                      join_strings(arguments, ", ")),
          [&](const QueriedRow& row) {
            ids.push_back(DatumGetInt64(row.datums[0]));
            return true;
          });
    });
    ReadPlan plan;
    std::vector<const RuleTree*> valid;
    for (const RuleTree& rule : column_rules_) {
      if (!run_in_subtransaction([&] { plan_rule(rule, plan); })) valid.push_back(&rule);
    }
    Job job;
    Dataset dataset(plan, make_empty_tables(plan), job);
    std::vector<RuleRecord> records;
    for (const RuleTree* rule : valid)
      run_in_subtransaction([&] { records.push_back({normalize_rule(*rule, dataset), {}, {}}); });
    ids.append_range(store_rules(plan, records, ruleset, kWatchOrigin, std::nullopt));
    return ids;
  }

  // Whether the rule compares a column with a constant that the column may outgrow.
  [[nodiscard]] bool has_moving_threshold(const RuleTree& rule) const {
    bool is_found = false;
    const RuleTree concrete = inline_single_pattern(rule);
    for_each_predicate(concrete, [&](const Expression& predicate) {
      for_each_subexpression(predicate, [&](const Expression& part) {
        if (!compares_column_with<ast::Constant>(part) ||
            !is_order_operator(part.get<ast::Comparison>().op))
          return;
        const auto& column = part.operands[0].get<ast::Column>();
        const bool is_zero =
            part.operands[1].get<ast::Constant>().text.find_first_not_of("0.") == std::string::npos;
        is_found |= !is_zero && (rule.variables[column.var].table != table_.name ||
                                 !stationary_columns_.contains(column.name));
      });
    });
    return is_found;
  }

  // Whether the rule equates a period with a constant, and so describes only a part of the history.
  [[nodiscard]] bool is_about_one_period(const RuleTree& rule) const {
    bool is_found = false;
    for_each_predicate(rule, [&](const Expression& predicate) {
      if (get_predicate_operator(predicate) != Op::kEq ||
          !(compares_column_with<ast::Constant>(predicate) ||
            compares_column_with<ast::Wildcard>(predicate)))
        return;
      const auto& column = predicate.operands[0].get<ast::Column>();
      is_found |=
          rule.variables[column.var].table == table_.name && period_columns_.contains(column.name);
    });
    return is_found;
  }

  void choose_rules() {
    const std::string candidate_set = std::format("ree_watch candidates {}", MyProcPid);
    const std::vector<std::int64_t> candidate_ids = save_candidates(candidate_set);
    std::vector<StoredRule> rules = load_rules(candidate_ids);
    std::erase_if(rules, [&](const StoredRule& rule) {
      return is_declared_key(rule.rule, table_) ||
             (rule.origin != kWatchOrigin &&
              (has_moving_threshold(rule.rule) || is_about_one_period(rule.rule)));
    });
    if (watch_.state.row_count >= kWatch.min_large_table_rows)
      std::erase_if(rules, [](const StoredRule& rule) { return !is_incremental_rule(rule.rule); });
    const std::vector<CheckResult> results =
        backtest_saved_rules(rules, table_.oid, watch_.arrival);
    const double alpha = get_rule_alpha(watch_.false_alarm_rate, rules.size());
    std::map<std::int64_t, std::pair<std::size_t, monitoring::RuleBacktest>> kept;
    std::vector<std::int64_t> kept_ids;
    for (std::size_t i = 0; i < rules.size(); ++i) {
      if (results[i].error) continue;
      const monitoring::RuleBacktest backtest = monitoring::backtest_rule(results[i].loads, alpha);
      if (!backtest.is_useful) continue;
      kept[rules[i].id] = {i, backtest};
      kept_ids.push_back(rules[i].id);
    }
    std::vector<std::int64_t> saved_ids;
    for (const QueryRow& row : run_catalog_query(
             kAdoptRules, {get_caller_key(), watch_.ruleset, kept_ids, kWatchOrigin})) {
      const auto& [index, backtest] = kept.at(DatumGetInt64(row[0].datum));
      rules[index].id = saved_ids.emplace_back(DatumGetInt64(row[1].datum));
      save_backtest(rules[index], results[index].counts, results[index].coverage,
                    results[index].blamed, backtest.model);
      constexpr double kExampleRows = 1000;
      chosen_.push_back(
          {rules[index].id,
           std::format(
               "Loads in which at least {:.0f} of 1000 rows break it, where {} is usual.",
               find_alarm_threshold(backtest.model, kExampleRows, alpha),
               monitoring::format_percentage(results[index].get_violation_count().get_rate())),
           backtest.load_count, backtest.alarm_count});
    }
    delete_uncurated_watch_rules(select_replaced_rules(watch_.ruleset, kWatchOrigin, saved_ids));
    delete_own_ruleset(candidate_set);
  }

  const WatchRequest& request_;
  TableInfo table_;
  StoredWatch watch_;
  std::vector<RuleTree> column_rules_;
  std::set<std::string> stationary_columns_;
  std::set<std::string> period_columns_;  // of numbers or times
  std::vector<ChosenCheck> chosen_;
};

}  // namespace

std::vector<ChosenCheck> start_watch(const WatchRequest& request) {
  return WatchBuilder(request).run();
}

std::vector<std::int64_t> delete_uncurated_watch_rules(const std::vector<std::int64_t>& ids) {
  std::vector<std::int64_t> uncurated_ids =
      get_first_column_ids(run_catalog_query(kSelectUncuratedRules, {ids, kWatchOrigin}));
  delete_rules(uncurated_ids);
  return uncurated_ids;
}

}  // namespace ree::pg
