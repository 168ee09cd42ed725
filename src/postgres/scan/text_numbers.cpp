#include "postgres/scan/text_numbers.h"

#include <algorithm>
#include <charconv>
#include <chrono>

namespace ree::pg {
namespace {

// In `shape`, 9 stands for any digit, and a space for a space or T.
bool has_digit_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char expected) {
    return expected == '9' ? c >= '0' && c <= '9' : c == expected || (expected == ' ' && c == 'T');
  });
}

TextNumber parse_iso_time(std::string_view text) {
  const auto read_field = [&](std::size_t start, std::size_t length) {
    unsigned field = 0;
    if (start < text.size()) std::from_chars(&text[start], &text[start] + length, field);
    return field;
  };
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(read_field(0, 4))),
                                         std::chrono::month(read_field(5, 2)),
                                         std::chrono::day(read_field(8, 2))};
  if (!date.ok()) return {};
  const auto days = static_cast<double>(
      (std::chrono::sys_days(date) - std::chrono::sys_days(std::chrono::year(2000) / 1 / 1))
          .count());
  if (text.size() == 10) return {NumberType::kDate, days};
  return {NumberType::kTimestamp,
          days * 86400 + read_field(11, 2) * 3600 + read_field(14, 2) * 60 + read_field(17, 2)};
}

}  // namespace

std::string_view trim_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

TextNumber parse_text_number(std::string_view text) {
  text = trim_spaces(text);
  for (const std::string_view shape : {"9999-99-99", "9999-99-99 99:99", "9999-99-99 99:99:99"}) {
    if (has_digit_shape(text, shape)) return parse_iso_time(text);
  }
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || digits.find_first_not_of("0123456789.") != std::string_view::npos ||
      (digits.size() > 1 && digits[0] == '0' && digits[1] != '.')) {
    return {};
  }
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  return error == std::errc() && end == text.end() ? TextNumber{NumberType::kDecimal, number}
                                                   : TextNumber{};
}

const char* get_text_number_pattern(NumberType type) {
  if (type == NumberType::kDecimal) return "^ *-?[0-9]*[.]?[0-9]+ *$";
  return type == NumberType::kDate ? "^ *[0-9]{4}-[0-9]{2}-[0-9]{2} *$"
                                   : "^ *[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:]+ *$";
}

}  // namespace ree::pg
