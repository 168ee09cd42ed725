#include "ree/discovery/distributed/row_sketch.h"

#include <algorithm>
#include <cmath>

#include "ree/common/hash.h"

namespace ree {

RowSketch::RowSketch(const Database& db, Job& job) : tables_(db.tables.size()) {
  constexpr std::size_t kChunkRows = 4096;
  job.parallel_for(tables_.size(), [&](std::size_t index) {
    const Table& table = db.tables[index];
    tables_[index].row_count = static_cast<std::uint32_t>(table.rows);
    std::vector<std::uint64_t> hashes;
    for (std::size_t begin = 0; begin < table.rows; begin += kChunkRows) {
      job.check_interrupts();
      hashes.assign(std::min(kChunkRows, table.rows - begin), 0);
      for (const Column& column : table.columns) {
        // Which columns are derived depends on the rows.
        if (column.definition) continue;
        column.codes.view().visit([&](const auto* codes) {
          for (std::size_t i = 0; i < hashes.size(); ++i)
            hashes[i] = hashes[i] * 0x9e3779b97f4a7c15ULL + column.hashes[codes[begin + i]];
        });
      }
      for (const std::uint64_t hash : hashes) {
        const std::uint64_t bits = mix_bits(hash);
        tables_[index].sums.at(bits % kBuckets) += bits >> 63U == 0 ? 1 : UINT32_MAX;
      }
    }
  });
}

RowSketch::RowSketch(BinaryReader& reader) {
  for (std::size_t count = reader.read_length(); count > 0; --count)
    tables_.push_back(reader.read_fixed<TableSketch>());
}

void RowSketch::write_to(BinaryWriter& writer) const {
  writer.write_varint(tables_.size());
  for (const TableSketch& table : tables_) writer.write_fixed(table);
}

double RowSketch::estimate_drift(const RowSketch& other) const {
  if (tables_.size() != other.tables_.size()) return 1;
  double drift = 0;
  for (std::size_t index = 0; index < tables_.size(); ++index) {
    const TableSketch& a = tables_[index];
    const TableSketch& b = other.tables_[index];
    double absolute_sum = 0;
    double square_sum = 0;
    std::size_t differing_buckets = 0;
    for (std::size_t i = 0; i < kBuckets; ++i) {
      const double difference = static_cast<std::int32_t>(a.sums.at(i) - b.sums.at(i));
      absolute_sum += std::abs(difference);
      square_sum += difference * difference;
      differing_buckets += difference != 0 ? 1 : 0;
    }
    // The sum of squares is unbiased for distinct rows, but counts k duplicates as k^2 rows. While
    // few buckets differ, few rows cancel, and the absolute sum has neither fault.
    const double differing_rows = differing_buckets < kBuckets / 8 ? absolute_sum : square_sum;
    drift = std::max(drift, differing_rows / std::max({a.row_count, b.row_count, 1U}));
  }
  return drift;
}

}  // namespace ree
