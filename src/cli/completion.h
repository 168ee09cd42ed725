// Completes a command line from the command table and the database. The scripts in completion/ pass
// the shell's words to "ree --complete", so they have no knowledge of commands or options.
#pragma once

#include <string>
#include <vector>

namespace ree::cli {

// `words` follow the program's name, and the last is the one to complete, which may be empty.
// Returns a line "word<TAB>description" for each candidate. The single line ":files" or
// ":directories" leaves the completion to the shell.
std::string complete_command_line(const std::vector<std::string>& words);

}  // namespace ree::cli
