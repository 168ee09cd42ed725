#include "sql_arguments.h"

#include <cctype>

#include "text.h"

namespace ree::cli {
namespace {

// Splits at the commas that are outside quotes and parentheses.
std::vector<std::string> split_list_items(const std::vector<std::string>& values) {
  std::vector<std::string> items;
  for (const std::string& value : values) {
    items.emplace_back();
    char quote = 0;
    int depth = 0;
    for (const char c : value) {
      if (quote != 0) {
        if (c == quote) quote = 0;
      } else if (c == '\'' || c == '"') {
        quote = c;
      } else if (c == '(' || c == ')') {
        depth += c == '(' ? 1 : -1;
      } else if (c == ',' && depth == 0) {
        items.emplace_back();
        continue;
      }
      items.back() += c;
    }
  }
  return items;
}

// The literal is untyped, so that the server parses it as the array type of the argument.
std::string format_array_literal(const std::vector<std::string>& values,
                                 const Connection& connection) {
  std::vector<std::string> elements;
  for (std::string item : split_list_items(values)) {
    item.erase(item.find_last_not_of(' ') + 1).erase(0, item.find_first_not_of(' '));
    elements.push_back('"' + replace_all(replace_all(item, "\\", "\\\\"), "\"", "\\\"") + '"');
  }
  return connection.quote_literal("{" + join_strings(elements, ",") + "}");
}

// Replaces `from` where it is neither part of a longer name nor the start of a call.
std::string replace_word(std::string text, const std::string& from, const std::string& to) {
  const auto continues_name = [&](std::size_t index) {
    const auto c = static_cast<unsigned char>(text[index]);
    return std::isalnum(c) != 0 || c == '_' || c == '(' || c == '"';
  };
  for (std::size_t i = text.find(from, 1); i != std::string::npos; i = text.find(from, i + 1)) {
    if (continues_name(i - 1) || continues_name(i + from.size())) continue;
    text.replace(i, from.size(), to);
    i += to.size() - 1;
  }
  return text;
}

}  // namespace

SqlArguments build_sql_arguments(const Request& request, const Connection& connection) {
  SqlArguments arguments;
  for (const Option& option : request.command->options) {
    if (!option.is_sql_argument || !request.has(option.name)) continue;
    std::string& sql = arguments[option.name];
    switch (option.kind) {
      case Option::Kind::kValue:
        sql = connection.quote_literal(request.get(option.name));
        break;
      case Option::Kind::kList:
        sql = format_array_literal(request.values.at(option.name), connection);
        break;
      case Option::Kind::kTrue:
        sql = "true";
        break;
      case Option::Kind::kFalse:
        sql = "false";
        break;
    }
  }
  return arguments;
}

std::string format_request_call(const Request& request, const Connection& connection,
                                const std::string& function, const std::string& name,
                                const std::string& value) {
  SqlArguments arguments = build_sql_arguments(request, connection);
  arguments[name] = connection.quote_literal(value);
  return connection.format_call(function, arguments);
}

std::string translate_server_message(const Command& command, std::string message) {
  const std::size_t hint_start = message.find("\nHINT:");
  if (hint_start == std::string::npos) return message;
  std::string hint = message.substr(hint_start);
  for (const Option& option : command.options) {
    if (!option.takes_value()) {
      const char* value = option.kind == Option::Kind::kTrue ? " => true" : " => false";
      hint = replace_word(hint, option.name + value, option.get_flag());
      continue;
    }
    for (const std::string prefix : {"argument \"", "\""}) {
      hint = replace_all(hint, prefix + option.name + "\"", option.get_flag());
    }
    if (option.name.contains('_')) hint = replace_word(hint, option.name, option.get_flag());
  }
  for (const Command& other : get_commands()) {
    // A hint may tell the user to pass the function to other SQL, such as a pg_cron job.
    if (hint.contains("pass ree_" + other.name)) continue;
    hint = replace_word(hint, "ree_" + other.name, "\"ree " + other.name + "\"");
  }
  return message.erase(hint_start) + hint;
}

}  // namespace ree::cli
