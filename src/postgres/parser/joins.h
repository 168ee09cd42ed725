// The joins that a discovery may follow: the argument `joins`, and declared foreign keys.
#pragma once

#include <string>
#include <vector>

#include "postgres/parser/column_names.h"
#include "postgres/scan/dataset.h"
#include "ree/discovery/options.h"

namespace ree::pg {

// The conjunction of left[i] = right[i].
struct NamedJoin {
  std::vector<NamedColumn> left;
  std::vector<NamedColumn> right;
};

// `text` is equalities between two tables, joined by AND.
NamedJoin parse_join(const std::string& text, const ReadPlan& plan);
// The foreign keys between tables of the plan whose columns the caller may read. A key from a table
// to itself is included only for the source, and only with `includes_self_join`.
std::vector<NamedJoin> get_declared_joins(const ReadPlan& plan, bool includes_self_join);
Join bind_join(const NamedJoin& join, const Dataset& dataset);

}  // namespace ree::pg
