#include "oracle/variables.h"

#include <algorithm>

namespace ree::oracle {
namespace {

// The variables that one more join reaches from `parent`: on a key if `through_key`, else not.
Variables find_joined_variables(const SearchInput& search, const Variables& variables,
                                std::size_t parent, bool through_key) {
  const Variable& start = variables[parent];
  Variables found;
  const auto follow = [&](std::size_t join, const auto& from, const auto& to) {
    if (from[0].table != start.table || std::ranges::contains(start.path, join)) return;
    Variable next{to[0].table, parent, {}, {}, start.path};
    next.path.push_back(join);
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (std::ranges::contains(start.to, from[i].column)) return;
      next.from.push_back(from[i].column);
      next.to.push_back(to[i].column);
    }
    if (is_key(search.dataset.tables[next.table], next.to) == through_key) found.push_back(next);
  };
  const std::vector<Join>& joins = search.options.joins;
  for (std::size_t join = 0; search.options.kinds.join && join < joins.size(); ++join) {
    follow(join, joins[join].left, joins[join].right);
    follow(join, joins[join].right, joins[join].left);
  }
  return found;
}

// Enumerates the subsets of `available`, and recursively the lookups that those reach.
void enumerate_trees(const SearchInput& search, const Variables& tree, Variables available,
                     std::size_t limit, std::vector<Variables>& trees) {
  trees.push_back(tree);
  while (tree.size() <= limit && !available.empty()) {
    Variables larger = tree;
    larger.push_back(available.back());
    available.pop_back();
    Variables next = find_joined_variables(search, larger, tree.size(), true);
    next.insert(next.end(), available.begin(), available.end());
    enumerate_trees(search, larger, next, limit, trees);
  }
}

}  // namespace

std::vector<Variables> list_lookup_trees(const SearchInput& search, std::size_t limit) {
  const Variables root(1);
  std::vector<Variables> trees;
  enumerate_trees(search, root, find_joined_variables(search, root, 0, true), limit, trees);
  return trees;
}

std::vector<Variables> list_to_many_joins(const SearchInput& search) {
  std::vector<Variables> pairs;
  for (const Variable& joined : find_joined_variables(search, Variables(1), 0, false)) {
    pairs.push_back({Variable{}, joined});
  }
  return pairs;
}

std::vector<Cell> get_lookup_cells(const Dataset& dataset, const Variables& variables,
                                   ColumnTerm term) {
  const Variable& variable = variables[term.var];
  const auto& rows = dataset.tables[variable.table].rows;
  std::vector<Cell> cells(dataset.tables[0].rows.size());
  std::vector<std::vector<Cell>> keys;
  keys.reserve(variable.from.size());
  for (const std::size_t column : variable.from) {
    keys.push_back(get_lookup_cells(dataset, variables, {variable.parent, column}));
  }
  for (std::size_t origin = 0; origin < cells.size(); ++origin) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      bool reached = term.var != 0 || row == origin;
      for (std::size_t i = 0; i < keys.size(); ++i) {
        reached &=
            compare_as_sql(keys[i][origin], Op::kEq, rows[row][variable.to[i]]).value_or(false);
      }
      if (reached) cells[origin] = rows[row][term.column];
    }
  }
  return cells;
}

}  // namespace ree::oracle
