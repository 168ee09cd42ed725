// Prunes the candidates that, valid or not, could only restate other rules. The section "Cover" of
// docs/output.md lists the cases.
#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "discovery/problem.h"
#include "ree/common/hash.h"
#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

class RedundancyFilter {
 public:
  RedundancyFilter(const Problem& problem, const PredicateSpace& space, const Job& job);

  void add_rule(const RuleInstance& accepted);

  // Removes the consequences that are redundant for the precondition and all its specializations.
  void prune_subtree(Candidate& candidate) const;
  // Removes those that are redundant for this precondition only.
  void prune_candidate(Candidate& candidate) const;

  // Whether `t` is a pair precondition of conditions only. A rule on one row says the same, and
  // gives the consequence's constant too.
  [[nodiscard]] bool has_single_row_equivalent(const Template& t) const;
  // Whether an earlier attribute, its representative, partitions the rows in the same way.
  [[nodiscard]] bool is_alias(std::optional<AttributeId> attribute) const {
    return attribute && representatives_[*attribute] != *attribute;
  }

 private:
  struct ConsequenceMasks {
    ConsequenceSet allows_precondition;
    ConsequenceSet is_pair_inequality;
    ConsequenceSet needs_two_rows;
  };

  void find_representatives(const Job& job);
  void find_serial_columns(const Job& job);
  [[nodiscard]] bool compares_serial_column(const Predicate& predicate) const;
  [[nodiscard]] ConsequenceSet get_equivalences(const Template& t) const;
  [[nodiscard]] bool belongs_to_lookup_table(const Template& t, ConsequenceId id) const;
  void prune_asymmetric(const Template& t, ConsequenceSet& allowed) const;
  [[nodiscard]] bool is_chain_informative(const Template& t, AttributeId target) const;

  const Problem& problem_;
  const PredicateSpace& space_;
  std::vector<AttributeId> representatives_;  // by attribute
  std::vector<ColumnId> serial_columns_;
  std::vector<ConsequenceMasks> masks_;  // by shape
  // Source columns that copy a column of a lookup, with its table and its foreign key column.
  HashSet<std::tuple<ColumnId, TableId, ColumnId>> copied_columns_;
  // By attribute: the left sides of the accepted dependencies that determine it.
  HashMap<AttributeId, std::vector<std::vector<AttributeId>>> determinants_;
};

}  // namespace ree
