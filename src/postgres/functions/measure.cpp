// The SQL function ree_measure, for rule text and for a saved rule.
#include "postgres/catalog/given_rule.h"
#include "postgres/checks/rule_counting.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/time_zone.h"

namespace ree::pg {
namespace {

Datum measure_function(FunctionCallInfo call) {
  const StoredRule rule = get_rule_argument(Arguments(call));
  Job job(make_job_settings());
  Counts counts;
  with_time_zone(rule.time_zone, [&] { counts = measure_saved_rules({rule}, job)[0]; });
  return make_result_row(call, {counts.support, counts.violations, counts.confidence()});
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_measure, ree::pg::measure_function)
