// The checks for text that a program has damaged: padding, UTF-8 that was read as Windows-1252,
// leftover escapes, and a second Unicode normal form.
#include <unicode/uchar.h>

#include <algorithm>
#include <format>

#include "cleaning/columns/anomalies.h"
#include "cleaning/columns/parameters.h"
#include "cleaning/profile/text_forms.h"
#include "ree/matching/text.h"

namespace ree::clean {
namespace {

// Returns nullopt for a sound text, and otherwise its correction, or "" if none is known.
using DamageTest = std::optional<std::string> (*)(const std::string& text);

constexpr char32_t kReplacementCharacter = U'\uFFFD';

std::optional<std::string> find_padding(const std::string& text) {
  const auto is_plain = [](unsigned char c) { return c > ' ' && c < 0x80; };
  if (is_plain(text.front()) && is_plain(text.back())) return std::nullopt;
  std::u32string characters = match::decode_utf8(text);
  const std::size_t size = characters.size();
  const auto is_blank = [](char32_t c) {
    return u_isUWhiteSpace(static_cast<UChar32>(c)) != 0 || c == U'\uFEFF' || c == U'\u200B';
  };
  while (!characters.empty() && is_blank(characters.back())) characters.pop_back();
  characters.erase(characters.begin(), std::ranges::find_if_not(characters, is_blank));
  return characters.size() == size ? std::nullopt : std::optional(encode_utf8(characters));
}

// Returns the text whose UTF-8 bytes, read as Windows-1252 or Latin-1, give `characters`.
std::optional<std::string> undo_double_encoding(const std::u32string& characters) {
  constexpr std::u32string_view kFrom0x80 = U"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  std::string bytes;
  for (const char32_t c : characters) {
    if (c > 0xFF && !kFrom0x80.contains(c)) return std::nullopt;
    bytes += static_cast<char>(c > 0xFF ? 0x80 + kFrom0x80.find(c) : c);
  }
  if (match::decode_utf8(bytes).contains(kReplacementCharacter)) return std::nullopt;
  return bytes;
}

std::optional<std::string> find_encoding_damage(const std::string& text) {
  const bool has_control = std::ranges::any_of(
      text, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; });
  if (has_control) return "";
  if (is_ascii(text)) return std::nullopt;
  const std::u32string characters = match::decode_utf8(text);
  if (std::optional<std::string> original = undo_double_encoding(characters))
    return find_encoding_damage(*original).value_or(*original);
  const bool is_damaged = std::ranges::any_of(
      characters, [](char32_t c) { return c == kReplacementCharacter || (c >= 0x80 && c < 0xA0); });
  return is_damaged || text.contains("â€") ? std::optional<std::string>("") : std::nullopt;
}

std::optional<std::string> find_escapes(const std::string& text) {
  static constexpr auto kEscapes =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"&amp;", "&"},
                                                                    {"&AMP;", "&"},
                                                                    {"&lt;", "<"},
                                                                    {"&gt;", ">"},
                                                                    {"&quot;", "\""},
                                                                    {"&apos;", "'"},
                                                                    {"&#39;", "'"},
                                                                    {"&#039;", "'"},
                                                                    {"&#x27;", "'"},
                                                                    {"&#34;", "\""},
                                                                    {"&#38;", "&"},
                                                                    {"&nbsp;", " "},
                                                                    {"\\'", "'"},
                                                                    {"\\\"", "\""},
                                                                    {"''s", "'s"}});
  if (!text.contains('&') && !text.contains('\\') && !text.contains('\'')) return std::nullopt;
  std::string result = text;
  for (const auto& [escape, character] : kEscapes) {
    for (std::size_t at = 0; (at = result.find(escape, at)) != std::string::npos;)
      result.replace(at, escape.size(), character);
  }
  const std::size_t entity = result.find("&#");
  const bool has_other_escape =
      (entity != std::string::npos && result.substr(entity, 9).contains(';')) ||
      result.contains("\\u00") || result.contains("acute;") || result.contains("uml;");
  if (has_other_escape) return "";
  return result == text ? std::nullopt : std::optional(result);
}

std::optional<std::string> find_decomposition(const std::string& text) {
  std::string composed = compose_unicode(text);
  return composed == text ? std::nullopt : std::optional(std::move(composed));
}

}  // namespace

void check_text_damage(const ColumnProfile& profile, ColumnAnomalies& anomalies, const Job& job) {
  const Column& column = *profile.column;
  const std::vector<Value> values = profile.list_text_values();
  const auto run_test = [&](DamageTest test, std::span<const Value> tested, const CheckPrior& prior,
                            Finding::Type type, const char* description) {
    std::vector<std::pair<Value, std::string>> damaged;
    double damaged_rows = 0;
    for (const Value value : tested) {
      job.check_interrupts(value);
      std::optional<std::string> correction = test(profile.texts[value]);
      if (!correction) continue;
      damaged.emplace_back(value, *std::move(correction));
      damaged_rows += column.counts[value];
    }
    const double tested_rows = count_rows(column, tested);
    for (const auto& [value, correction] : damaged) {
      anomalies.values.push_back(
          {value, type, prior.get_probability(damaged_rows, tested_rows),
           std::format("{} {}, and {} not", format_count(std::size_t(damaged_rows)), description,
                       format_count(std::size_t(tested_rows - damaged_rows))),
           kNull, correction.empty() ? std::nullopt : std::optional(correction)});
    }
  };
  using Type = Finding::Type;
  run_test(find_padding, values, kColumns.padding, Type::kWhitespace, "whitespace at an end");
  run_test(find_encoding_damage, values, kColumns.encoding, Type::kEncoding, "damaged characters");
  run_test(find_escapes, values, kColumns.escaping, Type::kEncoding, "an escape sequence");
  std::vector<Value> accented = values;
  std::erase_if(accented, [&](Value value) { return is_ascii(profile.texts[value]); });
  run_test(find_decomposition, accented, kColumns.normal_form, Type::kEncoding,
           "decomposed Unicode characters");
}

}  // namespace ree::clean
