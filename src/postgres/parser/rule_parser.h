// Parses rule text, `FROM list: precondition -> consequence`, into a RuleTree. No table is opened.
// Each error points at its position in the text.
#pragma once

#include <span>
#include <string>

#include "ree/rule/rule_tree.h"

namespace ree::pg {

// Each `_` gets a slot of its own, and the tableau is empty.
RuleTree parse_rule(std::string text);

// The same, but `_` is an error.
RuleTree parse_concrete_rule(std::string text);

// Parses ree_predicates.expression, in which $1, $2, ... are `columns`. It evaluates nothing, since
// another role may have written `text`. The result has no offsets.
Expression parse_stored_predicate(const std::string& text, std::span<const ast::Column> columns);

// Throws unless the variables of the rule's models, key and aggregates are used validly.
void validate_rule(const RuleTree& rule);

}  // namespace ree::pg
