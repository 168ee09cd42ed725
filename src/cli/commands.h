// The functions that run the commands of command_table.h. Each only runs SQL and prints the result.
#pragma once

#include "command_table.h"

namespace ree::cli {

// rule_commands.cpp
ExitStatus run_discover(const Request& request, Connection& connection);
ExitStatus run_watch(const Request& request, Connection& connection);
ExitStatus run_rules(const Request& request, Connection& connection);
ExitStatus run_add(const Request& request, Connection& connection);
ExitStatus run_accept(const Request& request, Connection& connection);
ExitStatus run_reject(const Request& request, Connection& connection);

// check_commands.cpp
ExitStatus run_check(const Request& request, Connection& connection);
ExitStatus run_violations(const Request& request, Connection& connection);
ExitStatus run_acknowledge(const Request& request, Connection& connection);

// review_command.cpp
ExitStatus run_review(const Request& request, Connection& connection);

// cleaning_commands.cpp
ExitStatus run_errors(const Request& request, Connection& connection);
ExitStatus run_repair(const Request& request, Connection& connection);
ExitStatus run_undo(const Request& request, Connection& connection);
ExitStatus run_resolve(const Request& request, Connection& connection);

// export_commands.cpp
ExitStatus run_export(const Request& request, Connection& connection);
ExitStatus run_import(const Request& request, Connection& connection);
ExitStatus run_report(const Request& request, Connection& connection);

}  // namespace ree::cli
