// Names and quoting for dbt, which passes its SQL and YAML files through Jinja.
#pragma once

#include <string>

namespace ree::pg {

// Returns a Jinja template whose output is `text`.
std::string escape_jinja(const std::string& text);

// Whether Jinja, YAML and dbt's generic tests all leave `text` as it is.
bool is_plain_dbt_text(const std::string& text);

// Returns a double-quoted YAML scalar.
std::string quote_yaml_string(const std::string& text);

// Reduces `text` to lower-case ASCII words with underscores between them. Operators become words.
std::string make_slug(const std::string& text);

// Returns `slug`, cut so that it fits a PostgreSQL name with a suffix that is a hash of `identity`.
std::string make_hashed_name(std::string slug, const std::string& identity);

}  // namespace ree::pg
