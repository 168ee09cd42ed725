#include "progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <string>

#include "terminal.h"
#include "text.h"

namespace ree::cli {
namespace {

constexpr std::string_view kActivityPrefix = "ree: ";
constexpr std::string_view kEraseToEnd = "\x1b[K";
constexpr int kBarWidth = 30;

std::string format_bar(std::string_view activity) {
  if (!activity.starts_with(kActivityPrefix) || !activity.ends_with('%')) return "working";
  activity.remove_prefix(kActivityPrefix.size());
  const std::string_view digits = activity.substr(activity.rfind(' ') + 1);
  int percent = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), percent);
  const int filled = std::clamp(percent, 0, 100) * kBarWidth / 100;
  return "[" + std::string(filled, '#') + std::string(kBarWidth - filled, '.') + "] " +
         std::string(activity);
}

}  // namespace

void ProgressBar::show(std::string_view activity) {
  const std::lock_guard lock(mutex_);
  const auto seconds =
      std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - start_);
  const std::string line = format_bar(activity) + ", " + std::to_string(seconds.count()) + " s";
  // A line that wraps could not be erased. Its end has the figures, so its start is cut.
  const std::size_t width = std::min(line.size(), get_terminal_width(STDERR_FILENO) - 1);
  std::cerr << "\r" + escape_control_characters(line.substr(line.size() - width)) +
                   std::string(kEraseToEnd);
  visible_ = true;
}

void ProgressBar::clear() {
  const std::lock_guard lock(mutex_);
  erase();
}

void ProgressBar::print_above(std::string_view message) {
  const std::lock_guard lock(mutex_);
  if (visible_ && message.find(kActivityPrefix) != std::string_view::npos &&
      message.ends_with("%\n")) {
    return;
  }
  erase();
  std::cerr << format_error_output(message);
}

void ProgressBar::erase() {
  if (visible_) std::cerr << '\r' << kEraseToEnd;
  visible_ = false;
}

}  // namespace ree::cli
