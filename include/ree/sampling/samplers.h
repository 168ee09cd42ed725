// Samplers for the rows of the source table. No sample depends on the scan order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ree/common/job.h"
#include "ree/evaluation/templates/predicate_space.h"
#include "ree/storage/database.h"

namespace ree {

// Pseudorandom keys that are derived from the values of each row. Duplicate rows get distinct keys.
class RowSamplingKeys {
 public:
  RowSamplingKeys(const Table& table, Job& job);

  // Returns a uniformly distributed key. Keys for different values of `salt` are independent.
  [[nodiscard]] std::uint64_t get_key(Row row, std::uint64_t salt) const;
  [[nodiscard]] std::size_t get_row_count() const { return rows_; }
  // Sorts `rows` by key, which is a random permutation.
  void sort_rows(std::span<Row> rows, std::uint64_t salt, const Job& job) const;
  // Returns all rows in that order.
  [[nodiscard]] std::vector<Row> get_sorted_rows(std::uint64_t salt, const Job& job) const;

 private:
  std::size_t rows_;
  const Column* unique_column_ = nullptr;  // if set, its value hashes replace row_hashes_
  std::vector<std::uint64_t> row_hashes_;
};

// Samples each row with probability `ratio`, and so each pair with probability ratio^2.
std::vector<Row> sample_uniformly(const RowSamplingKeys& keys, double ratio, std::uint64_t salt,
                                  Job& job);

// Samples each pair of rows that agree on `attribute` with probability `pair_ratio`. A small group
// is sampled whole or not at all. A larger one is sampled more often but partially, and one with
// `large_group_rows` rows always.
std::vector<Row> sample_groups(const RowSamplingKeys& keys, const Attribute& attribute,
                               double pair_ratio, std::uint64_t large_group_rows,
                               std::uint64_t salt, Job& job);

// The paper's tuple graph, represented by indexes. Two source rows are adjacent if they agree on an
// attribute, possibly of a related table, or if a model matches them.
class RowGraph {
 public:
  RowGraph(const Database& db, const PredicateSpace& space, const RowSamplingKeys& keys, Job& job);

  // The paper's RandomWalkSampling and BFSSampling. `length` is the maximum number of rows in a
  // path.
  [[nodiscard]] std::vector<Row> sample_by_random_walk(double ratio, std::size_t length,
                                                       std::uint64_t salt) const;
  [[nodiscard]] std::vector<Row> sample_by_bfs(double ratio, std::size_t length,
                                               std::uint64_t salt) const;

 private:
  // A Row in an Index is a position in order_.
  struct Index {
    EncodedColumnView codes;
    RowBuckets rows;
    const Matcher* matcher = nullptr;  // if set, `rows` is by right code
  };
  class SampleBuilder;

  // Returns the neighbors of `row` in one index, which may include `row`. For a model, `choice`
  // selects one of the matching values.
  static std::span<const Row> get_neighbors(const Index& index, Row row, std::uint64_t choice);

  std::vector<Row> order_;
  std::vector<Index> indexes_;
  Job& job_;
};

}  // namespace ree
