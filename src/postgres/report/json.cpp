#include "postgres/report/json.h"

#include <cmath>

#include "postgres/types/sql_text.h"

namespace ree::pg {

Json::Json(double value) : text_(std::isfinite(value) ? format_number(value) : "null") {}

Json::Json(const std::string& value) : text_(quote_json_string(value)) {}

Json::Json(const std::vector<Json>& elements) : text_("[") {
  for (const Json& element : elements) text_.append(text_.size() > 1 ? "," : "") += element.text_;
  text_ += ']';
}

Json Json::make_object(const Members& members) {
  std::string text = "{";
  for (const auto& [name, value] : members)
    text.append(text.size() > 1 ? "," : "").append(quote_json_string(name) + ":") += value.text_;
  return from_text(text + "}");
}

Json Json::make_sparse_object(Members members) {
  std::erase_if(members, [](const auto& member) { return member.second.text_ == "null"; });
  return make_object(members);
}

Json Json::from_text(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

}  // namespace ree::pg
