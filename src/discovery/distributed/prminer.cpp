// Every worker holds all rows, and the candidates are partitioned. A work unit is the candidates
// whose columns are equal except for the last, since they share a PLI. In each superstep the units
// are assigned, the most expensive first, to the least loaded worker. Only the coordinator
// validates rules, so the result equals that of a local search.
//
// A request starts with the coordinator's fingerprint. A worker with the same fingerprint returns
// counts. Any other asks for the SearchSummary, which all later requests contain, and then returns
// the candidates that it cannot refute.
#include "ree/discovery/distributed/prminer.h"

#include <algorithm>
#include <ctime>
#include <numeric>
#include <utility>

#include "discovery/distributed/batch_codec.h"
#include "discovery/distributed/coordinator.h"
#include "discovery/distributed/fingerprint.h"
#include "discovery/pipeline.h"
#include "discovery/search/lattice.h"
#include "discovery/strategy.h"
#include "ree/common/error.h"
#include "ree/evaluation/templates/signatures.h"

namespace ree {
namespace {

using Microseconds = std::chrono::microseconds;

// A unit is split when it exceeds this fraction of a worker's mean load.
constexpr double kMaxUnitFraction = 0.125;
constexpr double kPassesPerUngroupedConsequence = 4;
constexpr std::int64_t kNoTimeLimit = -1;
constexpr std::int64_t kMaxTimeLimit = std::int64_t{1} << 50U;

enum class AnswerKind : std::uint8_t { kCounts, kSurvivors, kSummaryNeeded };

// Returns the cost in passes over the table. Only rows that the prefix groups are refined.
double estimate_cost(const PredicateSpace& space, const Candidate& candidate, std::size_t rows) {
  const Template& t = candidate.precondition;
  const auto consequences = static_cast<double>(candidate.consequences.count());
  if (!space.is_groupable(t)) return kPassesPerUngroupedConsequence * consequences;
  auto partners = static_cast<double>(rows);
  for (std::size_t i = 0; i + 1 < t.atoms.size(); ++i) {
    partners *= space.attributes[*space.get_atom(t, i).attribute].agreement;
  }
  return (0.1 + std::min(partners, 1.0)) * (1 + consequences / kLanes);
}

}  // namespace

Coordinator::Coordinator(const Problem& problem, const PredicateSpace& space, Workers& workers,
                         Job& job)
    : problem_(problem),
      space_(space),
      workers_(workers),
      job_(job),
      fingerprint_(compute_search_fingerprint(problem, space, job)) {}

// With `reduce`, the validator counts the parents of each rule in any case.
bool Coordinator::is_complete() const {
  return choose_sample_plan(problem_, space_).method == Sampling::kNone &&
         (!has_screened_ || problem_.options.reduce);
}

std::size_t Coordinator::get_worker_count() const { return std::max(workers_.size(), 1UZ); }

std::vector<PhaseTime> Coordinator::get_phase_times() const {
  return {{"waiting", wait_seconds_},
          {"all_workers", cpu_seconds_},
          {"busiest_workers", critical_path_seconds_}};
}

std::vector<Coordinator::Assignment> Coordinator::assign_work(std::span<const Candidate> batch,
                                                              Assignment pending) const {
  std::vector<Ranks> ranks(batch.size());
  std::vector<double> costs(batch.size());
  for (const std::size_t i : pending) {
    ranks[i] = space_.get_ranks(batch[i].precondition);
    costs[i] = estimate_cost(space_, batch[i], problem_.row_count);
  }
  std::ranges::stable_sort(pending, [&](auto a, auto b) { return ranks[a] < ranks[b]; });
  const double max_unit_cost = kMaxUnitFraction * std::reduce(costs.begin(), costs.end()) /
                               static_cast<double>(workers_.size());

  std::vector<std::pair<double, Assignment>> units;
  for (const std::size_t i : pending) {
    const Ranks* last = units.empty() ? nullptr : &ranks[units.back().second.back()];
    const bool extends_unit =
        last != nullptr && last->size() == ranks[i].size() &&
        (*last == ranks[i] || (units.back().first < max_unit_cost &&
                               std::equal(last->begin(), last->end() - 1, ranks[i].begin())));
    if (!extends_unit) units.emplace_back();
    units.back().first += costs[i];
    units.back().second.push_back(i);
  }
  std::ranges::sort(units, std::greater());

  std::vector<Assignment> assignments(workers_.size());
  std::vector<double> loads(assignments.size());
  for (const auto& [cost, unit] : units) {
    const auto least_loaded =
        static_cast<std::size_t>(std::ranges::min_element(loads) - loads.begin());
    loads[least_loaded] += cost;
    assignments[least_loaded].insert(assignments[least_loaded].end(), unit.begin(), unit.end());
  }
  return assignments;
}

std::string Coordinator::make_request(std::span<const Candidate> batch,
                                      const AcceptedRuleIndex& accepted_rules,
                                      const Assignment& assignment) const {
  std::int64_t time_limit = kNoTimeLimit;
  if (const std::optional<Clock::time_point> deadline = problem_.options.deadline) {
    const Clock::time_point now = Clock::now();
    time_limit = std::chrono::ceil<Microseconds>(std::max(*deadline, now) - now).count();
  }
  std::vector<const Candidate*> candidates;
  for (const std::size_t i : assignment) candidates.push_back(&batch[i]);
  BinaryWriter request;
  request.write_fixed(time_limit);
  request.write_fixed(fingerprint_);
  request.write_string(summary_);
  write_batch(request, candidates, accepted_rules);
  return request.bytes();
}

// Returns the candidates that got no result. An exact result has no survivors.
Coordinator::Assignment Coordinator::run_superstep(std::span<const Candidate> batch,
                                                   const AcceptedRuleIndex& accepted_rules,
                                                   const Assignment& pending,
                                                   std::span<ScreeningResult> results) {
  const std::vector<Assignment> assignments = assign_work(batch, pending);
  std::vector<std::string> requests;
  requests.reserve(assignments.size());
  for (const Assignment& assignment : assignments)
    requests.push_back(make_request(batch, accepted_rules, assignment));
  const Clock::time_point start = Clock::now();
  const std::vector<std::optional<std::string>> answers = workers_.exchange(requests);
  wait_seconds_ += std::chrono::duration<double>(Clock::now() - start).count();

  Assignment unanswered;
  double max_seconds = 0;
  bool needs_summary = false;
  has_exact_worker_ = false;
  for (std::size_t worker = 0; worker < assignments.size(); ++worker) {
    const std::optional<std::string>& bytes = answers[worker];
    if (!bytes) {
      unanswered.append_range(assignments[worker]);
      continue;
    }
    if (bytes->empty()) throw DeadlineExceeded();
    BinaryReader answer = make_message_reader(*bytes);
    const double seconds = static_cast<double>(answer.read_fixed<std::clock_t>()) / CLOCKS_PER_SEC;
    cpu_seconds_ += seconds;
    max_seconds = std::max(max_seconds, seconds);
    const auto kind =
        AnswerKind(answer.read_varint(std::to_underlying(AnswerKind::kSummaryNeeded)));
    if (kind == AnswerKind::kSummaryNeeded) {
      answer.require(summary_.empty());
      needs_summary = true;
      unanswered.append_range(assignments[worker]);
      continue;
    }
    (kind == AnswerKind::kCounts ? has_exact_worker_ : has_screened_) = true;
    for (const std::size_t i : assignments[worker]) {
      results[i] = {{}, read_result(answer, space_, batch[i])};
      if (kind == AnswerKind::kCounts) continue;
      results[i].survivors =
          read_set(answer, space_.shapes[batch[i].precondition.shape]) & batch[i].consequences;
    }
  }
  critical_path_seconds_ += max_seconds;
  if (needs_summary) {
    summary_ = SearchSummary{RowSketch(problem_.db, job_), compute_space_keys(problem_.db, space_),
                             problem_.criteria, choose_sample_plan(problem_, space_)}
                   .serialize();
  }
  return unanswered;
}

std::vector<CountResult> Coordinator::confirm_survivors(std::span<const Candidate> batch,
                                                        const AcceptedRuleIndex& accepted_rules,
                                                        std::span<ScreeningResult> screened) {
  std::vector<CountResult> results;
  std::vector<Candidate> survivors;
  std::vector<std::size_t> indexes;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    results.push_back(std::move(screened[i].result));
    if (screened[i].survivors.none()) continue;
    survivors.push_back(batch[i]);
    survivors.back().consequences = std::move(screened[i].survivors);
    indexes.push_back(i);
  }
  if (survivors.empty()) return results;
  if (!local_counter_) local_counter_ = make_local_counter(problem_, space_, job_);
  std::vector<CountResult> confirmed = local_counter_->count(survivors, accepted_rules);
  for (std::size_t i = 0; i < confirmed.size(); ++i) {
    ConsequenceSet exhausted = std::move(results[indexes[i]].exhausted);
    exhausted.resize(survivors[i].consequences.size());
    confirmed[i].exhausted.resize(exhausted.size());
    confirmed[i].exhausted |= exhausted - survivors[i].consequences;
    results[indexes[i]] = std::move(confirmed[i]);
  }
  return results;
}

std::vector<CountResult> Coordinator::count(std::span<const Candidate> batch,
                                            const AcceptedRuleIndex& accepted_rules) {
  std::vector<ScreeningResult> screened(batch.size());
  Assignment pending;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    screened[i].survivors = batch[i].consequences;
    if (has_exact_worker_ || !batch[i].report_all) pending.push_back(i);
  }
  while (!pending.empty() && workers_.size() > 0) {
    job_.check_interrupts();
    pending = run_superstep(batch, accepted_rules, pending, screened);
  }
  return confirm_survivors(batch, accepted_rules, screened);
}

Worker::Worker(const Database& db, const DiscoverOptions& options, Job& job)
    : db_(db),
      options_(options),
      job_(job),
      pipeline_(std::make_unique<Pipeline>(db, options, job)) {
  pipeline_->run_stage(Stage::kPredicates);
  fingerprint_ = compute_search_fingerprint(pipeline_->problem, pipeline_->space, job);
}

Worker::~Worker() = default;

void Worker::count_batch(BinaryReader& request, BinaryWriter& results) {
  const Problem& problem = pipeline_->problem;
  const PredicateSpace& space = pipeline_->space;
  std::vector<RuleInstance> instances;
  const std::vector<Candidate> batch = read_batch(request, space, instances);
  AcceptedRuleIndex accepted_rules(space);
  for (const RuleInstance& instance : instances) accepted_rules.add(instance);
  const Lattice lattice(space, options_.max_predicates, problem.max_variables);
  for (const Candidate& candidate : batch) request.require(lattice.contains(candidate));
  if (!counter_) counter_ = make_local_counter(problem, space, job_);
  results.write_varint(std::to_underlying(AnswerKind::kCounts));
  for (const CountResult& result : counter_->count(batch, accepted_rules))
    write_result(results, result);
}

void Worker::screen_batch(BinaryReader& request, BinaryWriter& results) {
  std::vector<RuleInstance> accepted_rules;
  const std::vector<Candidate> batch =
      read_batch(request, screener_->get_coordinator_space(), accepted_rules);
  results.write_varint(std::to_underlying(AnswerKind::kSurvivors));
  for (const ScreeningResult& screened : screener_->screen_batch(batch, accepted_rules)) {
    write_result(results, screened.result);
    write_set(results, screened.survivors);
  }
}

std::optional<std::string> Worker::answer(std::string_view request) {
  const std::clock_t start = std::clock();
  BinaryReader reader = make_message_reader(request);
  const auto time_limit = std::min(reader.read_fixed<std::int64_t>(), kMaxTimeLimit);
  const bool has_same_rows = reader.read_fixed<std::uint64_t>() == fingerprint_;
  const std::string_view summary_bytes = reader.read_string();
  job_.set_deadline(time_limit < 0 ? std::nullopt
                                   : std::optional(Clock::now() + Microseconds(time_limit)));
  BinaryWriter results;
  try {
    if (!has_same_rows && !screener_ && !summary_bytes.empty()) {
      const SearchSummary summary = SearchSummary::deserialize(summary_bytes);
      const double drift = RowSketch(db_, job_).estimate_drift(summary.rows);
      if (drift > kMaxDrift) return std::nullopt;
      counter_.reset();
      pipeline_.reset();
      screener_ = std::make_unique<Screener>(db_, options_, summary, drift, job_);
    }
    if (screener_) {
      screen_batch(reader, results);
    } else if (has_same_rows && pipeline_) {
      count_batch(reader, results);
    } else {
      results.write_varint(std::to_underlying(AnswerKind::kSummaryNeeded));
    }
  } catch (const DeadlineExceeded&) {
    job_.set_deadline(std::nullopt);
    return std::string();
  }
  BinaryWriter answer;
  answer.write_fixed(std::clock() - start);
  answer.write_bytes(results.bytes());
  return answer.bytes();
}

}  // namespace ree
