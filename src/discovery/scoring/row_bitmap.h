// A set of the rows of a sample, as a bitmap.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ree::generators {

class RowBitmap {
 public:
  RowBitmap() = default;
  // The rows below `row_count` for which is_member(row) is true.
  template <class IsMember>
  RowBitmap(std::size_t row_count, IsMember is_member) : words_((row_count + 63) / 64) {
    // A fixed number of bytes lets the compiler vectorize the test.
    std::array<std::uint8_t, 64> flags{};
    std::size_t first = 0;
    for (; first + 64 <= row_count; first += 64) {
      for (std::size_t i = 0; i < 64; ++i) flags[i] = is_member(first + i) ? 1 : 0;
      words_[first / 64] = pack_flags(flags);
    }
    for (std::size_t row = first; row < row_count; ++row)
      words_.back() |= static_cast<std::uint64_t>(is_member(row)) << (row % 64);
    update_size();
  }

  static RowBitmap from_rows(std::size_t row_count, std::span<const std::uint32_t> rows);

  // A double, because every use is in a statistic.
  [[nodiscard]] double size() const { return size_; }
  [[nodiscard]] bool contains(std::size_t row) const {
    return (words_[row / 64] >> (row % 64) & 1U) != 0;
  }
  [[nodiscard]] double count_common(const RowBitmap& other) const;

  // Counts only among the rows below `row_count`, which is rounded up to a multiple of 64.
  [[nodiscard]] std::size_t count_common(const RowBitmap& other, std::size_t row_count) const;

  // Calls visit(row) in ascending order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t index = 0; index < words_.size(); ++index) {
      for (std::uint64_t word = words_[index]; word != 0; word &= word - 1) {
        visit(index * 64 + std::countr_zero(word));
      }
    }
  }
  [[nodiscard]] std::vector<std::uint32_t> to_vector() const;

  friend RowBitmap operator&(RowBitmap left, const RowBitmap& right);
  friend RowBitmap operator-(RowBitmap left, const RowBitmap& right);
  friend RowBitmap operator|(RowBitmap left, const RowBitmap& right);
  friend bool operator==(const RowBitmap&, const RowBitmap&) = default;

 private:
  static std::uint64_t pack_flags(std::array<std::uint8_t, 64> flags);
  void update_size() { size_ = count_common(*this); }

  std::vector<std::uint64_t> words_;
  double size_ = 0;
};

}  // namespace ree::generators
