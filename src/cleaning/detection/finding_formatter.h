// Converts the results of the error model from codes to Findings: the texts of the suggestion, the
// rule and the evidence.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cleaning/detection/localization.h"
#include "cleaning/detection/source_fusion.h"

namespace ree::clean {

// All methods call the ValueSource.
class FindingFormatter {
 public:
  FindingFormatter(const Database& db, const std::vector<KnownRule>& rules, const Job& job);

  Finding format_error(const LocalizedError& error);
  // `fd` is the rule `schema.subject -> claim.column`.
  Finding format_claim(const WrongClaim& claim, const FusionSchema& schema, const GroupedRule& fd);

 private:
  [[nodiscard]] std::string format_text(ColumnId column, Value value) const;
  [[nodiscard]] std::string format_literal(ColumnId column, Value value) const;
  [[nodiscard]] std::string format_group(const GroupedRule& rule, Row row) const;
  [[nodiscard]] std::string format_violation(const LocalizedError& error) const;
  void set_rule(const GroupedRule& grouped, Value right_value, Finding& finding);

  const Database& db_;
  const std::vector<KnownRule>& rules_;
  std::map<Rule, std::size_t> label_indexes_;  // by the canonical form of each pattern
  std::map<Rule, std::string> rule_texts_;     // a cache
};

}  // namespace ree::clean
