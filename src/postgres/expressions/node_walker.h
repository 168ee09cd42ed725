// Lists the nodes of PostgreSQL's expression trees, so that C++ code can inspect them in a loop.
#pragma once

#include <vector>

#include "postgres/runtime/guard.h"

extern "C" {
#include <nodes/nodes.h>
}

namespace ree::pg {

// `root` and all the nodes under it, each before its children. `root` is from parse analysis.
std::vector<const Node*> collect_nodes(const Node* root);
// The same for a tree from the raw parser.
std::vector<const Node*> collect_raw_nodes(const Node* root);

}  // namespace ree::pg
