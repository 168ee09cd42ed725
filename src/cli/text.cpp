#include "text.h"

#include <algorithm>
#include <climits>
#include <clocale>
#include <cwchar>
#include <format>

namespace ree::cli {
namespace {

constexpr wchar_t kMaxCodePoint = 0x10ffff;

// The text is UTF-8 whatever the user's locale is.
class ScopedUtf8Locale {
 public:
  ScopedUtf8Locale() : previous_(uselocale(get_locale())) {}
  ~ScopedUtf8Locale() { uselocale(previous_); }
  ScopedUtf8Locale(const ScopedUtf8Locale&) = delete;
  ScopedUtf8Locale& operator=(const ScopedUtf8Locale&) = delete;

 private:
  static locale_t get_locale() {
    static locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }

  locale_t previous_;
};

struct Character {
  wchar_t code_point;
  std::size_t byte_count = 1;
  std::size_t width = 1;
  bool is_valid = true;  // if not, code_point is the first byte
};

Character decode_character(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text[0]);
  if (byte < 0x80) return {byte};
  const ScopedUtf8Locale locale;
  wchar_t code_point = 0;
  std::mbstate_t state{};
  const std::size_t byte_count = std::mbrtowc(&code_point, text.data(), text.size(), &state);
  if (byte_count > MB_LEN_MAX || code_point > kMaxCodePoint) return {byte, 1, 1, false};
  const int width = wcwidth(code_point);
  return {code_point, byte_count, width < 0 ? 1 : static_cast<std::size_t>(width)};
}

bool needs_escape(wchar_t c) {
  const bool is_control = c < 0x20 || (c >= 0x7f && c < 0xa0);
  const bool is_layout_control = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return is_control || is_layout_control || c == 0xfffe || c == 0xffff;
}

// Such text is valid, needs no escape, and has one cell for each byte.
bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

// Returns the number of bytes at the start of `text` that fit into `width`.
std::size_t count_fitting_bytes(std::string_view text, std::size_t width) {
  if (text.size() <= width) return text.size();  // No character has more cells than bytes.
  std::size_t byte_count = 0;
  while (byte_count < text.size()) {
    const Character character = decode_character(text.substr(byte_count));
    if (character.width > width) break;
    width -= character.width;
    byte_count += character.byte_count;
  }
  return byte_count;
}

}  // namespace

std::string join_strings(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (std::size_t i = text.find(from); i != std::string_view::npos; i = text.find(from)) {
    replaced.append(text.substr(0, i)).append(to);
    text.remove_prefix(i + from.size());
  }
  replaced.append(text);
  return replaced;
}

std::string format_count(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string to_valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
    return std::string(text);
  std::string valid;
  valid.reserve(text.size());
  while (!text.empty()) {
    const Character character = decode_character(text);
    if (character.is_valid) {
      valid += text.substr(0, character.byte_count);
    } else {
      valid += static_cast<char>(0xc0 | character.code_point >> 6);
      valid += static_cast<char>(0x80 | (character.code_point & 0x3f));
    }
    text.remove_prefix(character.byte_count);
  }
  return valid;
}

std::string escape_control_characters(std::string_view text, std::string_view kept) {
  if (is_printable_ascii(text)) return std::string(text);
  const std::string valid = to_valid_utf8(text);
  std::string escaped;
  escaped.reserve(valid.size());
  for (text = valid; !text.empty();) {
    const Character character = decode_character(text);
    const std::wint_t code_point = std::char_traits<wchar_t>::to_int_type(character.code_point);
    if (!needs_escape(character.code_point) || kept.contains(text[0])) {
      escaped += text.substr(0, character.byte_count);
    } else if (code_point <= UCHAR_MAX) {
      escaped += std::format("\\x{:02x}", code_point);
    } else {
      escaped += std::format("\\u{:04x}", code_point);
    }
    text.remove_prefix(character.byte_count);
  }
  return escaped;
}

std::size_t get_display_width(std::string_view text) {
  if (is_printable_ascii(text)) return text.size();
  std::size_t width = 0;
  while (!text.empty()) {
    const Character character = decode_character(text);
    width += character.width;
    text.remove_prefix(character.byte_count);
  }
  return width;
}

std::string truncate_text(const std::string& text, std::size_t width) {
  constexpr std::string_view kEllipsis = "...";
  if (count_fitting_bytes(text, width) == text.size()) return text;
  return text.substr(0, count_fitting_bytes(text, width - kEllipsis.size())).append(kEllipsis);
}

std::string_view take_line(std::string_view& text, std::size_t width) {
  std::size_t end = count_fitting_bytes(text, width);
  std::size_t space_count = 0;
  if (end < text.size()) {
    const std::size_t space = text.rfind(' ', end);
    if (space != std::string_view::npos && space > 0) {
      end = space;
      space_count = 1;
    }
    if (end == 0) end = decode_character(text).byte_count;
  }
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end + space_count);
  return line;
}

std::vector<std::string> wrap_text(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  do {
    lines.emplace_back(take_line(text, width));
  } while (!text.empty());
  return lines;
}

std::string format_paragraph(std::string_view text, std::size_t width, const std::string& prefix) {
  const std::size_t indent = get_display_width(prefix);
  return prefix +
         join_strings(wrap_text(text, width - std::min(width, indent)),
                      "\n" + std::string(indent, ' ')) +
         "\n";
}

}  // namespace ree::cli
