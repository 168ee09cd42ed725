#include "completion.h"

#include <cstdlib>

#include "command_table.h"

namespace ree::cli {
namespace {

// Seconds that a Tab key may wait for a connection, unless the user has set the variable.
constexpr const char* kCompletionConnectTimeout = "2";

std::vector<const Option*> list_valid_options(const Command* command) {
  std::vector<const Option*> options;
  if (command != nullptr) {
    for (const Option& option : command->options) options.push_back(&option);
  }
  for (const Option& option : get_connection_options()) options.push_back(&option);
  return options;
}

const Option* find_option(const Command* command, const std::string& flag) {
  for (const Option* option : list_valid_options(command)) {
    if (flag == option->get_flag() || flag == std::string{'-', option->short_flag}) return option;
  }
  return nullptr;
}

// Returns the length of "--flag=" or "-f" at the start of `word`, with the option, if it has a
// value.
std::pair<const Option*, std::size_t> find_attached_value(const Command* command,
                                                          const std::string& word) {
  const bool is_long = word.starts_with("--");
  const std::size_t flag_size = is_long ? word.find('=') : 2;
  if (flag_size >= word.size()) return {};
  const Option* option = find_option(command, word.substr(0, flag_size));
  if (option == nullptr || !option->takes_value()) return {};
  return {option, flag_size + (is_long ? 1 : 0)};
}

// Reads all but the last of `words` into `request`. Returns the option that awaits its value.
const Option* parse_previous_words(const std::vector<std::string>& words, Request& request) {
  const Option* pending = nullptr;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string& word = words[i];
    if (pending != nullptr) {
      request.values[pending->name].push_back(word);
      pending = nullptr;
    } else if (const Option* option = find_option(request.command, word)) {
      if (option->takes_value()) pending = option;
    } else if (const auto [attached, start] = find_attached_value(request.command, word);
               attached) {
      request.values[attached->name].push_back(word.substr(start));
    } else if (request.command == nullptr) {
      request.command = find_command(word);
    }
  }
  return pending;
}

std::string build_name_query(const std::string& value_name, const Connection& connection) {
  if (value_name.ends_with("RULESET")) {
    return "SELECT ruleset FROM " + connection.qualify_name("ree_rules");
  }
  const std::string schemas =
      "pg_catalog.pg_namespace n WHERE nspname !~ '^(pg_|information_schema$|ree_(store|dump)$)'";
  if (value_name == "SCHEMA") return "SELECT nspname::text FROM " + schemas;
  return "SELECT c.oid::pg_catalog.regclass::text FROM pg_catalog.pg_class c, " + schemas +
         " AND n.oid = relnamespace AND relkind IN ('r', 'p', 'm', 'v', 'f') AND NOT EXISTS "
         "(SELECT FROM pg_catalog.pg_depend WHERE objid = c.oid AND deptype = 'e')";
}

// Only names that need no quoting are offered, so the shell cannot interpret one.
std::vector<std::string> fetch_names(const Request& request, const std::string& value_name) {
  setenv("PGCONNECT_TIMEOUT", kCompletionConnectTimeout, 0);
  ConnectionOptions options = make_connection_options(request);
  options.never_ask_password = options.quiet = true;
  try {
    Connection connection(options);
    return connection
        .run("SELECT DISTINCT name FROM (" + build_name_query(value_name, connection) +
             ") AS names (name) WHERE name ~ '^[A-Za-z0-9_][A-Za-z0-9_.]*$' ORDER BY 1")
        .get_first_column();
  } catch (const std::exception&) {
    return {};  // An error message would garble the command line.
  }
}

}  // namespace

std::string complete_command_line(const std::vector<std::string>& words) {
  Request request;
  const Option* option = parse_previous_words(words, request);
  const std::string current = words.empty() ? "" : words.back();
  std::size_t value_start = 0;
  if (option == nullptr)
    std::tie(option, value_start) = find_attached_value(request.command, current);
  if (option != nullptr && option->kind == Option::Kind::kList) {
    value_start = std::max(value_start, current.rfind(',') + 1);
  }

  std::string lines;
  const auto offer = [&](const std::string& value, const std::string& description) {
    const std::string word = current.substr(0, value_start) + value;
    if (word.starts_with(current)) lines += word + "\t" + description + "\n";
  };
  if (option == nullptr && current.starts_with('-')) {
    for (const Option* valid : list_valid_options(request.command))
      offer(valid->get_flag(), valid->help);
    offer("--help", "Show the help");
    if (request.command == nullptr) offer("--version", "Show the version");
  } else if (option == nullptr && request.command == nullptr) {
    for (const Command& command : get_commands()) offer(command.name, command.summary);
  } else {
    const std::string& name =
        option != nullptr ? option->value_name : request.command->operand.value_name;
    if (name == "FILE") return ":files\n";
    if (name == "DIRECTORY") return ":directories\n";
    std::vector<std::string> values;
    if (option != nullptr) values = option->choices;
    if (name == "TABLE" || name == "SCHEMA" || name.ends_with("RULESET"))
      values = fetch_names(request, name);
    for (const std::string& value : values) offer(value, "");
  }
  return lines;
}

}  // namespace ree::cli
