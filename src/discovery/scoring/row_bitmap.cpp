#include "discovery/scoring/row_bitmap.h"

#include <algorithm>
#include <functional>

#include "ree/common/vector_clones.h"

namespace ree::generators {
namespace {

REE_VECTOR_CLONES std::uint64_t count_common_bits(const std::uint64_t* left,
                                                  const std::uint64_t* right, std::size_t size) {
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < size; ++i) count += std::popcount(left[i] & right[i]);
  return count;
}

}  // namespace

RowBitmap RowBitmap::from_rows(std::size_t row_count, std::span<const std::uint32_t> rows) {
  RowBitmap bitmap;
  bitmap.words_.resize((row_count + 63) / 64);
  for (const std::uint32_t row : rows) bitmap.words_[row / 64] |= std::uint64_t{1} << (row % 64);
  bitmap.update_size();
  return bitmap;
}

double RowBitmap::count_common(const RowBitmap& other) const {
  return static_cast<double>(count_common_bits(words_.data(), other.words_.data(), words_.size()));
}

std::size_t RowBitmap::count_common(const RowBitmap& other, std::size_t row_count) const {
  return count_common_bits(words_.data(), other.words_.data(),
                           std::min(words_.size(), (row_count + 63) / 64));
}

// The multiplication moves the low bit of each of eight bytes into the highest byte.
std::uint64_t RowBitmap::pack_flags(std::array<std::uint8_t, 64> flags) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t word = 0;
  unsigned shift = 0;
  for (const std::uint64_t bytes : std::bit_cast<std::array<std::uint64_t, 8>>(flags)) {
    word |= bytes * 0x0102040810204080ULL >> 56U << shift;
    shift += 8;
  }
  return word;
}

std::vector<std::uint32_t> RowBitmap::to_vector() const {
  std::vector<std::uint32_t> rows;
  rows.reserve(static_cast<std::size_t>(size_));
  for_each([&](std::size_t row) { rows.push_back(row); });
  return rows;
}

RowBitmap operator&(RowBitmap left, const RowBitmap& right) {
  std::ranges::transform(left.words_, right.words_, left.words_.begin(), std::bit_and());
  left.update_size();
  return left;
}

RowBitmap operator-(RowBitmap left, const RowBitmap& right) {
  for (std::size_t i = 0; i < left.words_.size(); ++i) left.words_[i] &= ~right.words_[i];
  left.update_size();
  return left;
}

RowBitmap operator|(RowBitmap left, const RowBitmap& right) {
  std::ranges::transform(left.words_, right.words_, left.words_.begin(), std::bit_or());
  left.update_size();
  return left;
}

}  // namespace ree::generators
