#include "ree/storage/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "ree/common/assert.h"

namespace ree {

std::uint64_t Dictionary::hash(std::string_view bytes) {
  if (bytes.size() > kShortBytes) return XXH3_64bits(bytes.data(), bytes.size());
  // Assembled in a register: a load after a copy of variable size would stall.
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    word |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << 8 * i;
  return hash_short(reinterpret_cast<const char*>(&word), bytes.size());
}

void Dictionary::add(std::string_view bytes) {
  constexpr std::size_t kMinBlockBytes = 1024;
  constexpr std::size_t kMaxBlockBytes = std::size_t{8} << 20U;
  const auto size = static_cast<std::uint32_t>(bytes.size());
  const std::size_t needed = sizeof size + bytes.size();
  if (free_space_.size() < needed) {
    const std::size_t last = blocks_.empty() ? 0 : blocks_.back().size();
    free_space_ = blocks_.emplace_back(
        std::max(needed, std::clamp(last + last / 2, kMinBlockBytes, kMaxBlockBytes)));
  }
  entries_.push_back({.bytes = free_space_.data()});
  std::memcpy(free_space_.data(), &size, sizeof size);
  std::memcpy(free_space_.data() + sizeof size, bytes.data(), size);
  free_space_ = free_space_.subspan(needed);
}

void Dictionary::merge(const std::vector<Value>& representatives, Column& column, Job& job) {
  REE_ASSERT(representatives.size() == column.value_limit());
  std::vector<Value> renumbered(representatives.size());
  std::size_t value_count = 0;
  for (Value value; value < representatives.size(); ++value) {
    if (representatives[value] != value)
      column.counts[representatives[value]] += column.counts[value];
  }
  for (Value value; value < representatives.size(); ++value) {
    job.check_interrupts(value);
    if (representatives[value] != value) continue;
    entries_[value_count] = entries_[value];
    column.counts[value_count] = column.counts[value];
    column.hashes[value_count] = column.hashes[value];
    renumbered[value] = Value(value_count++);
  }
  if (value_count == representatives.size()) return;
  entries_.resize(value_count);
  column.counts.resize(value_count);
  column.hashes.resize(value_count);
  Codes codes = column.codes.view().unpack();
  for (std::size_t row = 0; row < codes.size(); ++row) {
    job.check_interrupts(row);
    codes[row] = renumbered[representatives[codes[row]]];
  }
  column.codes = {};
  column.codes.append(codes, value_count);
}

}  // namespace ree
