// Exact counts from a table that exceeds the memory budget.
#pragma once

#include <vector>

#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

// Counts rules on all rows, for example with SQL. The rules are bound to a Database that holds a
// sample of the rows.
class ExternalTable {
 public:
  virtual ~ExternalTable() = default;

  virtual std::vector<Counts> count_rules(const std::vector<Rule>& rules) = 0;
  // Returns for each rule one tally per pattern, or a single tally if it has no tableau. `rules`
  // are in order of priority; those not counted by the job's deadline get no tally.
  virtual std::vector<std::vector<Tally>> count_patterns(const std::vector<Rule>& rules) = 0;
  // Returns the values of the slots of `rule` that at least `min_rows` rows have, and adds them to
  // the Database. Returns none if a slot is not a stored column of the source.
  virtual std::vector<Pattern> find_frequent_patterns(const Rule& rule, std::uint64_t min_rows) = 0;
  // What the memory budget still allows.
  [[nodiscard]] virtual std::size_t get_unused_bytes() const = 0;
};

// Caches the tallies of an ExternalTable. As a CandidateCounter it reports only cached instances.
class ExternalCountCache final : public CandidateCounter {
 public:
  ExternalCountCache(const PredicateSpace& space, const Criteria& criteria, ExternalTable& table)
      : space_(space), criteria_(criteria), table_(table) {}

  void request_tally(const RuleInstance& instance);
  // Counts the requested instances, with one rule for those that differ only in their constants.
  void fetch_tallies();

  [[nodiscard]] bool contains(const RuleInstance& instance) const;
  [[nodiscard]] CountedRule get_counted_rule(const RuleInstance& instance) const;

  std::vector<CountResult> count(std::span<const Candidate> batch,
                                 const AcceptedRuleIndex& accepted_rules) override;
  [[nodiscard]] bool is_complete() const override { return false; }

 private:
  [[nodiscard]] bool needs_mirror(const RuleInstance& instance) const;

  const PredicateSpace& space_;
  Criteria criteria_;
  ExternalTable& table_;
  HashSet<RuleInstance> requested_;
  std::vector<RuleInstance> pending_;
  HashMap<RuleInstance, Tally> tallies_;
  HashMap<Template, std::vector<RuleInstance>> by_template_;
};

// Returns a key that is equal for the instances of one tableau.
inline RuleInstance remove_constants(const RuleInstance& instance) {
  return {instance.precondition, {}, instance.consequence, {}};
}

}  // namespace ree
