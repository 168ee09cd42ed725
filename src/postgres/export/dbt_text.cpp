#include "postgres/export/dbt_text.h"

#include <algorithm>
#include <array>
#include <format>

#include "postgres/catalog/rule_store.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <mb/pg_wchar.h>
}

namespace ree::pg {
namespace {

// The longer symbols come first.
constexpr auto kOperatorWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"->", "implies"},
    {"<=", "at_most"},
    {">=", "at_least"},
    {"<>", "not"},
    {"<", "below"},
    {">", "above"},
    {"=", "is"},
    {" + ", "plus"},
    {" - ", "minus"},
    {" * ", "times"},
    {" / ", "over"},
    {"~", "matches"},
});

}  // namespace

// Jinja would read a brace as the start of a tag, and turn a carriage return into a line feed.
std::string escape_jinja(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    escaped += c == '{' ? R"({{ "{" }})" : c == '\r' ? R"({{ "\r" }})" : std::string(1, c);
  }
  return escaped;
}

// dbt evaluates an argument that looks like a call, such as ref(x) or env_var(y).
bool is_plain_dbt_text(const std::string& text) {
  const auto is_special = [](unsigned char c) {
    return c < ' ' || c == '{' || c == '}' || c == '\\';
  };
  const auto is_called = [&](const char* name) {
    const std::size_t position = text.find(name);
    return position != std::string::npos && text.find('(', position) != std::string::npos;
  };
  return std::ranges::none_of(text, is_special) &&
         std::ranges::none_of(std::array{"ref", "var", "source", "doc"}, is_called);
}

std::string quote_yaml_string(const std::string& text) {
  const std::string utf8 = to_utf8(text);
  std::string quoted = "\"";
  for (std::size_t i = 0; i < utf8.size();) {
    const auto* start = reinterpret_cast<const unsigned char*>(&utf8[i]);
    const pg_wchar code = utf8_to_unicode(start);
    const auto length = static_cast<std::size_t>(pg_utf_mblen(start));
    // YAML forbids these characters, or reads them as line breaks.
    const bool is_unprintable = code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x2028 ||
                                code == 0x2029 || (code >= 0xfeff && code <= 0xffff);
    if (is_unprintable || (length > 1 && GetDatabaseEncoding() != PG_UTF8)) {
      quoted += code > 0xffff ? std::format("\\U{:08x}", code) : std::format("\\u{:04x}", code);
    } else {
      quoted.append(code == '"' || code == '\\' ? "\\" : "").append(utf8, i, length);
    }
    i += length;
  }
  return quoted + "\"";
}

std::string make_slug(const std::string& text) {
  std::string slug;
  const auto end_word = [&] {
    if (!slug.empty() && slug.back() != '_') slug += '_';
  };
  for (std::string_view rest = text; !rest.empty();) {
    const auto* symbol = std::ranges::find_if(
        kOperatorWords, [&](const auto& entry) { return rest.starts_with(entry.first); });
    const char c = static_cast<char>(pg_ascii_tolower(static_cast<unsigned char>(rest[0])));
    if (symbol != kOperatorWords.end()) {
      end_word();
      slug.append(symbol->second) += '_';
    } else if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      slug += c;
    } else {
      end_word();
    }
    rest.remove_prefix(symbol != kOperatorWords.end() ? symbol->first.size() : 1);
  }
  if (slug.ends_with('_')) slug.pop_back();
  return slug;
}

// dbt names the table of a test's stored failures after the test.
std::string make_hashed_name(std::string slug, const std::string& identity) {
  constexpr std::size_t kDigitCount = 6;
  constexpr std::size_t kMaxSlugLength = NAMEDATALEN - 2 - kDigitCount;
  if (slug.size() > kMaxSlugLength)
    slug.resize(std::min(kMaxSlugLength, slug.rfind('_', kMaxSlugLength)));
  return (slug.empty() ? "x" : slug) + "_" + make_rule_identity(identity, 0).substr(0, kDigitCount);
}

}  // namespace ree::pg
