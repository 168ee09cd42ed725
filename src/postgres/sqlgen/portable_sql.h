// Rewrites a predicate so that its deparsed text means the same under any search_path and setting:
// operators and types from outside pg_catalog are qualified, and constants get canonical text.
#pragma once

#include <string>

#include "postgres/expressions/type_checker.h"

namespace ree::pg {

// The type of an operand: `declared_type` may be a domain over `type`.
struct OperandType {
  ValueType type;
  Oid declared_type = InvalidOid;
};

std::string format_portable_type(Oid type);

// A constant of `type` with the input text `text`. Without `with_cast`, only types whose operators
// would not resolve an untyped literal get a cast.
Expression make_portable_constant(Oid type, const std::string& text, bool with_cast);

// `left op right`. A date or timestamp that is compared with a timestamptz is read in `time_zone`,
// unless that is empty.
Expression make_portable_comparison(Expression left, const OperandType& left_type, Op op,
                                    Expression right, const OperandType& right_type,
                                    const std::string& time_zone);

// Tests the value itself, where IS NULL would test the fields of a composite value.
Expression make_portable_null_test(Expression operand, Oid type, Op op);

}  // namespace ree::pg
