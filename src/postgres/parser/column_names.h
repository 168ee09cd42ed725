// Resolves the column names in an argument, such as `columns`, among the tables of a call.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "postgres/scan/read_plan.h"
#include "ree/rule/expression.h"

namespace ree::pg {

struct NamedColumn {
  TableId table;
  std::string name;

  friend auto operator<=>(const NamedColumn&, const NamedColumn&) = default;
};

// `name` is either verbatim or an SQL identifier, and may be qualified by a table. An unqualified
// name matches the column in every table that has one.
std::vector<NamedColumn> find_columns(const ReadPlan& plan, const std::string& name);
// The same, but throws Failure if there is none.
std::vector<NamedColumn> require_columns(const ReadPlan& plan, const std::string& name);

// The same for a column of a parsed predicate. Its qualifier is a table, t0 for the source, or t1,
// t2 or t3 for any table. If it has none and the source has the column, only that one is returned.
std::vector<NamedColumn> require_columns(const ReadPlan& plan, const ast::Column& column);

}  // namespace ree::pg
