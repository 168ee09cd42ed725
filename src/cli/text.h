// String functions for UTF-8 text that comes from users' data: escaping, display width and
// wrapping.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ree::cli {

std::string join_strings(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Returns "1 rule" or "2 rules".
std::string format_count(std::size_t count, const std::string& noun);

// Reads each byte of `text` that is not part of a UTF-8 sequence as Latin-1. Only a SQL_ASCII
// database returns such bytes.
std::string to_valid_utf8(std::string_view text);

// Returns valid UTF-8 in which control characters, bidirectional overrides and the code points that
// XML forbids are written as \x1b or \u202e. The characters in `kept` stay as they are.
std::string escape_control_characters(std::string_view text, std::string_view kept = "");

// The functions below take escaped text, and measure it in terminal cells.
std::size_t get_display_width(std::string_view text);
// Ends `text` with "..." if it is wider than `width`, which is at least 3.
std::string truncate_text(const std::string& text, std::size_t width);
// Removes the first line from `text`, and returns it. It ends at a space, or within a word that is
// wider than `width`.
std::string_view take_line(std::string_view& text, std::size_t width);
// Returns at least one line.
std::vector<std::string> wrap_text(std::string_view text, std::size_t width);
// Returns the wrapped lines, each with a newline. `prefix` starts the first, and indents the
// others.
std::string format_paragraph(std::string_view text, std::size_t width,
                             const std::string& prefix = "");

}  // namespace ree::cli
