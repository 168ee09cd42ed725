// A PLI that is prepared for many partial refinements. It gives the size of a refinement at a
// fraction of the cost of building it, and its first groups have most of the pairs.
#pragma once

#include <cstdint>
#include <vector>

#include "ree/storage/pli.h"

namespace ree {

// The totals over the groups of at least two rows.
struct PliSize {
  std::uint64_t pair_count = 0;  // ordered pairs
  std::uint32_t row_count = 0;
  std::uint32_t group_count = 0;
};

class SortedPli {
 public:
  // Copies the groups of `source`, in descending order of the logarithm of their size.
  SortedPli(const Pli& source, const Job& job);

  [[nodiscard]] const Pli& get_pli() const { return pli_; }
  [[nodiscard]] PliSize measure_refinement(const EncodedColumnView& column, const Job& job) const;

 private:
  Pli pli_;
  std::vector<std::uint32_t> group_begins_;  // by index in the row array
};

}  // namespace ree
