#include "postgres/types/comparison.h"

#include <tuple>

#include "postgres/types/datum_ranking.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_collation.h>
#include <catalog/pg_operator.h>
#include <executor/executor.h>
#include <miscadmin.h>
#include <nodes/makefuncs.h>
#include <optimizer/optimizer.h>
#include <parser/parse_coerce.h>
#include <parser/parse_collate.h>
#include <parser/parse_oper.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
#include <utils/typcache.h>
}

namespace ree::pg {
namespace {

// Returns the operand types of the `=` operator for `left` and `right`, or InvalidOid if none
// exists.
std::pair<Oid, Oid> resolve_operand_types(Oid left, Oid right) {
  if (left == right) return {left, right};
  return guarded([&]() -> std::pair<Oid, Oid> {
    List* name = list_make2(makeString(pstrdup("pg_catalog")), makeString(pstrdup("=")));
    Operator found = oper(nullptr, name, left, right, true, -1);
    if (found == nullptr) return {};
    const auto* form = reinterpret_cast<Form_pg_operator>(GETSTRUCT(found));
    const std::pair types{form->oprleft, form->oprright};
    ReleaseSysCache(found);
    return get_typtype(types.first) == TYPTYPE_PSEUDO ? std::pair<Oid, Oid>() : types;
  });
}

Oid resolve_common_type(Oid left, Oid right) {
  if (left == right) return left;
  return guarded([&] {
    List* both =
        list_make2(makeNullConst(left, -1, InvalidOid), makeNullConst(right, -1, InvalidOid));
    return select_common_type(nullptr, both, nullptr, nullptr);
  });
}

// Such as citext. The dictionary keeps one representative of its equal values, so a comparison as
// text would be wrong.
bool is_extension_text_type(const ValueType& type) {
  return type.type_class == TypeClass::kText && type.oid >= FirstNormalObjectId;
}

bool is_explicit_collation(Oid collation) {
  return collation != InvalidOid && collation != DEFAULT_COLLATION_OID;
}

}  // namespace

Comparison::Comparison(const ValueType& left, const ValueType& right)
    : left_(left.oid), right_(right.oid) {
  std::tie(left_operand_, right_operand_) = resolve_operand_types(left_, right_);
  common_ = resolve_common_type(left_operand_, right_operand_);
  if (common_ == InvalidOid ||
      (left_ != right_ && (is_extension_text_type(left) || is_extension_text_type(right)))) {
    throw Failure(ERRCODE_DATATYPE_MISMATCH,
                  "cannot compare " + get_type_name(left_) + " with " + get_type_name(right_), "",
                  "Cast one column to the type of the other.");
  }
  if (is_explicit_collation(left.collation) && is_explicit_collation(right.collation) &&
      left.collation != right.collation) {
    throw Failure(ERRCODE_INDETERMINATE_COLLATION, "cannot compare columns of different collations",
                  "", "Give them the same one with COLLATE.");
  }
  collation_ = is_explicit_collation(right.collation) || left.collation == InvalidOid
                   ? right.collation
                   : left.collation;
}

bool Comparison::is_possible(const ValueType& left, const ValueType& right) {
  try {
    std::ignore = Comparison(left, right);
    return true;
  } catch (const Failure&) {
    return false;
  }
}

std::vector<Value> Comparison::compute_ranks(std::vector<Datum> left, std::vector<Datum> right,
                                             const Job& job) const {
  const Oid less = guarded([&] { return lookup_type_cache(common_, TYPECACHE_LT_OPR)->lt_opr; });
  if (less == InvalidOid) {
    throw Failure(ERRCODE_UNDEFINED_FUNCTION, "type " + get_type_name(common_) + " has no order");
  }
  cast_datums(left, left_, left_operand_);
  cast_datums(left, left_operand_, common_);
  cast_datums(right, right_, right_operand_);
  cast_datums(right, right_operand_, common_);
  left.append_range(right);
  return rank_datums(left, common_, less, collation_, job);
}

void cast_datums(std::vector<Datum>& datums, Oid from, Oid to) {
  if (from == to) return;
  Node* cast = guarded([&] {
    auto* input = makeNode(CaseTestExpr);
    input->typeId = from;
    input->typeMod = -1;
    input->collation = get_typcollation(from);
    return coerce_to_target_type(nullptr, reinterpret_cast<Node*>(input), from, to, -1,
                                 COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
  });
  if (cast == nullptr) {
    throw Failure(ERRCODE_CANNOT_COERCE,
                  "cannot cast type " + get_type_name(from) + " to " + get_type_name(to));
  }
  guarded([&] {
    assign_expr_collations(nullptr, cast);
    ExprState* state = ExecInitExpr(expression_planner(reinterpret_cast<Expr*>(cast)), nullptr);
    ExprContext* context = CreateStandaloneExprContext();
    context->caseValue_isNull = false;
    for (Datum& datum : datums) {
      CHECK_FOR_INTERRUPTS();
      bool is_null = false;
      context->caseValue_datum = datum;
      datum = ExecEvalExpr(state, context, &is_null);
      if (is_null) throw Failure(ERRCODE_NULL_VALUE_NOT_ALLOWED, "a cast returned NULL");
    }
    FreeExprContext(context, true);
  });
}

}  // namespace ree::pg
