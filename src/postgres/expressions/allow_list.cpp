#include "postgres/expressions/allow_list.h"

#include <algorithm>
#include <array>

#include "postgres/parser/expression_parser.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <access/transam.h>
#include <catalog/pg_proc.h>
#include <catalog/pg_type.h>
#include <nodes/nodeFuncs.h>
#include <parser/parse_coerce.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
}

namespace ree::pg {
namespace {

// The nodes that have a type.
constexpr std::array kExpressionTags = {
    T_Aggref,       T_ArrayCoerceExpr, T_ArrayExpr,         T_BoolExpr,         T_BooleanTest,
    T_CaseExpr,     T_CaseTestExpr,    T_CoalesceExpr,      T_CoerceViaIO,      T_CollateExpr,
    T_Const,        T_DistinctExpr,    T_FieldSelect,       T_FuncExpr,         T_MinMaxExpr,
    T_NamedArgExpr, T_NullIfExpr,      T_NullTest,          T_OpExpr,           T_RelabelType,
    T_RowExpr,      T_RowCompareExpr,  T_ScalarArrayOpExpr, T_SQLValueFunction, T_SubscriptingRef,
    T_Var};
constexpr std::array kStructuralTags = {T_List, T_CaseWhen, T_SortGroupClause, T_TargetEntry};

// The stable functions that depend only on the start of the transaction, the time zone, or the
// settings for formatting values.
constexpr auto kStableFunctions = std::to_array<std::string_view>({"age",
                                                                   "anytextcat",
                                                                   "array_to_string",
                                                                   "concat",
                                                                   "concat_ws",
                                                                   "date",
                                                                   "extract",
                                                                   "format",
                                                                   "interval_pl_timestamptz",
                                                                   "make_timestamptz",
                                                                   "money",
                                                                   "now",
                                                                   "numeric",
                                                                   "overlaps",
                                                                   "textanycat",
                                                                   "time",
                                                                   "timestamp",
                                                                   "timestamptz",
                                                                   "timetz",
                                                                   "timezone",
                                                                   "to_char",
                                                                   "to_date",
                                                                   "to_number",
                                                                   "to_timestamp",
                                                                   "transaction_timestamp"});
// The same by prefix, for date_trunc, date_part and the operators on times with a time zone.
constexpr auto kStablePrefixes =
    std::to_array<std::string_view>({"date_", "timestamp_", "timestamptz_"});

bool is_builtin_object(Oid object) { return object < FirstGenbkiObjectId; }

// The type without domains, and without the array around it.
Oid get_scalar_type(Oid type) {
  return guarded([&] {
    const Oid element = get_base_element_type(type);
    return getBaseType(element != InvalidOid ? element : type);
  });
}

// The input and output functions of these types read the system catalogs, files or memory.
bool is_system_type(Oid declared_type) {
  const Oid type = get_scalar_type(declared_type);
  const bool is_oid_alias = type != INT4OID && type != OIDOID && is_builtin_object(type) &&
                            guarded([&] { return IsBinaryCoercible(type, OIDOID); });
  return is_oid_alias ||
         std::ranges::contains(std::to_array<Oid>({ACLITEMOID, CSTRINGOID, INTERNALOID, XMLOID}),
                               type);
}

Failure make_refusal(const std::string& subject, const std::string& detail,
                     const std::string& hint = kFunctionModelHint) {
  return {ERRCODE_FEATURE_NOT_SUPPORTED, "a rule cannot use " + subject, detail, hint};
}

std::optional<Failure> check_allowed_function(Oid function, const Node* call) {
  const auto refuse = [&](const std::string& detail) {
    return make_refusal(
        std::string("function ") + guarded([&] { return format_procedure(function); }), detail);
  };
  if (!is_builtin_object(function)) return refuse("It is not built into PostgreSQL.");
  const std::string name = guarded([&] { return get_func_name(function); });
  // Some of these are marked immutable although they read the system catalogs.
  if (name.starts_with("pg_") || name == "satisfies_hash_partition") {
    return refuse("It is a system function.");
  }
  // These are written in SQL and cast to text, so they would run a user's cast.
  if (name == "anytextcat" || name == "textanycat") {
    const auto* op = REE_NODE_AS(OpExpr, call);
    const auto is_builtin_operand = [](const Node* operand) {
      return is_builtin_object(guarded([&] { return exprType(operand); }));
    };
    if (op == nullptr || !std::ranges::all_of(get_list_nodes(op->args), is_builtin_operand)) {
      return make_refusal("\"||\" on a user-defined type", "", "Cast the operand to text.");
    }
  }
  const char volatility = guarded([&] { return func_volatile(function); });
  const bool is_listed = std::ranges::contains(kStableFunctions, name) ||
                         std::ranges::any_of(kStablePrefixes, [&](std::string_view prefix) {
                           return name.starts_with(prefix);
                         });
  if (volatility == PROVOLATILE_IMMUTABLE || (volatility == PROVOLATILE_STABLE && is_listed)) {
    return std::nullopt;
  }
  return refuse("It is not immutable.");
}

bool append_function(Oid function, void* list) {
  List*& functions = *static_cast<List**>(list);
  functions = lappend_oid(functions, function);
  return false;
}

std::optional<Failure> check_functions(const Node* node) {
  List* functions = NIL;
  guarded([&] {
    check_functions_in_node(const_cast<Node*>(node), append_function,
                            static_cast<void*>(&functions));
  });
  for (int i = 0; i < list_length(functions); ++i) {
    if (std::optional<Failure> error = check_allowed_function(list_nth_oid(functions, i), node))
      return error;
  }
  return std::nullopt;
}

// Only pg_catalog is searched for operators, so a citext would silently be compared as text.
std::optional<Failure> check_relabeling(const RelabelType& cast) {
  const Oid source =
      get_scalar_type(guarded([&] { return exprType(reinterpret_cast<Node*>(cast.arg)); }));
  if (cast.relabelformat != COERCE_IMPLICIT_CAST || is_builtin_object(source) ||
      !is_builtin_object(cast.resulttype) || IsPolymorphicType(cast.resulttype)) {
    return std::nullopt;
  }
  return make_refusal("type " + get_type_name(source) + " in this expression",
                      "Its own operators and functions are not built into PostgreSQL.",
                      "Cast it to " + get_type_name(cast.resulttype) + " explicitly.");
}

}  // namespace

std::optional<Failure> check_allow_list(const Node* node) {
  if (std::ranges::contains(kStructuralTags, nodeTag(node))) return std::nullopt;
  if (IsA(node, CoerceToDomain)) {
    return make_refusal("a cast to a domain", "Its constraints can call any function.",
                        "Cast the other operand to the base type of the domain.");
  }
  if (!std::ranges::contains(kExpressionTags, nodeTag(node))) {
    return make_refusal("this kind of expression", "");
  }
  const Oid type = guarded([&] { return exprType(node); });
  if (is_system_type(type)) {
    return make_refusal("type " + get_type_name(type) + " in an expression",
                        "It is a system type.");
  }
  if (const auto* relabeling = REE_NODE_AS(RelabelType, node)) return check_relabeling(*relabeling);
  // Such a cast calls an output and an input function. Only a superuser can define those, but the
  // input function of a user's array or composite type checks the constraints of its domains.
  if (IsA(node, CoerceViaIO)) {
    if (is_builtin_object(type)) return std::nullopt;
    return make_refusal("a cast to the user-defined type " + get_type_name(type), "");
  }
  return check_functions(node);
}

}  // namespace ree::pg
