// Makes the result of a saved rule independent of the caller's TimeZone setting.
//
// A rule is saved with the time zone of its session. Code that evaluates it in this process runs
// inside with_time_zone(). Generated SQL, which may run in any session, names the time zone through
// convert_to_time_zone(). An empty `time_zone` selects the session's own in both.
#pragma once

#include <functional>
#include <string>

#include "postgres/runtime/server.h"
#include "ree/rule/expression.h"

namespace ree::pg {

// Runs `body` with TimeZone set to `time_zone`. Throws ServerError if the name is unknown.
void with_time_zone(const std::string& time_zone, const std::function<void()>& body);

// Returns an expression that converts `operand` as an implicit cast would in `time_zone`: a date or
// timestamp to timestamptz, or a timestamptz to timestamp. `type` is the type of `operand`; an
// operand of any other type is returned unchanged. The expression is immutable, so an index may use
// it.
Expression convert_to_time_zone(Expression operand, Oid type, const std::string& time_zone);

}  // namespace ree::pg
