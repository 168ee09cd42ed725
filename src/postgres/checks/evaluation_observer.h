// Shows the rows that a check blames to other code while their tables are still in memory, which
// saves that code a second read.
#pragma once

#include <vector>

#include "postgres/checks/rule_evaluation.h"

namespace ree::pg {

class EvaluationObserver {
 public:
  virtual ~EvaluationObserver() = default;

  // May add columns of `table`, whose rows a rule judges, to the read.
  virtual void add_columns(ReadPlan& plan, TableId table) = 0;

  // Called for each rule that was evaluated on whole tables and has `blamed_rows`, which are
  // sorted. `rule` is `stored` bound to `dataset`, without its exempt rows.
  virtual void visit_rule(const StoredRule& stored, const CheckResult& result, const Rule& rule,
                          const std::vector<Row>& blamed_rows, const Dataset& dataset) = 0;
};

// Set it with a ScopedOverride around a check.
inline EvaluationObserver* active_evaluation_observer = nullptr;

}  // namespace ree::pg
