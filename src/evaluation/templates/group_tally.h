// Exact counts for one group of rows.
#pragma once

#include <span>
#include <vector>

#include "ree/common/job.h"
#include "ree/evaluation/tally.h"
#include "ree/storage/encoded_column_view.h"

namespace ree {

// The histogram of a column over a group. Reusing it costs time proportional to the group's size.
class alignas(64) ValueCounts {
 public:
  void count_values(const EncodedColumnView& column, std::span<const Row> rows, const Job& job);

  // Returns the distinct values other than kNull.
  [[nodiscard]] std::span<const Value> get_values() const {
    return {values_.data(), distinct_count_};
  }
  std::uint32_t operator[](Value value) const { return counts_[value]; }
  [[nodiscard]] std::uint32_t get_non_null_rows() const { return non_null_rows_; }

 private:
  std::vector<std::uint32_t> counts_;
  std::vector<Value> values_;
  std::size_t distinct_count_ = 0;
  std::uint32_t non_null_rows_ = 0;
};

// Adds the pairs of `rows` to `sum`. The consequence is that two rows are equal on `column` if
// `agree` is true, and that they differ otherwise.
void add_group(Tally& sum, const EncodedColumnView& column, std::span<const Row> rows, bool agree,
               ValueCounts& scratch, const Job& job);

}  // namespace ree
