// Formats query results for a terminal or as CSV, and reads and writes files.
#pragma once

#include <string>

#include "connection.h"
#include "terminal.h"
#include "text.h"

namespace ree::cli {

// Aligns the columns, and escapes control characters. Values are cut at `max_value_width`, and
// wrapped so that no line exceeds `width`.
std::string format_table(const Result& result, std::size_t width = kUnlimitedWidth,
                         std::size_t max_value_width = kUnlimitedWidth);

// Follows COPY, so NULL and the empty string differ. A field that a spreadsheet would evaluate as a
// formula is prefixed with an apostrophe.
std::string format_csv(const Result& result);

// The `path` "-" means standard input or standard output.
std::string read_file(const std::string& path);
// On a terminal, control characters other than newline and tab are escaped.
void write_file(const std::string& path, const std::string& text);
bool is_terminal(const std::string& path);
// Throws if write_file would fail to open `path`. It creates and changes nothing.
void require_writable_file(const std::string& path);

// Prints "ree: " and `message` to standard error, with control characters escaped.
void print_message(std::string_view message);

}  // namespace ree::cli
