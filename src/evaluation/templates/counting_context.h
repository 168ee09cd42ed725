// The state of an ExactCounter, and its four counting algorithms, one per kind of template.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "evaluation/templates/group_tally.h"
#include "evaluation/templates/pair_list_counter.h"
#include "ree/evaluation/templates/exact_counter.h"
#include "ree/evaluation/templates/signatures.h"
#include "ree/storage/sorted_pli.h"

namespace ree {

struct CountingTask {
  const Candidate* candidate;
  CountResult* result;
};

struct CountingBuffers {
  struct PerThread {
    ValueCounts value_counts;
    std::array<Pli, 2> prefix;
    Pli leaf;
  };

  explicit CountingBuffers(Job& counting_job)
      : job(counting_job), refiner(job), threads(static_cast<std::size_t>(job.thread_count())) {}
  PerThread& get_local() { return threads[static_cast<std::size_t>(Job::worker_index())]; }

  Job& job;
  PliRefiner refiner;
  std::vector<PerThread> threads;
};

struct CountingContext {
  const PredicateSpace& space;
  RowSet rows;
  Criteria criteria;
  CountingBuffers& buffers;
  Job& job = buffers.job;
  SignatureLanes lanes{space};
  std::vector<ConditionCodes> condition_codes = space.encode_conditions();  // by attribute

  // Set for each batch.
  const AcceptedRuleIndex* accepted_rules = nullptr;
  const SignificanceBounds* significance_bounds = nullptr;

  // Both are empty until a batch has enough consequences to amortize the signatures.
  std::optional<Signatures> signatures{};
  std::vector<Lanes<float>> max_error_rates{};  // by block: 1 - the confidence floor

  PairListCache pair_lists{};

  // Upper bounds on the slack of patterns counted earlier. Keys have consequence 0.
  struct CachedSlack {
    std::uint64_t pairs = 0;
    std::vector<Lanes<float>> by_block;
  };
  HashMap<RuleInstance, CachedSlack> slack_cache{};
  std::mutex slack_cache_mutex{};

  // Returns the confidence below which a rule of `t` need not be reported.
  [[nodiscard]] double get_confidence_floor(const Template& t, double chance) const {
    return std::max(criteria.get_confidence_floor(chance),
                    significance_bounds->odds.get_confidence_floor(space, t, chance));
  }

  // Keeps groups of one row only if they can be frequent patterns.
  void refine_pli(const Pli& parent, const EncodedColumnView& column, Pli& child) const {
    buffers.refiner.refine(parent, column, criteria.min_rows > 1 ? 2 : 1, child);
  }

  // Copies the values of `row` for the conditions of `t` into `values`. Returns false if one of
  // them is not an admissible constant.
  bool read_constants(const Template& t, Row row, Constants& values) const;

  // Adds a counted instance to the task's result if the candidate requests it. `t1_rows` is the
  // number of rows bound to t1 in the support; if absent, it is counted when needed.
  void report_rule(const CountingTask& task, const RuleInstance& instance, const Tally& tally,
                   std::optional<std::uint64_t> t1_rows = {}) const;
};

// Counts single-row rules; each group of `pli` is a pattern. `base` supplies the values of atoms
// that are not conditions on an attribute.
TemplateCoverage count_row_rules(CountingContext& context, const Pli& pli, const CountingTask& task,
                                 const RuleInstance& base);

// Counts groupable pairwise templates on the attributes of `pli`.
void count_symmetric_pairs(CountingContext& context, const Pli& pli,
                           std::span<const CountingTask> tasks);

// Counts one such template that has only equalities. Its PLI is the refinement of `parent` by
// `column`, of which only as much is built as it takes to refute its consequences.
void count_dependencies(CountingContext& context, const SortedPli& parent,
                        const EncodedColumnView& column, const CountingTask& task);

// Returns whether `t` is groupable except for constants that apply to only one of its two rows.
bool is_one_sided(const PredicateSpace& space, const Template& t);
// Counts such templates for the consequences that have an attribute. `pli` has their groups.
void count_one_sided_pairs(CountingContext& context, const Pli& pli,
                           std::span<const CountingTask> tasks);

// Counts any template for `consequences`, with the general evaluator.
void count_general_template(CountingContext& context, const CountingTask& task,
                            const ConsequenceSet& consequences);

}  // namespace ree
