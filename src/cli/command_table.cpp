#include "command_table.h"

#include <algorithm>

#include "commands.h"
#include "text.h"

namespace ree::cli {
namespace {

using Kind = Option::Kind;
using Scope = Option::Scope;
using Count = Operand::Count;

Option make_flag(const std::string& name, const std::string& help, char short_flag = 0) {
  return {.name = name, .kind = Kind::kTrue, .help = help, .short_flag = short_flag};
}

Option make_value(const std::string& name, const std::string& value_name, const std::string& help,
                  char short_flag = 0) {
  return {.name = name, .value_name = value_name, .help = help, .short_flag = short_flag};
}

Option make_sql_value(const std::string& name, const std::string& value_name,
                      const std::string& help, Scope scope = Scope::kAny) {
  return {.name = name,
          .value_name = value_name,
          .help = help,
          .is_sql_argument = true,
          .scope = scope};
}

Option make_sql_list(const std::string& name, const std::string& value_name,
                     const std::string& help, Scope scope = Scope::kWithoutSchema) {
  Option option = make_sql_value(name, value_name, help, scope);
  option.kind = Kind::kList;
  return option;
}

Option make_sql_flag(const std::string& name, Kind kind, const std::string& help,
                     Scope scope = Scope::kAny) {
  return {.name = name, .kind = kind, .help = help, .is_sql_argument = true, .scope = scope};
}

Option add_choices(Option option, std::vector<std::string> choices) {
  option.choices = std::move(choices);
  return option;
}

Option add_conflicts(Option option, std::vector<std::string> conflicts) {
  option.conflicts = std::move(conflicts);
  return option;
}

Option add_short_flag(Option option, char short_flag) {
  option.short_flag = short_flag;
  return option;
}

// The options and operands that several commands share.
struct SharedArguments {
  Operand tables{"TABLE", Count::kOneOrMoreOrSchema, "Tables or views, each taken by itself"};
  Operand rulesets{"RULESET", Count::kAny,
                   "Rule sets, or the tables that name them [all of yours]"};
  Operand rules{"RULE_ID|RULESET", Count::kOneOrMoreOrSchema, "Rules, or whole rule sets"};

  Option table_schema = make_value("schema", "SCHEMA", "Take every table of this schema", 'n');
  Option ruleset_schema =
      make_value("schema", "SCHEMA", "Take your rule sets on the tables of this schema", 'n');
  Option related = make_sql_list("related", "TABLE", "Further tables that rules may use");
  Option columns = make_sql_list("columns", "COLUMN", "Use only these columns");
  Option excluded = make_sql_list("exclude_columns", "COLUMN", "Leave these columns out");
  Option accepted = make_sql_flag("only_accepted", Kind::kTrue, "Use only accepted rules");
  Option recent = make_sql_value("recent", "CONDITION",
                                 "Check only these rows, as in 'day > current_date - 2'");
  Option max_drop =
      make_sql_value("max_drop", "FRACTION", "Share of its rows that a rule may lose [0.1]");
  Option kind = make_value("kind", "KIND", "Only the rules of this kind, such as arithmetic");
  Option exact = make_flag("exact", "Only the rules that had no violation when they were saved");
  Option exit_code = make_flag("exit_code", "Exit with status 1 if anything is found");
  Option output = make_value("output", "FILE", "Write to this file", 'o');

  [[nodiscard]] std::vector<Option> add_row_options(std::vector<Option> options) const {
    options.insert(options.end(),
                   {add_conflicts(make_flag("brief", "Print the short form [on a terminal]", 'b'),
                                  {"full", "csv", "json"}),
                    add_conflicts(make_flag("full", "Print the long form [in a pipe or a file]"),
                                  {"csv", "json"}),
                    add_conflicts(make_flag("csv", "Print all columns as CSV"), {"json"}),
                    make_flag("json", "Print all columns as JSON"), output});
    return options;
  }
};

std::vector<Command> build_rule_commands(const SharedArguments& shared) {
  const std::string group = "Find and choose rules";
  constexpr Scope kNamed = Scope::kWithoutSchema;
  return {
      {"discover", group, "Find the rules that tables obey, and save them",
       "Each table gets a rule set of its name. With --schema, rules also follow the foreign keys "
       "between the tables.",
       "ree discover orders --related customers,products", shared.tables,
       shared.add_row_options(
           {shared.table_schema,
            shared.related,
            shared.columns,
            shared.excluded,
            make_sql_list("joins", "JOIN", "Joins beside the foreign keys, as in 'a.x = b.y'"),
            make_sql_list("consequences", "COLUMN",
                          "Columns or predicates that rules may conclude"),
            make_sql_list("preconditions", "COLUMN", "Columns or predicates that rules may assume"),
            make_sql_list("predicates", "KIND", "Kinds of rule and of predicate [default]",
                          Scope::kAny),
            make_sql_value("min_support", "N", "Minimum pairs of rows, as a count or a fraction",
                           kNamed),
            make_sql_value("min_rows", "N", "Minimum rows, as a count or a fraction", kNamed),
            make_sql_value("min_confidence", "FRACTION", "Minimum confidence [0.9]"),
            make_sql_value("max_predicates", "N", "Maximum predicates in a precondition [3]"),
            make_sql_value("max_variables", "N", "Maximum variables in a rule", kNamed),
            make_sql_value("max_rules", "N", "Maximum number of rules for a table"),
            add_choices(make_sql_value("sampling", "METHOD", "How to sample", kNamed),
                        {"auto", "none", "groups", "walk", "bfs", "uniform"}),
            make_sql_value("sample_ratio", "FRACTION", "Share of the rows in a sample", kNamed),
            make_sql_value("rounds", "N", "Number of samples", kNamed),
            make_sql_value("recall", "FRACTION", "Recall for sampling to aim for", kNamed),
            add_choices(make_sql_value("pruning", "METHOD", "How to prune", kNamed),
                        {"auto", "none", "glance", "probe", "dqn"}),
            make_sql_flag("reduce", Kind::kFalse,
                          "Keep rules that hold by chance or follow from others", kNamed),
            make_sql_flag("expand", Kind::kTrue, "Print a row for each pattern", kNamed),
            make_sql_value("ruleset", "RULESET", "Rule set to replace [the table's name]",
                           Scope::kOneOperand),
            make_sql_flag("save", Kind::kFalse, "Write nothing to the catalog"),
            make_sql_value("time_limit", "INTERVAL", "Stop with the rules so far, as in 30s"),
            make_sql_value("seed", "N", "Seed for sampling and pruning")}),
       run_discover},
      {"rules", group, "List saved rules with their ids",
       "The counts are those from when a rule was saved. No table is read.",
       "ree rules orders --kind arithmetic", shared.rulesets,
       shared.add_row_options({shared.ruleset_schema, shared.kind, shared.exact,
                               add_choices(make_value("status", "STATUS", "Only these rules"),
                                           {"discovered", "accepted", "rejected"})}),
       run_rules},
      {"review",
       group,
       "Step through rules or failures, with one key for each decision",
       "Shows each rule that is neither accepted nor rejected, with a sentence and example rows. A "
       "decision is saved at once, so a later review continues with the rest. It needs a terminal.",
       "ree review --failures",
       {"RULE_ID|RULESET", Count::kAny, "Rules, or whole rule sets [all of yours]"},
       {shared.ruleset_schema,
        add_conflicts(
            make_flag("failures",
                      "Review the checks that fail now: fix, acknowledge or reject each", 'f'),
            {"kind", "exact"}),
        shared.recent, shared.max_drop, shared.kind, shared.exact},
       run_review},
      {"accept",
       group,
       "Confirm rules, so that repair may apply them",
       "Their present violations become known, and no longer fail a check. Of a whole rule set, it "
       "takes the undecided rules, without the load metrics.",
       "ree accept 12 15",
       shared.rules,
       {shared.ruleset_schema, shared.kind, shared.exact},
       run_accept},
      {"reject",
       group,
       "Keep rules out of checks and of later discoveries",
       "Of a whole rule set, it takes the undecided rules. To use a rule again, accept its id.",
       "ree reject orders --kind range",
       shared.rules,
       {shared.ruleset_schema, shared.kind, shared.exact},
       run_reject},
      {"add",
       group,
       "Save a rule of your own, as accepted",
       "A rule names its table, a precondition if it has one, and a consequence, in SQL.",
       "ree add 'orders: shipped_on IS NOT NULL -> quantity > 0'",
       {"RULE", Count::kOne, "The text of the rule"},
       {make_sql_value("ruleset", "RULESET", "Rule set that gets it [the table's name]"),
        make_sql_value("note", "TEXT", "A note to keep with it"),
        make_sql_value("tolerance", "N", "New violating rows that pass, as a count or a fraction")},
       run_add}};
}

std::vector<Command> build_check_commands(const SharedArguments& shared) {
  const std::string group = "Check each load";
  return {
      {"watch", group, "Choose and backtest the checks of tables",
       "Saves rules and load metrics for check to run. The tables as they stand count as normal.",
       "ree watch --schema public --schedule '0 3 * * *'", shared.tables,
       shared.add_row_options(
           {shared.table_schema, shared.related,
            make_sql_value("ruleset", "RULESET", "Rule set that gets the checks [the table's name]",
                           Scope::kOneOperand),
            make_sql_value("arrival", "COLUMN", "Column that orders the loads [detected]",
                           Scope::kWithoutSchema),
            make_sql_value("schedule", "CRON", "Also check on this schedule, with pg_cron"),
            make_sql_value("false_alarm_rate", "FRACTION",
                           "Probability that an ordinary load fails [0.02]")}),
       run_watch},
      {"check", group, "Check the data against saved rules; exit with 1 if any fails",
       "A failure repeats until the data is corrected or the failure is acknowledged. The short "
       "form lists only the failures.",
       "ree check --junit results.xml", shared.rulesets,
       shared.add_row_options(
           {shared.ruleset_schema, shared.accepted, shared.recent, shared.max_drop,
            make_sql_flag("save", Kind::kFalse, "Write no history, and notify no one"),
            make_sql_value("channel", "NAME", "Channel to notify of failures [ree]"),
            make_value("junit", "FILE", "Also write JUnit XML; with -, print only that")}),
       run_check},
      {"violations",
       group,
       "List the rows that break rules",
       "The rows to blame come first, and among them the new ones.",
       "ree violations 41 --max-rows 20",
       {"RULE_ID", Count::kOneOrMore, "Rules"},
       shared.add_row_options(
           {make_sql_value("max_rows", "N", "Maximum rows for a rule [all; 20 in the short form]"),
            shared.exit_code}),
       run_violations},
      {"acknowledge",
       group,
       "Take the present data as normal, which ends a failure",
       "Later checks fail only on further violations.",
       "ree acknowledge orders",
       shared.rules,
       {shared.ruleset_schema},
       run_acknowledge}};
}

std::vector<Command> build_cleaning_commands(const SharedArguments& shared) {
  const std::string group = "Clean the data";
  return {
      {"errors", group, "List the cells that are probably wrong",
       "It needs no saved rule, and changes nothing.", "ree errors customers --json >cells.json",
       shared.tables,
       shared.add_row_options({shared.table_schema,
                               make_sql_value("ruleset", "RULESET", "Judge by this rule set alone",
                                              Scope::kWithoutSchema),
                               shared.related, shared.columns, shared.excluded,
                               make_sql_value("min_probability", "FRACTION",
                                              "Minimum probability that a cell is wrong [0.6]"),
                               shared.exit_code}),
       run_errors},
      {"repair", group, "Show the corrections of wrong cells, or make them with --apply",
       "It corrects the cells that break accepted rules, or those in --cells. Without --apply it "
       "changes nothing. Each table is one transaction, and gets an id for undo.",
       "ree repair customers --apply", shared.tables,
       shared.add_row_options(
           {make_value("schema", "SCHEMA",
                       "Take the tables of this schema that have accepted rules", 'n'),
            make_sql_flag("apply", Kind::kTrue, "Change the tables"),
            make_sql_value("ruleset", "RULESET", "Use only the accepted rules of this set",
                           Scope::kWithoutSchema),
            {.name = "cells",
             .value_name = "FILE",
             .help = "Correct these cells, as from errors --json; - reads standard input",
             .scope = Scope::kOneOperand,
             .conflicts = {"ruleset", "min_probability"}},
            make_sql_list("fill_nulls", "COLUMN", "Columns in which a NULL may be filled"),
            make_sql_list("columns", "COLUMN", "Change only these columns"),
            make_sql_list("exclude_columns", "COLUMN", "Never change these columns"),
            make_sql_value("min_probability", "FRACTION",
                           "Minimum probability that a cell is wrong [0.9]"),
            make_sql_value("max_changes", "N", "Refuse to change more cells of a table [1000]"),
            shared.exit_code}),
       run_repair},
      {"undo",
       group,
       "Take repairs back, or list those that can be",
       "Restores the old values, the latest repair first. It skips a cell that has changed since, "
       "and then exits with status 1.",
       "ree undo 3",
       {"REPAIR_ID", Count::kAny, "Repairs [none: list them]"},
       shared.add_row_options({}),
       run_undo},
      {"resolve", group, "Find the rows that stand for the same thing",
       "Lists the pairs of duplicates within each table, or the matches with --other. It changes "
       "no table.",
       "ree resolve customers --other leads", shared.tables,
       shared.add_row_options(
           {shared.table_schema,
            add_conflicts(
                make_sql_value("other", "TABLE", "Match the rows with those of this table",
                               Scope::kWithoutSchema),
                {"entities", "golden"}),
            add_conflicts(make_flag("entities", "List each row with its lasting entity id"),
                          {"golden"}),
            make_flag("golden", "List one merged record for each entity"),
            make_sql_flag("save", Kind::kFalse, "With --entities or --golden, store no entity id"),
            shared.columns, shared.excluded,
            make_sql_value("known", "TABLE", "Table of pairs whose answer is known",
                           Scope::kOneOperand),
            add_conflicts(make_sql_value("one_to_one", "BOOLEAN",
                                         "Whether a row has one partner at most [inferred]"),
                          {"entities", "golden"}),
            make_sql_value("ruleset", "RULESET", "Match by the accepted rules of this set",
                           Scope::kWithoutSchema),
            shared.exit_code}),
       run_resolve}};
}

std::vector<Command> build_export_commands(const SharedArguments& shared) {
  const std::string group = "Share the results";
  return {{"report",
           group,
           "Write one HTML page about rule sets",
           "The page loads nothing, and holds values from the tables.",
           "ree report -o report.html",
           shared.rulesets,
           {shared.ruleset_schema, shared.accepted,
            make_sql_value("max_rules", "N", "Maximum checks to show for a rule set [1000]"),
            make_sql_value("max_examples", "N", "Maximum violating rows to show for a rule [3]"),
            make_sql_value("max_cells", "N", "Also list this many suspect cells of each table [0]"),
            shared.output},
           run_report},
          {"export",
           group,
           "Write rule sets for another tool or database",
           "The format json is the one that import reads. For dbt_project, --split names the "
           "directory of the dbt project.",
           "ree export orders -f constraints",
           shared.rulesets,
           {shared.ruleset_schema,
            add_short_flag(
                add_choices(make_sql_value("format", "FORMAT", "Output format [json]"),
                            {"json", "sql", "constraints", "dbt_project", "dbt", "graphviz"}),
                'f'),
            shared.accepted,
            make_sql_list("models", "NAME",
                          "For dbt_project: tables or schemas to refer to by ref()", Scope::kAny),
            shared.output,
            add_conflicts(
                make_value("split", "DIRECTORY", "Write a file for each rule into this directory"),
                {"output"})},
           run_export},
          {"import",
           group,
           "Save the rule sets of JSON files",
           "Each file is one transaction.",
           "ree import orders.json --replace",
           {"FILE", Count::kOneOrMore, "Files that export wrote; - reads standard input"},
           {make_sql_value("ruleset", "RULESET", "Name of the rule set [that in the file]",
                           Scope::kOneOperand),
            make_sql_flag("replace", Kind::kTrue, "Replace your rule set of that name"),
            make_sql_value("schema", "SCHEMA", "Take all the tables from this schema"),
            make_sql_flag("recount", Kind::kTrue,
                          "Count the rules anew, and take their violations as known")},
           run_import}};
}

void validate_option(const Option& option, const Request& request, bool selects_schema) {
  const std::string flag = option.get_flag();
  if (option.scope != Scope::kAny && selects_schema) {
    throw std::invalid_argument(flag + " cannot be given with --schema");
  }
  if (option.scope == Scope::kOneOperand && request.operands.size() > 1) {
    throw std::invalid_argument(flag + " takes only one " + request.command->operand.value_name);
  }
  for (const Option& other : request.command->options) {
    if (request.has(other.name) && std::ranges::contains(option.conflicts, other.name)) {
      throw std::invalid_argument(flag + " cannot be given with " + other.get_flag());
    }
  }
}

}  // namespace

std::string Option::get_flag() const {
  return (kind == Kind::kFalse ? "--no-" : "--") + replace_all(name, "_", "-");
}

std::string Option::get_description() const {
  return choices.empty() ? help : help + ": " + join_strings(choices, ", ");
}

const std::vector<Command>& get_commands() {
  static const std::vector<Command> commands = [] {
    const SharedArguments shared;
    std::vector<Command> all;
    for (const auto build : {build_rule_commands, build_check_commands, build_cleaning_commands,
                             build_export_commands}) {
      for (Command& command : build(shared)) all.push_back(std::move(command));
    }
    return all;
  }();
  return commands;
}

const Command* find_command(const std::string& name) {
  for (const Command& command : get_commands()) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

const std::vector<Option>& get_connection_options() {
  static const std::vector<Option> options = {
      make_value("dbname", "DATABASE", "Database, connection string or URI", 'd'),
      make_value("host", "HOST", "Host or socket directory", 'h'),
      make_value("port", "PORT", "Port", 'p'),
      make_value("username", "ROLE", "Role", 'U'),
      make_flag("no_password", "Never ask for a password", 'w'),
      make_flag("password", "Always ask for a password", 'W'),
      make_flag("quiet", "Show no progress, notices or hints", 'q')};
  return options;
}

const std::map<ExitStatus, std::string>& get_exit_status_meanings() {
  static const std::map<ExitStatus, std::string> meanings = {
      {kSuccess, "Success"},
      {kDataFailure, "A check failed, undo skipped a cell, or --exit-code found something"},
      {kError, "An error in the arguments, the connection or the server, even for one table"},
      {kInterrupted, "Cancelled by Ctrl-C or SIGTERM"}};
  return meanings;
}

void validate_request(const Request& request) {
  const Command& command = *request.command;
  bool selects_schema = false;
  for (const Option& option : command.options) {
    selects_schema |= option.name == "schema" && !option.is_sql_argument && request.has("schema");
  }
  const std::string& operand = command.operand.value_name;
  if (selects_schema && !request.operands.empty()) {
    throw std::invalid_argument("give either " + operand + " or --schema");
  }
  if (request.operands.empty() && !selects_schema && command.operand.count != Count::kAny) {
    throw std::invalid_argument(
        operand + (command.operand.count == Count::kOneOrMoreOrSchema ? " or --schema" : "") +
        " is required");
  }
  if (request.operands.size() > 1 && command.operand.count == Count::kOne) {
    throw std::invalid_argument("give one " + operand + ", in quotes");
  }
  for (const Option& option : command.options) {
    if (request.has(option.name)) validate_option(option, request, selects_schema);
  }
}

ConnectionOptions make_connection_options(const Request& request) {
  return {.database = request.get("dbname"),
          .host = request.get("host"),
          .port = request.get("port"),
          .user = request.get("username"),
          .never_ask_password = request.has("no_password"),
          .ask_password = request.has("password"),
          .quiet = request.has("quiet")};
}

}  // namespace ree::cli
