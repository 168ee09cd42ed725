// The admissible rules of docs/rules.md, enumerated by brute force.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "oracle/tally.h"
#include "ree/discovery/options.h"

namespace ree::oracle {

// What counts as one predicate of a precondition.
struct Item {
  enum class Role : std::uint8_t {
    kJoin,
    kLink,       // relates two rows
    kCondition,  // on one row, or on both rows of a pair
    kExclusive,  // a condition of the kinds that a precondition has at most one of
    kOneSided,
  };

  Role role = Role::kLink;
  std::vector<Atom> atoms;
  std::optional<Atom> weaker;  // for a constant on both rows an equality, or a lower threshold
};

// A choice of variables, with all predicates that are admissible on them.
struct Frame {
  enum class Shape : std::uint8_t { kRow, kPair, kJoin, kSemiJoin, kChain };

  Shape shape = Shape::kRow;
  std::vector<std::size_t> tables;
  std::vector<Item> joins;  // in every rule of the frame; each atom leads from left to right
  std::vector<Item> items;
  std::vector<Atom> consequences;
};

struct SearchInput {
  const Dataset& dataset;
  const Database& db;  // only to read the constants of selectors
  const DiscoverOptions& options;
  std::uint64_t min_support;
  std::uint64_t min_rows;
};

std::vector<Frame> build_frames(const SearchInput& search);

}  // namespace ree::oracle
