// Renders the command table as the text of --help and as a manual page.
#pragma once

#include <string>

#include "command_table.h"

namespace ree::cli {

// A null `command` means the program itself.
std::string format_help(const Command* command);

// Returns ree(1) in roff with the man macros.
std::string format_manual_page();

}  // namespace ree::cli
