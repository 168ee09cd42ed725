// The SQL function behind ree_report: it checks a rule set without saving anything, and returns the
// results with their examples, histories and graphs as one jsonb object.
#include <algorithm>
#include <climits>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/rulesets.h"
#include "postgres/checks/parameters.h"
#include "postgres/export/rule_description.h"
#include "postgres/report/examples.h"
#include "postgres/report/history.h"
#include "postgres/report/parameters.h"
#include "postgres/report/rule_graph.h"
#include "postgres/runtime/scoped_override.h"
#include "postgres/types/sql_text.h"
#include "ree/rule/classification.h"

extern "C" {
#include <mb/pg_wchar.h>
#include <miscadmin.h>
}

namespace ree::pg {
namespace {

// In the order of ree_ruleset. The ids are of rules that the caller may see.
constexpr const char* kSelectRuleAnnotations = R"(
  SELECT rule_id, score, patterns, note FROM ree_store.rules WHERE rule_id = ANY ($1)
  ORDER BY score DESC, rule COLLATE "C", meaning)";

struct RuleAnnotation {
  std::optional<std::size_t> rank;
  Json score;
  Json pattern_count;
  Json note;
};

// Has an entry for each of `rules`.
std::map<std::int64_t, RuleAnnotation> load_annotations(const std::vector<CheckedRule>& rules) {
  const ScratchMemory scratch;
  std::map<std::int64_t, RuleAnnotation> annotations;
  std::vector<std::int64_t> ids;
  for (const CheckedRule& rule : rules) {
    annotations[rule.stored.id];
    if (!rule.stored.text.empty()) ids.push_back(rule.stored.id);
  }
  std::size_t rank = 0;
  for (const QueryRow& row : run_catalog_query(kSelectRuleAnnotations, {ids})) {
    annotations[DatumGetInt64(row[0].datum)] = {
        ++rank, DatumGetFloat8(row[1].datum), DatumGetInt32(row[2].datum),
        row[3].is_null ? Json() : Json(get_text(row[3].datum))};
  }
  return annotations;
}

// JavaScript would round large numbers, so all values are strings.
Json format_cell(const std::optional<std::string>& text) {
  if (!text || std::cmp_less_equal(text->size(), kReport.max_value_bytes)) return text;
  const int length =
      pg_mbcliplen(text->data(), static_cast<int>(text->size()), kReport.max_value_bytes);
  return text->substr(0, static_cast<std::size_t>(length)) + "...";
}

Json format_cells(const RowTexts& texts) {
  Json::Members members;
  for (const auto& [name, text] : texts) members.emplace_back(name, format_cell(text));
  return members.empty() ? Json() : Json::make_object(members);
}

std::vector<Json> format_examples(const RuleExamples& examples) {
  std::vector<Json> objects;
  objects.reserve(examples.rows.size());
  for (const ExampleRow& row : examples.rows) {
    objects.push_back(
        Json::make_object({{"row_key", format_cells(row.key)},
                           {"row_values", format_cells(row.values)},
                           {"identifying_values", format_cells(row.identifying_values)},
                           {"is_new", row.is_new},
                           {"expected", format_cell(row.expected)}}));
  }
  return objects;
}

// The first `max_count` patterns, if there are several.
std::vector<Json> format_patterns(const RuleTree& rule, std::size_t max_count) {
  std::vector<Json> patterns;
  for (std::size_t i = 0; rule.tableau.size() > 1 && i < std::min(max_count, rule.tableau.size());
       ++i)
    patterns.emplace_back(std::vector<Json>(rule.tableau[i].begin(), rule.tableau[i].end()));
  return patterns;
}

Json format_rule(const CheckedRule& rule, const RuleAnnotation& annotation,
                 const RuleExamples& examples, const RuleHistory& history,
                 std::size_t max_examples) {
  const ScratchMemory scratch;
  const StoredRule& stored = rule.stored;
  const Counts& counts = rule.result.counts;
  Json::Members members = {
      {"rule_id", stored.id},
      {"status", rule.status.name},
      {"failed", rule.status.failed},
      {"detail", rule.status.detail},
      {"cause_id", rule.cause_id},
      {"support", rule.get_if_evaluated(counts.support)},
      {"violations", rule.get_if_evaluated(counts.violations)},
      {"exceptions", rule.get_if_evaluated(counts.exceptions)},
      {"covered_rows", rule.get_if_evaluated(rule.result.coverage.covered_rows)},
      {"confidence", counts.confidence()},
      {"new_rows", rule.status.new_rows},
      {"place", annotation.rank},
      {"score", annotation.score},
      {"patterns", annotation.pattern_count},
      {"note", annotation.note},
      {"tableau", format_patterns(stored.rule, max_examples)},
      {"examples", format_examples(examples)},
      {"expected_subject", examples.expected_subject},
      {"statistic", history.statistic},
      {"history", history.points}};
  if (stored.text.empty()) return Json::make_object(members);  // the caller may not see the rule
  members.append_range(Json::Members{
      {"rule", stored.text},
      {"summary", summarize_saved_rule(stored)},
      {"words", describe_rule(stored.rule)},
      {"kind", stored.origin == kMetricOrigin ? kMetricOrigin : get_rule_kind(stored.rule)},
      {"decision", stored.status},
      {"saved_support", stored.counts.support},
      {"saved_violations", stored.counts.violations},
      {"saved_confidence", stored.counts.confidence()}});
  members.append_range(describe_rule_graph(stored.rule));
  return Json::make_object(members);
}

// The first table of each rule, where ree_errors may run if a rule was evaluated on it: that
// implies that the caller trusts the table. Any other has the reason in `trouble`.
std::vector<Json> format_sources(const std::vector<CheckedRule>& rules) {
  std::map<std::string, std::optional<std::string>> errors;
  for (const CheckedRule& rule : rules) {
    if (rule.stored.text.empty()) continue;
    const RuleVariable& source = rule.stored.rule.variables.at(0);
    const auto entry =
        errors.try_emplace(quote_qualified_name(source.schema, source.table), rule.status.detail)
            .first;
    if (!rule.result.error) entry->second.reset();
  }
  std::vector<Json> sources;
  sources.reserve(errors.size());
  for (const auto& [table, error] : errors)
    sources.push_back(Json::make_object({{"table", table}, {"trouble", error}}));
  return sources;
}

Datum execute_report(FunctionCallInfo call) {
  const Arguments arguments(call);
  const auto get_limit = [&](const std::string& name) {
    return static_cast<std::size_t>(
        arguments.get_number(name, 0, INT_MAX, "Give a count of 0 or more.").value_or(0));
  };
  const std::size_t max_rules = get_limit("max_rules");
  const std::size_t max_examples = get_limit("max_examples");
  ExampleCollector collector(max_examples);
  const SetCheck check = [&] {
    const ScopedOverride observer(active_evaluation_observer,
                                  max_examples > 0 ? &collector : nullptr);
    return SetCheck(resolve_ruleset_name(arguments.get_required("ruleset")),
                    arguments.get_flag("only_accepted").value_or(false), std::nullopt,
                    kChecks.default_max_drop);
  }();
  const std::map<std::int64_t, RuleAnnotation> annotations = load_annotations(check.get_rules());
  std::vector<const CheckedRule*> shown;
  std::size_t failed_count = 0;
  std::size_t exact_count = 0;
  for (const CheckedRule& rule : check.get_rules()) {
    shown.push_back(&rule);
    failed_count += rule.status.failed ? 1 : 0;
    exact_count += rule.get_if_evaluated(rule.result.counts.violations) == 0U ? 1 : 0;
  }
  // The failures come first, and stay in the order of their causes.
  std::sort(shown.begin() + static_cast<std::ptrdiff_t>(failed_count), shown.end(),
            [&](const CheckedRule* left, const CheckedRule* right) {
              return annotations.at(left->stored.id).rank < annotations.at(right->stored.id).rank;
            });
  shown.resize(std::min(shown.size(), max_rules));

  std::map<std::int64_t, RuleExamples> examples = collector.finish(check, shown);
  const std::map<std::int64_t, RuleHistory> histories = collect_histories(check, shown);
  std::vector<Json> rules;
  for (const CheckedRule* rule : shown) {
    guarded([] { CHECK_FOR_INTERRUPTS(); });
    const std::int64_t id = rule->stored.id;
    rules.push_back(
        format_rule(*rule, annotations.at(id), examples[id], histories.at(id), max_examples));
  }
  const Json report = Json::make_object({{"rule_count", check.get_rules().size()},
                                         {"failed", failed_count},
                                         {"exact", exact_count},
                                         {"rules", rules},
                                         {"tables", describe_tables(check.get_rules())},
                                         {"sources", format_sources(check.get_rules())},
                                         {"trend", collect_trend(check)}});
  return SqlValue::jsonb(report.get_text()).datum;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_report_check, ree::pg::execute_report)
