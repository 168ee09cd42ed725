// The functions behind the columns `kind` and `summary` of ree_rules.
#include "postgres/parser/rule_parser.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/types/sql_value.h"
#include "ree/rule/classification.h"

namespace ree::pg {
namespace {

// The result is NULL for text that does not parse, so that one such rule does not hide the view.
template <auto kDescribe>
Datum execute_classification(FunctionCallInfo call) {
  std::string description;
  const std::string text = get_text(call->args[0].value);
  call->isnull =
      run_in_subtransaction([&] { description = kDescribe(parse_rule(text)); }).has_value();
  return SqlValue(description).datum;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_get_rule_kind, ree::pg::execute_classification<ree::get_rule_kind>)
REE_FUNCTION(ree_get_rule_summary, ree::pg::execute_classification<ree::summarize_rule>)
