// The command review: shows one rule or failure at a time, and saves the decision of one key.
#include <unistd.h>

#include <algorithm>
#include <format>
#include <iostream>

#include "commands.h"
#include "output.h"
#include "row_set.h"
#include "rule_rows.h"
#include "sql_arguments.h"
#include "targets.h"

namespace ree::cli {
namespace {

// A rule with its examples fits into 24 lines. The key "m" multiplies the number of examples.
constexpr std::size_t kInitialExampleCount = 3;
constexpr std::size_t kExampleGrowthFactor = 4;
constexpr std::size_t kMaxExampleCount = 1000;
constexpr std::size_t kMaxShownCorrections = 20;
constexpr std::size_t kMaxExampleValueWidth = 120;

struct Decision {
  char key;
  std::string prompt;
  std::string function;
  std::string outcome;
};

struct ReviewItem {
  std::string rule_id;
  std::string failure_status{};  // empty unless it is a failed check
  std::string failure_detail{};
  const Decision* decision = nullptr;

  [[nodiscard]] bool is_failure() const { return !failure_status.empty(); }
  [[nodiscard]] bool can_be_evaluated() const {
    return failure_status != "missing" && failure_status != "error";
  }
};

std::vector<ReviewItem> select_failures(const Request& request, Connection& connection) {
  SqlArguments arguments = build_sql_arguments(request, connection);
  arguments["save"] = "false";
  std::vector<ReviewItem> items;
  const auto append_failures = [&](const std::string& condition) {
    const Result failures = connection.run("SELECT rule_id, status, detail FROM " +
                                           connection.format_call("ree_check", arguments) +
                                           " WHERE failed AND " + condition);
    for (const Result::Row& row : failures.rows) {
      if (std::ranges::contains(items, *row[0], &ReviewItem::rule_id)) continue;
      items.emplace_back(*row[0], *row[1], row[2].value_or(""));
    }
  };
  if (request.operands.empty() && !request.has("schema")) {
    append_failures("true");
    return items;
  }
  const auto [rule_ids, rulesets] = select_rules(request, connection);
  for (const std::string& ruleset : rulesets) {
    arguments["ruleset"] = connection.quote_literal(ruleset);
    append_failures("true");
  }
  const std::string is_named = "rule_id = ANY (" + format_id_array(rule_ids) + ")";
  const Result containing =
      connection.run("SELECT DISTINCT ruleset FROM " + connection.qualify_name("ree_rules") +
                     " WHERE " + is_named);
  for (const std::string& ruleset : containing.get_first_column()) {
    arguments["ruleset"] = connection.quote_literal(ruleset);
    append_failures(is_named);
  }
  return items;
}

// All text from the database passes through this function or format_table.
void print_line(const std::string& text, std::optional<Style> style = std::nullopt) {
  const std::string lines = join_strings(
      wrap_text(escape_control_characters(text), get_terminal_width(STDOUT_FILENO)), "\n");
  std::cout << (style ? apply_style(*style, lines) : lines) << '\n' << std::flush;
}

void print_rows(const std::string& caption, const Result& rows) {
  if (rows.rows.empty()) return;
  std::cout << '\n';
  print_line(caption, Style::kDim);
  std::cout << format_table(rows, get_terminal_width(STDOUT_FILENO), kMaxExampleValueWidth)
            << std::flush;
}

char ask_for_key(const std::string& prompt, const std::string& keys) {
  // The last column stays free for the space after the prompt.
  const std::vector<std::string> lines =
      wrap_text(prompt + " >", get_terminal_width(STDOUT_FILENO) - 1);
  const char key = read_key("\n" + join_strings(lines, "\n") + " ", keys);
  std::cout << '\n' << std::flush;
  return key;
}

class Review {
 public:
  Review(Connection& connection, std::vector<ReviewItem> items, std::vector<Decision> decisions)
      : connection_(connection), items_(std::move(items)), decisions_(std::move(decisions)) {}

  void run() {
    for (std::size_t index = 0; index < items_.size();) {
      example_count_ = kInitialExampleCount;
      report_query_error([&] { print_item(index); });
      const Step step = interact(items_[index], index > 0);
      if (step == Step::kQuit) return;
      index = step == Step::kBack ? index - 1 : index + 1;
    }
  }

  void print_summary() const {
    std::vector<std::string> parts;
    parts.reserve(decisions_.size() + 1);
    const auto count_items = [&](const Decision* decision) {
      return std::to_string(std::ranges::count(items_, decision, &ReviewItem::decision));
    };
    for (const Decision& decision : decisions_) {
      parts.push_back(count_items(&decision) + " " + decision.outcome);
    }
    parts.push_back(count_items(nullptr) + " undecided");
    std::cout << '\n';
    print_line(join_strings(parts, ", "));
  }

  [[nodiscard]] bool has_error() const { return has_error_; }

 private:
  enum class Step { kNext, kBack, kQuit };

  // Prints a QueryError of `action`, so that the review goes on.
  void report_query_error(const std::function<void()>& action) {
    try {
      action();
    } catch (const QueryError& error) {
      print_message(error.what());
      has_error_ = true;
    }
  }

  void print_item(std::size_t index) {
    const ReviewItem& item = items_[index];
    const Result found = connection_.run(std::format(
        "SELECT ruleset, kind, status, coalesce(summary, rule), note, exceptions, "
        "pg_catalog.trunc(100 * confidence::numeric, 2), pg_catalog.round(score::numeric, 2) "
        "FROM {} WHERE rule_id = {}",
        connection_.qualify_name("ree_rules"), item.rule_id));
    // The view hides a rule on a column that the role may no longer read.
    const Result::Row rule = found.rows.empty() ? Result::Row(found.columns.size()) : found.rows[0];
    std::cout << '\n';
    print_line(
        std::format("[{}/{}] rule {}{}", index + 1, items_.size(), item.rule_id,
                    rule[0] ? std::format(" of {}: {}, {}", *rule[0], *rule[1], *rule[2]) : ""),
        Style::kDim);
    if (rule[3]) print_line(*rule[3], Style::kBold);
    if (item.can_be_evaluated()) {
      const Result sentence = connection_.run(
          "SELECT " + connection_.format_call("ree_describe", {{"rule_id", item.rule_id}}));
      print_line(sentence.rows[0][0].value_or(""));
    }
    if (rule[4]) print_line("Note: " + *rule[4]);
    if (item.is_failure()) {
      print_line(item.failure_detail, Style::kRed);
    } else if (rule[5] && rule[6] && rule[7]) {
      print_line(std::format("When saved: {}, confidence {}%, score {}.",
                             format_count(std::stoull(*rule[5]), "exception"), *rule[6], *rule[7]));
    }
    print_examples(item);
  }

  void print_examples(const ReviewItem& item) {
    if (!item.can_be_evaluated()) return;
    const Result blamed =
        fetch_blamed_rows(connection_, item.rule_id, example_count_, item.is_failure());
    print_rows("Rows that break it:", blamed);
    if (!blamed.rows.empty()) return;
    if (!item.is_failure()) {
      print_rows("No row breaks it. The first rows of the table:",
                 fetch_first_rows(connection_, item.rule_id, example_count_));
    } else if (item.failure_status == "new") {
      print_line("No new row breaks it any more.", Style::kGreen);
    }
  }

  void edit_note(const ReviewItem& item) {
    std::cout << "Note: " << std::flush;
    std::string note;
    if (!std::getline(std::cin, note)) std::cout << '\n';
    std::cin.clear();
    std::clearerr(stdin);
    if (note.empty()) return;
    connection_.run(std::format("SELECT {}({}, {})", connection_.qualify_name("ree_annotate"),
                                item.rule_id, connection_.quote_literal(to_valid_utf8(note))));
  }

  // Shows the corrections, and makes them if the user agrees. Returns whether any cell changed.
  bool repair_cells(const ReviewItem& item) {
    auto [cells, repair_query] = fetch_corrections(connection_, item.rule_id);
    const std::size_t cell_count = cells.rows.size();
    if (cell_count == 0) {
      print_line("No correction is known for these rows.");
      return false;
    }
    cells.rows.resize(std::min(cell_count, kMaxShownCorrections));
    print_rows(cell_count > kMaxShownCorrections
                   ? std::format("The {} least certain corrections:", kMaxShownCorrections)
                   : "Corrections:",
               cells);
    if (ask_for_key("Change " + format_count(cell_count, "cell") + "? [y]es [n]o", "ynq") != 'y')
      return false;
    std::map<std::string, std::size_t> status_counts;
    std::optional<std::string> repair_id;
    for (const Result::Row& cell : connection_.run(repair_query).rows) {
      ++status_counts[*cell[1]];
      if (cell[0]) repair_id = cell[0];
    }
    for (const auto& [status, count] : status_counts)
      print_line(format_count(count, "cell") + " " + status + ".");
    if (repair_id) print_line("\"ree undo " + *repair_id + "\" takes that back.", Style::kGreen);
    return repair_id.has_value();
  }

  // Returns whether the decision has been made.
  bool save_decision(const ReviewItem& item, const Decision& decision) {
    if (decision.function == "ree_repair") return repair_cells(item);
    const Result count = connection_.run(std::format("SELECT {}(VARIADIC {})",
                                                     connection_.qualify_name(decision.function),
                                                     format_id_array({item.rule_id})));
    if (count.value() == "0") return false;  // The server has said why in a warning.
    print_line("Rule " + item.rule_id + " " + decision.outcome + ".", Style::kGreen);
    return true;
  }

  // Handles keys until one leaves the item.
  Step interact(ReviewItem& item, bool can_go_back) {
    std::string keys = can_go_back ? "smnq \nb\b" : "smnq \n";
    std::string prompt;
    for (const Decision& decision : decisions_) {
      keys += decision.key;
      prompt += decision.prompt + " ";
    }
    prompt += can_go_back ? "[s]kip [b]ack [m]ore [n]ote [q]uit" : "[s]kip [m]ore [n]ote [q]uit";
    for (bool is_decided = false; !is_decided;) {
      const char key = ask_for_key(prompt, keys);
      if (key == 'q' || key == 0) return Step::kQuit;
      if (key == 'b' || key == '\b') return Step::kBack;
      if (key == 's' || key == ' ' || key == '\n') break;
      report_query_error([&] {
        if (key == 'm') {
          example_count_ = std::min(example_count_ * kExampleGrowthFactor, kMaxExampleCount);
          print_examples(item);
        } else if (key == 'n') {
          edit_note(item);
        } else {
          const Decision& decision = *std::ranges::find(decisions_, key, &Decision::key);
          is_decided = save_decision(item, decision);
          if (is_decided) item.decision = &decision;
        }
      });
    }
    return Step::kNext;
  }

  Connection& connection_;
  std::vector<ReviewItem> items_;
  std::vector<Decision> decisions_;
  std::size_t example_count_ = kInitialExampleCount;
  bool has_error_ = false;
};

}  // namespace

ExitStatus run_review(const Request& request, Connection& connection) {
  const bool reviews_failures = request.has("failures");
  if (!reviews_failures && (request.has("recent") || request.has("max_drop"))) {
    throw std::invalid_argument("--recent and --max-drop need --failures");
  }
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) {
    throw std::runtime_error(
        "review needs a terminal for its input and output\nHINT:  In a script, use the commands "
        "rules, violations, accept, reject and acknowledge.");
  }
  std::vector<ReviewItem> items;
  if (reviews_failures) {
    items = select_failures(request, connection);
  } else {
    for (const std::string& id : select_undecided_rules(request, connection, false))
      items.emplace_back(id);
  }
  if (items.empty()) {
    write_file("-", reviews_failures ? "No check fails.\n" : "No undecided rule matches.\n");
    return kSuccess;
  }
  std::vector<Decision> decisions = {{'a', "[a]ccept", "ree_accept", "accepted"}};
  if (reviews_failures) {
    decisions = {{'f', "[f]ix", "ree_repair", "repaired"},
                 {'k', "ac[k]nowledge", "ree_acknowledge", "acknowledged"}};
  }
  decisions.emplace_back('r', "[r]eject", "ree_reject", "rejected");
  Review review(connection, std::move(items), std::move(decisions));
  try {
    review.run();
  } catch (const Interrupted&) {
    review.print_summary();
    throw;
  }
  review.print_summary();
  return review.has_error() ? kError : kSuccess;
}

}  // namespace ree::cli
