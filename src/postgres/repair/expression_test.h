// The RowTest of a rule on one row of the source, its lookups and aggregates over its children.
// PostgreSQL's executor evaluates the rule, and the expressions that solve it for a column.
#pragma once

#include <memory>

#include "postgres/scan/dataset.h"
#include "ree/cleaning/detection/constraint.h"

namespace ree::pg {

class ExpressionTest : public clean::RowTest {
 public:
  // Returns the verdict on each row as it is.
  virtual std::vector<clean::Verdict> evaluate_rows() = 0;
};

// Throws Failure if the rule has another form, as when it has a model, or a join without a key.
// `time_zone` is that of with_time_zone. The result uses the current memory context.
std::unique_ptr<ExpressionTest> make_expression_test(const RuleTree& rule,
                                                     const std::string& time_zone,
                                                     Dataset& dataset);

}  // namespace ree::pg
