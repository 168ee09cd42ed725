#include "discovery/problem.h"

#include <algorithm>

#include "discovery/parameters.h"
#include "ree/common/assert.h"
#include "ree/discovery/thresholds.h"

namespace ree {

Problem::Problem(const Database& database, const DiscoverOptions& user_options)
    : db(database),
      options(user_options),
      preconditions(db, options.preconditions),
      consequences(db, options.consequences),
      max_variables(options.max_variables.value_or(
          db.tables.size() > 1 || !options.joins.empty() ? kMaxVariables : 2)),
      allows_existential_variables(options.max_variables >= 3) {
  REE_ASSERT(!db.tables.empty() && options.max_predicates <= kMaxPredicates);
  REE_ASSERT(max_variables >= 1 && max_variables <= kMaxVariables);
  set_row_count(db.tables[0].rows);
}

void Problem::set_row_count(std::size_t count) {
  const auto resolve = [&](std::optional<double> given, double total, std::uint64_t min_default) {
    const std::uint64_t divisor = kDiscovery.rows_per_min_support;
    return given ? resolve_threshold(*given, total)
                 : std::max(min_default, (count + divisor - 1) / divisor);
  };
  const auto rows = static_cast<double>(count);
  row_count = count;
  criteria.min_support = resolve(options.min_support, rows * rows, kDiscovery.min_default_support);
  criteria.min_rows = resolve(options.min_rows, rows, kDiscovery.min_default_rows);
  criteria.min_confidence = options.min_confidence;
}

std::vector<ColumnRef> Problem::get_usable_columns(
    TableId table, const std::vector<ColumnRef>& join_columns) const {
  std::vector<ColumnRef> columns;
  for (ColumnRef ref{table, {}}; ref.column < db.tables[table].columns.size(); ++ref.column) {
    if (!std::ranges::contains(options.excluded, ref) && !std::ranges::contains(join_columns, ref))
      columns.push_back(ref);
  }
  return columns;
}

}  // namespace ree
