// The entry point of the command-line client `ree`: parses the options and runs one command.
#include <CLI/CLI.hpp>

#include "command_table.h"
#include "completion.h"
#include "help.h"
#include "output.h"
#include "sql_arguments.h"

namespace ree::cli {
namespace {

void add_options(CLI::App& parser, const std::vector<Option>& options, Request& request) {
  for (const Option& option : options) {
    std::string flags = option.get_flag();
    if (option.short_flag != 0) flags += {',', '-', option.short_flag};
    const auto store_value = [&](const std::string& value) {
      request.values[option.name].push_back(value);
    };
    if (option.takes_value()) {
      parser.add_option(flags)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->each(store_value);
    } else {
      parser.add_flag_callback(flags, [store_value] { store_value(""); });
    }
  }
}

// Returns false if it has printed the help or the version, so that no command is to run.
bool parse_request(int argc, char** argv, Request& request) {
  CLI::App program("", "ree");
  program.set_help_flag("-?,--help");
  program.set_version_flag("-V,--version", "");
  program.require_subcommand(0, 1);
  add_options(program, get_connection_options(), request);
  for (const Command& command : get_commands()) {
    CLI::App& parser = *program.add_subcommand(command.name);
    parser.preparse_callback([&](std::size_t) { request.command = &command; });
    parser.add_option("operands", request.operands);
    add_options(parser, command.options, request);
    add_options(parser, get_connection_options(), request);
  }
  try {
    program.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    write_file("-", format_help(request.command));
    return false;
  } catch (const CLI::CallForVersion&) {
    write_file("-", "ree " REE_VERSION "\n");
    return false;
  } catch (const CLI::ParseError& error) {
    const std::vector<std::string> unknown = program.remaining();
    if (request.command == nullptr && !unknown.empty() && !unknown[0].starts_with('-')) {
      throw std::invalid_argument("there is no command \"" + unknown[0] + "\"");
    }
    throw std::invalid_argument(error.what());
  }
  if (request.command == nullptr) throw std::invalid_argument("a command is required");
  validate_request(request);
  return true;
}

ExitStatus run_client(int argc, char** argv, Request& request) {
  // These two serve the completion scripts and the build.
  const std::string_view first_argument = argc > 1 ? argv[1] : "";
  if (first_argument == "--complete" || first_argument == "--manual") {
    write_file("-", first_argument == "--manual" ? format_manual_page()
                                                 : complete_command_line({argv + 2, argv + argc}));
    return kSuccess;
  }
  if (argc == 1) {
    std::cerr << format_help(nullptr);
    return kError;
  }
  if (!parse_request(argc, argv, request)) return kSuccess;
  // A command that changes the database must not then fail for lack of a file.
  for (const char* option : {"output", "junit"}) require_writable_file(request.get(option, "-"));
  ConnectionOptions options = make_connection_options(request);
  options.rewrite_message = [&](std::string message) {
    return translate_server_message(*request.command, std::move(message));
  };
  Connection connection(options);
  return request.command->run(request, connection);
}

}  // namespace
}  // namespace ree::cli

int main(int argc, char** argv) {
  ree::cli::Request request;
  try {
    return ree::cli::run_client(argc, argv, request);
  } catch (const ree::cli::Interrupted& error) {
    ree::cli::print_message(error.what());
    return ree::cli::kInterrupted;
  } catch (const std::invalid_argument& error) {
    const std::string command = request.command != nullptr ? request.command->name + " " : "";
    ree::cli::print_message(std::string(error.what()) + "\nHINT:  See \"ree " + command +
                            "--help\".");
  } catch (const std::exception& error) {
    ree::cli::print_message(error.what());
  }
  return ree::cli::kError;
}
