// Streams the rows of the tables of a ReadPlan from PostgreSQL's executor into the Encoder.
#pragma once

#include <functional>
#include <vector>

#include "postgres/runtime/query.h"
#include "postgres/scan/read_plan.h"
#include "ree/storage/encoder.h"

namespace ree::pg {

struct ScannedTable {
  std::size_t rows = 0;
  // Encoded by binary image: the entry's attributes, then its inexact inputs without normalization.
  std::vector<EncodedColumn> columns;
};

// Reads every table of the plan under one snapshot, with the caller's rights. Throws
// MemoryBudgetExceeded, with an estimate of the memory required, if they do not fit.
std::vector<ScannedTable> scan_tables(const ReadPlan& plan, Job& job);
// The tables without rows, for binding rules without reading anything.
std::vector<ScannedTable> make_empty_tables(const ReadPlan& plan);

// Locks all the relations that the plan reads, and runs `body` under one new snapshot.
void with_snapshot(const ReadPlan& plan, const std::function<void()>& body);

std::string build_select_sql(const ReadPlan::Entry& entry);
// Reads one table under the active snapshot. If `filter` is set, keeps the rows that pass it.
ScannedTable scan_table(const ReadPlan::Entry& entry, double expected_rows, Job& job,
                        const RowVisitor& filter = {});

// Calls its argument with each row.
using RowProducer = std::function<void(const RowVisitor&)>;

// Encodes rows that have the entry's attributes.
ScannedTable encode_table(const ReadPlan::Entry& entry, double expected_rows, Job& job,
                          const RowProducer& produce);

struct EncoderInput {
  ValueType type;
  std::size_t index;  // in the rows that are produced
};
ScannedTable encode_rows(const std::vector<EncoderInput>& inputs, double expected_rows, Job& job,
                         const RowProducer& produce);

// Calls visit(bytes) with the binary image of a by-reference value, which may be toasted.
template <class Visit>
void with_image(const ValueType& type, Datum datum, Visit&& visit) {
  const char* stored = DatumGetPointer(datum);
  if (type.length > 0 || (!VARATT_IS_COMPRESSED(stored) && !VARATT_IS_EXTERNAL(stored))) {
    visit(type.get_bytes(datum));
    return;
  }
  varlena* detoasted = guarded([&] { return PG_DETOAST_DATUM(datum); });
  visit(type.get_bytes(PointerGetDatum(detoasted)));
  pfree(detoasted);
}

}  // namespace ree::pg
