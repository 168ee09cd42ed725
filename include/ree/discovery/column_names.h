// What the name of a column says about its values.
#pragma once

#include <string>

namespace ree {

// Whether the name marks an identifier rather than a quantity, as customer_id and zipCode do.
bool is_identifier_name(const std::string& name);

}  // namespace ree
