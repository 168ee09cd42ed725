// Compares values of two types with SQL's casts and collation rules, independently of search_path.
#pragma once

#include <vector>

#include "postgres/runtime/guard.h"
#include "postgres/types/value_type.h"
#include "ree/common/id.h"
#include "ree/common/job.h"

namespace ree::pg {

class Comparison {
 public:
  // Throws Failure if SQL cannot compare the two types.
  Comparison(const ValueType& left, const ValueType& right);
  static bool is_possible(const ValueType& left, const ValueType& right);

  // Returns the dense rank, from 1, of each value of `left` and then of `right` in their union.
  // Throws Failure if the common type has no ordering.
  [[nodiscard]] std::vector<Value> compute_ranks(std::vector<Datum> left, std::vector<Datum> right,
                                                 const Job& job) const;

 private:
  Oid left_;
  Oid right_;
  // Each side is cast to the operator's operand type, and then to the common type of the operands.
  Oid left_operand_ = InvalidOid;
  Oid right_operand_ = InvalidOid;
  Oid common_ = InvalidOid;
  Oid collation_ = InvalidOid;
};

// Applies an explicit cast to `datums` in place. Results are in the current memory context.
void cast_datums(std::vector<Datum>& datums, Oid from, Oid to);

}  // namespace ree::pg
