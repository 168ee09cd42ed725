#include "postgres/repair/error_detection_run.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/exemptions.h"
#include "postgres/catalog/given_rule.h"
#include "postgres/catalog/rule_store.h"
#include "postgres/catalog/rulesets.h"
#include "postgres/checks/fingerprints.h"
#include "postgres/expressions/type_checker.h"
#include "postgres/parser/binding.h"
#include "postgres/repair/discovered_rules.h"
#include "postgres/repair/joined_expression.h"
#include "postgres/repair/row_key.h"
#include "postgres/repair/suggestions.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/settings.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/runtime/time_zone.h"
#include "postgres/scan/memory_estimate.h"
#include "postgres/types/sql_text.h"
#include "ree/evaluation/measure.h"

namespace ree::pg {
namespace {

using RuleUse = clean::KnownRule::Use;

// Each partition takes a scan of the table. One that does not fit is halved, up to four times.
constexpr double kMaxPartitionCount = 256;
constexpr std::uint64_t kMaxPartitionSplit = 16;

// Another role's status of a rule counts only if the caller names that role's rule set.
constexpr const char* kSelectRulesOfSource = R"(
  SELECT rule_id FROM ree_store.rules
  WHERE (rule_id = ANY ($3) OR owner = $1 AND ($4 OR status = 'rejected'))
    AND origin <> 'metric' AND ree_store.get_table_name(reads, tables[1]) = $2
  ORDER BY rule_id)";

struct PlannedRule {
  StoredRule stored;
  RuleUse use;
};

bool is_evidence(RuleUse use) { return use == RuleUse::kAccepted || use == RuleUse::kEvidence; }

// Returns false, with a warning, if `step` fails: a rule that no longer binds must not stop the
// rest.
bool try_rule_step(const PlannedRule& rule, const std::function<void()>& step) {
  const std::optional<Failure> failure = run_in_subtransaction(step);
  if (failure && is_evidence(rule.use)) {
    report_message(WARNING,
                   "skipping rule " + std::to_string(rule.stored.id) + ": " + failure->what());
  }
  return !failure;
}

clean::KnownRule bind_known_rule(const PlannedRule& planned, Dataset& dataset) {
  clean::KnownRule known{bind_rule(planned.stored.rule, dataset), planned.use};
  if (planned.stored.exemptions.empty()) return known;
  std::vector<bool> exempt = find_exempt_rows(planned.stored, dataset);
  known.without_exempt = apply_row_filter(known.rule, add_row_filter(exempt, dataset));
  if (get_subject_table(planned.stored.rule, dataset.plan()) == kSource)
    known.exempt = std::move(exempt);
  return known;
}

// Whether the plan reads all the source's columns that the rule mentions.
bool is_within_plan(const RuleTree& rule, const ReadPlan& plan) {
  return std::ranges::none_of(rule.get_column_names(Var(0)), [&](const std::string& name) {
    return plan.info(kSource).find(name) != nullptr &&
           !plan.entries()[kSource].columns.contains(name);
  });
}

bool reads_all_columns(const ReadPlan& plan, const RuleTree& rule) {
  for (Var var; var < rule.variables.size(); ++var) {
    const auto entry = std::ranges::find_if(plan.entries(), [&](const ReadPlan::Entry& own) {
      return own.info.schema == rule.variables[var].schema &&
             own.info.name == rule.variables[var].table;
    });
    if (entry == plan.entries().end() ||
        !std::ranges::includes(entry->columns, rule.get_column_names(var))) {
      return false;
    }
  }
  return true;
}

// Whether the search could find a saved rule that is no evidence, so that its id, its exceptions or
// its rejection apply. Such a rule must not make the call read more than it would.
bool may_be_found(const StoredRule& stored, RuleUse use, const ReadPlan& plan) {
  return !stored.exemptions.empty() || (reads_all_columns(plan, stored.rule) &&
                                        (use == RuleUse::kRejected || !stored.rule.has_model()));
}

// Whether the rule equates columns of two tables, wherever they are joined.
bool is_lookup(const RuleTree& rule) {
  if (!is_equijoin(rule.consequence) || !std::ranges::all_of(rule.precondition, is_equijoin))
    return false;
  const std::vector<ast::Column> sides = get_columns(rule.consequence);
  const RuleVariable& left = rule.variables[sides[0].var];
  const RuleVariable& right = rule.variables[sides[1].var];
  return left.schema != right.schema || left.table != right.table;
}

// Adds the usable rules to `plan`. `constraints` receives those that each suggestion must satisfy.
std::vector<PlannedRule> plan_saved_rules(const Arguments& arguments,
                                          ErrorDetectionRun::Rules rules, ReadPlan& plan,
                                          std::vector<StoredRule>& constraints) {
  std::optional<std::string> ruleset = arguments.get_text("ruleset");
  if (ruleset) ruleset = resolve_ruleset_name(*ruleset);
  const std::vector<std::int64_t> in_set =
      ruleset ? get_ruleset_rule_ids(*ruleset) : std::vector<std::int64_t>();
  const TableInfo source = plan.info(kSource);
  std::vector<PlannedRule> planned;
  for (StoredRule& stored : load_rules(get_first_column_ids(run_catalog_query(
           kSelectRulesOfSource, {get_caller_key(), source.qualified_name(), in_set, !ruleset})))) {
    RuleUse use = ruleset ? RuleUse::kEvidence : RuleUse::kLabel;
    if (stored.status == "accepted") use = RuleUse::kAccepted;
    if (stored.status == "rejected") use = RuleUse::kRejected;
    if (rules == ErrorDetectionRun::Rules::kAccepted && use != RuleUse::kAccepted &&
        use != RuleUse::kRejected)
      continue;
    if (!is_within_plan(stored.rule, plan) ||
        !(is_evidence(use) || may_be_found(stored, use, plan)))
      continue;
    // A bad load can hide a lookup from the search, or look like its true exceptions. One that had
    // no violation when it was saved is known to have none.
    if (use != RuleUse::kRejected && stored.counts.violations == 0 && is_lookup(stored.rule) &&
        (ruleset || reads_all_columns(plan, stored.rule))) {
      use = RuleUse::kAccepted;
    }
    PlannedRule rule{std::move(stored), use};
    if (!try_rule_step(rule, [&] { plan_saved_rule(rule.stored, plan); })) continue;
    if (use == RuleUse::kAccepted && is_row_constraint(rule.stored.rule))
      constraints.push_back(rule.stored);
    planned.push_back(std::move(rule));
  }

  const bool has_evidence = std::ranges::any_of(planned, [&](const PlannedRule& rule) {
    return is_evidence(rule.use) &&
           (rules != ErrorDetectionRun::Rules::kAccepted || !rule.stored.rule.is_key());
  });
  if (!has_evidence && rules == ErrorDetectionRun::Rules::kAccepted) {
    std::string detail = ruleset ? "No usable rule about it in rule set " +
                                       quote_for_message(*ruleset) + " is accepted."
                                 : "None of your usable rules about it is accepted.";
    if (std::ranges::contains(planned, RuleUse::kAccepted, &PlannedRule::use))
      detail = "Its accepted rules are UNIQUE or REFERENCES, which name no cell to change.";
    throw Failure(
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        "no accepted rule can repair table " + quote_for_message(source.name), detail,
        "Accept rules with ree_accept, or pass rows of ree_errors in argument \"cells\".");
  }
  if (!has_evidence && ruleset) {
    report_message(NOTICE, "rule set " + quote_for_message(*ruleset) +
                               " has no usable rule about table " + quote_for_message(source.name));
  }
  return planned;
}

// Returns the key's columns, which it adds to `plan`.
std::vector<std::string> plan_row_key(ReadPlan& plan) {
  if (plan.add_primary_key(kSource)) return plan.info(kSource).primary_key;
  if (!plan.info(kSource).primary_key.empty()) return {};
  std::vector<std::string> key = find_row_key(plan.info(kSource));
  for (const std::string& column : key) plan.add_column(kSource, column);
  return key;
}

// Returns the saved rules of constraint form, and the discovered ones.
std::vector<clean::Constraint> build_constraints(const std::vector<PlannedRule>& planned,
                                                 const DiscoveredRules* discovered, bool is_repair,
                                                 ConstraintBuilder builder) {
  std::vector<StoredRule> saved;
  for (const PlannedRule& rule : planned) {
    saved.push_back(rule.stored);
    if (!is_evidence(rule.use) || !is_constraint_form(rule.stored.rule)) continue;
    clean::Constraint constraint;
    constraint.is_accepted = rule.use == RuleUse::kAccepted;
    constraint.reports_cells = !is_repair || !rule.stored.rule.is_key();
    constraint.rule_id = rule.stored.id;
    try_rule_step(rule, [&] { builder.add_rule(rule.stored, std::move(constraint)); });
  }
  if (discovered != nullptr) discovered->add_constraints(saved, is_repair, builder);
  return std::move(builder).build();
}

// Removes from `request` the large columns that no rule in use needs. Returns whether there was
// one.
bool skip_unused_large_columns(const Arguments& arguments, ErrorDetectionRun::Rules rules,
                               DiscoveryRequest& request) {
  ReadPlan plan = request.plan();
  ReadPlan required;
  for (const ReadPlan::Entry& entry : plan.entries()) required.add_table(entry.info.oid);
  std::vector<StoredRule> constraints;
  for (const PlannedRule& rule : plan_saved_rules(arguments, rules, plan, constraints)) {
    if (is_evidence(rule.use)) plan_saved_rule(rule.stored, required);
  }
  for (const StoredRule& rule : constraints) plan_saved_rule(rule, required);
  return request.skip_large_columns(kMinLongValueBytes,
                                    [&](TableId table, const std::string& column) {
                                      return required.entries()[table].columns.contains(column);
                                    });
}

// Whether each violation within some of the source's rows is one in the table too.
bool is_valid_on_subsets(const RuleTree& rule, const ReadPlan& plan) {
  const auto is_source = [&](const RuleVariable& variable) {
    return plan.get_table_id(variable) == kSource;
  };
  const bool needs_all_rows =
      rule.is_aggregate() || get_predicate_operator(rule.consequence) == Op::kReferences;
  return !needs_all_rows || std::ranges::none_of(std::span(rule.variables).subspan(1), is_source);
}

// The columns of the source in the preconditions of the saved rules that compare rows.
std::set<std::string> get_grouping_columns(const Arguments& arguments,
                                           ErrorDetectionRun::Rules rules, ReadPlan plan) {
  std::set<std::string> columns;
  std::vector<StoredRule> constraints;
  for (const PlannedRule& rule : plan_saved_rules(arguments, rules, plan, constraints)) {
    if (!is_evidence(rule.use) || rule.stored.rule.variables.size() < 2) continue;
    for (const Expression& predicate : rule.stored.rule.precondition) {
      for (const ast::Column& column : get_columns(predicate)) columns.insert(column.name);
    }
  }
  return columns;
}

// Throws MemoryBudgetExceeded if the partitions would be too many or too small.
TablePartition plan_partitions(const Arguments& arguments, ErrorDetectionRun::Rules rules,
                               const ReadPlan& plan) {
  const ReadPlan::Entry& source = plan.entries()[kSource];
  const double table_bytes = TableMemoryModel::probe_table(source).estimate_total_bytes();
  const double count =
      std::max(2.0, std::ceil(table_bytes / static_cast<double>(get_max_memory_bytes())));
  if (count > kMaxPartitionCount) throw MemoryBudgetExceeded(estimate_required_memory(plan));
  TablePartition first{.column = {}, .count = static_cast<std::uint64_t>(count)};
  first.column =
      choose_partition_column(source, get_grouping_columns(arguments, rules, plan), first.count);
  return first;
}

void report_partitions(const TableInfo& table, const TablePartition& partition) {
  report_message(
      NOTICE, "table " + quote_for_message(table.name) + " does not fit in ree.max_memory",
      std::format("It is examined in {} partitions{}. A rule whose groups they split has less "
                  "evidence, and finds fewer errors.",
                  partition.count,
                  partition.column ? " by column " + quote_for_message(*partition.column) : ""),
      "The cells are returned by partition. To examine all rows together, raise ree.max_memory.");
}

}  // namespace

void ErrorDetectionRun::for_each_run(const Arguments& arguments, Rules rules, Job& job,
                                     const Visitor& visit) {
  DiscoveryRequest request(arguments);
  const auto try_run = [&](const std::optional<TablePartition>& partition) {
    ErrorDetectionRun run;
    try {
      with_expression_settings(
          [&] { run.detect_errors(arguments, rules, request, partition, job); });
    } catch (const MemoryBudgetExceeded&) {
      return false;
    }
    visit(run);
    return true;
  };
  if (try_run({}) || (skip_unused_large_columns(arguments, rules, request) && try_run({}))) return;
  with_snapshot(request.plan(), [&] {
    TablePartition next = plan_partitions(arguments, rules, request.plan());
    report_partitions(request.plan().info(kSource), next);
    const std::uint64_t max_count = next.count * kMaxPartitionSplit;
    const auto run_or_split = [&](this const auto& self, TablePartition partition) -> void {
      if (try_run(partition)) return;
      if (partition.count >= max_count)
        throw MemoryBudgetExceeded(estimate_required_memory(request.plan()));
      self({partition.column, partition.index, 2 * partition.count});
      self({partition.column, partition.index + partition.count, 2 * partition.count});
    };
    for (; next.index < next.count; ++next.index) run_or_split(next);
  });
}

void ErrorDetectionRun::detect_errors(const Arguments& arguments, Rules rules,
                                      const DiscoveryRequest& request,
                                      const std::optional<TablePartition>& partition, Job& job) {
  clean::ErrorOptions options;
  options.min_probability = get_min_probability(arguments);
  if (arguments.has("ruleset")) options.mode = clean::ErrorOptions::Mode::kKnownRules;
  if (rules == Rules::kAccepted) options.mode = clean::ErrorOptions::Mode::kRepair;
  ReadPlan plan = request.plan();
  const std::vector<std::string> key = plan_row_key(plan);
  std::vector<StoredRule> constraints;
  std::vector<PlannedRule> planned = plan_saved_rules(arguments, rules, plan, constraints);
  std::erase_if(planned, [&](const PlannedRule& rule) {
    if (!partition || is_valid_on_subsets(rule.stored.rule, plan)) return false;
    if (partition->index == 0 && is_evidence(rule.use))
      report_message(WARNING, std::format("skipping rule {}: it needs all the rows in memory",
                                          rule.stored.id));
    return true;
  });
  Dataset& dataset = partition ? dataset_.emplace(plan, scan_partition(plan, *partition, job), job)
                               : dataset_.emplace(std::move(plan), job);
  const DiscoverOptions search = request.bind(dataset);
  for (const std::string& name : key) key_.push_back(dataset.column(kSource, name).column);
  options.unique_key = key_;
  options.numbers = numbers_ = search.numbers;
  std::optional<DiscoveredRules> discovered;
  if (dataset.db().tables[kSource].rows > 0 &&
      (options.mode != clean::ErrorOptions::Mode::kKnownRules || arguments.has("related"))) {
    discovered.emplace(dataset, search);
  }
  const bool has_rule_set = options.mode == clean::ErrorOptions::Mode::kKnownRules;
  constraints_ = build_constraints(planned,
                                   has_rule_set ? nullptr
                                   : discovered ? &*discovered
                                                : nullptr,
                                   rules == Rules::kAccepted, {dataset, *numbers_});
  options.constraints = constraints_;
  dataset.clear_alignments();
  std::vector<std::string> time_zones;
  for (const PlannedRule& rule : planned) {
    if (is_constraint_form(rule.stored.rule)) continue;
    const auto bind = [&] { options.rules.push_back(bind_known_rule(rule, dataset)); };
    if (!try_rule_step(rule, [&] { with_time_zone(rule.stored.time_zone, bind); })) continue;
    rule_ids_.push_back(rule.stored.id);
    time_zones.push_back(rule.stored.time_zone);
  }
  // Alignments are cached, and may be computed only after all constants are bound.
  for (const auto& [known, time_zone] : std::views::zip(options.rules, time_zones)) {
    if (is_evidence(known.use))
      with_time_zone(time_zone, [&] { prepare_alignments(dataset.db(), known.rule); });
  }
  for (const clean::KnownRule& known : options.rules) {
    if (known.use == RuleUse::kAccepted &&
        known.rule.variables[known.rule.consequence.left.var] == kSource)
      accepted_rules_.push_back(known.without_exempt.value_or(known.rule));
  }
  for (Rule& rule : discovered ? discovered->get_lookups() : std::vector<Rule>()) {
    const bool is_known = std::ranges::any_of(options.rules, [&](const clean::KnownRule& known) {
      return known.use != RuleUse::kLabel && known.rule.tableau.empty() &&
             canonical(known.rule) == canonical(rule);
    });
    if (!is_known) options.rules.push_back({std::move(rule), RuleUse::kEvidence});
  }
  findings_ = clean::find_errors(dataset.db(), options, job);
  remove_invalid_suggestions(constraints, dataset, findings_);
}

std::optional<std::int64_t> ErrorDetectionRun::get_rule_id(const clean::Finding& finding) const {
  if (finding.constraint != nullptr) return finding.constraint->rule_id;
  if (finding.known_rule.value_or(rule_ids_.size()) >= rule_ids_.size()) return std::nullopt;
  return rule_ids_[*finding.known_rule];
}

std::size_t ErrorDetectionRun::count_unexplained_rows() const {
  const Database& db = dataset_->db();
  std::vector<bool> is_unexplained(db.tables[kSource].rows);
  for (const Rule& rule : accepted_rules_) {
    for (const Row row : get_marked_rows(measure_rows(db, rule, dataset_->job()).blamed))
      is_unexplained[row] = true;
  }
  for (const clean::Constraint& constraint : constraints_) {
    if (!constraint.is_accepted || !constraint.reports_cells) continue;
    for (std::size_t row = 0; row < constraint.verdicts.size(); ++row) {
      if (constraint.verdicts[row] == clean::Verdict::kViolated) is_unexplained[row] = true;
    }
  }
  for (const clean::Finding& finding : findings_) is_unexplained[finding.row] = false;
  return std::count(is_unexplained.begin(), is_unexplained.end(), true);
}

std::optional<double> get_min_probability(const Arguments& arguments) {
  return arguments.get_number("min_probability", 0, 1, "Give a fraction from 0 to 1, such as 0.9.");
}

SqlValue format_row_identity(const Dataset& dataset, const std::vector<ColumnId>& key, Row row) {
  const Table& table = dataset.db().tables[kSource];
  std::vector<ColumnRef> key_columns;
  for (const ColumnId id : key) {
    if (table.columns[id].codes[row] != kNull) key_columns.push_back({kSource, id});
  }
  if (!key.empty() && key_columns.size() == key.size()) return dataset.row_values(key_columns, row);
  std::vector<std::string> members;
  for (ColumnId id; id < table.columns.size() && !table.columns[id].definition; ++id) {
    const Value value = table.columns[id].codes[row];
    members.push_back(quote_json_string(table.columns[id].name) + ":" +
                      (value == kNull ? "null" : dataset.values({kSource, id}).json(value)));
  }
  return SqlValue::jsonb("{" + join_strings(members, ",") + "}");
}

std::optional<std::string> format_cell(const Dataset& dataset, ColumnId column, Value value) {
  if (value == kNull) return std::nullopt;
  return dataset.values({kSource, column}).text(value);
}

}  // namespace ree::pg
