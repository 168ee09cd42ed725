// Decides which functions, operators, casts and types an expression in a rule may use.
//
// A saved rule runs with the rights of whoever checks it. So it may call only functions that are
// built into PostgreSQL, and that neither read the database nor depend on the session's identity.
#pragma once

#include <optional>

#include "postgres/runtime/guard.h"

extern "C" {
#include <nodes/nodes.h>
}

namespace ree::pg {

// Returns the error to report if `node` itself is not allowed. Its children are not inspected.
// `node` is from parse analysis, so implicit casts are nodes too.
std::optional<Failure> check_allow_list(const Node* node);

}  // namespace ree::pg
