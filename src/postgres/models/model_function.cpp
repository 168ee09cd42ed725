#include "postgres/models/model_function.h"

#include "postgres/models/model_text.h"
#include "postgres/types/sql_text.h"
#include "postgres/types/sql_value.h"

extern "C" {
#include <access/htup_details.h>
#include <catalog/namespace.h>
#include <catalog/pg_collation.h>
#include <catalog/pg_proc.h>
#include <catalog/pg_type.h>
#include <miscadmin.h>
#include <utils/acl.h>
#include <utils/fmgrprotos.h>
#include <utils/guc.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
#include <utils/syscache.h>
}

namespace ree::pg {

ModelFunction::ModelFunction(const std::string& name)
    : oid_(DatumGetObjectId(
          parse_datum(name.find('(') == std::string::npos ? REGPROCOID : REGPROCEDUREOID, name))) {
  HeapTuple tuple = guarded([&] { return SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(oid_)); });
  if (tuple == nullptr) {
    throw Failure(ERRCODE_UNDEFINED_FUNCTION,
                  "function " + quote_for_message(name) + " does not exist");
  }
  const auto* form = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
  types_.assign(form->proargtypes.values, form->proargtypes.values + form->pronargs);
  bool is_valid = form->prokind == PROKIND_FUNCTION && form->prorettype == BOOLOID &&
                  !form->proretset && !types_.empty();
  for (const Oid type : types_) {
    is_valid = is_valid && guarded([&] { return get_typtype(type); }) != TYPTYPE_PSEUDO;
  }
  if (!is_valid) {
    throw Failure(ERRCODE_INVALID_FUNCTION_DEFINITION,
                  "function " + signature() + " cannot be a model", {},
                  "Use a function that returns one boolean and has an argument of a definite type "
                  "for each column.");
  }
  guarded([&] { fmgr_info(oid_, &info_); });
}

std::string ModelFunction::signature() const {
  return guarded([&] { return format_procedure_qualified(oid_); });
}

std::string ModelFunction::definition() const {
  return get_text(guarded([&] {
    const int level = NewGUCNestLevel();
    for (const auto& [setting, value] : {std::pair{"search_path", "pg_catalog"},
                                         {"quote_all_identifiers", "off"},
                                         {"DateStyle", "ISO"},
                                         {"TimeZone", "GMT"},
                                         {"IntervalStyle", "postgres"}}) {
      set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                        false);
    }
    const Datum text = DirectFunctionCall1(pg_get_functiondef, ObjectIdGetDatum(oid_));
    AtEOXact_GUC(true, level);
    return text;
  }));
}

void ModelFunction::check_privileges(Oid model_owner) const {
  const bool can_execute = DatumGetBool(guarded([&, privilege = SqlValue("EXECUTE").datum] {
    return DirectFunctionCall2(has_function_privilege_id, ObjectIdGetDatum(oid_), privilege);
  }));
  if (!can_execute) {
    throw Failure(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied for function " + signature());
  }
  // The model's owner chooses both the function and its arguments, so a function chosen by a less
  // privileged role is never run, regardless of who wrote it. Even a SECURITY DEFINER function
  // could leak its arguments.
  const bool trusted = guarded(
      [&] { return OidIsValid(model_owner) && has_privs_of_role(model_owner, GetUserId()); });
  if (trusted) return;
  throw Failure(ERRCODE_INSUFFICIENT_PRIVILEGE,
                "refusing to run function " + signature() + " for another role's model",
                "The function would get rights and values that the model's owner may not have.",
                "If you trust the function, make a model of your own from it.");
}

void ModelFunction::check_width(std::size_t fields) const {
  if (fields == types_.size()) return;
  throw Failure(ERRCODE_INVALID_PARAMETER_VALUE, "wrong number of columns for the model",
                "Function " + signature() + " takes " + std::to_string(types_.size()) +
                    ", and was given " + std::to_string(fields) + ".");
}

bool ModelFunction::call(const match::Tuple& left, const match::Tuple& right) {
  check_width(left.size() + right.size());
  const ScratchMemory scratch;
  auto* call = static_cast<FunctionCallInfo>(
      guarded([&] { return palloc0(SizeForFunctionCallInfo(types_.size())); }));
  InitFunctionCallInfoData(*call, &info_, short(types_.size()), DEFAULT_COLLATION_OID, nullptr,
                           nullptr);
  for (std::size_t i = 0; i < types_.size(); ++i) {
    const auto& field = i < left.size() ? left[i] : right[i - left.size()];
    if (!field && info_.fn_strict) return false;
    call->args[i] = {field ? parse_datum(types_[i], to_server_encoding(*field)) : 0, !field};
  }
  const Datum result = guarded([&] {
    CHECK_FOR_INTERRUPTS();
    check_stack_depth();
    return FunctionCallInvoke(call);
  });
  return !call->isnull && DatumGetBool(result);
}

}  // namespace ree::pg
