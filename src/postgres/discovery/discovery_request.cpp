#include "postgres/discovery/discovery_request.h"

#include <algorithm>
#include <climits>
#include <format>
#include <limits>
#include <ranges>

#include "postgres/discovery/text_normalization.h"
#include "postgres/models/model_search.h"
#include "postgres/runtime/settings.h"
#include "postgres/scan/dataset_numbers.h"

namespace ree::pg {
namespace {

constexpr double kMinPositive = std::numeric_limits<double>::denorm_min();
constexpr double kMaxCount = 4e18;
constexpr std::size_t kMaxRelatedTables = 64;
constexpr const char* kFractionHint = "Give a fraction above 0, up to 1.";

// For a list argument whose default is "all". An empty list is rejected as a likely mistake.
std::vector<std::string> get_nonempty_list(const Arguments& arguments, const std::string& name) {
  std::vector<std::string> items = arguments.get_list(name);
  if (arguments.has(name) && items.empty()) {
    reject_argument(name, "{}", "Give at least one entry, or leave the argument out.");
  }
  return items;
}

bool is_generator_keyword(const std::string& name) {
  return normalize_keyword(name) == "default" || find_generated_kind(normalize_keyword(name));
}

PredicateKinds parse_predicate_kinds(const std::vector<std::string>& names) {
  static const std::map<std::string, bool PredicateKinds::*> known = {
      {"equal", &PredicateKinds::equal},
      {"constant", &PredicateKinds::constant},
      {"join", &PredicateKinds::join},
      {"unequal", &PredicateKinds::unequal},
      {"order", &PredicateKinds::order},
      {"null", &PredicateKinds::null},
      {"one_sided", &PredicateKinds::one_sided},
      {"unique", &PredicateKinds::unique},
      {"references", &PredicateKinds::references}};
  PredicateKinds kinds;
  for (const std::string& name : names) {
    const auto found = known.find(normalize_keyword(name));
    if (found == known.end()) {
      if (is_generator_keyword(name) || names_models(name)) continue;
      reject_argument(
          "predicates", quote_for_message(name),
          "Use some of: default, equal, constant, join, unequal, order, null, one_sided, "
          "unique, references, arithmetic, aggregate, derived, monotone, not_null, "
          "domain, range, format, similar, or the name of a model.");
    }
    kinds.*found->second = true;
  }
  return kinds;
}

// Sets options.kinds and options.generated_kinds.
void choose_kinds(const Arguments& arguments, DiscoverOptions& options) {
  std::vector<std::string> names{"default"};
  if (arguments.has("predicates")) names = get_nonempty_list(arguments, "predicates");
  PredicateKinds& kinds = options.kinds = parse_predicate_kinds(names);
  GeneratedKinds& generated = options.generated_kinds;
  for (const std::string& name : names) {
    if (normalize_keyword(name) != "default") continue;
    kinds.equal = kinds.constant = kinds.join = true;
    if (options.reduce) generated = kDefaultGeneratedKinds;
    options.has_default_kinds = options.reduce;
  }
  for (const std::string& name : names) {
    if (const auto kind = find_generated_kind(normalize_keyword(name))) generated.*(*kind) = true;
  }
  // Four kinds have both a generator and an exhaustive search. Named keys get the search. So do
  // order and null where the call asks for all their rules, or for particular predicates.
  generated.unique &= !kinds.unique;
  generated.references &= !kinds.references;
  if (!options.reduce || arguments.has("preconditions") || arguments.has("consequences")) {
    generated.order &= !kinds.order;
    generated.null &= !kinds.null;
  } else {
    kinds.order = kinds.null = false;
  }
}

// Parses the setting ree.disabled_passes.
std::vector<Pass> parse_disabled_passes(std::string setting) {
  std::erase(setting, ' ');
  std::vector<Pass> passes;
  for (const auto item : std::views::split(setting, ',')) {
    const std::string name(std::from_range, item);
    const auto* const found = std::ranges::find(kPassNames, name);
    if (found == kPassNames.end()) {
      throw Error(Error::Kind::kInvalidArgument,
                  "unknown pass " + quote_for_message(name) + " in ree.disabled_passes", {},
                  std::format("Use some of: {:n:s}.", kPassNames));
    }
    passes.push_back(Pass(found - kPassNames.begin()));
  }
  return passes;
}

}  // namespace

DiscoverOptions parse_discovery_options(const Arguments& arguments) {
  DiscoverOptions options;
  options.disabled_passes = parse_disabled_passes(get_disabled_passes());
  options.min_support =
      arguments.get_number("min_support", kMinPositive, kMaxCount,
                           "Give a count of pairs from 1 up, or a fraction above 0.");
  options.min_rows = arguments.get_number("min_rows", kMinPositive, kMaxCount,
                                          "Give a count of rows from 1 up, or a fraction above 0.");
  options.min_confidence =
      arguments.get_number("min_confidence", 0, 1, "Give a fraction from 0 to 1, such as 0.9.")
          .value_or(options.min_confidence);
  const auto count = [&](const char* name, std::size_t max_value) -> std::optional<std::size_t> {
    return arguments.get_number(name, 1, static_cast<double>(max_value),
                                std::format("Give a number from 1 to {}.", max_value));
  };
  options.max_predicates = count("max_predicates", kMaxPredicates).value_or(options.max_predicates);
  options.max_variables = count("max_variables", kMaxVariables);
  options.reduce = arguments.get_flag("reduce").value_or(options.reduce);
  choose_kinds(arguments, options);
  options.child_rules = arguments.get_flag("child_rules").value_or(options.child_rules);
  options.max_rules = count("max_rules", INT_MAX).value_or(options.max_rules);
  options.seed = static_cast<int>(arguments.get_number("seed", INT_MIN, INT_MAX, "").value_or(0));
  if (const auto limit = arguments.get_duration("time_limit"))
    options.deadline = Clock::now() + *limit;

  options.sampling = Sampling(arguments.get_choice("sampling", sampling_names()).value_or(0));
  options.sample_ratio = arguments.get_number("sample_ratio", kMinPositive, 1, kFractionHint);
  options.rounds = count("rounds", kMaxRounds);
  options.recall = arguments.get_number("recall", kMinPositive, 1, kFractionHint);
  options.recover = arguments.get_flag("recover").value_or(options.recover);
  options.pruning = Pruning(arguments.get_choice("pruning", pruning_names()).value_or(0));
  return options;
}

std::optional<bool GeneratedKinds::*> find_generated_kind(const std::string& name) {
  static const std::map<std::string, bool GeneratedKinds::*> kinds = {
      {"arithmetic", &GeneratedKinds::arithmetic}, {"aggregate", &GeneratedKinds::aggregate},
      {"derived", &GeneratedKinds::derived},       {"order", &GeneratedKinds::order},
      {"monotone", &GeneratedKinds::monotone},     {"null", &GeneratedKinds::null},
      {"unique", &GeneratedKinds::unique},         {"references", &GeneratedKinds::references},
      {"not_null", &GeneratedKinds::not_null},     {"domain", &GeneratedKinds::domain},
      {"range", &GeneratedKinds::range},           {"format", &GeneratedKinds::format}};
  const auto found = kinds.find(name);
  return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> sampling_names() {
  return {"auto", "none", "groups", "walk", "bfs", "uniform"};
}

std::vector<std::string> pruning_names() {
  return {"auto", "none", "glance", "dqn", "gain", "random", "probe"};
}

DiscoveryRequest::DiscoveryRequest(const Arguments& arguments)
    : options_(parse_discovery_options(arguments)) {
  const Oid source = arguments.get_table("source");
  const std::vector<Oid> related = arguments.get_tables("related");
  if (related.size() > kMaxRelatedTables) {
    reject_argument("related", std::to_string(related.size()) + " tables",
                    "Give at most " + std::to_string(kMaxRelatedTables) + ".");
  }
  plan_.add_table(source);
  for (const Oid table : related) plan_.add_table(table);
  plan_columns(arguments);
  plan_joins(arguments, std::ranges::count(related, source) > 0);
  std::ranges::copy_if(
      arguments.get_list("predicates"), std::back_inserter(models_),
      [](const std::string& name) { return !is_generator_keyword(name) && names_models(name); });
  consequences_ = parse_selectors(arguments, "consequences");
  preconditions_ = parse_selectors(arguments, "preconditions");
}

void DiscoveryRequest::plan_columns(const Arguments& arguments) {
  std::vector<std::set<std::string>> excluded(plan_.entries().size());
  with_argument_context("exclude_columns", [&] {
    for (const std::string& name : arguments.get_list("exclude_columns")) {
      for (const NamedColumn& column : require_columns(plan_, name)) {
        excluded[column.table].insert(column.name);
      }
    }
  });
  const std::vector<std::string> selected_columns = get_nonempty_list(arguments, "columns");
  has_column_list_ = !selected_columns.empty();
  with_argument_context("columns", [&] {
    for (const std::string& name : selected_columns) {
      if (is_expression_argument(name, plan_)) continue;
      for (const NamedColumn& column : require_columns(plan_, name)) {
        if (!excluded[column.table].contains(column.name))
          plan_.add_column(column.table, column.name);
      }
    }
  });
  for (TableId table; table < excluded.size(); ++table) {
    if (selected_columns.empty()) plan_.add_all_columns(table, excluded[table]);
    for (const std::string& name : plan_.entries()[table].columns)
      searched_columns_.names.insert({table, name});
  }
  with_argument_context("columns", [&] {
    for (const std::string& text : selected_columns) {
      if (is_expression_argument(text, plan_))
        add_search_expression(text, plan_, searched_columns_);
    }
  });
}

void DiscoveryRequest::plan_joins(const Arguments& arguments, bool source_is_related) {
  const std::vector<std::string> join_texts = arguments.get_list("joins");
  const bool joining = options_.uses_joins();
  if (!joining && !join_texts.empty()) {
    reject_argument("joins", quote_for_message(join_texts[0]), R"(Add "join" to "predicates".)");
  }
  if (joining) joins_ = get_declared_joins(plan_, source_is_related);
  with_argument_context("joins", [&] {
    for (const std::string& text : join_texts) joins_.push_back(parse_join(text, plan_));
  });
  for (const NamedJoin& join : joins_) {
    for (const auto* side : {&join.left, &join.right}) {
      for (const NamedColumn& column : *side) plan_.add_column(column.table, column.name);
    }
  }
}

std::vector<NamedSelector> DiscoveryRequest::parse_selectors(const Arguments& arguments,
                                                             const std::string& name) {
  std::vector<NamedSelector> all;
  for (const std::string& text : get_nonempty_list(arguments, name)) {
    with_argument_context(name, [&] {
      const std::vector<NamedSelector> readings = parse_selector(text, plan_, searched_columns_);
      all.insert(all.end(), readings.begin(), readings.end());
    });
  }
  return all;
}

std::string DiscoveryRequest::get_in_memory_reason() const {
  const PredicateKinds& kinds = options_.kinds;
  const auto format_reason = [](const std::string& what) {
    return "A search with " + what + " holds all the rows.";
  };
  if (options_.sampling == Sampling::kNone) return format_reason("sampling => 'none'");
  if (!models_.empty() || std::ranges::any_of(consequences_, &NamedSelector::has_model) ||
      std::ranges::any_of(preconditions_, &NamedSelector::has_model)) {
    return format_reason("models");
  }
  if (kinds.unique || kinds.references) return format_reason(R"("unique" or "references")");
  if (options_.max_variables > 2) return format_reason("\"max_variables\" above 2");
  const auto is_self_join = [](const NamedJoin& join) {
    return join.left[0].table == 0 && join.right[0].table == 0;
  };
  if (std::ranges::any_of(joins_, is_self_join))
    return format_reason("a join of the source to itself");
  if ((kinds.unequal || kinds.one_sided) && (!joins_.empty() || plan_.entries().size() > 1)) {
    return format_reason("joins and \"unequal\" or \"one_sided\"");
  }
  return {};
}

bool DiscoveryRequest::skip_large_columns(std::size_t min_value_bytes,
                                          const ColumnPredicate& is_required) {
  if (has_column_list_ || !consequences_.empty() || !preconditions_.empty()) return false;
  std::set<NamedColumn> joined;
  for (const NamedJoin& join : joins_) {
    joined.insert_range(join.left);
    joined.insert_range(join.right);
  }
  return remove_large_columns(plan_, min_value_bytes, [&](TableId table, const std::string& name) {
    return joined.contains({table, name}) || (is_required && is_required(table, name));
  });
}

DiscoverOptions DiscoveryRequest::bind(Dataset& dataset, bool normalizes_text) const {
  DiscoverOptions options = options_;
  options.numbers = std::make_shared<DatasetNumbers>(dataset);
  searched_columns_.derive_columns(dataset);
  const std::vector<Table>& tables = dataset.db().tables;
  for (TableId table; table < tables.size(); ++table) {
    for (ColumnId column; column < tables[table].columns.size(); ++column) {
      if (!searched_columns_.names.contains({table, tables[table].columns[column].name})) {
        options.excluded.push_back({table, column});
      }
    }
  }
  for (const NamedJoin& join : joins_) options.joins.push_back(bind_join(join, dataset));
  if (normalizes_text && options.has_default_kinds && !has_column_list_ && consequences_.empty() &&
      preconditions_.empty()) {
    normalize_text_columns(dataset, options);
  }
  const auto bind_all = [&](const char* name, const auto& selectors, std::vector<Selector>& bound) {
    with_argument_context(name, [&] {
      for (const NamedSelector& selector : selectors)
        bound.push_back(bind_selector(selector, dataset));
    });
  };
  bind_all("consequences", consequences_, options.consequences);
  bind_all("preconditions", preconditions_, options.preconditions);
  add_searched_models(models_, options, dataset);
  return options;
}

}  // namespace ree::pg
