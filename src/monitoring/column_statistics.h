// Computes the statistics of one column for a load, and keeps the moving average of its values that
// some of them compare with.
#pragma once

#include <span>
#include <vector>

#include "ree/monitoring/sample.h"
#include "ree/monitoring/watch_state.h"

namespace ree::monitoring {

// What the statistics need to know about each value of a column, computed once.
class ColumnTraits {
 public:
  ColumnTraits(const Sample& sample, std::size_t column_index);

  struct ValueTraits {
    std::uint32_t hash = 0;
    std::uint32_t folded_hash = 0;
    std::uint32_t shape_hash = 0;
    std::uint32_t length = 0;  // in characters
    bool has_upper_case = false;
    bool has_lower_case = false;
    bool is_placeholder = false;
  };

  const SampleColumn& column;
  const SampleColumn* lag_origin = nullptr;  // the arrival, for any other time column
  bool is_arrival;
  std::vector<ValueTraits> values;  // by Value
};

// One column of one load. `traits` and `known` must outlive it.
class LoadColumn {
 public:
  LoadColumn(const ColumnTraits& traits, std::span<const Row> rows, const ValueSummary& known);

  [[nodiscard]] std::array<Measure, kStatisticCount> measure_all() const;
  [[nodiscard]] ValueSummary summarize_values() const;
  // The number whose mean is `statistic`, for any row of the sample. NaN if the row has none.
  [[nodiscard]] double get_row_term(Statistic statistic, Row row) const;
  // The value that kSurge or kConstant counts.
  [[nodiscard]] Value get_counted_value(Statistic statistic) const {
    return statistic == Statistic::kSurge ? surging_value_ : mode_;
  }

 private:
  [[nodiscard]] bool is_applicable(Statistic statistic) const;
  [[nodiscard]] double get_value_term(Statistic statistic, Value value) const;

  const ColumnTraits& traits_;
  std::span<const Row> rows_;
  const ValueSummary& known_;
  std::vector<std::pair<Value, std::uint32_t>> counts_;  // of each value that occurs, NULL too
  Value mode_ = kNull;
  Value surging_value_ = kNull;  // the most frequent of those that were rare
  std::uint32_t max_length_ = 0;
};

// Moves `known` towards the shares of `load`.
void merge_summary(ValueSummary& known, const ValueSummary& load);

// The total variation distance. Values that neither lists are taken to be the same.
double measure_distance(const ShareMap& left, const ShareMap& right);

// Whether the name suggests things of which there will be new ones, such as products or regions.
bool has_entity_name(const SampleColumn& column);

}  // namespace ree::monitoring
