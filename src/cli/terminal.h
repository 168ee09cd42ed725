// The terminal: its width, text styles, and input of single keys.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

namespace ree::cli {

inline constexpr std::size_t kUnlimitedWidth = std::numeric_limits<std::size_t>::max();

// Returns kUnlimitedWidth if `descriptor` is not a terminal.
std::size_t get_terminal_width(int descriptor);

// Escapes the control characters of `message` except newlines, and wraps it if standard error is a
// terminal. The result ends with a newline.
std::string format_error_output(std::string_view message);

enum class Style { kBold = 1, kDim = 2, kRed = 31, kGreen = 32 };

// Returns `text` unchanged if standard output is no terminal, NO_COLOR is set, or TERM is "dumb".
std::string apply_style(Style style, const std::string& text);

// Discards pending input, prints `prompt`, and waits until one of `keys` is pressed. The right and
// left arrow keys count as ' ' and '\b', and Backspace as '\b'. Other escape sequences and pasted
// text are ignored. Returns 0 at end of input, and throws Interrupted on SIGINT or SIGTERM. The
// terminal's mode is restored before the call ends or a signal stops the process.
char read_key(const std::string& prompt, const std::string& keys);

}  // namespace ree::cli
