// JSON text, built from C++ values.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ree::pg {

// NOLINTBEGIN(google-explicit-constructor)
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;  // null
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  Json(double value);  // null unless it is finite
  Json(const std::string& value);
  Json(const char* value) : Json(std::string(value)) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  Json(const std::vector<Json>& elements);

  static Json make_object(const Members& members);
  // The same without the members that are null.
  static Json make_sparse_object(Members members);
  // `text` must be valid JSON.
  static Json from_text(std::string text);

  [[nodiscard]] const std::string& get_text() const { return text_; }

 private:
  std::string text_ = "null";
};
// NOLINTEND(google-explicit-constructor)

}  // namespace ree::pg
