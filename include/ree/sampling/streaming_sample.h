// Samples of a table that exceeds the memory budget, drawn in two sequential scans.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ree/common/hash.h"
#include "ree/common/id.h"

namespace ree {

// Each sample includes any given row with probability `ratio`. The union of the samples is the
// table in memory, and a Row here is an index into that table.
struct StreamingSample {
  struct Sample {
    std::vector<Row> rows;
    double whole_group_fraction = 0;  // rows whose group is sampled whole
  };

  std::size_t table_rows = 0;
  double ratio = 1;
  Sample uniform;
  // A uniform sample of its own size, for the generators of rules. With a key, it has the rows that
  // they would draw from the whole table.
  std::vector<Row> generator_rows;
  // Samples all or none of the rows of a rare value, and the rows of a frequent value as `uniform`
  // does. Empty for a key, and for a column with few rare values.
  std::vector<Sample> by_column;
};

// Draws a StreamingSample. A row is given as the hashes of its cells, with 0 for NULL. The result
// does not depend on the order of the rows.
class StreamingSampler {
 public:
  // Allocates about `bytes` for histograms.
  StreamingSampler(const std::vector<bool>& is_key, std::size_t bytes, std::uint64_t seed);

  // Call for each row in the first scan.
  void count_row(std::span<const std::uint64_t> row);
  // Call after the first scan, before estimate_distinct_count() or plan_samples().
  void flush();
  [[nodiscard]] std::size_t get_row_count() const { return sample_.table_rows; }
  // Returns the number of rows if the column's histogram is saturated.
  [[nodiscard]] double estimate_distinct_count(std::size_t column) const;

  // Chooses the ratio so that the samples have about `max_total_rows` together and at most
  // `max_sample_rows` each. Returns the expected size of one sample.
  std::size_t plan_samples(std::size_t max_total_rows, std::size_t max_sample_rows);

  void plan_generator_sample(double row_count) {
    generator_ratio_ = row_count / static_cast<double>(get_row_count());
  }

  // Returns the size of all samples together, as a multiple of the size of one.
  [[nodiscard]] double get_size_factor() const { return size_factor_; }

  // Call for each row in the second scan. Returns whether the caller must keep the row.
  bool sample_row(std::span<const std::uint64_t> row);
  StreamingSample finish() && { return std::move(sample_); }

 private:
  // Row counts per hash bucket.
  struct HashHistogram {
    std::vector<std::uint32_t> buckets;
    std::uint64_t salt = 0;
    std::uint32_t median = 0;
    std::uint32_t max_rare_count = 0;  // a bucket with more rows holds a frequent value
    bool has_sample = false;

    [[nodiscard]] std::size_t get_bucket(std::uint64_t hash) const {
      return (hash >> 32U) & (buckets.size() - 1);
    }
  };

  void classify_values(std::size_t sample_rows);
  bool is_in_uniform_sample(std::uint64_t row_hash, double ratio, std::uint64_t salt);

  std::vector<bool> is_key_;
  std::vector<HashHistogram> columns_;
  HashHistogram row_histogram_;
  std::vector<std::uint32_t*> pending_increments_;
  HashMap<std::uint64_t, std::uint32_t> duplicate_counts_;
  StreamingSample sample_;
  double size_factor_ = 1;
  double generator_ratio_ = 0;
  std::uint64_t seed_;
  std::size_t key_column_;  // the number of columns if there is none
  Row next_row_;
};

}  // namespace ree
