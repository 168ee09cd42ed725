#include "discovery/scoring/selection.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "discovery/scoring/parameters.h"
#include "ree/common/hash.h"

namespace ree::generators {
namespace {

// The rows with the least keys, in the order of their keys, so that every prefix is a sample.
std::vector<Row> draw_sample(const RowSamplingKeys& keys, const Problem& problem, Job& job) {
  const std::span<const Row> uniform_rows = problem.uniform_rows;
  const std::size_t row_count =
      uniform_rows.empty() ? problem.db.tables[0].rows : uniform_rows.size();
  const std::size_t size = std::min(kGenerators.sample_row_count, row_count);
  // The margin makes it all but certain that enough keys are below the cutoff.
  const double cutoff = 1.1 * static_cast<double>(size) / static_cast<double>(row_count);
  const std::uint64_t seed = problem.options.seed;
  std::vector<Row> rows(std::from_range, uniform_rows);
  if (uniform_rows.empty()) rows = sample_uniformly(keys, std::min(1.0, cutoff), seed, job);
  keys.sort_rows(rows, seed, job);
  rows.resize(std::min(rows.size(), size));
  return rows;
}

}  // namespace

RowBitmap find_first_rows(const Feature& feature) {
  std::vector<bool> is_seen(feature.distinct_count + 1);
  return {feature.codes.size(), [&](std::size_t row) {
            const Value code = feature.codes[row];
            const bool is_first = !is_seen[code];
            is_seen[code] = code != kNull;  // rows without an entity are independent
            return is_first;
          }};
}

RuleSelection::RuleSelection(Pipeline& pipeline)
    : problem(pipeline.problem),
      job(pipeline.job),
      space(pipeline.space),
      search_depths(pipeline.problem.search_depths),
      search_odds(pipeline.problem.odds),
      lattice_rules(pipeline.ranked),
      sampling_keys(problem.db.tables[0], job),
      table(problem, draw_sample(sampling_keys, problem, job), job),
      conditions(list_conditions(table)),
      proposals_(pipeline.discovery.proposals) {
  // A foreign key determines the columns of its lookup.
  for (const Feature& feature : table.features()) {
    if (!feature.is_column() || feature.is_in_source()) continue;
    const Lookup& lookup = problem.paths.lookups[feature.path - 1];
    FeatureSet foreign_key;
    for (const ColumnRef ref : lookup.join.left) {
      const Feature* column = table.find_column(Var(lookup.parent.value_or(-1) + 1), ref);
      if (column != nullptr) foreign_key = unite(foreign_key, column->columns);
    }
    if (foreign_key.size() == lookup.join.left.size()) {
      add_function(foreign_key, feature.id, table.all_rows());
    }
  }
}

bool RuleSelection::is_frequent(double row_count) const {
  return row_count * static_cast<double>(problem.row_count) >=
         static_cast<double>(problem.criteria.min_rows) * table.all_rows().size();
}

double RuleSelection::get_argument_factor() const {
  const double max_noise_rate = 1 - problem.options.min_confidence;
  // A caller who expects more noise than the default also expects more of the imperfect rules to
  // be laws.
  const double leniency = std::max(1.0, max_noise_rate / kGenerators.default_max_noise_rate);
  return leniency * leniency * leniency *
         (problem.has_selectors() ? kGenerators.odds.selected_by_caller : 1);
}

double RuleSelection::get_log_odds(const Evidence& evidence, const Prior& prior) const {
  return generators::get_log_odds(evidence,
                                  {prior.odds * get_argument_factor(), prior.candidate_count},
                                  1 - problem.options.min_confidence + 1e-9);
}

double RuleSelection::discount_tendencies(double odds, double tendency_count) const {
  const auto column_count = static_cast<double>(problem.db.tables[0].columns.size());
  return odds / (1 + odds * tendency_count / (kGenerators.laws_per_column * column_count));
}

double RuleSelection::get_condition_odds(double odds, std::span<const Condition> premises) {
  if (!tendency_count_) {
    // The attributes of one entity go together in all its rows, which is no tendency.
    std::map<FeatureSet, bool> explained_pairs;
    const auto is_explained = [&](FeatureId left, FeatureId right) {
      const auto [entry, is_new] = explained_pairs.try_emplace(unite({left}, {right}));
      if (is_new) {
        entry->second = is_related(entry->first) ||
                        get_independent_rows(entry->first).size() <= kGenerators.max_category_count;
      }
      return entry->second;
    };
    tendency_count_ = count_tendencies(conditions, is_explained, job);
  }
  odds = discount_tendencies(odds, *tendency_count_);
  for (const Condition& premise : premises) {
    const Feature& feature = table[premise.feature];
    if (premise.op != Op::kEq || feature.distinct_count <= kGenerators.max_category_count) continue;
    const auto is_zero = [&](std::uint32_t row) { return feature.numbers[row] == 0; };
    const bool is_measured =
        feature.is_temporal() ||
        (feature.is_quantity() && !std::ranges::any_of(premise.holds.to_vector(), is_zero));
    if (is_measured) odds *= kGenerators.odds.measured_premise;
  }
  return odds;
}

double RuleSelection::get_narrow_table_factor() const {
  return std::clamp(kGenerators.narrow_column_count / static_cast<double>(table.column_count()),
                    1.0, kGenerators.max_narrow_table_factor);
}

double RuleSelection::get_predicate_odds() const {
  return kGenerators.odds.per_condition * get_narrow_table_factor();
}

bool RuleSelection::offer(RuleCandidate candidate) {
  const double log_odds = get_log_odds(candidate.evidence, candidate.prior);
  if (!(log_odds > 0) || !is_allowed(candidate)) return false;
  std::optional<RuleTree> rule =
      table.build_rule(std::move(candidate.precondition), std::move(candidate.consequence));
  if (!rule) return false;
  Evidence limit = candidate.evidence;
  for (int bisection = 1; bisection <= 24; ++bisection) {
    const double step = std::ldexp(limit.observations, -bisection);
    limit.violations += step;
    if (!is_credible(limit, candidate.prior)) limit.violations -= step;
  }
  // A duplicate makes an exception of the row that it repeats too.
  const auto* key = rule->consequence.get_if<ast::Key>();
  const double rows_per_violation = key != nullptr && key->op == Op::kUnique ? 2 : 1;
  proposals_.push_back({*std::move(rule),
                        {{}, to_probability(log_odds)},
                        rows_per_violation * (limit.violations + 1) / limit.observations,
                        candidate.is_declared});
  add_relation(std::move(candidate.columns));
  return true;
}

bool RuleSelection::is_related(const FeatureSet& columns) const {
  return std::ranges::any_of(relations_, [&](const auto& relation) {
    return std::ranges::includes(relation.first, columns);
  });
}

bool RuleSelection::is_derived(const FeatureSet& columns) const {
  return std::ranges::any_of(relations_, [&](const auto& relation) {
    return relation.second == nullptr && std::ranges::includes(relation.first, columns);
  });
}

void RuleSelection::supersede_lattice_rules(const FeatureSet& columns) {
  for (const auto& [related, rule] : relations_) {
    if (rule != nullptr && related == columns) rule->decision = {CoverDecision::Kind::kExplained};
  }
}

bool RuleSelection::is_allowed(const RuleCandidate& candidate) const {
  const auto names_column = [&](const PredicateFilter& filter, const Expression& predicate) {
    return std::ranges::any_of(get_columns(predicate), [&](const ast::Column& column) {
      return std::ranges::any_of(table.features(), [&](const Feature& feature) {
        return feature.is_column() && feature.path == column.var &&
               get_columns(feature.expression)[0].name == column.name &&
               filter.selects_column(feature.ref);
      });
    });
  };
  const DiscoverOptions& options = problem.options;
  return (options.consequences.empty() ||
          names_column(problem.consequences, candidate.consequence)) &&
         (options.preconditions.empty() ||
          (!candidate.precondition.empty() &&
           std::ranges::all_of(candidate.precondition, [&](const Expression& predicate) {
             return names_column(problem.preconditions, predicate);
           })));
}

void RuleSelection::add_function(FeatureSet determinant, FeatureId dependent,
                                 const RowBitmap& domain, bool is_provisional) {
  if (determinant.size() == 1 && table[determinant[0]].is_column() &&
      !entities_.contains(determinant[0])) {
    entities_[determinant[0]].first_rows = find_first_rows(table[determinant[0]]);
  }
  // A closure can grow only if it contains the determinant.
  for (auto& [id, entity] : entities_) {
    if (std::ranges::includes(entity.closure, determinant) &&
        !std::ranges::binary_search(entity.closure, dependent))
      entity.is_current = false;
  }
  for (const FeatureId id : determinant) {
    if (id >= functions_by_input_.size()) functions_by_input_.resize(id + 1);
    functions_by_input_[id].push_back(functions_.size());
  }
  if (determinant.empty()) constant_functions_.push_back(functions_.size());
  functions_.push_back({std::move(determinant), dependent, domain, is_provisional});
}

void RuleSelection::drop_provisional_functions() {
  for (Function& function : functions_) {
    if (function.is_provisional) function.domain = RowBitmap::from_rows(table.row_count(), {});
  }
  for (auto& [id, entity] : entities_) entity.is_current = false;
}

FeatureSet RuleSelection::get_closure(FeatureSet known, const RowBitmap& rows) const {
  std::vector<std::uint8_t> is_known(table.features().size());
  for (const FeatureId id : known) is_known[id] = 1;
  const auto apply_functions = [&](const std::vector<std::size_t>& indexes) {
    for (const std::size_t index : indexes) {
      const auto& [determinant, dependent, domain, is_provisional] = functions_[index];
      if (is_known[dependent] != 0 ||
          !std::ranges::all_of(determinant, [&](FeatureId id) { return is_known[id] != 0; }))
        continue;
      const double common = &rows == &table.all_rows() ? domain.size() : domain.count_common(rows);
      if (2 * common <= rows.size()) continue;
      is_known[dependent] = 1;
      known.push_back(dependent);
    }
  };
  apply_functions(constant_functions_);
  for (std::size_t i = 0; i < known.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    if (known[i] < functions_by_input_.size()) apply_functions(functions_by_input_[known[i]]);
  }
  std::ranges::sort(known);
  return known;
}

bool RuleSelection::determines(const FeatureSet& known, const FeatureSet& dependents) const {
  return std::ranges::includes(get_closure(known, table.all_rows()), dependents);
}

const RowBitmap& RuleSelection::get_independent_rows(const FeatureSet& columns,
                                                     const FeatureSet& except) {
  const FeatureSet excluded = get_closure(except, table.all_rows());
  const RowBitmap* rows = &table.all_rows();
  for (auto& [id, entity] : entities_) {
    if (!std::exchange(entity.is_current, true))
      entity.closure = get_closure({id}, table.all_rows());
    if (entity.first_rows.size() < rows->size() && std::ranges::includes(entity.closure, columns) &&
        !std::ranges::binary_search(excluded, id)) {
      rows = &entity.first_rows;
    }
  }
  return *rows;
}

bool RuleSelection::is_ordered(FeatureId lower, FeatureId upper) const {
  std::vector<FeatureId> reached{lower};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const auto [begin, end] = orders_.equal_range(reached[i]);
    for (const FeatureId next : std::ranges::subrange(begin, end) | std::views::values) {
      if (next == upper) return true;
      if (!std::ranges::contains(reached, next)) reached.push_back(next);
    }
  }
  return false;
}

}  // namespace ree::generators

namespace ree {

#define REE_GENERATOR(enumerator, function, ...)                                       \
  void function(Pipeline& pipeline) {                                                  \
    auto& selection = pipeline.selection;                                              \
    if (!selection) selection = std::make_shared<generators::RuleSelection>(pipeline); \
    generators::function(*selection);                                                  \
  }
REE_PLANNING_PASS(REE_GENERATOR)
REE_GENERATOR_PASSES(REE_GENERATOR)
#undef REE_GENERATOR

}  // namespace ree
