// PostgreSQL's scanner finds the colon and the arrow, so that neither is matched inside a string, a
// quoted name or a comment. Its raw parser then reads the three parts.
#include "postgres/parser/rule_parser.h"

#include <algorithm>

#include "postgres/parser/key_parser.h"
#include "postgres/parser/predicate_parser.h"
#include "postgres/parser/rule_limits.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

[[noreturn]] void reject_rule(SourceLocation location, const std::string& message,
                              const char* detail = "") {
  throw_at_location(location,
                    Failure(ERRCODE_SYNTAX_ERROR, message, detail,
                            "Write a rule like this: t t0, t t1: t0.a = t1.a -> t0.b = t1.b"));
}

// Fills in rule.variables, and returns their aliases.
std::vector<std::string> parse_variables(const Fragment& from, RuleTree& rule) {
  std::vector<std::string> aliases;
  for (const Node* node : get_list_nodes(from.get_from_list())) {
    const auto* table = REE_NODE_AS(RangeVar, node);
    if (table == nullptr || !table->inh || table->catalogname != nullptr ||
        (table->alias != nullptr && table->alias->colnames != NIL)) {
      reject_rule(from.locate(node), "expected a table and the name of its variable");
    }
    const SourceLocation location = from.locate(table->location);
    const std::string alias = table->alias != nullptr ? table->alias->aliasname : table->relname;
    if (std::ranges::contains(aliases, alias)) {
      throw_at_location(location,
                        Failure(ERRCODE_DUPLICATE_ALIAS,
                                "variable " + quote_for_message(alias) + " is declared twice"));
    }
    if (aliases.size() == kMaxVariables) {
      throw_at_location(location, make_limit_error("too many variables", kMaxVariables));
    }
    aliases.push_back(alias);
    rule.variables.push_back({.schema = table->schemaname != nullptr ? table->schemaname : "",
                              .table = table->relname,
                              .offset = location.offset});
  }
  return aliases;
}

Var find_variable(const ast::Column& column, const std::vector<std::string>& aliases) {
  if (column.qualifier.empty()) {
    if (aliases.size() == 1) return Var(0);
    std::vector<std::string> spellings;
    spellings.reserve(aliases.size());
    for (const std::string& alias : aliases)
      spellings.push_back(quote_qualified_name(alias, column.name));
    throw Failure(
        ERRCODE_AMBIGUOUS_COLUMN, "column " + quote_for_message(column.name) + " needs a variable",
        "",
        "Write it as " + join_strings(spellings, " or ") + ", or put a constant in single quotes.");
  }
  const auto found = std::ranges::find(aliases, column.qualifier[0]);
  if (column.qualifier.size() > 1 || found == aliases.end()) {
    throw Failure(ERRCODE_UNDEFINED_TABLE,
                  "variable " + quote_for_message(column.qualifier[0]) + " is not declared", "",
                  "Declare it before the colon, after the name of its table.");
  }
  return Var(found - aliases.begin());
}

void resolve_variables(Expression& expression, const std::vector<std::string>& aliases,
                       std::string_view text) {
  for_each_subexpression(expression, [&](Expression& part) {
    if (auto* column = part.get_if<ast::Column>()) {
      column->var =
          with_error_location({text, part.offset}, [&] { return find_variable(*column, aliases); });
    }
  });
}

// Returns the offset of the `->` that is outside all parentheses, from the byte `begin` on.
std::optional<int> find_arrow(std::string_view text, int begin, std::span<const int> tokens) {
  std::optional<int> arrow;
  int depth = 0;
  for (const int offset : std::span(std::ranges::lower_bound(tokens, begin), tokens.end())) {
    const std::string_view token = text.substr(offset);
    if (token[0] == '(' || token[0] == '[') ++depth;
    if (token[0] == ')' || token[0] == ']') --depth;
    if (depth > 0 || !token.starts_with("->") || token.starts_with("->>")) continue;
    if (arrow) {
      throw_at_location({text, offset},
                        Failure(ERRCODE_SYNTAX_ERROR, "rule has more than one \"->\"", "",
                                "Put the JSON operator in parentheses, as in (payload -> 'id')."));
    }
    arrow = offset;
  }
  return arrow;
}

// Returns the first column of `expression` that is on another variable than the columns before it.
const Expression* find_second_variable(const Expression& expression) {
  std::optional<Var> first;
  const Expression* found = nullptr;
  for_each_subexpression(expression, [&](const Expression& part) {
    const auto* column = part.get_if<ast::Column>();
    if (column == nullptr || found != nullptr) return;
    if (first.value_or(column->var) != column->var) found = &part;
    first = column->var;
  });
  return found;
}

void validate_key(const RuleTree& rule) {
  const Expression& key = rule.consequence;
  const SourceLocation location{rule.source_text, key.offset};
  if (key.get<ast::Key>().op == Op::kUnique) {
    if (rule.variables.size() != 1)
      reject_key(location, "a rule with UNIQUE has exactly one variable");
  } else if (key.operands[0].operands.size() != key.operands[1].operands.size()) {
    reject_key(location, "REFERENCES needs the same number of columns on each side");
  } else if (rule.variables.size() != 2 || get_variables(key).size() != 2) {
    reject_key(location, "REFERENCES goes from the columns of one table to another's");
  }
  for (const Expression& side : key.operands) {
    for (const Expression& part : side.operands) {
      if (contains_node<ast::Column>(part) && !contains_node<ast::Aggregate>(part) &&
          !contains_node<ast::Wildcard>(part))
        continue;
      reject_key({rule.source_text, get_start_offset(part)},
                 "each part of a key must be a column, or an expression on one row");
    }
  }
  for (const Expression& predicate : rule.precondition) {
    if (get_variables(predicate).size() == 1) continue;
    reject_key({rule.source_text, get_start_offset(predicate)},
               "a condition of REFERENCES must be on one row");
  }
}

void validate_aggregates(const RuleTree& rule) {
  const auto reject = [&](const Expression& part, const std::string& message) {
    throw_at_location({rule.source_text, part.offset},
                      Failure(ERRCODE_GROUPING_ERROR, message, "",
                              "Write an aggregate rule like this: orders t0, lines t1: "
                              "t0.id = t1.order_id -> t0.total = sum(t1.amount)"));
  };
  const Var subject = rule.get_subject_variable();
  const bool has_one_subject =
      std::ranges::all_of(get_unaggregated_columns(rule.consequence),
                          [&](const ast::Column& column) { return column.var == subject; });
  for_each_predicate(rule, [&](const Expression& predicate) {
    for_each_subexpression(predicate, [&](const Expression& part) {
      if (!part.is<ast::Aggregate>()) return;
      if (&predicate != &rule.consequence) reject(part, "a precondition cannot have an aggregate");
      if (!has_one_subject)
        reject(part, "the columns outside the aggregates must be of one variable");
      if (rule.variables.size() == 1 || get_variables(part) == std::set{subject}) {
        reject(part, "an aggregate must range over a variable of its own");
      }
    });
  });
}

}  // namespace

void validate_rule(const RuleTree& rule) {
  for_each_predicate(rule, [&](const Expression& predicate) {
    if (!predicate.is<ast::Model>() && !predicate.is<ast::Key>()) return;
    for (const Expression& operand : predicate.operands) {
      if (const Expression* column = find_second_variable(operand)) {
        reject_rule({rule.source_text, column->offset},
                    "the columns in ROW must be of one variable");
      }
    }
  });
  if (rule.is_key()) validate_key(rule);
  validate_aggregates(rule);
}

RuleTree parse_rule(std::string text) {
  if (text.size() > kRuleLimits.max_text_bytes) {
    throw make_limit_error("rule text is too long", kRuleLimits.max_text_bytes, " bytes");
  }
  RuleTree rule{
      .variables = {}, .precondition = {}, .consequence = {}, .source_text = std::move(text)};
  const std::string_view source = rule.source_text;
  const std::vector<int> tokens = find_token_offsets(rule.source_text);
  const auto colon = std::ranges::find_if(tokens, [&](int offset) {
    return source[offset] == ':' && !source.substr(offset).starts_with("::");
  });
  if (colon == tokens.end()) reject_rule({source, 0}, "rule has no \":\" after its tables");
  const std::optional<int> arrow = find_arrow(source, *colon, tokens);
  // UNIQUE and REFERENCES need no arrow, since neither can be part of a precondition.
  const int consequence_begin = arrow ? *arrow + 2 : *colon + 1;
  const KeyParser key_parser(source, consequence_begin, tokens);
  if (!arrow && !key_parser.has_keyword()) {
    reject_rule({source, static_cast<int>(source.size())}, "rule has no \"->\"",
                "With no precondition, the arrow comes straight after the colon.");
  }

  const std::vector<std::string> aliases =
      parse_variables(Fragment(source, 0, *colon, Fragment::Clause::kFrom), rule);
  if (arrow && *arrow != colon[1]) rule.precondition = parse_predicates(source, *colon + 1, *arrow);
  KeyParser::Result parsed =
      key_parser.has_keyword() ? key_parser.parse(aliases.size() == 1)
                               : KeyParser::Result{parse_predicate(source, consequence_begin), {}};
  rule.consequence = std::move(parsed.key);
  for (Expression& predicate : rule.precondition) resolve_variables(predicate, aliases, source);
  if (parsed.referenced_table) {
    std::vector<Expression>& sides = rule.consequence.operands;
    resolve_variables(sides[0], aliases, source);
    sides[1] = move_to_variable(std::move(sides[1]), Var(rule.variables.size()));
    rule.variables.push_back(*parsed.referenced_table);
  } else {
    resolve_variables(rule.consequence, aliases, source);
  }
  for (RuleVariable& variable : rule.variables) {
    variable.sql_name = quote_qualified_name(variable.schema, variable.table);
  }
  std::size_t slot_count = 0;
  for_each_rule_node<ast::Wildcard>(rule,
                                    [&](ast::Wildcard& wildcard) { wildcard.slot = slot_count++; });
  validate_rule(rule);
  return rule;
}

RuleTree parse_concrete_rule(std::string text) {
  RuleTree rule = parse_rule(std::move(text));
  for_each_predicate(rule, [&](const Expression& predicate) {
    for_each_subexpression(predicate, [&](const Expression& part) {
      if (!part.is<ast::Wildcard>()) return;
      throw_at_location(
          {rule.source_text, part.offset},
          Failure(
              ERRCODE_INVALID_PARAMETER_VALUE, "rule has \"_\" in place of a constant",
              "Its constants are the patterns of a tableau, which the text leaves out.",
              "Pass its rule_id to ree_measure, or call ree_discover with expand => true to get "
              "a rule for each pattern. The constants are in ree_tableaux."));
    });
  });
  return rule;
}

Expression parse_stored_predicate(const std::string& text, std::span<const ast::Column> columns) {
  const std::vector<int> tokens = find_token_offsets(text);
  const KeyParser key_parser(text, 0, tokens);
  Expression predicate;
  if (key_parser.has_keyword()) {
    predicate = key_parser.parse(false, columns).key;
  } else {
    const Fragment fragment(text, 0, static_cast<int>(text.size()), Fragment::Clause::kWhere);
    predicate = ExpressionParser(fragment, columns).parse(fragment.get_condition());
  }
  for_each_subexpression(predicate, [](Expression& part) { part.offset = -1; });
  return predicate;
}

}  // namespace ree::pg
