// Isolates errors, so that one invalid rule does not abort a call that processes many.
#pragma once

#include <functional>
#include <optional>

#include "postgres/runtime/guard.h"

namespace ree::pg {

// Runs `body` in a subtransaction, which is rolled back on error. Returns an error that concerns
// names, types, values or privileges. Rethrows any other, such as a cancellation or out of memory.
std::optional<Failure> run_in_subtransaction(const std::function<void()>& body);

}  // namespace ree::pg
