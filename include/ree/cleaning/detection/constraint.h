// The form in which error detection uses a rule that is no dependency, such as a formula, an order,
// a NULL pattern, a sequence or a key: a verdict on each row of the source table, and a test of a
// row in which some cells have other values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ree/common/job.h"
#include "ree/discovery/number_source.h"
#include "ree/rule/rule.h"
#include "ree/storage/database.h"

namespace ree::clean {

enum class Verdict : std::uint8_t {
  kUntested,  // the precondition fails, or the consequence is NULL
  kHolds,
  kViolated,
  kUnknown,  // only from RowTest: it cannot evaluate a change, such as that of a join column
};

// Another value for a cell of the source table.
struct CellChange {
  ColumnId column;
  std::optional<Value> value;  // absent if `text` has the value
  std::string text{};
  double number = NAN;  // of `text`, as NumberSource would give it
};

// Only the job's owner thread may call it.
class RowTest {
 public:
  virtual ~RowTest() = default;

  // All other rows are taken as they are.
  virtual Verdict evaluate(Row row, std::span<const CellChange> changes) = 0;
  // From now on, a test of a dependency takes `row` to have `changes` when it evaluates another.
  virtual void assume_changes(Row /*row*/, std::span<const CellChange> /*changes*/) {}
  // Returns the value of `column` that satisfies an equation, or that is at the bound of an order.
  virtual std::optional<CellChange> solve(Row /*row*/, ColumnId /*column*/) { return std::nullopt; }
};

struct Constraint {
  enum class Kind : std::uint8_t {
    kEquation,  // a formula, an aggregate or a derivation: the other cells determine its target
    kTimeOrder,
    kQuantityOrder,
    kNullPattern,
    kCondition,  // any other rule on one row and its lookups
    kSequence,
    kReference,
    kKey,
    kDependency,  // has no verdicts: only find_violated_constraint uses it
  };
  enum class Role : std::uint8_t { kTarget, kOperand, kCondition, kJoin };
  struct Operand {
    ColumnId column;
    Role role;
  };

  Kind kind = Kind::kCondition;
  std::vector<Operand> operands;  // each column of the source that the rule reads, once
  std::vector<Verdict> verdicts;  // by row. Between rows, only the blamed ones are kViolated.
  std::unique_ptr<RowTest> test;  // may be null
  double law_probability = 1;     // the score of a discovered rule
  bool is_accepted = false;
  bool reports_cells = true;  // if false, it only confirms and locates the findings of other rules
  std::string text;
  std::optional<std::int64_t> rule_id;

  // Returns null if the rule does not read `column`.
  [[nodiscard]] const Operand* find_operand(ColumnId column) const {
    const auto found = std::ranges::find(operands, column, &Operand::column);
    return found == operands.end() ? nullptr : &*found;
  }
  // Whether `changes` make `row` violate the rule, which it does not now.
  [[nodiscard]] bool is_violated_by(Row row, std::span<const CellChange> changes) const;
};

// Returns the first of `constraints` that `changes` make `row` violate, or null.
const Constraint* find_violated_constraint(std::span<const Constraint> constraints, Row row,
                                           std::span<const CellChange> changes);

// Returns the test of a dependency, a monotone rule, UNIQUE or REFERENCES on stored columns of the
// source, or null for any other rule. `db`, `numbers` and `job` must outlive it.
std::unique_ptr<RowTest> make_cross_row_test(const Database& db, const Rule& rule,
                                             const std::vector<Verdict>& verdicts,
                                             const NumberSource& numbers, const Job& job);

}  // namespace ree::clean
