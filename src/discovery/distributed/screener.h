// The work of a worker whose rows differ from the coordinator's. Its counts are of no use there, so
// it only refutes the candidates that fail by more than the differing rows could explain.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "discovery/distributed/space_translation.h"
#include "discovery/pipeline.h"
#include "ree/discovery/distributed/row_sketch.h"

namespace ree {

// What a Screener needs to know of the coordinator's search.
struct SearchSummary {
  RowSketch rows;
  SpaceKeys keys;
  Criteria criteria;
  SamplePlan plan;

  [[nodiscard]] std::string serialize() const;
  static SearchSummary deserialize(std::string_view bytes);
};

struct ScreeningResult {
  ConsequenceSet survivors;  // the coordinator must count these
  CountResult result;  // of the others: no rules, and a coverage only if no pattern is frequent
};

class Screener {
 public:
  // `drift` is the result of RowSketch::estimate_drift() for `db` and the coordinator's rows.
  Screener(const Database& db, const DiscoverOptions& options, const SearchSummary& coordinator,
           double drift, Job& job);

  // Returns the space in which the arguments and results of screen_batch() have their ids.
  [[nodiscard]] const PredicateSpace& get_coordinator_space() const { return coordinator_space_; }
  std::vector<ScreeningResult> screen_batch(std::span<const Candidate> batch,
                                            std::span<const RuleInstance> accepted_rules);

 private:
  [[nodiscard]] double bound_differing_rows(double rule_rows) const;
  [[nodiscard]] double get_rate_margin(const Tally& tally) const;
  [[nodiscard]] Criteria relax_criteria() const;
  [[nodiscard]] std::optional<Candidate> translate_candidate(const Candidate& candidate) const;
  [[nodiscard]] bool may_reach_confidence(const CountedRule& rule) const;
  [[nodiscard]] bool may_improve_on(const CountedRule& rule, const RuleInstance& parent) const;
  void count_parents(std::span<const RuleInstance> parents);
  void drop_rules_explained_by_parents(std::span<CountResult> results);

  Criteria criteria_;  // the coordinator's
  double drift_;
  double row_count_;
  DiscoverOptions options_;
  Pipeline pipeline_;
  PredicateSpace coordinator_space_;
  std::optional<SpaceTranslation> translation_;
  std::unique_ptr<CandidateCounter> counter_;
  HashSet<std::pair<Template, ConsequenceId>> counted_parents_;
  HashMap<RuleInstance, Tally> parent_tallies_;
};

}  // namespace ree
