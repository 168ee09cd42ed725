// The interface between the search and whatever counts for it: the table, samples, or other
// servers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ree/evaluation/tally.h"
#include "ree/evaluation/templates/accepted_rule_index.h"
#include "ree/evaluation/templates/predicate_space.h"

namespace ree {

// A request to count every pattern of one template with several consequences.
struct Candidate {
  Template precondition;
  ConsequenceSet consequences;
  // Requests the tally of every frequent pattern, valid or not.
  bool report_all = false;
  // Empty, or by consequence the number of rows below which its valid patterns together need not be
  // reported. In a pairwise rule, the first row of each group does not count.
  std::vector<std::uint32_t> required_rows{};

  [[nodiscard]] bool has_enough_rows(ConsequenceId consequence, std::uint64_t rows) const {
    return required_rows.empty() || rows >= required_rows[consequence];
  }
};

// Some candidates of a batch, with their indexes in that batch.
struct SubBatch {
  std::vector<Candidate> candidates;
  std::vector<std::size_t> indexes;

  void add(std::size_t index, Candidate candidate) {
    if (candidate.consequences.none()) return;
    candidates.push_back(std::move(candidate));
    indexes.push_back(index);
  }
};

struct CountedRule {
  RuleInstance instance;
  Tally tally;
  bool valid = false;
};

// The size of a template's frequent patterns. If an atom does not change it, that atom is redundant
// in this and every stronger precondition.
struct TemplateCoverage {
  std::uint64_t bindings = 0;
  std::uint64_t patterns = 0;
  std::size_t sample = 0;  // identifies the rows that were counted; 0 is the whole table

  friend bool operator==(const TemplateCoverage&, const TemplateCoverage&) = default;
};

struct CountResult {
  // At least the valid instances that reach the confidence floor of the Criteria, are not subsumed
  // by an accepted rule, and are not refuted by the SignificanceBounds.
  std::vector<CountedRule> rules;
  // Consequences that no stronger precondition can make frequent. May have size 0.
  ConsequenceSet exhausted;
  std::optional<TemplateCoverage> coverage;  // independent of Candidate::required_rows
};

class CandidateCounter {
 public:
  virtual ~CandidateCounter() = default;

  // Returns one result per candidate. Candidates on the same attributes share work.
  virtual std::vector<CountResult> count(std::span<const Candidate> batch,
                                         const AcceptedRuleIndex& accepted_rules) = 0;

  // Returns false if CountResult::rules may lack an instance, as with sampling.
  [[nodiscard]] virtual bool is_complete() const { return true; }
  // Returns the number of servers among which a batch is divided.
  [[nodiscard]] virtual std::size_t get_worker_count() const { return 1; }
};

// Returns whether the precondition is not empty and every consequence is on an attribute, which is
// all that a sample has.
bool has_only_attributes(const PredicateSpace& space, const Candidate& candidate);

// Returns the confidence whose error rate is `factor` times that of `confidence`.
double scale_error_rate(double confidence, double factor);

// Returns whether `tally` meets `criteria`. min_rows is checked only for t0.
bool is_valid(const PredicateSpace& space, const Criteria& criteria, const RuleInstance& instance,
              const Tally& tally);

// Returns whether a pattern of a groupable pairwise template with several atoms has far more
// `pairs` than independent attributes would yield, which suggests duplicate rows.
bool may_be_duplicates(const PredicateSpace& space, const Template& t, const Constants& values,
                       std::uint64_t pairs, double table_rows);
// Returns whether the expected duplicates of a pattern's `rows` account for most of its `pairs`.
bool is_dominated_by_duplicates(double duplicates_per_row, std::uint64_t rows, std::uint64_t pairs);

}  // namespace ree
