#include "postgres/streaming/table_partition.h"

#include <algorithm>
#include <format>

#include "postgres/cluster/work_order.h"
#include "postgres/types/datum_values.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

// A smaller group has no majority, and fewer groups would make partitions of very unequal size.
constexpr double kMinRowsPerGroup = 3;
constexpr double kMinGroupsPerPartition = 16;

std::uint64_t hash_partition_cell(const ValueType& type, Datum datum) {
  if (type.by_value) return hash_value(type, datum);
  std::uint64_t hash = 0;
  if (type.bytewise) {
    with_image(type, datum, [&](std::string_view image) { hash = Dictionary::hash(image); });
    return hash;
  }
  const ScratchMemory scratch;
  if (type.length < 0) datum = guarded([&] { return PointerGetDatum(PG_DETOAST_DATUM(datum)); });
  return hash_value(type, datum);
}

}  // namespace

std::optional<std::string> choose_partition_column(const ReadPlan::Entry& entry,
                                                   const std::set<std::string>& preferred,
                                                   std::uint64_t partition_count) {
  const double row_count = estimate_query(build_select_sql(entry)).rows;
  std::optional<std::string> best;
  std::pair<bool, double> best_rank;
  for (const std::string& column : entry.columns) {
    if (entry.opaque_columns.contains(column)) continue;
    const double group_count =
        estimate_query(std::format("SELECT FROM {} GROUP BY {}", entry.info.qualified_name(),
                                   quote_sql_identifier(column)))
            .rows;
    const std::pair rank(preferred.contains(column), group_count);
    if (group_count * kMinRowsPerGroup > row_count || rank <= best_rank ||
        group_count < kMinGroupsPerPartition * static_cast<double>(partition_count))
      continue;
    best = column;
    best_rank = rank;
  }
  return best;
}

std::vector<ScannedTable> scan_partition(const ReadPlan& plan, const TablePartition& partition,
                                         Job& job) {
  const std::vector<const Attribute*> attributes = plan.entries()[0].attributes();
  const std::size_t index =
      std::ranges::find(attributes, partition.column, &Attribute::name) - attributes.begin();
  std::uint64_t position = 0;
  const RowVisitor is_in_partition = [&](const QueriedRow& row) {
    const bool has_value = index < attributes.size() && !row.nulls[index];
    const std::uint64_t hash =
        has_value ? hash_partition_cell(*attributes[index]->type, row.datums[index])
                  : mix_bits(++position);
    return hash % partition.count == partition.index;
  };
  std::vector<ScannedTable> tables;
  with_stable_scans([&] {
    for (const ReadPlan::Entry& entry : plan.entries())
      tables.push_back(scan_table(entry, 0, job, tables.empty() ? is_in_partition : RowVisitor()));
  });
  return tables;
}

}  // namespace ree::pg
