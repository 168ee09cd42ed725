// Model inputs: the distinct value tuples of a list of columns, as text.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ree/common/job.h"
#include "ree/storage/database.h"

namespace ree::match {

// One argument of a model: a value, or the fields of a ROW(...).
using Tuple = std::vector<std::optional<std::string>>;

// Concatenates the non-NULL fields, separated by spaces.
std::string join_fields(const Tuple& tuple);

// A pair of indexes into a left and a right list.
struct Link {
  std::uint32_t left = 0;
  std::uint32_t right = 0;

  friend auto operator<=>(const Link&, const Link&) = default;
};
using Links = std::vector<Link>;

// Sorts `links` and removes duplicates.
void sort_links(Links& links, Job& job);

struct Inputs {
  std::vector<std::vector<std::string>> texts;  // indexed by field, then by Value
  std::vector<Value> cells;                     // indexed by input, then by field
  // Empty, or the block of each input, in ascending order. A join may omit pairs from different
  // blocks.
  std::vector<std::uint32_t> blocks{};

  static Inputs from_tuples(const std::vector<Tuple>& tuples);

  [[nodiscard]] std::size_t width() const { return texts.size(); }
  [[nodiscard]] std::size_t size() const { return texts.empty() ? 0 : cells.size() / width(); }
  [[nodiscard]] Value cell(std::size_t input, std::size_t field) const {
    return cells[input * width() + field];
  }
  [[nodiscard]] std::uint32_t block(std::size_t input) const {
    return blocks.empty() ? 0 : blocks[input];
  }
  [[nodiscard]] Tuple tuple(std::size_t input) const;
  // Copies up to `count` inputs, starting at index `first`.
  [[nodiscard]] Inputs slice(std::size_t first, std::size_t count) const;
};

struct DistinctInputs {
  Inputs inputs;  // in scan-independent order; equal first fields are adjacent
  Codes codes;    // per row: input index + 1, or kNull if all fields are NULL

  // Returns the number of rows of each input.
  [[nodiscard]] std::vector<std::uint32_t> row_counts() const;
};

// `columns` must belong to one table. Calls the ValueSource.
DistinctInputs get_distinct_inputs(const Database& db, const std::vector<ColumnRef>& columns,
                                   Job& job);

}  // namespace ree::match
