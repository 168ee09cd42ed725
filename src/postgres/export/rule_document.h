// Parses the JSON document that ree_export writes. The document is untrusted input: each rule is
// parsed from its text, as if the caller had typed it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "postgres/types/sql_value.h"
#include "ree/discovery/discover.h"
#include "ree/rule/rule_tree.h"

namespace ree::pg {

struct DocumentRule {
  RuleTree rule;
  bool is_typed = false;
  std::optional<Counts> counts;
  std::optional<double> score;
  std::vector<ScoredCounts> patterns;  // empty unless every pattern has counts
  std::string time_zone;               // canonical name; the session's if the document has none
};

// Returns `text` as jsonb. Throws Failure, naming the member, unless it is a valid document.
SqlValue parse_document(std::string text);

// If `schema` is set, it replaces the schema of every table.
std::vector<DocumentRule> read_document_rules(const SqlValue& document,
                                              const std::optional<std::string>& schema);

// Runs `body`, and prefixes any error with the number of the rule at `index`.
void with_rule_context(std::size_t index, const std::function<void()>& body);

// Throws the Failure for an invalid document, with `detail` as its DETAIL.
[[noreturn]] void reject_document(const std::string& detail);

}  // namespace ree::pg
