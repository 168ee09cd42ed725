#include "postgres/models/named_model.h"

#include <algorithm>

#include "postgres/runtime/arguments.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <utils/acl.h>
}

namespace ree::pg {
namespace {

const ModelKind* find_model_kind(const std::string& name) {
  const auto found = std::ranges::find(get_model_kinds(), name, &ModelKind::name);
  return found == get_model_kinds().end() ? nullptr : &*found;
}

}  // namespace

const std::vector<ModelKind>& get_model_kinds() {
  static const std::vector<ModelKind> kinds{
      {"edit", 0.8, {0.8, 0.9}, match::make_edit_model},
      {"trigram", 0.6, {0.6, 0.75, 0.9}, match::make_trigram_model},
      {"tfidf", 0.7, {0.6, 0.75, 0.9}, match::make_tfidf_model},
      {"cosine", 0.8, {0.7, 0.8, 0.9, 0.95}, match::make_cosine_model},
      {"function", 0.5},
      {"pairs", 0.5},
      {"record", 0.5},
      {"link", 0.5}};
  return kinds;
}

double validate_threshold(double threshold) {
  if (threshold > 0 && threshold <= 1) return threshold;
  reject_argument("threshold", format_number(threshold), "Give a fraction above 0, up to 1.");
}

// NOLINTBEGIN(misc-no-recursion): a blocking model is never a function, so it has none of its own
NamedModel::NamedModel(ModelEntry entry, Job& job)
    : entry_(std::move(entry)), kind_(find_model_kind(entry_.kind)) {
  if (kind_ == nullptr) {
    throw Failure(ERRCODE_FEATURE_NOT_SUPPORTED,
                  "model " + quote_for_message(entry_.name) + " is of an unknown kind", {},
                  "Update the extension.");
  }
  if (entry_.kind != "function") {
    const bool is_built_in = entry_.data.empty() && kind_->built_in != nullptr;
    engine_ =
        is_built_in ? kind_->built_in() : match::load_model(std::exchange(entry_.data, {}), job);
    return;
  }
  function_ = std::make_unique<ModelFunction>(entry_.function);
  function_->check_privileges(guarded([&] { return get_role_oid(entry_.owner.c_str(), true); }));
  if (function_->definition() != entry_.data) {
    throw Failure(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "the function of model " + quote_for_message(entry_.name) + " has changed",
                  "Function " + entry_.function + " was redefined after the model was made.",
                  "Restore its definition, or call ree_create_model again.");
  }
  if (!entry_.blocking.empty())
    blocking_ = std::make_unique<NamedModel>(require(entry_.blocking, job));
}

std::optional<NamedModel> NamedModel::find(const std::string& name, Job& job) {
  const ModelKind* kind = find_model_kind(normalize_keyword(name));
  if (kind != nullptr && kind->built_in != nullptr)
    return NamedModel({kind->name, kind->name}, job);
  std::optional<ModelEntry> entry = read_model_entry(name);
  if (!entry) return std::nullopt;
  return NamedModel(*std::move(entry), job);
}

NamedModel NamedModel::require(const std::string& name, Job& job) {
  if (std::optional<NamedModel> model = find(name, job)) return *std::move(model);
  throw Failure(ERRCODE_UNDEFINED_OBJECT, "model " + quote_for_message(name) + " does not exist",
                {}, "Use edit, trigram, tfidf, cosine, or a name from ree_models.");
}

void NamedModel::check_widths(std::size_t left, std::size_t right) const {
  if (blocking_) blocking_->check_widths(left, right);
  if (function_) return function_->check_width(left + right);
  if (right > 0) return match::check_widths(*engine_, left, right);
  throw Failure(ERRCODE_INVALID_PARAMETER_VALUE, "model " + quote_for_message(entry_.name) +
                                                     " compares two values, and was given one");
}

double NamedModel::score(const match::Tuple& left, const match::Tuple& right, double min_score,
                         Job& job) const {
  if (engine_) return engine_->score(left, right, min_score, job);
  const double blocking_threshold = blocking_ ? blocking_->threshold() : 0;
  if (blocking_ && blocking_->score(left, right, blocking_threshold, job) < blocking_threshold)
    return 0;
  return function_->call(left, right) ? 1 : 0;
}
// NOLINTEND(misc-no-recursion)

}  // namespace ree::pg
