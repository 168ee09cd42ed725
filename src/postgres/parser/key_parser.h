// Parses the consequences UNIQUE and REFERENCES, which are not SQL expressions.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "postgres/parser/expression_parser.h"
#include "ree/rule/rule_tree.h"

namespace ree::pg {

class KeyParser {
 public:
  // Looks for either keyword in `text` from the byte `begin` on. `tokens` are the offsets of all
  // the tokens of `text`.
  KeyParser(std::string_view text, int begin, std::span<const int> tokens);

  [[nodiscard]] bool has_keyword() const { return unique_ || references_; }

  struct Result {
    Expression key;
    // From `REFERENCES table (columns)`. The second operand of `key` is on this table.
    std::optional<RuleVariable> referenced_table;
  };
  // Requires has_keyword(). With `expects_table`, `REFERENCES name (...)` is not a function call.
  [[nodiscard]] Result parse(bool expects_table, StoredColumns stored_columns = {}) const;

 private:
  [[nodiscard]] std::optional<std::size_t> find_keywords(std::span<const char* const> words) const;
  [[nodiscard]] int get_token_offset(std::size_t index) const;
  [[nodiscard]] Expression parse_unique(StoredColumns stored_columns) const;

  std::string_view text_;
  std::span<const int> tokens_;  // those from `begin` on
  // Indexes into tokens_.
  std::optional<std::size_t> unique_;
  std::optional<std::size_t> references_;
};

[[noreturn]] void reject_key(SourceLocation location, const std::string& message);

}  // namespace ree::pg
