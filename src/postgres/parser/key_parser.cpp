#include "postgres/parser/key_parser.h"

#include <algorithm>
#include <array>

#include "postgres/runtime/arguments.h"

namespace ree::pg {
namespace {

// Returns the parts of a key as a RowConstructor, also if `node` is a single expression.
Expression parse_key_parts(const Fragment& fragment, StoredColumns stored_columns) {
  Expression parts = ExpressionParser(fragment, stored_columns).parse(fragment.get_condition());
  if (parts.is<ast::RowConstructor>() && !parts.operands.empty()) return parts;
  return {ast::RowConstructor{}, {std::move(parts)}};
}

}  // namespace

void reject_key(SourceLocation location, const std::string& message) {
  throw_at_location(
      location, Failure(ERRCODE_SYNTAX_ERROR, message, "",
                        "Write \"t: -> UNIQUE (a, b)\" or \"t: -> (a, b) REFERENCES u (c, d)\"."));
}

KeyParser::KeyParser(std::string_view text, int begin, std::span<const int> tokens)
    : text_(text),
      tokens_(std::ranges::lower_bound(tokens, begin), tokens.end()),
      unique_(find_keywords(std::array{"unique"})),
      references_(find_keywords(std::array{"references"})) {}

// Returns the index of the first of consecutive tokens that are `words`. After a dot, a keyword is
// the name of a column.
std::optional<std::size_t> KeyParser::find_keywords(std::span<const char* const> words) const {
  const auto is_word = [&](int offset, std::string_view word) {
    const std::string_view token = text_.substr(offset, word.size() + 1);
    return normalize_keyword(std::string(token.substr(0, token.find_first_of(" \t\r\n(\"/-;")))) ==
           word;
  };
  for (std::size_t index = 0; index + words.size() <= tokens_.size(); ++index) {
    if (index > 0 && text_[tokens_[index - 1]] == '.') continue;
    if (std::ranges::equal(tokens_.subspan(index, words.size()), words, is_word)) return index;
  }
  return std::nullopt;
}

int KeyParser::get_token_offset(std::size_t index) const {
  return index < tokens_.size() ? tokens_[index] : static_cast<int>(text_.size());
}

// NULLS NOT DISTINCT comes before the columns as in a constraint, or after them as in an index.
Expression KeyParser::parse_unique(StoredColumns stored_columns) const {
  if (unique_ != 0)
    reject_key({text_, tokens_[unique_.value()]}, "UNIQUE must come before its columns");
  constexpr std::array kNullsClause = {"nulls", "not", "distinct"};
  const std::optional<std::size_t> clause = find_keywords(kNullsClause);
  const bool is_before = clause == 1;
  const bool is_after = !is_before && clause && *clause + kNullsClause.size() == tokens_.size();
  const Fragment parts(text_, get_token_offset(is_before ? 1 + kNullsClause.size() : 1),
                       get_token_offset(is_after ? *clause : tokens_.size()),
                       Fragment::Clause::kWhere);
  return {ast::Key{Op::kUnique, is_before || is_after},
          {parse_key_parts(parts, stored_columns)},
          tokens_[0]};
}

KeyParser::Result KeyParser::parse(bool expects_table, StoredColumns stored_columns) const {
  if (unique_) return {parse_unique(stored_columns), {}};
  const std::size_t keyword = references_.value();
  const Fragment left(text_, tokens_[0], tokens_[keyword], Fragment::Clause::kWhere);
  Result result{
      {ast::Key{Op::kReferences}, {parse_key_parts(left, stored_columns)}, tokens_[keyword]}, {}};
  const Fragment right(text_, get_token_offset(keyword + 1), static_cast<int>(text_.size()),
                       Fragment::Clause::kWhere);
  // To the grammar, `table (columns)` is a function call.
  const auto* call = REE_NODE_AS(FuncCall, right.get_condition());
  if (call == nullptr || !expects_table) {
    result.key.operands.push_back(parse_key_parts(right, stored_columns));
    return result;
  }
  const SourceLocation location = right.locate(call->location);
  if (list_length(call->funcname) > 2) reject_key(location, "expected a table");
  result.referenced_table = {
      .schema = list_length(call->funcname) == 2 ? strVal(linitial(call->funcname)) : "",
      .table = get_unqualified_name(call->funcname),
      .offset = location.offset};
  ExpressionParser parser(right);
  Expression& parts = result.key.operands.emplace_back(ast::RowConstructor{});
  for (const Node* argument : get_list_nodes(call->args))
    parts.operands.push_back(parser.parse(argument));
  return result;
}

}  // namespace ree::pg
