// Runs the passes that ree/discovery/passes.h lists, and holds the state that they share.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "discovery/scoring/criterion.h"
#include "discovery/search/rminer.h"
#include "discovery/selection/cover.h"
#include "discovery/selection/significance.h"
#include "ree/discovery/discover.h"

namespace ree {

namespace generators {
class RuleSelection;
}

// A group of consecutive passes that is timed as a whole.
enum class Stage : std::uint8_t {
  kPredicates,  // fills in Pipeline::joins, problem.paths, space and duplicate_rows
  kSearch,      // fills in Pipeline::search
  kSelection,   // fills in Pipeline::ranked
  kGenerators,  // appends the kinds of rule that the lattice search does not find
  kOutput,      // completes Pipeline::discovery
};

// Appends the duration of its scope to Discovery::phases.
class PhaseTimer {
 public:
  PhaseTimer(Discovery& discovery, const char* name, const Job& job);
  ~PhaseTimer();
  PhaseTimer(const PhaseTimer&) = delete;
  PhaseTimer& operator=(const PhaseTimer&) = delete;

 private:
  std::vector<PhaseTime>& phases_;
  std::size_t index_;
  Clock::time_point start_ = Clock::now();
};

// A rule with one pattern that the search accepted.
struct RankedRule {
  CountedRule counted;
  Rule rule;  // as a template with a tableau of one pattern, if it has constants
  double score = 0;
  CoverDecision decision{};         // its premises are indexes into Pipeline::ranked
  generators::Evidence evidence{};  // set if the criterion has given the score

  [[nodiscard]] bool is_kept() const { return decision.is_kept(); }
};

struct Pipeline {
  // Runs no pass. The arguments must outlive the pipeline.
  Pipeline(const Database& db, const DiscoverOptions& options, Job& pipeline_job,
           Workers* remote_workers = nullptr);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  // Runs the enabled passes of `stage`, under the deadline that the job currently has.
  void run_stage(Stage stage);
  // Runs them under options.deadline, unless search.timed_out, which it sets on expiry.
  void run_stage_until_deadline(Stage stage);
  // Runs the stages up to and including kSelection.
  void select_rules();
  // Runs Stage::kOutput and moves the result out.
  Discovery finish();

  // Clears `search` and returns the acceptance policy for the next search.
  SearchPolicy& reset_search();
  // Replaces `search` with the result of RMiner on `counter`.
  void search_with_counter(CandidateCounter& counter, Pruning pruning);
  [[nodiscard]] auto get_kept_rules() const {
    return ranked | std::views::filter(&RankedRule::is_kept);
  }

  Job& job;
  Workers* workers;
  Problem problem;
  // Counts rules on the whole source table. Must be replaced if only a sample is in memory.
  std::function<std::vector<Counts>(const std::vector<Rule>&)> count_rules;
  std::vector<Join> joins;
  PredicateSpace space;
  std::optional<DuplicateRows> duplicate_rows;
  SearchPolicy accept_all;                         // the policy without `reduce`
  std::optional<SignificancePolicy> significance;  // the policy with `reduce`
  SearchResult search;
  std::vector<RankedRule> ranked;  // search.accepted, by descending score
  // Created by the first generator pass. A shared_ptr can hold an incomplete type.
  std::shared_ptr<generators::RuleSelection> selection;
  Discovery discovery;
};

#define REE_PASS(enumerator, function, ...) void function(Pipeline& pipeline);
REE_DISCOVERY_PASSES(REE_PASS)
#undef REE_PASS

}  // namespace ree
