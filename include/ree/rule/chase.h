// Logical implication between rules, decided by the chase. It knows equality, order, intervals, IN
// lists, NULL tests and model thresholds. It is sound but not complete.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ree/rule/rule.h"
#include "ree/storage/database.h"

namespace ree {

// A rule without wildcards, prepared for chase().
struct Premise {
  // Calls the ValueSource if the rule has an order comparison.
  Premise(const Database& db, Rule concrete);

  Rule rule;
  // A Bloom filter of the columns and constants that the precondition constrains.
  std::array<std::uint64_t, 4> required_features{};
};

// Tries to prove that `goal` has no violation in any database in which the premises with
// is_usable(index) have none, and in which the columns that have no NULL in `db` have none either.
// On success, returns the indexes of the premises that it applied. On a worker thread, each order
// comparison of `goal` must also occur in some Premise.
std::optional<std::vector<std::size_t>> chase(const Database& db, const Rule& goal,
                                              std::span<const Premise> premises,
                                              const std::function<bool(std::size_t)>& is_usable);

}  // namespace ree
