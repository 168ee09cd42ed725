// The variables that joins reach from t0.
#pragma once

#include <cstddef>
#include <vector>

#include "oracle/grammar.h"

namespace ree::oracle {

// A variable, and the join that leads to it from an earlier one.
struct Variable {
  std::size_t table = 0;
  std::size_t parent = 0;
  std::vector<std::size_t> from;  // columns of the parent
  std::vector<std::size_t> to;    // its own columns
  std::vector<std::size_t> path;  // the joins taken from t0, as indexes into the options
};

// The first is t0.
using Variables = std::vector<Variable>;

// Returns each tree of 0 to `limit` lookups rooted at t0.
std::vector<Variables> list_lookup_trees(const SearchInput& search, std::size_t limit);

// Returns t0 with each table that joins it on columns that are not a key.
std::vector<Variables> list_to_many_joins(const SearchInput& search);

// For each row of t0, the cell that its lookups lead to, or NULL if they lead to no row.
std::vector<Cell> get_lookup_cells(const Dataset& dataset, const Variables& variables,
                                   ColumnTerm term);

}  // namespace ree::oracle
