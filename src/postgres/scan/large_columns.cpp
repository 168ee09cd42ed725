#include "postgres/scan/large_columns.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "postgres/runtime/settings.h"
#include "postgres/scan/scan.h"

extern "C" {
#include <access/detoast.h>
}

namespace ree::pg {
namespace {

// A column is large if it needs over this share of the budget. Several such columns can exhaust the
// budget together, so the share is small.
constexpr double kLargeColumnBudgetShare = 1.0 / 32;

// Returns, by column, the uncompressed bytes of the values that have at least `min_value_bytes`.
std::vector<std::size_t> sum_long_value_bytes(const ReadPlan::Entry& entry,
                                              std::size_t min_value_bytes) {
  const std::vector<const Attribute*> attributes = entry.attributes();
  std::vector<std::size_t> totals(attributes.size());
  for_each_row(build_select_sql(entry), [&](const QueriedRow& row) {
    for (std::size_t i = 0; i < totals.size(); ++i) {
      if (row.nulls[i] || attributes[i]->type->length != -1) continue;
      const std::size_t bytes = toast_raw_datum_size(row.datums[i]);
      if (bytes >= min_value_bytes) totals[i] += bytes;
    }
    return true;
  });
  return totals;
}

}  // namespace

bool remove_large_columns(ReadPlan& plan, std::size_t min_value_bytes,
                          const ColumnPredicate& is_required) {
  const double max_bytes = kLargeColumnBudgetShare * static_cast<double>(get_max_memory_bytes());
  bool has_removed = false;
  for (TableId table; table < plan.entries().size(); ++table) {
    ReadPlan::Entry optional = plan.entries()[table];
    std::erase_if(optional.columns, [&](const std::string& column) {
      return optional.info.find(column)->type->length != -1 || is_required(table, column) ||
             optional.expression_inputs.contains(column) ||
             std::ranges::contains(optional.info.primary_key, column);
    });
    if (optional.columns.empty()) continue;
    std::vector<std::size_t> totals;
    with_new_snapshot([&] { totals = sum_long_value_bytes(optional, min_value_bytes); });
    for (const auto& [attribute, bytes] : std::views::zip(optional.attributes(), totals)) {
      if (static_cast<double>(bytes) <= max_bytes) continue;
      report_message(
          NOTICE,
          std::format("skipping column {} of table {}", quote_for_message(attribute->name),
                      quote_for_message(optional.info.name)),
          std::format("Its long values take {}kB, and the table does not fit in "
                      "ree.max_memory.",
                      bytes / 1024),
          "To include the column, raise ree.max_memory.");
      plan.remove_column(table, attribute->name);
      has_removed = true;
    }
  }
  return has_removed;
}

}  // namespace ree::pg
