// The SQL functions ree_match and ree_match_score.
#include <algorithm>

#include "postgres/models/model_text.h"
#include "postgres/models/named_model.h"
#include "postgres/runtime/settings.h"
#include "postgres/types/sql_value.h"

extern "C" {
#include <access/xact.h>
#include <miscadmin.h>
}

namespace ree::pg {
namespace {

// The model cached in fn_extra between calls.
struct LoadedModel {
  MemoryContextCallback release{};
  std::tuple<std::string, Oid, CommandId> key;
  std::shared_ptr<NamedModel> model;
};

std::shared_ptr<NamedModel> get_cached_model(FunctionCallInfo fcinfo, Job& job) {
  FmgrInfo& info = *fcinfo->flinfo;
  if (info.fn_extra == nullptr) {
    void* memory = guarded([&] { return MemoryContextAlloc(info.fn_mcxt, sizeof(LoadedModel)); });
    auto* cache = new (memory) LoadedModel;
    cache->release.func = [](void* self) { static_cast<LoadedModel*>(self)->~LoadedModel(); };
    cache->release.arg = info.fn_extra = cache;
    MemoryContextRegisterResetCallback(info.fn_mcxt, &cache->release);
  }
  auto& loaded = *static_cast<LoadedModel*>(info.fn_extra);
  // PL/pgSQL keeps a call's state across statements, which may change the role or the model.
  const std::tuple cache_key{get_text(PG_GETARG_DATUM(0)), GetUserId(), GetCurrentCommandId(false)};
  if (!loaded.model || loaded.key != cache_key) {
    loaded.model = std::make_shared<NamedModel>(NamedModel::require(std::get<0>(cache_key), job));
    if (ModelFunction* function = loaded.model->function())
      function->set_memory_context(info.fn_mcxt);
    loaded.key = cache_key;
  }
  return loaded.model;
}

struct ModelResult {
  double score;
  double threshold;
};

// Returns nullopt if all fields of an argument are NULL.
std::optional<ModelResult> evaluate_model(FunctionCallInfo fcinfo, bool exact_score) {
  Job job({.interrupted = make_job_settings().interrupted, .progress = {}});
  const std::shared_ptr<NamedModel> model = get_cached_model(fcinfo, job);
  const double threshold =
      PG_NARGS() > 3 ? validate_threshold(PG_GETARG_FLOAT8(3)) : model->threshold();
  const auto argument = [&](int position) {
    return to_model_argument(get_fn_expr_argtype(fcinfo->flinfo, position),
                             PG_GETARG_DATUM(position));
  };
  const match::Tuple left = argument(1);
  const match::Tuple right = PG_NARGS() > 2 ? argument(2) : match::Tuple();
  model->check_widths(left.size(), right.size());
  const auto is_null = [](const match::Tuple& tuple) {
    return std::ranges::none_of(tuple, [](const auto& field) { return field.has_value(); });
  };
  if (is_null(left) || (PG_NARGS() > 2 && is_null(right))) return std::nullopt;
  return ModelResult{model->score(left, right, exact_score ? 0 : threshold, job), threshold};
}

Datum match_function(FunctionCallInfo fcinfo) {
  const std::optional<ModelResult> result = evaluate_model(fcinfo, false);
  if (!result) PG_RETURN_NULL();
  PG_RETURN_BOOL(result->score >= result->threshold);
}

Datum match_score_function(FunctionCallInfo fcinfo) {
  const std::optional<ModelResult> result = evaluate_model(fcinfo, true);
  if (!result) PG_RETURN_NULL();
  PG_RETURN_FLOAT8(result->score);
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_match, ree::pg::match_function)
REE_FUNCTION(ree_match_score, ree::pg::match_score_function)
