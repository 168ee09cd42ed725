// Counts rules without their rows to blame, on tables of any size.
#pragma once

#include <expected>
#include <vector>

#include "postgres/sqlgen/sql_counting.h"

namespace ree::pg {

// These run under the active snapshot, by streaming where they can and otherwise by SQL. In the
// first, an error in an expression fails only its rule. The second throws it.
std::vector<std::expected<Counts, Failure>> try_count_beyond_memory(
    const std::vector<StoredRule>& rules, Job& job);
std::vector<Counts> count_beyond_memory(const std::vector<StoredRule>& rules, Job& job);

// Counts the rules in the session's time zone: in memory with one scan where possible, and
// otherwise as above. Throws the first error.
std::vector<Counts> measure_saved_rules(const std::vector<StoredRule>& rules, Job& job);

}  // namespace ree::pg
