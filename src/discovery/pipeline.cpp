#include "discovery/pipeline.h"

#include <algorithm>
#include <utility>

#include "discovery/distributed/coordinator.h"

#include "discovery/pruning/last_level_filter.h"
#include "discovery/pruning/pruning_policy.h"
#include "discovery/scoring/selection.h"
#include "discovery/search/screening_counter.h"
#include "discovery/strategy.h"
#include "ree/common/error.h"

namespace ree {
namespace {

struct PassDefinition {
  Pass pass;
  void (*run)(Pipeline&);
  Stage stage;
  bool (*applies)(const DiscoverOptions&);
};

#define REE_PASS(enumerator, function, stage, condition)   \
  PassDefinition{Pass::enumerator, function, Stage::stage, \
                 []([[maybe_unused]] const DiscoverOptions& options) { return condition; }},
constexpr std::array kPasses{REE_DISCOVERY_PASSES(REE_PASS)};
#undef REE_PASS
static_assert(std::ranges::is_sorted(kPasses, {}, &PassDefinition::stage));

// Indexed by Stage: the keys of ree_runs.phase_seconds.
constexpr std::array kPhaseNames{"predicates", "search", "cover", "generators", "cover"};

}  // namespace

PhaseTimer::PhaseTimer(Discovery& discovery, const char* name, const Job& job)
    : phases_(discovery.phases), index_(phases_.size()) {
  job.report_progress(name, 0);
  phases_.push_back({name, 0});
}

PhaseTimer::~PhaseTimer() {
  phases_[index_].seconds = std::chrono::duration<double>(Clock::now() - start_).count();
}

Pipeline::Pipeline(const Database& db, const DiscoverOptions& options, Job& pipeline_job,
                   Workers* remote_workers)
    : job(pipeline_job), workers(remote_workers), problem(db, options) {
  if (options.reduce) problem.criteria.min_gain = get_min_gain(options.min_confidence);
  count_rules = [this](const std::vector<Rule>& rules) {
    std::vector<Counts> counts(rules.size());
    job.parallel_for(rules.size(),
                     [&](std::size_t i) { counts[i] = measure_rule(problem.db, rules[i], job); });
    return counts;
  };
}

void Pipeline::run_stage(Stage stage) {
  std::optional<PhaseTimer> timer;
  for (const PassDefinition& definition : kPasses) {
    if (definition.stage != stage || !definition.applies(problem.options) ||
        std::ranges::contains(problem.options.disabled_passes, definition.pass))
      continue;
    if (!timer) timer.emplace(discovery, kPhaseNames.at(std::to_underlying(stage)), job);
    definition.run(*this);
  }
}

void Pipeline::run_stage_until_deadline(Stage stage) {
  if (search.timed_out) return;
  job.set_deadline(problem.options.deadline);
  try {
    run_stage(stage);
  } catch (const DeadlineExceeded&) {
    search.timed_out = true;
  }
  job.set_deadline(std::nullopt);
}

void Pipeline::select_rules() {
  run_stage_until_deadline(Stage::kPredicates);
  run_stage_until_deadline(Stage::kSearch);
  if (workers != nullptr) workers->dismiss();
  run_stage(Stage::kSelection);
}

Discovery Pipeline::finish() {
  run_stage(Stage::kOutput);
  discovery.source_rows = problem.row_count;
  discovery.min_support = problem.criteria.min_support;
  discovery.min_rows = problem.criteria.min_rows;
  discovery.max_rules = problem.options.max_rules;
  discovery.max_variables = problem.max_variables;
  discovery.timed_out = search.timed_out;
  discovery.exhaustive = discovery.exhaustive && !search.timed_out;
  return std::move(discovery);
}

SearchPolicy& Pipeline::reset_search() {
  search = {};
  if (!problem.options.reduce) return accept_all;
  return significance.emplace(problem, space, duplicate_rows ? &*duplicate_rows : nullptr, job);
}

void Pipeline::search_with_counter(CandidateCounter& table_counter, Pruning pruning) {
  SearchPolicy& unpruned = reset_search();
  std::optional<ScreeningCounter> screening;
  if (const std::optional<double> ratio = choose_screening_ratio(problem)) {
    screening.emplace(problem, space, selection->sampling_keys, *ratio, unpruned, table_counter,
                      job);
  }
  CandidateCounter& counter = screening ? *screening : table_counter;
  discovery.pruning = pruning;
  std::optional<PairSampler> sampler;
  if (pruning != Pruning::kNone) sampler.emplace(problem, space, job);
  std::optional<PruningPolicy> pruner;
  std::optional<LastLevelSampleFilter> filter;
  if (significance && should_filter_last_level(problem, space, pruning))
    filter.emplace(problem, space, significance->get_dominance_filter(), *sampler, job);
  if (pruning != Pruning::kNone && pruning != Pruning::kGlance)
    pruner.emplace(problem, space, pruning, unpruned, *sampler, job);
  SearchPolicy& policy = pruner ? *pruner : unpruned;
  search = run_rminer(problem, space, counter, policy, filter ? &*filter : nullptr, job);
  if (pruner) discovery.pruning_model = pruner->get_trained_model();
  discovery.candidates_counted += search.counted;
  discovery.candidates_pruned += search.pruned + (pruner ? pruner->get_skipped_count() : 0);
  discovery.exhaustive = counter.is_complete() && policy.is_complete() && !search.was_filtered;
}

void search_lattice(Pipeline& pipeline) {
  pipeline.discovery.sample = choose_sample_plan(pipeline.problem, pipeline.space);
  const Pruning pruning = choose_pruning(pipeline.problem, pipeline.space);
  if (pipeline.workers == nullptr) {
    pipeline.search_with_counter(
        *make_local_counter(pipeline.problem, pipeline.space, pipeline.job), pruning);
    return;
  }
  Coordinator coordinator(pipeline.problem, pipeline.space, *pipeline.workers, pipeline.job);
  pipeline.search_with_counter(coordinator, pruning);
  pipeline.discovery.phases.append_range(coordinator.get_phase_times());
  if (coordinator.has_screened()) pipeline.discovery.exhaustive = false;
}

Discovery discover(const Database& db, const DiscoverOptions& options, Job& job, Workers* workers) {
  Pipeline pipeline(db, options, job, workers);
  pipeline.select_rules();
  pipeline.run_stage_until_deadline(Stage::kGenerators);
  return pipeline.finish();
}

}  // namespace ree
