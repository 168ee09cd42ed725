// The SQL functions ree_to_pattern and ree_from_pattern.
#include "postgres/parser/rule_parser.h"
#include "postgres/types/sql_value.h"
#include "ree/rule/deparse.h"
#include "ree/rule/pattern_format.h"

namespace ree::pg {
namespace {

Datum to_pattern_function(FunctionCallInfo fcinfo) {
  const PatternFormat format = to_pattern_format(parse_rule(get_text(PG_GETARG_DATUM(0))));
  return make_result_row(fcinfo, {format.relations, format.p.attributes, format.q.attributes,
                                  format.p.cells, format.q.cells});
}

// Parsing the text checks its parts and normalizes their spelling.
Datum from_pattern_function(FunctionCallInfo fcinfo) {
  const auto get_list = [&](int number) { return get_text_array(PG_GETARG_DATUM(number)); };
  const std::string text =
      from_pattern_format({get_list(0), {get_list(1), get_list(3)}, {get_list(2), get_list(4)}});
  return SqlValue(deparse_rule(parse_rule(text))).datum;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_to_pattern, ree::pg::to_pattern_function)
REE_FUNCTION(ree_from_pattern, ree::pg::from_pattern_function)
