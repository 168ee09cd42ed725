#include "postgres/entities/resolution_run.h"

#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

// Reports the inferred columns and cardinality, so that the user can override them.
void describe_comparisons(const Database& db, const match::MatchTask& task,
                          const match::Resolution& resolution) {
  if (resolution.lacks_identifying_column) {
    report_message(NOTICE, "no compared column identifies an entity, so no rows match",
                   "Rows that agree only in common names, categories, amounts and short numbers "
                   "may do so by chance.",
                   "Compare an address or a code, or give matching rules in argument \"ruleset\".");
  }
  Names compared;
  for (const auto& [left, right] : resolution.compared) {
    const std::string& a = db.column(left).sql_name;
    const std::string& b = db.column(right).sql_name;
    compared.push_back(a == b ? a : a + " with " + b);
  }
  const auto format_side = [](bool is_unique) { return std::string(is_unique ? "one" : "many"); };
  const std::string cardinality_detail =
      "Matches are taken to be " + format_side(resolution.cardinality.is_right_unique) + " to " +
      format_side(resolution.cardinality.is_left_unique) + ".";
  const bool is_inferred = !task.right.empty() && !task.cardinality && !resolution.pairs.empty();
  if (!compared.empty())
    report_message(NOTICE, "compared " + join_strings(compared, ", "),
                   is_inferred ? cardinality_detail : "");
}

}  // namespace

ResolutionRun::ResolutionRun(const Arguments& arguments, Output output, Job& job) {
  std::ignore = arguments.get_required("source");
  MatchRequest request = parse_match_request(arguments);
  request.reads_all_columns = output == Output::kGoldenRecords;
  if (arguments.has("ruleset")) {
    run_chase(arguments, request, output, job);
  } else {
    run_classifier(arguments, request, output, job);
  }
  if (resolution.truncated_entity_count == 0) return;
  report_message(NOTICE,
                 "not listing all the pairs of " +
                     std::to_string(resolution.truncated_entity_count) + " of the entities",
                 "An entity with over " + std::to_string(match::kMaxEntityPairs) +
                     " pairs lists each of its rows once, beside its first.");
}

std::optional<std::int64_t> ResolutionRun::get_rule_id(const match::ResolvedPair& pair) const {
  if (!chase_input_) return std::nullopt;
  return chase_input_->rules[pair.explanation - 1].id;
}

void ResolutionRun::run_classifier(const Arguments& arguments, MatchRequest request, Output output,
                                   Job& job) {
  if (arguments.has("known")) request.known = arguments.get_table("known");
  match::MatchTask& task = match_input_.emplace(request, job).task;
  if (const std::optional<bool> is_unique = arguments.get_flag("one_to_one")) {
    if (task.right.empty())
      reject_argument("one_to_one", *is_unique ? "true" : "false",
                      "It applies only to two different tables.");
    task.cardinality = {*is_unique, *is_unique};
  }
  const Database& db = data().db();
  resolution = output == Output::kPairs ? match::resolve(db, task, job)
                                        : match::resolve_entities(db, task, job);
  describe_comparisons(db, task, resolution);
  left_key = task.left_key;
  right_key = task.right_key;
}

void ResolutionRun::run_chase(const Arguments& arguments, const MatchRequest& request,
                              Output output, Job& job) {
  for (const std::string name : {"columns", "exclude_columns", "known", "one_to_one"}) {
    if (!arguments.has(name)) continue;
    throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                  "argument " + quote_for_message(name) + " cannot be combined with \"ruleset\"",
                  "With a rule set, its rules alone decide which rows match.");
  }
  const ChaseInput& input = chase_input_.emplace(arguments.get_required("ruleset"), request, job);
  left_key = input.task.keys[input.task.source];
  right_key = input.task.keys[input.task.other];
  if (output != Output::kPairs) {
    resolution.entities = match::chase_entities(data().db(), input.task, job);
    return;
  }
  resolution = match::chase_pairs(data().db(), input.task, job);
  for (const StoredRule& rule : input.rules) resolution.explanations.push_back(rule.text);
}

}  // namespace ree::pg
