#include "cleaning/detection/finding_formatter.h"

#include <algorithm>
#include <format>

#include "cleaning/profile/text_forms.h"
#include "ree/rule/deparse.h"

namespace ree::clean {
namespace {

Finding make_finding(Row row, ColumnId column, double probability) {
  Finding finding;
  finding.row = row;
  finding.column = column;
  finding.probability = probability;
  return finding;
}

// Returns the column and the Value that an element of rule.expected_values stands for.
std::pair<ColumnRef, Value> resolve_value(const Database& db, const GroupedRule& rule,
                                          Value value) {
  const ColumnRef target{TableId(0), rule.target};
  const std::size_t limit = db.column(target).value_limit();
  if (value < limit) return {target, value};
  return {rule.expected_column.value(), Value(value - limit)};
}

}  // namespace

FindingFormatter::FindingFormatter(const Database& db, const std::vector<KnownRule>& rules,
                                   const Job& job)
    : db_(db), rules_(rules) {
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Rule& rule = rules[i].rule;
    if (rules[i].use != KnownRule::Use::kLabel) continue;
    if (rule.slots().empty()) label_indexes_.emplace(canonical(rule), i);
    for (const Pattern& pattern : rule.tableau) {
      job.check_interrupts();
      label_indexes_.emplace(canonical(instantiate(rule, pattern)), i);
    }
  }
}

std::string FindingFormatter::format_text(ColumnId column, Value value) const {
  return db_.values->text({TableId(0), column}, value);
}

std::string FindingFormatter::format_literal(ColumnId column, Value value) const {
  return value == kNull ? "NULL" : db_.values->literal({TableId(0), column}, value);
}

std::string FindingFormatter::format_group(const GroupedRule& rule, Row row) const {
  std::string text;
  for (const ColumnId id : rule.precondition_columns) {
    const Column& column = db_.tables[0].columns[id];
    text += std::format("{} {} = {}", text.empty() ? "where" : " and", column.sql_name,
                        format_literal(id, column.codes[row]));
  }
  return text.empty() ? "in the table" : text;
}

std::string FindingFormatter::format_violation(const LocalizedError& error) const {
  const GroupedRule& rule = error.histograms->rule;
  const MinorityValue& minority = *error.minority;
  const Column& target = db_.tables[0].columns[rule.target];
  const std::string actual = format_literal(rule.target, target.codes[error.row]);
  if (minority.majority == kUnknown)
    return std::format("{} = {} breaks the rule", target.sql_name, actual);
  const auto [column, value] = resolve_value(db_, rule, minority.majority);
  const std::string expected = target.sql_name + " = " + db_.values->literal(column, value);
  const std::string minority_count = format_count(minority.count, minority.counts_entities);
  if (rule.has_expected_values()) {
    return std::format("the rule asks for {}; where it does, {} that and {} {}", expected,
                       format_count(minority.majority_count - 1, minority.counts_entities),
                       minority_count, actual);
  }
  return std::format("{}, {} {} and {} {}", format_group(rule, error.row),
                     format_count(minority.majority_count, minority.counts_entities), expected,
                     minority_count, actual);
}

void FindingFormatter::set_rule(const GroupedRule& grouped, Value right_value, Finding& finding) {
  const auto& index = finding.known_rule = grouped.known_index;
  const Rule mined = index ? Rule() : make_mined_rule(db_, grouped, finding.row, right_value);
  const Rule& rule = index ? rules_[*index].rule : mined;
  const auto [entry, is_new] = rule_texts_.try_emplace(rule);
  if (is_new) entry->second = deparse_rule(db_, rule);
  finding.rule = entry->second;
  if (index || label_indexes_.empty()) return;
  const auto label = label_indexes_.find(canonical(rule));
  if (label != label_indexes_.end()) finding.known_rule = label->second;
}

Finding FindingFormatter::format_error(const LocalizedError& error) {
  Finding finding = make_finding(error.row, error.column, error.probability);
  const SpellingVariant* variant = error.variant;
  const Column& column = db_.tables[0].columns[error.column];
  // A correction is made in the UTF-8 model text, so it is valid only if that is the stored text.
  const auto is_model_text = [&](Value value) {
    return db_.values->model_text({TableId(0), error.column}, value) ==
           format_text(error.column, value);
  };
  if (error.right_value < column.value_limit()) {
    finding.suggestion = format_text(error.column, error.right_value);
    finding.suggested_value = error.right_value;
  } else if (variant != nullptr && !error.is_contested && is_model_text(variant->value) &&
             is_model_text(variant->example)) {
    finding.suggestion = variant->correction;
  }
  const bool is_target =
      error.histograms != nullptr && error.histograms->rule.target == error.column;
  if (variant != nullptr || (is_target && is_misspelling(error.minority->error_type)))
    finding.type = Finding::Type::kTypo;
  if (error.histograms == nullptr) {
    if (variant == nullptr) return finding;
    const bool is_one_value = column.counts[variant->example] == variant->usual_row_count;
    finding.evidence = std::format(
        "{} {}{}, and {} this spelling", format_count(variant->usual_row_count),
        is_one_value ? "" : "a value like ", format_literal(error.column, variant->example),
        format_count(variant->row_count));
    return finding;
  }

  const RuleHistograms& histograms = *error.histograms;
  const MinorityValue& minority = *error.minority;
  set_rule(histograms.rule, minority.majority, finding);
  finding.evidence = format_violation(error);
  if (histograms.rule.target != error.column) {
    finding.evidence += "; the rest of the row points to " + column.sql_name;
    return finding;
  }
  if (error.right_value != kUnknown && !finding.suggestion) {
    const auto [other_column, value] = resolve_value(db_, histograms.rule, error.right_value);
    finding.suggestion = db_.values->text(other_column, value);
    finding.is_from_other_column = true;
  }
  const GroupHistogram& group = histograms.groups[minority.group];
  const bool is_resolved_by_spelling =
      variant != nullptr ||
      (is_misspelling(minority.error_type) && minority.count == minority.majority_count &&
       error.probability > kCleaning.report.spelling_tiebreak_probability);
  if (!group.is_tied || is_resolved_by_spelling) return finding;
  finding.suggestion.reset();
  for (const ValueCount& count : histograms.get_counts(group)) {
    if (count.value != kNull && count.observations == group.mode.observations &&
        finding.alternatives.size() < kCleaning.report.max_alternatives) {
      finding.alternatives.push_back(format_text(error.column, count.value));
    }
  }
  std::ranges::sort(finding.alternatives);
  return finding;
}

Finding FindingFormatter::format_claim(const WrongClaim& claim, const FusionSchema& schema,
                                       const GroupedRule& fd) {
  Finding finding = make_finding(claim.row, claim.column, claim.probability);
  set_rule(fd, kNull, finding);
  const Column& column = db_.tables[0].columns[claim.column];
  const Value actual = column.codes[claim.row];
  if (claim.best_values.size() > 1) {
    for (const Value value : claim.best_values)
      finding.alternatives.push_back(format_text(claim.column, value));
    std::ranges::sort(finding.alternatives);
  } else if (claim.best_values[0] != actual) {
    finding.suggestion = format_text(claim.column, claim.best_values[0]);
    finding.suggested_value = claim.best_values[0];
  }
  finding.evidence = std::format("{}, {} {} = {}", format_group(fd, claim.row),
                                 format_count(claim.other_row_count), column.sql_name,
                                 format_literal(claim.column, claim.best_other_value));
  if (claim.row_count == 0) return finding;
  const Column& source = db_.tables[0].columns[schema.source];
  finding.evidence +=
      std::format(" and {} {}; {} {} is right {}% of the time", format_count(claim.row_count),
                  format_literal(claim.column, actual), source.sql_name,
                  format_literal(schema.source, source.codes[claim.row]),
                  std::lround(100 * claim.source_reliability));
  return finding;
}

}  // namespace ree::clean
