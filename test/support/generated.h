// Generates integer tables row by row, and formats their rules in an abbreviated form.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ree/discovery/discover.h"
#include "support/memory_database.h"
#include "support/random_tables.h"

namespace ree::test {

// `columns` are names with spaces between them.
RawTable generate_table(const std::string& name, const std::string& columns, std::size_t rows,
                        const std::function<std::vector<std::size_t>(std::size_t)>& make_row);

// A database of that one table, named "r".
Database generate(const std::string& columns, std::size_t rows,
                  const std::function<std::vector<std::size_t>(std::size_t)>& make_row);

// The rule without its FROM list or "t0.", and with "a" for "t0.a = t1.a".
std::string format_short_rule(const Database& db, const Rule& rule);

// Returns the discovered rules in that form, by descending score.
std::vector<std::string> discover_short_rules(const Database& db, const DiscoverOptions& options);

}  // namespace ree::test
