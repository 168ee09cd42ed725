// Evaluates an expression on one row of the source together with the rows that a rule joins to it,
// with some of the row's cells changed.
#pragma once

#include <optional>
#include <vector>

#include "postgres/expressions/type_checker.h"
#include "postgres/scan/dataset.h"
#include "ree/cleaning/detection/constraint.h"
#include "ree/storage/encoded_column_view.h"

extern "C" {
#include <nodes/execnodes.h>
}

namespace ree::pg {

// Whether the predicate equates stored columns of two variables.
bool is_equijoin(const Expression& predicate);

// The rows of each variable that belong to a row of t0.
class RuleJoins {
 public:
  // Throws Failure unless each other variable is a lookup by a key, or is aggregated.
  RuleJoins(const RuleTree& rule, const Dataset& dataset);

  // Returns kNoRow if the lookup has no match. `var` must not be aggregated.
  [[nodiscard]] Row get_row(Var var, Row row) const { return var == 0 ? row : lookups_[var][row]; }
  [[nodiscard]] std::span<const Row> get_children(Row row) const { return children_[keys_[row]]; }
  [[nodiscard]] bool has_all_lookups(Row row) const;
  [[nodiscard]] bool is_join_column(ColumnId column) const {
    return std::ranges::contains(join_columns_, column);
  }

  const RuleScope scope;
  std::vector<Expression> conditions;        // the precondition, but for the joins and the next
  std::vector<Expression> child_conditions;  // on the aggregated variable

 private:
  std::vector<ColumnId> join_columns_;     // of t0
  std::vector<std::vector<Row>> lookups_;  // by Var, then by row of t0
  EncodedColumnView keys_;                 // by row of t0, an index in children_
  RowBuckets children_;
};

class JoinedExpression {
 public:
  // Throws Failure for an aggregate that it cannot compute. `joins` must outlive it.
  JoinedExpression(const Expression& expression, const RuleJoins& joins, Dataset& dataset);

  // The base type of the result.
  [[nodiscard]] Oid get_type() const { return type_; }
  // Returns nullopt for NULL. Allocates in the current memory context, and throws the errors of
  // the expression. The row must have all its lookups.
  std::optional<Datum> evaluate(Row row, std::span<const clean::CellChange> changes);

 private:
  struct Input {
    Var var;
    ColumnRef column;
  };
  struct AggregateInput {
    std::string function;
    ColumnRef argument;  // NULL for a child that does not count
    Oid type;
  };

  void add_aggregate(const Expression& aggregate, Oid type, Dataset& dataset);
  [[nodiscard]] std::optional<Datum> compute_aggregate(const AggregateInput& aggregate,
                                                       Row row) const;
  [[nodiscard]] std::optional<Datum> load_input(const Input& input, Row row,
                                                std::span<const clean::CellChange> changes) const;

  const RuleJoins& joins_;
  const Dataset& dataset_;
  std::vector<std::optional<Input>> inputs_;  // nullopt for a column inside an aggregate
  std::vector<AggregateInput> aggregates_;    // follow the inputs in the slot
  Oid type_ = InvalidOid;
  ExprContext* context_ = nullptr;
  ExprState* state_ = nullptr;
};

}  // namespace ree::pg
