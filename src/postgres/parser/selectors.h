// Parses the entries of the arguments `columns`, `preconditions` and `consequences` of a discovery,
// each of which is a column, an expression or, in the last two, a predicate.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/parser/column_names.h"
#include "postgres/scan/dataset.h"
#include "ree/discovery/options.h"

namespace ree::pg {

// The columns that a discovery builds predicates from.
struct SearchColumns {
  std::set<NamedColumn> names;                      // the derived columns included
  std::map<NamedColumn, Expression> definitions{};  // of the derived columns, on t0

  // Evaluates the derived columns. Call it before bind_selector.
  void derive_columns(Dataset& dataset) const;
};

// Whether `text` names no column of the plan, and has the syntax of an expression.
bool is_expression_argument(const std::string& text, const ReadPlan& plan);
// Adds the expression `text` to `columns`, and its inputs to `plan`.
void add_search_expression(const std::string& text, ReadPlan& plan, SearchColumns& columns);

struct NamedSelector {
  NamedColumn left;
  NamedColumn right;
  std::optional<Expression> predicate{};  // a simple one; absent to select all those on `left`
  std::string source_text{};

  [[nodiscard]] bool has_model() const { return predicate && predicate->is<ast::Model>(); }
};

// Returns one selector for each table that the names in `text` can refer to. Adds the expressions
// in `text` as add_search_expression does.
std::vector<NamedSelector> parse_selector(const std::string& text, ReadPlan& plan,
                                          SearchColumns& columns);
Selector bind_selector(const NamedSelector& selector, Dataset& dataset);

}  // namespace ree::pg
