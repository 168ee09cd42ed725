#include "postgres/expressions/node_walker.h"

#include "postgres/parser/fragment.h"

extern "C" {
#include <nodes/nodeFuncs.h>
}

namespace ree::pg {
namespace {

template <bool kIsRaw>
bool append_nodes(Node* node, void* list) {
  if (node == nullptr) return false;
  List*& nodes = *static_cast<List**>(list);
  nodes = lappend(nodes, node);
#if PG_VERSION_NUM >= 160000
  const auto walker = append_nodes<kIsRaw>;
#else  // The callback is declared without a prototype.
  const auto walker =
      reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(&append_nodes<kIsRaw>));
#endif
  return kIsRaw ? raw_expression_tree_walker(node, walker, list)
                : expression_tree_walker(node, walker, list);
}

template <bool kIsRaw>
std::vector<const Node*> walk_tree(const Node* root) {
  List* nodes = NIL;
  guarded([&] { append_nodes<kIsRaw>(const_cast<Node*>(root), static_cast<void*>(&nodes)); });
  return get_list_nodes(nodes);
}

}  // namespace

std::vector<const Node*> collect_nodes(const Node* root) { return walk_tree<false>(root); }

std::vector<const Node*> collect_raw_nodes(const Node* root) { return walk_tree<true>(root); }

}  // namespace ree::pg
