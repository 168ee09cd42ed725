#include "postgres/sqlgen/portable_sql.h"

#include "postgres/runtime/time_zone.h"
#include "postgres/types/sql_text.h"
#include "ree/rule/deparse.h"

extern "C" {
#include <access/htup_details.h>
#include <access/transam.h>
#include <catalog/pg_namespace.h>
#include <catalog/pg_operator.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
#include <utils/typcache.h>
}

namespace ree::pg {
namespace {

Oid get_equality_schema(Oid type) {
  return guarded([&] {
    const Oid equality = lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
    HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(equality));
    const Oid schema = reinterpret_cast<Form_pg_operator>(GETSTRUCT(tuple))->oprnamespace;
    ReleaseSysCache(tuple);
    return schema;
  });
}

Expression convert_operand(Expression operand, const OperandType& own, Oid other_type,
                           const std::string& time_zone) {
  const Oid type = own.type.oid;
  // PostgreSQL finds no operator for a domain over an enum.
  if (own.declared_type != type && own.type.type_class == TypeClass::kOther) {
    return {ast::Cast{format_portable_type(type)}, {std::move(operand)}};
  }
  if (type == TIMESTAMPTZOID || other_type != TIMESTAMPTZOID) return operand;
  return convert_to_time_zone(std::move(operand), type, time_zone);
}

}  // namespace

std::string format_portable_type(Oid type) {
  if (type < FirstNormalObjectId) return get_type_name(type);
  return guarded([&] {
    return format_type_extended(type, -1, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
  });
}

Expression make_portable_constant(Oid type, const std::string& text, bool with_cast) {
  const std::optional<ValueType> value_type =
      ValueType::lookup(type, guarded([&] { return get_typcollation(type); }));
  const TypeClass type_class = value_type ? value_type->type_class : TypeClass::kOther;
  if (type_class == TypeClass::kInteger &&
      text.find_first_not_of("-0123456789") == std::string::npos) {
    return make_unquoted_constant(text);
  }
  if (!with_cast && type_class != TypeClass::kOther) return make_string_constant(text);
  return {ast::Cast{format_portable_type(type)}, {make_string_constant(text)}};
}

Expression make_portable_comparison(Expression left, const OperandType& left_type, Op op,
                                    Expression right, const OperandType& right_type,
                                    const std::string& time_zone) {
  const Oid type = left_type.type.oid;
  left = convert_operand(std::move(left), left_type, right_type.type.oid, time_zone);
  right = convert_operand(std::move(right), right_type, type, time_zone);
  const Oid schema = type == right_type.type.oid ? get_equality_schema(type) : PG_CATALOG_NAMESPACE;
  if (schema == PG_CATALOG_NAMESPACE) return make_comparison(std::move(left), op, std::move(right));
  const std::string schema_name = guarded([&] { return get_namespace_name(schema); });
  return make_infix(
      std::move(left),
      "OPERATOR(" + quote_sql_identifier(schema_name) + "." + get_operator(op).sql + ")",
      std::move(right));
}

Expression make_portable_null_test(Expression operand, Oid type, Op op) {
  if (!guarded([&] { return type_is_rowtype(type); }))
    return {ast::NullTest{op}, {std::move(operand)}};
  return make_infix(std::move(operand),
                    op == Op::kIsNull ? "IS NOT DISTINCT FROM" : "IS DISTINCT FROM",
                    make_unquoted_constant("NULL"));
}

}  // namespace ree::pg
