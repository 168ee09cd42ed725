// Assertions on invariants. They are on in every build, so keep them out of per-row loops.
#pragma once

#include <source_location>

namespace ree {

// Throws std::logic_error, which the server reports as an internal error: abort() would restart it.
[[noreturn]] void fail_assertion(const char* condition,
                                 std::source_location location = std::source_location::current());

}  // namespace ree

#define REE_ASSERT(condition) ((condition) ? void() : ::ree::fail_assertion(#condition))
