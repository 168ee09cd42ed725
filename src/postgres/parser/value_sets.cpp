#include "postgres/parser/value_sets.h"

#include <algorithm>
#include <ranges>

#include "postgres/parser/binding.h"
#include "postgres/runtime/subtransaction.h"

namespace ree::pg {

void bind_value_set(ColumnRef derived, Dataset& dataset) {
  const Expression& definition = *dataset.db().column(derived).definition;
  const auto* in = definition.get_if<ast::In>();
  const auto* between = definition.get_if<ast::Between>();
  if (in == nullptr && (between == nullptr || between->is_symmetric)) return;
  const auto* tested = definition.operands[0].get_if<ast::Column>();
  if (tested == nullptr ||
      dataset.plan().entries()[derived.table].opaque_columns.contains(tested->name))
    return;

  const ColumnRef column = dataset.column(derived.table, tested->name);
  ValueSet set{
      column.column, {}, between != nullptr, in != nullptr ? in->is_negated : between->is_negated};
  // A constant outside the range of the column's type raises an error, and the test stays opaque.
  run_in_subtransaction([&] {
    for (const Expression& operand : definition.operands | std::views::drop(1)) {
      const auto* constant = operand.get_if<ast::Constant>();
      if (constant == nullptr || constant->sql == "NULL") return;
      const Predicate equality =
          bind_constant({Var{0}, column.column}, dataset.values(column), Op::kEq, operand);
      if (equality.form != Predicate::Form::kConstant) return;
      set.values.push_back(equality.constant);
    }
    set.true_value = dataset.values(derived).intern("true");
    dataset.set_value_set(derived, std::move(set));
  });
  dataset.clear_alignments();
}

}  // namespace ree::pg
