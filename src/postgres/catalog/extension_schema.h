// Names the extension's own objects in generated SQL, which must work under any search_path.
#pragma once

#include <string>

namespace ree::pg {

// Returns `name` qualified with the schema in which the extension is installed.
std::string qualify_extension_object(const std::string& name);

}  // namespace ree::pg
