// Translates between the options of a command and the arguments of its SQL function.
#pragma once

#include <map>
#include <string>

#include "command_table.h"

namespace ree::cli {

// SQL expressions by argument name.
using SqlArguments = std::map<std::string, std::string>;

// Returns a literal for each given option that has Option::is_sql_argument.
SqlArguments build_sql_arguments(const Request& request, const Connection& connection);

// Returns a call of `function` with those literals, and with the text `value` as argument `name`.
std::string format_request_call(const Request& request, const Connection& connection,
                                const std::string& function, const std::string& name,
                                const std::string& value);

// Rewrites the HINT of a server message in the client's terms: "apply => true" becomes "--apply".
std::string translate_server_message(const Command& command, std::string message);

}  // namespace ree::cli
