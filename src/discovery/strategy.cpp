#include "discovery/strategy.h"

#include <algorithm>

#include "discovery/pruning/pair_sampler.h"
#include "discovery/pruning/parameters.h"
#include "discovery/search/screening_counter.h"
#include "discovery/subsets.h"
#include "ree/sampling/parameters.h"
#include "ree/sampling/sampled_counter.h"

namespace ree {
namespace {

// Returns the number of attribute sets in the lattice from level `min_size` on.
double count_column_sets(const Problem& problem, const PredicateSpace& space,
                         std::size_t min_size) {
  std::vector<bool> is_used(space.attributes.size());
  for (const Shape& shape : space.shapes) {
    for (const Atom& atom : shape.atoms) {
      if (atom.attribute && !atom.is_exclusive) is_used[*atom.attribute] = true;
    }
  }
  double set_count = 0;
  for (std::size_t size = min_size; size <= problem.options.max_predicates; ++size) {
    double column_count = 0;
    for (std::size_t id = 0; id < is_used.size(); ++id) {
      column_count +=
          is_used[id] && (problem.search_depths.empty() || size <= problem.search_depths[id]) ? 1
                                                                                              : 0;
    }
    set_count += count_subsets(column_count, size);
  }
  return set_count;
}

bool is_sampling_cheaper(const Problem& problem, const PredicateSpace& space, double ratio) {
  const double column_sets = count_column_sets(problem, space, 1);
  const bool has_ungroupable = std::ranges::any_of(space.shapes, [](const Shape& shape) {
    return shape.kind == Shape::Kind::kPair && shape.has_ungroupable_attribute_atom();
  });
  const double exact_cost = column_sets * (has_ungroupable ? kSampling.ungroupable_cost : 1);
  // A sample refutes nearly all ungroupable templates, so they add no confirmation cost.
  const double sampled_cost = exact_cost * kSampling.samples_per_candidate * ratio +
                              column_sets * kSampling.confirmation_cost +
                              static_cast<double>(space.attributes.size()) * kSampling.draw_cost;
  return sampled_cost < kSampling.max_relative_cost * exact_cost;
}

}  // namespace

SamplePlan choose_sample_plan(const Problem& problem, const PredicateSpace& space) {
  const DiscoverOptions& options = problem.options;
  if (choose_screening_ratio(problem)) return {};
  const bool is_auto = options.sampling == Sampling::kAuto;
  SamplePlan plan =
      plan_sample(is_auto ? Sampling::kGroups : options.sampling, options.sample_ratio,
                  options.rounds, options.recall, problem.row_count, problem.criteria);
  if (!is_auto || options.sample_ratio || options.rounds || plan.method == Sampling::kNone)
    return plan;
  const auto min_count =
      static_cast<double>(std::min(problem.criteria.min_support, problem.criteria.min_rows));
  const double margin_factor = get_standard_errors(plan.recall) / kSampling.standard_errors;
  plan.ratio = std::max(plan.ratio,
                        margin_factor * margin_factor * kSampling.min_expected_count / min_count);
  return is_sampling_cheaper(problem, space, plan.ratio) ? plan : SamplePlan{};
}

std::unique_ptr<CandidateCounter> make_local_counter(const Problem& problem,
                                                     const PredicateSpace& space, Job& job) {
  return make_sampled_counter(problem.db, space, problem.criteria,
                              choose_sample_plan(problem, space), problem.options.recover,
                              problem.options.seed, job);
}

Pruning choose_pruning(const Problem& problem, const PredicateSpace& space) {
  const DiscoverOptions& options = problem.options;
  const std::size_t rows = problem.row_count;
  if (options.max_predicates < kPruning.min_pruned_predicates || rows < 2) return Pruning::kNone;
  if (options.pruning != Pruning::kAuto) return options.pruning;
  if (choose_screening_ratio(problem)) return Pruning::kNone;
  const double row_visits = count_column_sets(problem, space, kPruning.min_pruned_predicates) *
                            static_cast<double>(rows) *
                            (space.has_inequality() ? kPruning.unequal_visit_factor : 1);
  if (!options.reduce || row_visits < kPruning.min_row_visits) return Pruning::kNone;
  return rows >= kPruning.min_rows_per_sampled_row * PairSampler::get_sample_size(rows)
             ? Pruning::kDqn
             : Pruning::kGlance;
}

bool should_filter_last_level(const Problem& problem, const PredicateSpace& space,
                              Pruning pruning) {
  const std::size_t attributes = space.attributes.size();
  if (pruning == Pruning::kNone || problem.row_count != problem.db.tables[0].rows ||
      problem.row_count * attributes > kPruning.max_filter_cells)
    return false;
  return pruning == Pruning::kGlance || attributes >= kPruning.min_filter_attributes_per_predicate *
                                                          problem.options.max_predicates;
}

}  // namespace ree
