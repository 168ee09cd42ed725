// Assembles the text of a SELECT from its clauses.
#pragma once

#include <string>
#include <vector>

#include "postgres/types/sql_text.h"

namespace ree::pg {

// SQL fragments, such as the items of a select list or the conjuncts of a WHERE clause.
using SqlList = std::vector<std::string>;

inline SqlList operator+(SqlList first, const SqlList& second) {
  first.append_range(second);
  return first;
}

struct Select {
  SqlList columns;
  SqlList from;
  SqlList where{};
  SqlList group_by{};

  // `separator` goes between clauses. If it is not a space, each column gets a line of its own.
  [[nodiscard]] std::string format(const std::string& separator = " ") const {
    return "SELECT " +
           join_strings(columns, "," + (separator == " " ? separator : separator + "       ")) +
           (columns.empty() ? "" : separator) + "FROM " + join_strings(from, ", ") +
           (where.empty() ? "" : separator + "WHERE " + join_strings(where, " AND ")) +
           (group_by.empty() ? "" : separator + "GROUP BY " + join_strings(group_by, ", "));
  }
};

// A select-list item `name`: the sum of `term` over the rows that pass `filter`, and 0 for no rows.
inline std::string format_sum(const std::string& term, const std::string& name,
                              const std::string& filter = {}) {
  return "coalesce(sum(" + term + ")" + (filter.empty() ? "" : " FILTER (WHERE " + filter + ")") +
         ", 0)::bigint AS " + name;
}

}  // namespace ree::pg
