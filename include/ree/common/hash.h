// Hash container aliases and integer hash functions.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>

namespace ree {

template <class Key, class Mapped>
using HashMap = boost::unordered_flat_map<Key, Mapped>;

template <class Key>
using HashSet = boost::unordered_flat_set<Key>;

// Packs two 32-bit codes into one hash table key.
constexpr std::uint64_t pack_codes(std::uint32_t high, std::uint32_t low) {
  return (std::uint64_t{high} << 32U) | low;
}

// The SplitMix64 finalizer: a bijection whose result does not depend on the platform.
constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

// Maps uniformly distributed `bits` to a uniformly distributed number in [0, 1).
constexpr double to_unit_interval(std::uint64_t bits) {
  return static_cast<double>(bits >> 11U) * 0x1p-53;
}

}  // namespace ree
