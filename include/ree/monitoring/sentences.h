// The numbers and phrases in the sentences that describe a failure.
#pragma once

#include <cmath>
#include <format>
#include <string>

namespace ree::monitoring {

// With three significant digits, and no exponent for the magnitudes that tables have.
inline std::string format_rounded(double number) {
  return std::abs(number) >= 100 && std::abs(number) < 1e15 ? std::format("{:.0f}", number)
                                                            : std::format("{:.3g}", number);
}

inline std::string format_percentage(double share) {
  return format_rounded(std::round(share * 1e4) / 100) + "%";
}

inline std::string format_count(double count, std::string_view noun) {
  return std::format("{:.0f} {}{}", count, noun, std::round(count) == 1 ? "" : "s");
}

// Such as "all 88 new rows" or "5 of 88 new rows".
inline std::string format_part(double part, double whole, std::string_view noun) {
  return (std::round(part) == std::round(whole) && whole > 1 ? "all "
                                                             : std::format("{:.0f} of ", part)) +
         format_count(whole, noun);
}

}  // namespace ree::monitoring
