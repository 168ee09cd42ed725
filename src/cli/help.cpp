#include "help.h"

#include <unistd.h>

#include <algorithm>

#include "terminal.h"
#include "text.h"

namespace ree::cli {
namespace {

constexpr std::size_t kMaxHelpWidth = 100;

struct HelpEntry {
  std::string term;
  std::string description;
};
using HelpEntries = std::vector<HelpEntry>;

HelpEntries list_options(const std::vector<Option>& options, HelpEntries entries = {}) {
  for (const Option& option : options) {
    std::string term = option.get_flag();
    if (option.short_flag != 0) term.insert(0, {'-', option.short_flag, ',', ' '});
    if (option.takes_value()) term += " " + option.value_name;
    if (option.kind == Option::Kind::kList) term += ",...";
    entries.emplace_back(term, option.get_description());
  }
  return entries;
}

HelpEntries list_arguments(const Command& command) {
  return list_options(command.options, {{command.operand.value_name, command.operand.help}});
}

HelpEntries list_general_options() {
  HelpEntries entries = list_options(get_connection_options());
  entries.insert(entries.end(), {{"-?, --help", "Show the help of the program or of a command"},
                                 {"-V, --version", "Show the version"}});
  return entries;
}

HelpEntries list_exit_statuses() {
  HelpEntries entries;
  for (const auto& [status, meaning] : get_exit_status_meanings()) {
    entries.emplace_back(std::to_string(status), meaning);
  }
  return entries;
}

HelpEntries list_first_steps() {
  return {{"ree watch --schema public", "Choose the checks of every table"},
          {"ree review", "Accept the rules that repair may apply"},
          {"ree check", "Run all checks, after each load"},
          {"ree review --failures", "See the rows behind each failure, and fix them"},
          {"ree repair --schema public", "See the corrections; --apply makes them"}};
}

std::string format_usage(const Command& command) {
  const std::string& name = command.operand.value_name;
  const std::string start = "ree " + command.name + " [OPTION]... ";
  switch (command.operand.count) {
    case Operand::Count::kOne:
      return start + name;
    case Operand::Count::kOneOrMore:
      return start + name + "...";
    case Operand::Count::kOneOrMoreOrSchema:
      return start + "{" + name + "... | --schema SCHEMA}";
    case Operand::Count::kAny:
      break;
  }
  return start + "[" + name + "]...";
}

std::string format_help_section(const std::string& heading, const HelpEntries& entries,
                                std::size_t width, std::size_t term_width = 0) {
  for (const HelpEntry& entry : entries) term_width = std::max(term_width, entry.term.size());
  std::string text = "\n" + heading + ":\n";
  for (const auto& [term, description] : entries) {
    text += term_width <= width / 2
                ? format_paragraph(description, width,
                                   "  " + term + std::string(term_width - term.size() + 2, ' '))
                : "  " + term + "\n" + format_paragraph(description, width, "      ");
  }
  return text;
}

std::string escape_roff(std::string text) {
  for (const auto& [from, to] : {std::pair{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}}) {
    text = replace_all(text, from, to);
  }
  return text.starts_with('.') ? "\\&" + text : text;
}

std::string format_roff_entries(const HelpEntries& entries) {
  std::string text;
  for (const auto& [term, description] : entries) {
    text += ".TP\n\\fB" + escape_roff(term) + "\\fR\n" + escape_roff(description) + "\n";
  }
  return text;
}

}  // namespace

std::string format_help(const Command* command) {
  const std::size_t width = std::min(get_terminal_width(STDOUT_FILENO), kMaxHelpWidth);
  if (command != nullptr) {
    return format_paragraph(format_usage(*command), width, "Usage: ") + "\n" +
           format_paragraph(command->summary + ". " + command->description, width) +
           format_help_section("Arguments, with [defaults]", list_arguments(*command), width) +
           "\nExample:\n  " + command->example + "\n\n" +
           format_paragraph("\"ree --help\" has the connection options and the exit status.",
                            width);
  }
  std::string text = "Usage: ree COMMAND [OPTION]... [TABLE]...\n\n" +
                     format_paragraph(std::string(kProgramSummary) + ".", width);
  const std::vector<Command>& commands = get_commands();
  std::size_t name_width = 0;
  for (const Command& entry : commands) name_width = std::max(name_width, entry.name.size());
  HelpEntries group;
  for (std::size_t i = 0; i < commands.size(); ++i) {
    group.emplace_back(commands[i].name, commands[i].summary);
    if (i + 1 < commands.size() && commands[i + 1].group == commands[i].group) continue;
    text += format_help_section(commands[i].group, group, width, name_width);
    group.clear();
  }
  return text + format_help_section("First steps", list_first_steps(), width) +
         format_help_section("Options of every command, as in psql", list_general_options(),
                             width) +
         format_help_section("Exit status", list_exit_statuses(), width);
}

std::string format_manual_page() {
  std::string text = ".TH REE 1 \"\" \"ree " REE_VERSION
                     "\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\nree \\- " +
                     escape_roff(kProgramSummary) + R"(
.SH SYNOPSIS
.B ree
.I COMMAND
.RI [ OPTION "]... [" TABLE ]...
.SH DESCRIPTION
.B ree
is the client of the PostgreSQL extension of the same name, which the database must have.
Each command calls the extension's SQL functions, and most options are their arguments.
.PP
On a terminal, results have a short form that fits its width.
A pipe or a file gets the long form.
Results go to standard output, and messages to standard error.
With several tables or rule sets, an error in one does not stop the others.
.SH OPTIONS
Every command takes these, as
.BR psql (1)
does.
)" + format_roff_entries(list_general_options()) +
                     ".SH COMMANDS\nDefaults are in square brackets.\n";
  for (const Command& command : get_commands()) {
    text += ".SS " + escape_roff(format_usage(command)) + "\n" +
            escape_roff(command.summary + ". " + command.description) + "\n.PP\nExample: \\fB" +
            escape_roff(command.example) + "\\fR\n" + format_roff_entries(list_arguments(command));
  }
  return text + ".SH EXIT STATUS\n" + format_roff_entries(list_exit_statuses()) +
         ".SH ENVIRONMENT\n" +
         format_roff_entries(
             {{"PGHOST, PGPORT, PGUSER, PGDATABASE, PGSERVICE", "The connection, as in psql"},
              {"PGOPTIONS", "Server settings, such as '-c ree.threads=4'"},
              {"NO_COLOR", "If not empty, review uses no colors"}}) +
         ".SH EXAMPLES\n" + format_roff_entries(list_first_steps()) +
         ".SH SEE ALSO\n.BR psql (1),\n.I /usr/share/doc/ree\\-client/docs\n";
}

}  // namespace ree::cli
