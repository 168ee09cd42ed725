#include "postgres/export/rule_document.h"

#include <algorithm>
#include <map>

#include "postgres/catalog/catalog_query.h"
#include "postgres/expressions/lowering.h"
#include "postgres/parser/rule_parser.h"
#include "postgres/runtime/error_prefix.h"
#include "postgres/runtime/time_zone.h"
#include "ree/rule/deparse.h"

extern "C" {
#include <pgtime.h>
}

namespace ree::pg {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Returns a row for each rule, followed by a row for each of its patterns.
constexpr const char* kSelectDocumentRules = R"(
  SELECT pattern = 0, (entry ->> 'support')::bigint, (entry ->> 'violations')::bigint,
         (entry ->> 'exceptions')::bigint, (entry ->> 'score')::float8,
         ARRAY(SELECT jsonb_array_elements_text(
             nullif(entry -> CASE pattern WHEN 0 THEN 'slots' ELSE 'constants' END, 'null'))),
         entry ->> 'rule', coalesce(entry ->> 'origin', 'typed') = 'typed',
         coalesce(entry ->> 'time_zone', '')
  FROM jsonb_array_elements($1 -> 'rules') WITH ORDINALITY AS rules (rule, place),
       LATERAL (SELECT rule, 0
                UNION ALL
                SELECT * FROM jsonb_array_elements(nullif(rule -> 'tableau', 'null')) WITH ORDINALITY
               ) AS entries (entry, pattern)
  ORDER BY place, pattern)";

enum class EntryField {
  kIsRule,
  kSupport,
  kViolations,
  kExceptions,
  kScore,
  kList,
  kText,
  kIsTyped,
  kTimeZone
};

struct DocumentEntry {
  const QueryRow& row;

  const SqlValue& operator[](EntryField field) const {
    return row[static_cast<std::size_t>(field)];
  }

  [[nodiscard]] std::optional<Counts> counts() const {
    const SqlValue& support = (*this)[EntryField::kSupport];
    const SqlValue& violations = (*this)[EntryField::kViolations];
    const SqlValue& exceptions = (*this)[EntryField::kExceptions];
    if (support.is_null || violations.is_null || exceptions.is_null) return std::nullopt;
    return Counts{DatumGetUInt64(support.datum), DatumGetUInt64(violations.datum),
                  DatumGetUInt64(exceptions.datum)};
  }

  [[nodiscard]] std::optional<double> score() const {
    const SqlValue& score = (*this)[EntryField::kScore];
    return score.is_null ? std::nullopt : std::optional(DatumGetFloat8(score.datum));
  }
};

// Assigns each wildcard its entry of `slots`, which are numbered from 1. If `slots` is empty, each
// wildcard keeps its own slot.
void assign_slots(const std::vector<std::string>& slots, RuleTree& rule) {
  // Each wildcard, with the table and operand that it is compared with. Those inside expressions
  // have neither.
  std::vector<std::pair<ast::Wildcard*, std::vector<std::string>>> wildcards;
  bool has_constant = false;
  for_each_predicate(rule, [&](Expression& predicate) {
    std::vector<std::string> column;
    if (predicate.is<ast::Comparison>() && is_row_expression(predicate.operands[0]) &&
        predicate.operands[1].is<ast::Wildcard>()) {
      const RuleVariable& variable = rule.variables[*get_variables(predicate).begin()];
      column = {variable.schema, variable.table,
                deparse_expression(move_to_variable(predicate.operands[0], Var(0)))};
    }
    for_each_node<ast::Wildcard>(
        predicate, [&](ast::Wildcard& wildcard) { wildcards.emplace_back(&wildcard, column); });
    has_constant |= compares_column_with<ast::Constant>(predicate);
  });
  if (wildcards.empty() != rule.tableau.empty()) {
    reject_document("A rule has a tableau if, and only if, its text has \"_\".");
  }
  if (!wildcards.empty() && (has_constant || rule.is_key())) {
    reject_document("A rule with \"_\" can have no other constant, and no UNIQUE or REFERENCES.");
  }
  if (!slots.empty() && slots.size() != wildcards.size()) {
    reject_document(R"(There must be an entry in "slots" for each "_".)");
  }
  std::map<std::size_t, std::vector<std::string>> columns;
  for (std::size_t i = 0; i < wildcards.size(); ++i) {
    const auto& [wildcard, column] = wildcards[i];
    if (!slots.empty()) wildcard->slot = std::stoul(slots[i]) - 1;
    if (columns.try_emplace(wildcard->slot, column).first->second != column) {
      reject_document("A slot can serve only one column.");
    }
  }
  if (!columns.empty() && columns.rbegin()->first != columns.size() - 1) {
    reject_document("Slots must count from 1, and leave no number out.");
  }
  for (std::size_t i = 0; i < rule.tableau.size(); ++i) {
    if (rule.tableau[i].size() == columns.size()) continue;
    reject_document("Pattern " + std::to_string(i + 1) + " must have one constant for each of " +
                    std::to_string(columns.size()) + " slots.");
  }
}

// Validates `name`, and returns the spelling that SHOW TimeZone would give.
std::string resolve_time_zone(const std::string& name) {
  std::string resolved;
  with_time_zone(name, [&] { resolved = pg_get_timezone_name(session_timezone); });
  return resolved;
}

}  // namespace

void reject_document(const std::string& detail) {
  throw Failure(ERRCODE_INVALID_PARAMETER_VALUE, "invalid rule set document", detail,
                "ree_import reads the JSON that ree_export writes.");
}

void with_rule_context(std::size_t index, const std::function<void()>& body) {
  const std::string prefix = "rule " + std::to_string(index + 1) + " of the document: ";
  with_error_prefix(prefix, body);
}

SqlValue parse_document(std::string text) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  const SqlValue document = SqlValue::jsonb(text);
  const SqlValue validation_error =
      run_catalog_query("SELECT ree_store.validate_document($1)", {document})[0][0];
  if (!validation_error.is_null) reject_document(get_text(validation_error.datum));
  return document;
}

std::vector<DocumentRule> read_document_rules(const SqlValue& document,
                                              const std::optional<std::string>& schema) {
  const ScratchMemory scratch;
  std::vector<DocumentRule> rules;
  std::vector<std::vector<std::string>> slots;
  for (const QueryRow& row : run_catalog_query(kSelectDocumentRules, {document})) {
    const DocumentEntry entry{row};
    std::vector<std::string> list = get_text_array(entry[EntryField::kList].datum);
    if (DatumGetBool(entry[EntryField::kIsRule].datum)) {
      slots.push_back(std::move(list));
      with_rule_context(rules.size(), [&] {
        rules.push_back({parse_rule(get_text(entry[EntryField::kText].datum)),
                         DatumGetBool(entry[EntryField::kIsTyped].datum),
                         entry.counts(),
                         entry.score(),
                         {},
                         resolve_time_zone(get_text(entry[EntryField::kTimeZone].datum))});
      });
      continue;
    }
    rules.back().rule.tableau.push_back(std::move(list));
    if (entry.counts())
      rules.back().patterns.push_back({*entry.counts(), entry.score().value_or(0)});
  }
  for (std::size_t i = 0; i < rules.size(); ++i) {
    RuleTree& rule = rules[i].rule;
    with_rule_context(i, [&] { assign_slots(slots[i], rule); });
    if (rules[i].patterns.size() != rule.tableau.size()) rules[i].patterns.clear();
    for (RuleVariable& variable : rule.variables)
      variable.schema = schema.value_or(variable.schema);
  }
  return rules;
}

}  // namespace ree::pg
