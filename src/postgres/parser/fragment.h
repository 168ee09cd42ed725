// Runs PostgreSQL's scanner and raw parser on parts of rule text, and maps the locations in the
// resulting parse nodes and errors back to offsets in that text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "postgres/runtime/guard.h"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace ree::pg {

// The node as a pointer to `type`, or null if it is null or has another type.
#define REE_NODE_AS(type, node) \
  ((node) != nullptr && IsA(node, type) ? reinterpret_cast<const ::type*>(node) : nullptr)

std::vector<const Node*> get_list_nodes(const List* list);
// The last part of a qualified name.
std::string get_unqualified_name(const List* names);

// The byte offset of each token of `text`.
std::vector<int> find_token_offsets(const std::string& text);
// The byte offset in `sql` that `error` points at, or 0 if it has no position.
int get_error_offset(const std::string& sql, const ServerError& error);

// The bytes of `text` from `begin` to `end`, parsed as one clause of a SELECT.
class Fragment {
 public:
  enum class Clause { kFrom, kWhere };
  // Throws if the bytes have a syntax error or contain any further clause or statement.
  Fragment(std::string_view text, int begin, int end, Clause clause);

  [[nodiscard]] const List* get_from_list() const { return from_list_; }
  [[nodiscard]] const Node* get_condition() const { return condition_; }

  // Converts the `location` field of a parse node.
  [[nodiscard]] SourceLocation locate(int location) const;
  // The start of the node's leftmost token.
  [[nodiscard]] SourceLocation locate(const Node* node) const;

 private:
  std::string_view text_;
  int begin_;
  int prefix_size_;
  const List* from_list_ = nullptr;
  const Node* condition_ = nullptr;
};

}  // namespace ree::pg
