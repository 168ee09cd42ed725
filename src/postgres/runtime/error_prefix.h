// Adds context to an error message, such as the argument or document entry that caused it.
#pragma once

#include <functional>
#include <string>

namespace ree::pg {

// Runs `body`, and prepends `prefix` to the message of any error except a cancellation.
void with_error_prefix(const std::string& prefix, const std::function<void()>& body);

}  // namespace ree::pg
