// The dictionary of an encoded column: the raw 64-bit word or byte string of each Value.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "ree/common/hash.h"
#include "ree/common/job.h"
#include "ree/storage/table.h"

namespace ree {

// Holds either words or byte strings. Views returned by bytes() live as long as the dictionary.
class Dictionary {
 public:
  static constexpr std::size_t kShortBytes = 7;

  Dictionary() = default;
  Dictionary(Dictionary&&) = default;
  Dictionary& operator=(Dictionary&&) = default;

  // Injective on words, and on strings of up to kShortBytes. The offset prevents the frequent word
  // 0 from hashing to 0, which is the hash of NULL.
  static std::uint64_t hash(std::uint64_t word) { return mix_bits(word + 0x9e3779b97f4a7c15ULL); }
  static std::uint64_t hash(std::string_view bytes);
  // Equals hash() for a string of up to kShortBytes. Eight bytes at `start` must be readable.
  static std::uint64_t hash_short(const char* start, std::size_t size) {
    static_assert(std::endian::native == std::endian::little);
    std::uint64_t word = 0;
    std::memcpy(&word, start, sizeof word);
    return hash((word & ((std::uint64_t{1} << 8 * size) - 1)) | std::uint64_t{size} << 56U);
  }

  [[nodiscard]] std::uint64_t word(Value value) const { return entries_[value].word; }
  [[nodiscard]] std::string_view bytes(Value value) const {
    const char* start = entries_[value].bytes;
    std::uint32_t size = 0;
    std::memcpy(&size, start, sizeof size);
    return {start + sizeof size, size};
  }

  void prefetch_entry(Value value) const { __builtin_prefetch(&entries_[value]); }
  void prefetch_bytes(Value value) const { __builtin_prefetch(entries_[value].bytes); }

  // Assigns the next Value. The argument must not be in the dictionary yet.
  void add(std::uint64_t word) { entries_.push_back({.word = word}); }
  void add(std::string_view bytes);

  // Size and capacity are measured in values.
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t capacity() const { return entries_.capacity(); }
  void reserve(std::size_t values) { entries_.reserve(values); }
  void shrink_to_fit() { entries_.shrink_to_fit(); }

  // Replaces each value v by representatives[v], here and in `column`, and renumbers the values
  // densely. A representative must map to itself.
  void merge(const std::vector<Value>& representatives, Column& column, Job& job);

 private:
  union Entry {
    std::uint64_t word;
    const char* bytes;  // points into blocks_: a 32-bit size, then the bytes
  };

  std::vector<Entry> entries_{Entry{}};
  std::vector<std::vector<char>> blocks_;
  std::span<char> free_space_;  // the unused end of the last block
};

}  // namespace ree
