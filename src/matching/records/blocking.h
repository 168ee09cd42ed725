// Blocking: selects the few record pairs that are compared in full.
#pragma once

#include <cstdint>
#include <vector>

#include "matching/parallel.h"
#include "matching/records/records.h"

namespace ree::match {

enum class Side : std::uint8_t { kLeft, kRight };

// Returns the sorted blocking keys of a record: hashes of its tokens, values, codes and pairs of
// adjacent values, and for a short record of its trigrams.
std::vector<std::uint32_t> get_blocking_keys(const Records& records, std::size_t record, Side side,
                                             const Comparisons& comparisons);

// An inverted index of the blocking keys of both record lists. Keys that cannot produce a pair are
// omitted.
class KeyIndex {
 public:
  KeyIndex(const RecordPairs& records, const Comparisons& comparisons, Job& job);

  [[nodiscard]] std::size_t size() const { return hashes_.size(); }
  [[nodiscard]] std::uint32_t hash(std::size_t key) const { return hashes_[key]; }
  // The keys of each record, and the records of each key, both sorted. Keys are numbered in
  // ascending order of frequency.
  [[nodiscard]] const BucketedLists<std::uint32_t>& keys(Side side) const {
    return keys_[slot(side)];
  }
  [[nodiscard]] const BucketedLists<std::uint32_t>& postings(Side side) const {
    return postings_[slot(side)];
  }

  // Pairs each record with the records on the other side that share the most rare keys with it, in
  // bounded time per record. Within one table, Link::left is the lower index.
  [[nodiscard]] Links find_candidates(Job& job) const;

 private:
  [[nodiscard]] std::size_t slot(Side side) const {
    return side == Side::kLeft ? 0 : keys_.size() - 1;
  }

  std::vector<std::uint32_t> hashes_;
  std::vector<BucketedLists<std::uint32_t>> keys_;  // one entry per distinct record list
  std::vector<BucketedLists<std::uint32_t>> postings_;
};

}  // namespace ree::match
