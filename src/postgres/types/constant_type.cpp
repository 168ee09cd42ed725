#include "postgres/types/constant_type.h"

#include <format>

#include "postgres/types/comparison.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <access/transam.h>
#include <utils/lsyscache.h>
}

namespace ree::pg {
namespace {

bool is_user_defined_type(Oid type) { return type == InvalidOid || type >= FirstNormalObjectId; }

bool preserves_meaning(Oid saved_oid, const ValueType& current, bool is_equality,
                       const std::string& constant) {
  if (is_user_defined_type(saved_oid)) {
    // An enum or citext was recreated, or was converted to text, which has another order.
    return is_user_defined_type(current.oid) ||
           (is_equality && current.type_class == TypeClass::kText);
  }
  const Oid collation = guarded([&] { return get_typcollation(saved_oid); });
  const std::optional<ValueType> saved = ValueType::lookup(saved_oid, collation);
  if (!saved) return false;
  if (!Comparison::is_possible(*saved, current)) {
    // As in SQL, a string literal takes the type of its column. Its order does not carry over.
    return is_equality && saved->type_class == TypeClass::kText;
  }
  // The new type may round the constant, as date does with the time of a timestamp.
  const std::vector<Value> ranks = Comparison(*saved, current)
                                       .compute_ranks({parse_datum(saved->oid, constant)},
                                                      {parse_datum(current.oid, constant)}, Job());
  return ranks[0] == ranks[1];
}

}  // namespace

void require_compatible_constant(Oid saved_type, const Attribute& column, bool is_equality,
                                 const std::string& constant) {
  const ValueType& current = column.type.value();
  if (saved_type == current.oid || preserves_meaning(saved_type, current, is_equality, constant)) {
    return;
  }
  throw Failure(ERRCODE_DATATYPE_MISMATCH,
                std::format("column {} has type {}, but the rule was saved for {}",
                            quote_for_message(column.name), get_type_name(current.oid),
                            saved_type == InvalidOid ? "another type" : get_type_name(saved_type)),
                "", "Restore the column's type, or delete the rule and add it again.");
}

}  // namespace ree::pg
