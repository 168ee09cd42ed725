// Estimates how many rows differ between two servers' copies of some tables, from a few kilobytes
// per table. It is a count sketch of the rows' hashes, so the scan order has no effect.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ree/common/serializer.h"
#include "ree/storage/database.h"

namespace ree {

// Beyond this result of estimate_drift(), margins would refute nothing, and the worker is excluded.
inline constexpr double kMaxDrift = 0.25;

class RowSketch {
 public:
  RowSketch(const Database& db, Job& job);
  explicit RowSketch(BinaryReader& reader);
  void write_to(BinaryWriter& writer) const;

  // Returns the largest fraction, over the tables, of rows that only one of the two copies has. An
  // updated row counts twice. The result is 1 if the copies have different tables.
  [[nodiscard]] double estimate_drift(const RowSketch& other) const;

 private:
  static constexpr std::size_t kBuckets = 1024;  // a relative standard error of 4%

  struct TableSketch {
    std::uint32_t row_count = 0;
    std::array<std::uint32_t, kBuckets> sums{};  // of +1 and -1, modulo 2^32
  };

  std::vector<TableSketch> tables_;
};

}  // namespace ree
