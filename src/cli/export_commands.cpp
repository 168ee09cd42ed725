// The commands that write rule sets to files and read them back: export, import and report.
#include <filesystem>
#include <set>

#include "commands.h"
#include "output.h"
#include "report_page.h"
#include "sql_arguments.h"
#include "targets.h"

namespace ree::cli {
namespace {

// Returns the name and the content of a file for each rule.
Result export_rule_files(SqlArguments arguments, Connection& connection) {
  SqlArguments ruleset_arguments = arguments;
  ruleset_arguments.erase("format");
  arguments["rule_ids"] = "ARRAY[rule_id]";
  return connection.run("SELECT pg_catalog.concat('ree_', rule_id, CASE pg_catalog.lower(" +
                        (arguments.contains("format") ? arguments["format"] : "'json'") +
                        ") WHEN 'json' THEN '.json' WHEN 'graphviz' THEN '.gv' ELSE '.sql' END), " +
                        connection.format_call("ree_export", arguments) + " FROM " +
                        connection.format_call("ree_ruleset", ruleset_arguments));
}

// The names of `files` may have directories. Reports the files that an earlier export left in
// `test_directory`, which is relative to `directory` too.
void write_export_files(const std::filesystem::path& directory,
                        const std::vector<Result::Row>& files,
                        const std::filesystem::path& test_directory = {}) {
  std::filesystem::create_directories(directory / test_directory);
  std::set<std::string> stale_files;
  for (const auto& entry : std::filesystem::directory_iterator(directory / test_directory)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("ree_")) stale_files.insert(test_directory / name);
  }
  for (const Result::Row& file : files) {
    const std::filesystem::path path = directory / *file[0];
    std::filesystem::create_directories(path.parent_path());
    write_file(path, *file[1]);
    stale_files.erase(*file[0]);
  }
  for (const std::string& name : stale_files) {
    print_message(name + " is in the output directory, but is not part of this export");
  }
}

void export_dbt_project(const Request& request, const std::vector<std::string>& rulesets,
                        SqlArguments arguments, Connection& connection) {
  if (!request.has("split"))
    throw std::invalid_argument(
        "the format dbt_project needs --split with the project's directory");
  std::vector<std::string> literals;
  literals.reserve(rulesets.size());
  for (const std::string& ruleset : rulesets) literals.push_back(connection.quote_literal(ruleset));
  arguments.erase("format");
  arguments["rulesets"] = "ARRAY[" + join_strings(literals, ", ") + "]";
  const Result files =
      connection.run("SELECT * FROM " + connection.format_call("ree_export_dbt", arguments));
  write_export_files(request.get("split"), files.rows, "tests/ree");
}

std::string get_only_ruleset(const std::vector<std::string>& rulesets) {
  if (rulesets.size() == 1) return rulesets[0];
  throw std::invalid_argument("name one of these rule sets: " + join_strings(rulesets, ", "));
}

}  // namespace

ExitStatus run_export(const Request& request, Connection& connection) {
  const std::vector<std::string> rulesets = select_rulesets(request, connection);
  SqlArguments arguments = build_sql_arguments(request, connection);
  if (request.get("format", "") == "dbt_project") {
    export_dbt_project(request, rulesets, arguments, connection);
    return kSuccess;
  }
  if (request.has("models")) throw std::invalid_argument("--models needs the format dbt_project");
  if (!request.has("split")) {
    arguments["ruleset"] = connection.quote_literal(get_only_ruleset(rulesets));
    write_file(request.get("output", "-"),
               connection.run("SELECT " + connection.format_call("ree_export", arguments)).value());
    return kSuccess;
  }
  std::vector<Result::Row> files;
  for (const std::string& ruleset : rulesets) {
    arguments["ruleset"] = connection.quote_literal(ruleset);
    files.append_range(export_rule_files(arguments, connection).rows);
  }
  write_export_files(request.get("split"), files);
  return kSuccess;
}

ExitStatus run_import(const Request& request, Connection& connection) {
  std::vector<std::string> calls;
  calls.reserve(request.operands.size());
  for (const std::string& path : request.operands) {
    calls.push_back(
        format_request_call(request, connection, "ree_import", "document", read_file(path)));
  }
  for (const std::string& call : calls) {
    write_file("-", "Rules imported: " + connection.run("SELECT " + call).value() + "\n");
  }
  return kSuccess;
}

ExitStatus run_report(const Request& request, Connection& connection) {
  SqlArguments arguments = build_sql_arguments(request, connection);
  // A watch has two metrics for each column, and ree_errors costs far more than a check.
  arguments.try_emplace("max_rules", "1000");
  arguments.try_emplace("max_cells", "0");
  std::vector<std::string> reports;
  for (const std::string& ruleset : select_rulesets(request, connection)) {
    arguments["ruleset"] = connection.quote_literal(ruleset);
    reports.push_back(
        connection.run("SELECT " + connection.format_call("ree_report", arguments)).value());
  }
  write_file(request.get("output", "-"),
             render_report_page(to_valid_utf8("[" + join_strings(reports, ",") + "]")));
  return kSuccess;
}

}  // namespace ree::cli
