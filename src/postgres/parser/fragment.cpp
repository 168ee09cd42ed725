#include "postgres/parser/fragment.h"

#include <algorithm>

extern "C" {
#include <mb/pg_wchar.h>
#include <miscadmin.h>
#include <nodes/nodeFuncs.h>
#include <parser/parser.h>
#include <parser/scanner.h>
}

namespace ree::pg {

std::vector<const Node*> get_list_nodes(const List* list) {
  std::vector<const Node*> nodes(list_length(list));
  for (int i = 0; i < list_length(list); ++i) nodes[i] = static_cast<Node*>(list_nth(list, i));
  return nodes;
}

std::string get_unqualified_name(const List* names) { return strVal(llast(names)); }

int get_error_offset(const std::string& sql, const ServerError& error) {
  return guarded([&] {
    return pg_mbcharcliplen(sql.data(), static_cast<int>(sql.size()),
                            std::max(error.data()->cursorpos - 1, 0));
  });
}

std::vector<int> find_token_offsets(const std::string& text) {
  std::vector<int> offsets;
  try {
    guarded([&] {
      core_yy_extra_type state;
      core_yyscan_t scanner = scanner_init(text.c_str(), &state, &ScanKeywords, ScanKeywordTokens);
      core_YYSTYPE value;
      int offset = 0;
      while (core_yylex(&value, &offset, scanner) != 0) {
        CHECK_FOR_INTERRUPTS();
        offsets.push_back(offset);
      }
      scanner_finish(scanner);
    });
  } catch (const ServerError& error) {
    if (error.data()->cursorpos > 0)
      set_error_location({text, get_error_offset(text, error)}, error);
    throw;
  }
  return offsets;
}

Fragment::Fragment(std::string_view text, int begin, int end, Clause clause)
    : text_(text), begin_(begin) {
  std::string query = clause == Clause::kFrom ? "SELECT FROM " : "SELECT WHERE ";
  prefix_size_ = static_cast<int>(query.size());
  query += text.substr(begin, end - begin);
  List* statements = nullptr;
  try {
    statements = guarded([&] { return raw_parser(query.c_str(), RAW_PARSE_DEFAULT); });
  } catch (const ServerError& error) {
    set_error_location(locate(get_error_offset(query, error)), error);
    throw;
  }
  // exprLocation recurses without checking the stack depth. Copying the tree does check it.
  guarded([&] { copyObjectImpl(statements); });
  auto* select = reinterpret_cast<SelectStmt*>(linitial_node(RawStmt, statements)->stmt);
  if (clause == Clause::kFrom) {
    from_list_ = std::exchange(select->fromClause, nullptr);
  } else {
    condition_ = std::exchange(select->whereClause, nullptr);
  }
  const bool is_only_clause = guarded([&] {
    const List* empty_select = raw_parser("SELECT", RAW_PARSE_DEFAULT);
    return list_length(statements) == 1 &&
           equal(select, linitial_node(RawStmt, empty_select)->stmt);
  });
  if (!is_only_clause) {
    throw_at_location(locate(-1),
                      Failure(ERRCODE_SYNTAX_ERROR, "a rule cannot hold further SQL clauses"));
  }
}

SourceLocation Fragment::locate(int location) const {
  return {text_, begin_ + std::max(location - prefix_size_, 0)};
}

SourceLocation Fragment::locate(const Node* node) const {
  return locate(guarded([&] { return exprLocation(node); }));
}

}  // namespace ree::pg
