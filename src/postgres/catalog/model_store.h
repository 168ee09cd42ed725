// Reads and writes the models that ree_create_model saves: ree_store.models and model_data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/security/visibility.h"

namespace ree::pg {

struct ModelEntry {
  std::string name;
  std::string kind;
  std::optional<double> threshold{};
  // The tables and columns that the model applies to. A table name is qualified, or empty if not
  // given.
  std::string source{};
  std::vector<std::string> columns{};
  std::string other{};
  std::vector<std::string> other_columns{};
  std::string function{};
  std::string blocking{};
  std::string owner{};
  std::string data{};  // the serialized model, or the definition of a function
};

// Returns nullopt if the caller may see no such model. Until the transaction ends, the model
// can then be neither replaced nor dropped.
std::optional<ModelEntry> read_model_entry(const std::string& name);

// Throws if the name is taken and not to be replaced, or if the caller may not replace the model.
void check_model_name_is_free(const std::string& name, bool replace);
void save_model_entry(const ModelEntry& entry, ReadSet reads, bool replace);
// Returns false if there is no such model.
bool drop_model_entry(const std::string& name);

}  // namespace ree::pg
