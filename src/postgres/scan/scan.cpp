#include "postgres/scan/scan.h"

#include <algorithm>

#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/spi.h"
#include "postgres/scan/memory_estimate.h"
#include "postgres/types/sql_text.h"

namespace ree::pg {
namespace {

void encode_row(const QueriedRow& row, const std::vector<EncoderInput>& inputs, Encoder& encoder) {
  std::size_t column = 0;
  for (const auto& [type, index] : inputs) {
    const Datum datum = row.datums[index];
    if (row.nulls[index]) {
      encoder.set_null(column);
    } else if (type.by_value) {
      encoder.set_word(column, type.get_word(datum));
    } else {
      with_image(type, datum, [&](std::string_view bytes) { encoder.set_bytes(column, bytes); });
    }
    ++column;
  }
  encoder.end_row();
}

}  // namespace

std::string build_select_sql(const ReadPlan::Entry& entry) {
  std::vector<std::string> columns;
  for (const Attribute* attribute : entry.attributes()) {
    columns.push_back(quote_sql_identifier(attribute->name));
  }
  return "SELECT " + join_strings(columns, ", ") + " FROM " + entry.info.qualified_name();
}

ScannedTable encode_table(const ReadPlan::Entry& entry, double expected_rows, Job& job,
                          const RowProducer& produce) {
  std::vector<EncoderInput> inputs;
  for (const Attribute* attribute : entry.attributes())
    inputs.push_back({*attribute->type, inputs.size()});
  for (const ColumnId column : entry.get_inexact_inputs()) {
    EncoderInput exact = inputs[column];
    exact.type.oid = InvalidOid;  // so that -0 and padding are not normalized
    inputs.push_back(exact);
  }
  return encode_rows(inputs, expected_rows, job, produce);
}

ScannedTable encode_rows(const std::vector<EncoderInput>& inputs, double expected_rows, Job& job,
                         const RowProducer& produce) {
  std::vector<Encoder::Cell> cells;
  cells.reserve(inputs.size());
  for (const EncoderInput& input : inputs) {
    cells.push_back(input.type.by_value ? Encoder::Cell::kWord : Encoder::Cell::kBytes);
  }
  Encoder encoder(
      cells, static_cast<std::size_t>(std::min<double>(expected_rows, Encoder::kMaxRows)), job);
  std::vector<EncodedColumn> columns = encoder.run([&] {
    produce([&](const QueriedRow& row) {
      encode_row(row, inputs, encoder);
      return true;
    });
  });
  return {encoder.rows(), std::move(columns)};
}

ScannedTable scan_table(const ReadPlan::Entry& entry, double expected_rows, Job& job,
                        const RowVisitor& filter) {
  return encode_table(entry, expected_rows, job, [&](const RowVisitor& add) {
    const RowVisitor add_filtered = [&](const QueriedRow& row) { return !filter(row) || add(row); };
    for_each_row(build_select_sql(entry), filter ? add_filtered : add);
  });
}

void with_snapshot(const ReadPlan& plan, const std::function<void()>& body) {
  // Planning takes the locks on partitions, and on the tables behind views.
  for (const ReadPlan::Entry& entry : plan.entries()) estimate_query(build_select_sql(entry));
  // Under a snapshot from before the locks, a table that was just rewritten would look empty.
  with_new_snapshot(body);
  for (const ReadPlan::Entry& entry : plan.entries()) {
    if (!entry.info.row_security) continue;
    report_message(NOTICE, "row security applies to table " + quote_for_message(entry.info.name),
                   "Only the rows that you may see are counted.");
  }
}

std::vector<ScannedTable> scan_tables(const ReadPlan& plan, Job& job) {
  try {
    std::vector<ScannedTable> tables;
    with_snapshot(plan, [&] {
      for (const ReadPlan::Entry& entry : plan.entries()) {
        tables.push_back(scan_table(entry, estimate_query(build_select_sql(entry)).rows, job));
      }
    });
    return tables;
  } catch (const MemoryBudgetExceeded&) {
    throw MemoryBudgetExceeded(estimate_required_memory(plan));
  }
}

std::vector<ScannedTable> make_empty_tables(const ReadPlan& plan) {
  std::vector<ScannedTable> tables(plan.entries().size());
  for (std::size_t i = 0; i < tables.size(); ++i) {
    tables[i].columns.resize(plan.entries()[i].columns.size() +
                             plan.entries()[i].get_inexact_inputs().size());
  }
  return tables;
}

}  // namespace ree::pg
