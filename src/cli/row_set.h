// Collects the rows of a command from one statement for each target, and prints them in the format
// that the request asks for.
#pragma once

#include <chrono>
#include <exception>
#include <string>
#include <vector>

#include "command_table.h"

namespace ree::cli {

enum class RowFormat { kBrief, kFull, kCsv, kJson };

RowFormat get_row_format(const Request& request);
// The width of the terminal that the rows go to, or else kUnlimitedWidth.
std::size_t get_output_width(const Request& request);
// Prints `message` to standard error, unless the request has --quiet.
void print_note(const Request& request, const std::string& message);

// Returns a select item that shows the jsonb object `column` as "id=7", under the same name.
std::string format_brief_object(const std::string& column);
// The same, but truncated, since the row_key of a table without a key has all its columns.
std::string format_brief_key(const std::string& column);
// Returns a select item that shows a NULL in the text `column` as "NULL", and '' as "''".
std::string format_brief_value(const std::string& column);

// Select lists on the alias r. CSV and JSON have all columns.
struct RowColumns {
  std::string label;  // the column that names the target, which the table formats start with
  std::string label_type = "text";
  std::string full;                      // for RowFormat::kFull
  std::string brief{};                   // for RowFormat::kBrief; if empty, `full` is used
  std::string brief_condition = "true";  // the rows that RowFormat::kBrief shows
  std::vector<std::string> internal{};  // expressions for the command itself, which are not printed
};

class RowSet {
 public:
  struct Statement {
    std::string target;
    std::chrono::duration<double> duration{};
    std::string error{};  // empty if it succeeded
  };

  RowSet(const Request& request, Connection& connection, RowColumns columns);

  // Appends the rows of `source`, a function call or a subquery, in a transaction of its own. If
  // the request has several targets, the rows start with `target`, and an error is reported and
  // affects only finish(). An empty `target` means that `source` has the label column itself.
  void fetch(const std::string& target, const std::string& source);

  // Moves the rows whose internal column `column` is true to the front.
  void move_to_front(std::size_t column);
  [[nodiscard]] std::size_t count_true(std::size_t column) const;
  [[nodiscard]] std::size_t size() const { return internal_.size(); }
  // The values of RowColumns::internal for each row.
  [[nodiscard]] const std::vector<Result::Row>& get_internal_rows() const { return internal_; }
  [[nodiscard]] const std::vector<Statement>& get_statements() const { return statements_; }

  // Writes the rows to --output or standard output.
  void print() const;
  // Returns the exit status. Throws if a statement was cancelled or lost its connection; the rows
  // of the earlier ones, which are committed, can be printed before.
  [[nodiscard]] ExitStatus finish(bool has_data_failure = false) const;
  [[nodiscard]] bool is_complete() const;

 private:
  [[nodiscard]] std::string build_query(const std::string& target, const std::string& source) const;

  const Request& request_;
  Connection& connection_;
  RowColumns columns_;
  RowFormat format_;
  Result printed_;
  std::vector<Result::Row> internal_;
  std::vector<Statement> statements_;
  std::exception_ptr fatal_error_;
};

}  // namespace ree::cli
