// The one table of the client's commands and options. The argument parser, the help text, the shell
// completion and the manual page are all derived from it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "connection.h"

namespace ree::cli {

enum ExitStatus { kSuccess = 0, kDataFailure = 1, kError = 2, kInterrupted = 130 };

struct Option {
  // kTrue and kFalse are flags that pass that value.
  enum class Kind { kValue, kList, kTrue, kFalse };
  // The requests in which the option is valid.
  enum class Scope { kAny, kWithoutSchema, kOneOperand };

  std::string name;  // min_rows has the flag --min-rows; save with kFalse has --no-save
  Kind kind = Kind::kValue;
  // The placeholder in the help text. TABLE, RULESET, SCHEMA, FILE and DIRECTORY are completed.
  std::string value_name{};
  std::string help{};
  std::vector<std::string> choices{};  // for the help text and completion; the server validates
  char short_flag = 0;
  bool is_sql_argument = false;  // passed to the command's function under `name`
  Scope scope = Scope::kAny;
  std::vector<std::string> conflicts{};  // names of options that cannot be given with it

  [[nodiscard]] std::string get_flag() const;
  [[nodiscard]] bool takes_value() const { return kind == Kind::kValue || kind == Kind::kList; }
  [[nodiscard]] std::string get_description() const;
};

struct Operand {
  enum class Count { kOne, kOneOrMore, kOneOrMoreOrSchema, kAny };

  std::string value_name;  // as in Option
  Count count;
  std::string help;
};

struct Request;

struct Command {
  std::string name;
  std::string group;  // its heading in the list of commands
  std::string summary;
  std::string description;
  std::string example;
  Operand operand;
  std::vector<Option> options;
  ExitStatus (*run)(const Request&, Connection&);
};

// The parsed command line.
struct Request {
  const Command* command = nullptr;
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> values;  // by Option::name

  [[nodiscard]] bool has(const std::string& name) const { return values.contains(name); }
  // Returns the last value that the option was given.
  [[nodiscard]] std::string get(const std::string& name, const std::string& fallback = "") const {
    return has(name) ? values.at(name).back() : fallback;
  }
};

inline constexpr const char* kProgramSummary =
    "Finds the rules that a PostgreSQL database obeys, checks them, and repairs wrong cells";

const std::vector<Command>& get_commands();
// Returns nullptr if there is no such command.
const Command* find_command(const std::string& name);
// The options that every command takes, before or after its name.
const std::vector<Option>& get_connection_options();
const std::map<ExitStatus, std::string>& get_exit_status_meanings();

// Throws std::invalid_argument if the operands and options do not fit together.
void validate_request(const Request& request);
ConnectionOptions make_connection_options(const Request& request);

}  // namespace ree::cli
