#include "row_set.h"

#include <unistd.h>

#include <algorithm>
#include <format>

#include "output.h"
#include "targets.h"

namespace ree::cli {
namespace {

// In the short form, a long value takes at most a few lines.
constexpr std::size_t kMaxBriefValueWidth = 240;
constexpr int kMaxBriefKeyLength = 60;

}  // namespace

RowFormat get_row_format(const Request& request) {
  if (request.has("json")) return RowFormat::kJson;
  if (request.has("csv")) return RowFormat::kCsv;
  if (request.has("full")) return RowFormat::kFull;
  return request.has("brief") || is_terminal(request.get("output", "-")) ? RowFormat::kBrief
                                                                         : RowFormat::kFull;
}

std::size_t get_output_width(const Request& request) {
  return request.get("output", "-") == "-" ? get_terminal_width(STDOUT_FILENO) : kUnlimitedWidth;
}

void print_note(const Request& request, const std::string& message) {
  if (!request.has("quiet")) print_message(message);
}

std::string format_brief_object(const std::string& column) {
  return std::format(
      "(SELECT pg_catalog.string_agg(k || '=' || coalesce(v, 'NULL'), ', ' ORDER BY k) "
      "FROM pg_catalog.jsonb_each_text({0}) AS entry (k, v)) AS {0}",
      column);
}

std::string format_brief_key(const std::string& column) {
  return std::format(
      "(SELECT CASE WHEN pg_catalog.length({0}) > {2} THEN pg_catalog.left({0}, {2}) || '...' "
      "ELSE {0} END FROM (SELECT {1}) AS brief) AS {0}",
      column, format_brief_object(column), kMaxBriefKeyLength);
}

std::string format_brief_value(const std::string& column) {
  return std::format("CASE {0} WHEN '' THEN '''''' ELSE coalesce({0}, 'NULL') END AS {0}", column);
}

RowSet::RowSet(const Request& request, Connection& connection, RowColumns columns)
    : request_(request),
      connection_(connection),
      columns_(std::move(columns)),
      format_(get_row_format(request)) {}

std::string RowSet::build_query(const std::string& target, const std::string& source) const {
  const bool has_label = has_several_targets(request_) && !columns_.label.empty();
  std::vector<std::string> items;
  if (format_ == RowFormat::kJson) {
    items = {"pg_catalog.row_to_json(r)"};
  } else if (format_ == RowFormat::kCsv) {
    items = {"r.*"};
  } else {
    if (has_label) items.push_back(columns_.label);
    const bool is_brief = format_ == RowFormat::kBrief && !columns_.brief.empty();
    items.push_back(is_brief ? columns_.brief : columns_.full);
  }
  items.insert(items.end(), columns_.internal.begin(), columns_.internal.end());
  const std::string from = has_label && !target.empty()
                               ? "(SELECT " + connection_.quote_literal(target) +
                                     "::" + columns_.label_type + " AS " + columns_.label +
                                     ", * FROM " + source + " s)"
                               : source;
  return "SELECT " + join_strings(items, ", ") + " FROM " + from + " r" +
         (format_ == RowFormat::kBrief ? " WHERE " + columns_.brief_condition : "");
}

void RowSet::fetch(const std::string& target, const std::string& source) {
  if (fatal_error_) return;
  Statement& statement = statements_.emplace_back(target);
  const auto start = std::chrono::steady_clock::now();
  try {
    Result result =
        connection_.run(build_query(target, source),
                        has_several_targets(request_) && !target.empty() ? target + ": " : "");
    result.columns.resize(result.columns.size() - columns_.internal.size());
    for (Result::Row& row : result.rows) {
      internal_.emplace_back(row.begin() + std::ssize(result.columns), row.end());
      row.resize(result.columns.size());
      printed_.rows.push_back(std::move(row));
    }
    printed_.columns = std::move(result.columns);
  } catch (const QueryError& error) {
    if (!has_several_targets(request_) || target.empty()) throw;
    statement.error = error.what();
    print_message(target + ": " + statement.error);
  } catch (const std::exception& error) {
    if (statements_.size() == 1) throw;
    fatal_error_ = std::current_exception();
    statement.error = error.what();
  }
  statement.duration = std::chrono::steady_clock::now() - start;
}

void RowSet::move_to_front(std::size_t column) {
  std::vector<Result::Row> printed;
  std::vector<Result::Row> internal;
  for (const bool is_first : {true, false}) {
    for (std::size_t i = 0; i < size(); ++i) {
      if ((internal_[i][column] == "t") != is_first) continue;
      printed.push_back(std::move(printed_.rows[i]));
      internal.push_back(internal_[i]);
    }
  }
  printed_.rows = std::move(printed);
  internal_ = std::move(internal);
}

std::size_t RowSet::count_true(std::size_t column) const {
  return std::ranges::count_if(internal_, [&](const auto& row) { return row[column] == "t"; });
}

void RowSet::print() const {
  std::string text;
  if (format_ == RowFormat::kJson) {
    for (const Result::Row& row : printed_.rows)
      text += (text.empty() ? "\n  " : ",\n  ") + *row[0];
    text = to_valid_utf8("[" + text + "\n]\n");
  } else if (format_ == RowFormat::kCsv) {
    text = format_csv(printed_);
  } else if (format_ == RowFormat::kBrief) {
    if (size() > 0) text = format_table(printed_, get_output_width(request_), kMaxBriefValueWidth);
  } else if (!printed_.columns.empty()) {
    text = format_table(printed_, get_output_width(request_));
  }
  write_file(request_.get("output", "-"), text);
}

bool RowSet::is_complete() const {
  return std::ranges::all_of(statements_, &std::string::empty, &Statement::error);
}

ExitStatus RowSet::finish(bool has_data_failure) const {
  if (fatal_error_) std::rethrow_exception(fatal_error_);
  if (!is_complete()) return kError;
  return has_data_failure ? kDataFailure : kSuccess;
}

}  // namespace ree::cli
