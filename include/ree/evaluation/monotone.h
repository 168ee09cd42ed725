// The exceptions of a monotone rule: a smallest set of rows whose removal satisfies it.
//
// Orient x and y so that both comparisons are `<` or `<=`. Sort each group by x, then by y
// (ascending if x is strict, otherwise descending), then by primary key. A set of rows has no
// violation exactly if it is an increasing subsequence of that order, so the exceptions are the
// rows outside a longest one.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ree/evaluation/dependency.h"

namespace ree {

// Returns true for each element outside a longest increasing subsequence of `keys`, which is
// strictly increasing if `is_strict`. Among the longest it keeps the one with the earliest indexes,
// so that an appended element is blamed in preference to an older one.
std::vector<bool> find_subsequence_exceptions(std::span<const std::uint64_t> keys, bool is_strict,
                                              const Job& job);

// Returns true if rows that are equal in x and y violate the rule, so that the primary key decides
// which of them is kept.
inline bool rejects_duplicates(const MonotoneForm& form) {
  return !form.x.is_strict && form.y.is_strict;
}

// Returns the exceptions. `violations` is RowCounts::violations of the rule.
std::vector<bool> find_monotone_exceptions(const Database& db, const MonotoneForm& form,
                                           std::span<const std::uint32_t> violations,
                                           const Job& job);

}  // namespace ree
