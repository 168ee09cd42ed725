// Prints expression trees as SQL. Rule text, generated queries, constraints and the pattern format
// all go through this one deparser, whose output parses back to the same tree.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "ree/rule/rule_tree.h"

namespace ree {

// The subexpression whose token starts at each byte offset of deparsed text.
using SourceMap = std::map<std::size_t, const Expression*>;

std::string deparse_expression(const Expression& expression, SourceMap* source_map = nullptr);
// With the parentheses that an operand of AND needs.
std::string deparse_conjunct(const Expression& expression);
// With the parentheses that an operand of a comparison needs.
std::string deparse_operand(const Expression& expression);

// `FROM list: precondition -> consequence`. A wildcard prints as `_`.
std::string deparse_rule(const RuleTree& rule);
// The same, but a tableau of one pattern shows its constants. Worker threads must not call it.
std::string deparse_rule(const Database& db, const Rule& rule);

// t0, t1, ...
std::string format_variable(Var var);
// As PostgreSQL's quote_literal.
std::string format_string_literal(std::string_view text);

}  // namespace ree
