// The SQL functions ree_check, which evaluates rule sets against their baselines and records the
// results, and ree_acknowledge, which replaces the baselines.
#include <algorithm>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/given_rule.h"
#include "postgres/catalog/rulesets.h"
#include "postgres/monitoring/acknowledgement.h"
#include "postgres/monitoring/failure_causes.h"
#include "postgres/monitoring/set_check.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <commands/async.h>
}

namespace ree::pg {
namespace {

constexpr std::size_t kMaxNotifiedRules = 100;

constexpr const char* kSelectOwnRulesets = R"(
  SELECT DISTINCT ruleset COLLATE "C" FROM ree_store.rules
  WHERE owner = $1 AND ree_store.is_same_tenant(reads) ORDER BY 1)";

std::vector<std::string> select_checked_rulesets(const Arguments& arguments) {
  if (arguments.has("ruleset")) return {resolve_ruleset_name(arguments.get_required("ruleset"))};
  std::vector<std::string> rulesets;
  for (const QueryRow& row : run_catalog_query(kSelectOwnRulesets, {get_caller_key()}))
    rulesets.push_back(get_text(row[0].datum));
  if (rulesets.empty()) report_message(NOTICE, "you have no rule set to check");
  return rulesets;
}

// Any role may LISTEN, so the payload contains no table data.
void notify_failures(const std::string& channel, const std::string& ruleset,
                     const std::vector<CheckedRule>& rules) {
  std::vector<std::string> ids;
  for (const CheckedRule& rule : rules) {
    if (rule.status.failed) ids.push_back(std::to_string(rule.stored.id));
  }
  const std::size_t failed = ids.size();
  if (failed == 0) return;
  ids.resize(std::min(failed, kMaxNotifiedRules));
  const std::string payload = R"({"ruleset": )" + quote_json_string(ruleset) + R"(, "failed": )" +
                              std::to_string(failed) + R"(, "rule_ids": [)" +
                              join_strings(ids, ", ") + "]}";
  guarded([&] { Async_Notify(channel.c_str(), payload.c_str()); });
}

void return_checked_rule(const CheckedRule& rule, ResultSet& rows) {
  const Counts& counts = rule.result.counts;
  const Counts& saved = rule.stored.counts;
  const bool is_visible = !rule.stored.text.empty();
  const auto get_if_visible = [&](const auto& value) {
    return is_visible ? std::optional(value) : std::nullopt;
  };
  rows.add({rule.stored.id, get_if_visible(rule.stored.text), rule.status.name, rule.status.failed,
            rule.get_if_evaluated(counts.support), rule.get_if_evaluated(counts.violations),
            counts.confidence(), rule.get_if_evaluated(counts.exceptions), rule.status.new_rows,
            get_if_visible(saved.support), get_if_visible(saved.violations), saved.confidence(),
            rule.status.detail});
}

Datum check_function(FunctionCallInfo call) {
  ResultSet rows(call);
  const Arguments arguments(call);
  const bool should_save = arguments.get_flag("save").value_or(true);
  if (should_save) require_writable("Use save => false.");
  const std::string channel = arguments.get_text("channel").value_or("");
  if (channel.size() >= NAMEDATALEN) {
    reject_argument("channel", quote_for_message(channel), "Give a shorter name.");
  }
  const double max_drop =
      arguments.get_number("max_drop", 0, 1, "Give a fraction from 0 to 1, such as 0.1.")
          .value_or(1);

  std::vector<CheckedRule> rules;
  for (const std::string& ruleset : select_checked_rulesets(arguments)) {
    const SetCheck check(ruleset, arguments.get_flag("only_accepted").value_or(false),
                         arguments.get_text("recent"), max_drop, should_save);
    if (check.get_rules().empty() && arguments.has("ruleset"))
      report_message(NOTICE, "rule set " + quote_for_message(ruleset) + " has no rule to check");
    if (should_save) check.save();
    if (should_save && !channel.empty()) notify_failures(channel, ruleset, check.get_rules());
    for (const CheckedRule& rule : check.get_rules()) rules.emplace_back(rule).result.blamed = {};
  }
  sort_by_cause(rules);
  for (const CheckedRule& rule : rules) return_checked_rule(rule, rows);
  return 0;
}

Datum acknowledge_function(FunctionCallInfo call) {
  Arguments arguments(call);
  if (arguments.has("ruleset")) {
    const std::string ruleset = resolve_ruleset_name(arguments.get_required("ruleset"));
    require_writable("");
    lock_own_set(ruleset);
    std::vector<std::string> ids;
    for (const std::int64_t id : select_checked_rule_ids(ruleset, false)) {
      ids.push_back(std::to_string(id));
    }
    arguments.set("rule_ids", ids);
  }
  return SqlValue(acknowledge_rules(lock_rule_id_arguments(arguments))).datum;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_check, ree::pg::check_function)
REE_FUNCTION(ree_acknowledge, ree::pg::acknowledge_function)
