// Per-row evaluation of several consequences under one precondition, and queries about the rows
// that a rule binds.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "ree/evaluation/link.h"
#include "ree/evaluation/measure.h"

namespace ree {

class PairBindings;

// Evaluates the precondition on first use and caches the result. Not thread-safe.
class RowEvaluator {
 public:
  // `db` and `job` must outlive the evaluator.
  RowEvaluator(const Database& db, Rule rule, Job& job);
  ~RowEvaluator();
  RowEvaluator(const RowEvaluator&) = delete;
  RowEvaluator& operator=(const RowEvaluator&) = delete;

  // `consequence` must have the same variables as the consequence of the rule.
  RowCounts evaluate(const Predicate& consequence);
  // Returns the number of right rows bound to each left row. The consequence must be a link.
  std::vector<std::uint32_t> get_degrees();

 private:
  const PairBindings& get_bindings(Op consequence_op);
  RowCounts count_single_rows();
  RowCounts count_pairs();

  const Database& db_;
  Job& job_;
  Rule rule_;  // with the most recently evaluated consequence
  std::optional<RowMask> bound_rows_;
  std::optional<EncodedColumnView> dependency_groups_;
  std::array<std::unique_ptr<PairBindings>, 3> bindings_;  // for equalities, orders and models
};

// Returns the rows that `var` has in at least one valuation of the precondition of `rule`.
RowMask find_bound_rows(const Database& db, const Rule& rule, std::size_t var, const Job& job);

// Returns the number of distinct rows that `var` has in the valuations that support `rule`, which
// must have no wildcard.
std::size_t count_supporting_rows(const Database& db, const Rule& rule, Var var, const Job& job);

}  // namespace ree
