// Looks up a built-in or stored model by name, and scores values with it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "postgres/catalog/model_store.h"
#include "postgres/models/model_function.h"
#include "ree/matching/matcher_builder.h"

namespace ree::pg {

// The maximum number of pairs of distinct values that a function model is called on, without and
// with blocking.
inline constexpr std::size_t kMaxFunctionPairs = 1'000'000;
inline constexpr std::size_t kMaxBlockedFunctionPairs = 50'000'000;

struct ModelKind {
  std::string name;
  double threshold;                         // the default, unless the model or the call sets one
  std::vector<double> search_thresholds{};  // the thresholds that discovery tries
  std::unique_ptr<match::Model> (*built_in)() =
      nullptr;  // the factory of the built-in model of this name
};
const std::vector<ModelKind>& get_model_kinds();

// Returns `threshold`. Throws unless it is in (0, 1].
double validate_threshold(double threshold);

class NamedModel {
 public:
  // Returns nullopt if no model of that name is visible to the caller.
  static std::optional<NamedModel> find(const std::string& name, Job& job);
  // Like find(), but throws if there is none.
  static NamedModel require(const std::string& name, Job& job);

  [[nodiscard]] const ModelEntry& entry() const { return entry_; }
  [[nodiscard]] const ModelKind& kind() const { return *kind_; }
  [[nodiscard]] double threshold() const { return entry_.threshold.value_or(kind_->threshold); }
  // nullptr for a function model.
  [[nodiscard]] const match::Model* engine() const { return engine_.get(); }
  // Both are nullptr except for a function model, whose blocking model is optional.
  [[nodiscard]] ModelFunction* function() const { return function_.get(); }
  [[nodiscard]] const NamedModel* blocking() const { return blocking_.get(); }

  // Throws unless the model accepts arguments of these widths. `right` is 0 for a unary model.
  void check_widths(std::size_t left, std::size_t right) const;
  // See match::Model::score. `right` is empty for a unary model.
  double score(const match::Tuple& left, const match::Tuple& right, double min_score,
               Job& job) const;

 private:
  NamedModel(ModelEntry entry, Job& job);

  ModelEntry entry_;
  const ModelKind* kind_;
  std::unique_ptr<match::Model> engine_;
  std::unique_ptr<ModelFunction> function_;
  std::unique_ptr<NamedModel> blocking_;
};

}  // namespace ree::pg
