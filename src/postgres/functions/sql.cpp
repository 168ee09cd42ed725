// The SQL function ree_sql.
#include "postgres/catalog/given_rule.h"
#include "postgres/sqlgen/rule_sql.h"

namespace ree::pg {
namespace {

Datum sql_function(FunctionCallInfo call) {
  const Arguments arguments(call);
  const bool lists_violations = arguments.get_choice("output", {"counts", "violations"}) == 1;
  const RuleDeparser rule(get_rule_argument(arguments));
  return SqlValue(lists_violations ? build_violations_sql(rule) : build_counts_sql(rule)).datum;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_sql, ree::pg::sql_function)
