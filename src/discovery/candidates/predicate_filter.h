// Tests predicates against the argument `consequences` or `preconditions`.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "ree/discovery/options.h"
#include "ree/storage/database.h"

namespace ree {

// A predicate is allowed if a selector is exactly that predicate, or if a selector names its column
// and `by_kind` is true, which means that the argument `predicates` includes its kind. An empty
// list of selectors names every column.
class PredicateFilter {
 public:
  PredicateFilter(const Database& db, const std::vector<Selector>& selectors)
      : db_(db), selectors_(selectors) {}

  [[nodiscard]] bool allows_pair(bool by_kind, ColumnRef column, Op op) const {
    return (by_kind && selects_column(column)) ||
           has_selector(PredicateSelector::comparison(column, op, column));
  }
  [[nodiscard]] bool allows_null_test(bool by_kind, ColumnRef column, Op op) const {
    return (by_kind && selects_column(column)) ||
           has_selector(PredicateSelector::null_test(column, op));
  }
  [[nodiscard]] bool allows_comparison(bool by_kind, ColumnRef left, Op op, ColumnRef right) const {
    return (by_kind && (selects_column(left) || selects_column(right))) ||
           (left != right &&
            (has_selector(PredicateSelector::comparison(left, op, right)) ||
             has_selector(PredicateSelector::comparison(right, commute_operator(op), left))));
  }
  [[nodiscard]] bool allows_model(MatcherId id) const {
    const auto is_selected = [&](ColumnRef column) { return selects_column(column); };
    return std::ranges::any_of(db_.matchers[id].left_columns, is_selected) ||
           std::ranges::any_of(db_.matchers[id].right_columns, is_selected) || has_selector(id);
  }

  // Returns those of `values` for which `column op value` is allowed.
  [[nodiscard]] std::vector<Value> filter_constants(bool by_kind, ColumnRef column, Op op,
                                                    std::vector<Value> values) const {
    const auto is_selected = [&](Value value) {
      return has_selector(PredicateSelector::with_constant(column, op, value));
    };
    if ((by_kind && selects_column(column)) || is_selected(kWildcard)) return values;
    std::erase_if(values, std::not_fn(is_selected));
    return values;
  }

  [[nodiscard]] bool selects_column(ColumnRef column) const {
    return selectors_.empty() || has_selector(column);
  }

 private:
  [[nodiscard]] bool has_selector(const Selector& expected) const {
    return std::ranges::contains(selectors_, expected);
  }

  const Database& db_;
  const std::vector<Selector>& selectors_;
};

}  // namespace ree
