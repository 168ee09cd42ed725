// The columns and conditions of one source row with its lookups, from which the shapes are built.
// In their terms, variable 0 is the source and variable i + 1 is lookup i.
#pragma once

#include <optional>
#include <vector>

#include "discovery/problem.h"
#include "ree/evaluation/templates/predicate_space.h"

namespace ree {

// A column of the source or of a lookup.
struct Field {
  Term term;
  ColumnRef column;
  AttributeId attribute;
  std::vector<Value> frequent_values;  // those of at least min_rows source rows

  [[nodiscard]] bool is_in_source() const { return term.var == 0; }
};

// A predicate other than `= constant`. It holds where `attribute` has the value `truth`.
struct Condition {
  Predicate predicate;
  AttributeId attribute{};
  Value truth = kTrue;
  Value constant{};           // the value of the wildcard in `<> constant`
  bool is_exclusive = false;  // a precondition has at most one such condition
  bool as_precondition = false;
  bool as_consequence = false;
  std::optional<double> baseline{};  // set for a comparison of two columns
};

struct RowPredicateSet {
  std::vector<Attribute> attributes;  // first those of `fields`, in the same order
  std::vector<Field> fields;
  std::vector<Condition> conditions;
};

RowPredicateSet build_row_predicates(const Problem& problem, Job& job);

}  // namespace ree
