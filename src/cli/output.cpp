#include "output.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <numeric>
#include <system_error>

namespace ree::cli {
namespace {

constexpr std::string_view kColumnGap = "  ";
// A table whose columns would have to be narrower is printed as one record for each row.
constexpr std::size_t kMinWrappedWidth = 20;

// A signed number is a constant to a spreadsheet, and must remain a number.
bool is_spreadsheet_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.starts_with('=') || text.starts_with('@')) return true;
  if (!text.starts_with('+') && !text.starts_with('-')) return false;
  double number = 0;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data() + 1, end, number).ptr != end || !std::isfinite(number);
}

std::string format_csv_field(std::string text) {
  if (is_spreadsheet_formula(text)) text.insert(0, "'");
  // In many locales a spreadsheet also splits an unquoted field at a semicolon or a tab.
  if (!text.empty() && std::strpbrk(text.c_str(), ",;\t\"\r\n") == nullptr) return text;
  return '"' + replace_all(text, "\"", "\"\"") + '"';
}

template <typename Visitor>
void visit_header_and_rows(const Result& result, const Visitor& visit) {
  visit(Result::Row(result.columns.begin(), result.columns.end()));
  for (const Result::Row& row : result.rows) visit(row);
}

[[noreturn]] void throw_file_error(const std::string& action, const std::string& path) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action + " \"" + path + "\"");
}

using TextRow = std::vector<std::string>;

// Narrows the widest columns until the table fits into `width`. Returns false if it cannot.
bool fit_columns(std::vector<std::size_t>& widths, std::size_t width) {
  for (std::size_t& column_width : widths) column_width = std::min(column_width, width);
  std::size_t total = std::reduce(widths.begin(), widths.end()) +
                      kColumnGap.size() * (std::max<std::size_t>(widths.size(), 1) - 1);
  for (; total > width; --total) {
    std::size_t& widest = *std::ranges::max_element(widths);
    if (widest <= kMinWrappedWidth) return false;
    --widest;
  }
  return true;
}

// `rows` starts with the header.
std::string format_records(const std::vector<TextRow>& rows, std::size_t width) {
  const TextRow& names = rows[0];
  std::size_t name_width = 0;
  for (const std::string& name : names) name_width = std::max(name_width, get_display_width(name));
  std::string text;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    if (row > 1) text += '\n';
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (rows[row][i].empty()) continue;
      const std::string padding(name_width - get_display_width(names[i]), ' ');
      text += name_width <= width / 2
                  ? format_paragraph(rows[row][i], width, names[i] + padding + "  ")
                  : format_paragraph(names[i] + ": " + rows[row][i], width);
    }
  }
  return text;
}

// Appends a line with as much of each value as fits, and removes that from `values`. Returns
// whether any text remains.
bool append_table_line(std::vector<std::string_view>& values,
                       const std::vector<std::size_t>& widths, const std::vector<bool>& is_numeric,
                       std::string& text) {
  bool has_remainder = false;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string_view cell = take_line(values[i], widths[i]);
    has_remainder |= !values[i].empty();
    const std::size_t padding = widths[i] - std::min(widths[i], get_display_width(cell));
    text.append(is_numeric[i] ? padding : 0, ' ').append(cell);
    if (i + 1 < values.size()) text.append(is_numeric[i] ? 0 : padding, ' ').append(kColumnGap);
  }
  text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  return has_remainder;
}

}  // namespace

std::string format_table(const Result& result, std::size_t width, std::size_t max_value_width) {
  std::vector<TextRow> rows;
  std::vector<std::size_t> widths(result.columns.size());
  std::vector<bool> is_numeric(widths.size(), true);
  visit_header_and_rows(result, [&](const Result::Row& values) {
    TextRow& row = rows.emplace_back();
    row.reserve(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string& value = row.emplace_back(
          truncate_text(escape_control_characters(values[i].value_or("")), max_value_width));
      widths[i] = std::max(widths[i], get_display_width(value));
      if (is_numeric[i] && rows.size() > 1 &&
          value.find_first_not_of("0123456789.") != std::string::npos) {
        is_numeric[i] = false;
      }
    }
  });
  if (!fit_columns(widths, width)) return format_records(rows, width);
  std::string text;
  for (const TextRow& row : rows) {
    std::vector<std::string_view> values(row.begin(), row.end());
    while (append_table_line(values, widths, is_numeric, text)) {
    }
  }
  return text;
}

std::string format_csv(const Result& result) {
  std::string text;
  visit_header_and_rows(result, [&](const Result::Row& row) {
    for (const std::optional<std::string>& value : row) {
      text += (value ? format_csv_field(to_valid_utf8(*value)) : "") +
              (&value == &row.back() ? '\n' : ',');
    }
  });
  return text;
}

std::string read_file(const std::string& path) {
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  std::istream& stream = path == "-" ? std::cin : file;
  if (!stream) throw_file_error("read", path);
  return {std::istreambuf_iterator<char>(stream), {}};
}

void write_file(const std::string& path, const std::string& text) {
  std::ofstream file;
  if (path != "-") file.open(path, std::ios::binary);
  std::ostream& stream = path == "-" ? std::cout : file;
  if (is_terminal(path)) {
    stream << escape_control_characters(text, "\n\t");
  } else {
    stream << text;
  }
  if (!stream.flush()) throw_file_error("write", path);
}

bool is_terminal(const std::string& path) { return path == "-" && isatty(STDOUT_FILENO) != 0; }

void require_writable_file(const std::string& path) {
  if (path == "-") return;
  const std::filesystem::path file = std::filesystem::absolute(path);
  if (access((std::filesystem::exists(file) ? file : file.parent_path() / "").c_str(), W_OK) == 0) {
    if (!std::filesystem::is_directory(file)) return;
    errno = EISDIR;
  }
  throw_file_error("write", path);
}

void print_message(std::string_view message) {
  std::cerr << format_error_output(std::string("ree: ").append(message));
}

}  // namespace ree::cli
