#include "ree/common/assert.h"

#include <stdexcept>
#include <string>

namespace ree {

void fail_assertion(const char* condition, std::source_location location) {
  throw std::logic_error(std::string("assertion failed: ") + condition + " at " +
                         location.file_name() + ":" + std::to_string(location.line()));
}

}  // namespace ree
