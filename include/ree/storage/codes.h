// Bit-packed column storage: one dictionary code per row, in 1, 2 or 4 bytes. Codes are accessed
// randomly, so narrow codes save cache misses as well as memory.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "ree/common/id.h"

namespace ree {

// Mutable, unpacked codes.
using Codes = std::vector<Value>;

// A non-owning view of codes of any width.
class CodeView {
 public:
  CodeView() = default;
  explicit CodeView(const Codes& codes) : CodeView(codes.data(), codes.size(), kMaxShift) {}

  // Loads four bytes and masks them, to avoid a branch on the width.
  Value operator[](std::size_t row) const {
    static_assert(std::endian::native == std::endian::little);
    std::uint32_t word = 0;
    std::memcpy(&word, static_cast<const char*>(data_) + (row << shift_), sizeof word);
    return Value(word & mask_);
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool shares_codes(const CodeView& other) const { return data_ == other.data_; }

  // For hot loops: calls read(codes) with a pointer whose element type has the stored width.
  template <class Read>
  auto visit(Read read) const {
    if (shift_ == 0) return read(static_cast<const std::uint8_t*>(data_));
    return shift_ == 1 ? read(static_cast<const std::uint16_t*>(data_))
                       : read(static_cast<const Value*>(data_));
  }

  // Writes the code of rows[i] to out[i].
  void gather(std::span<const Row> rows, std::uint32_t* out) const {
    visit([=](const auto* codes) {
      for (std::size_t i = 0; i < rows.size(); ++i) out[i] = codes[rows[i]];
    });
  }

  [[nodiscard]] Codes unpack() const;

 private:
  friend class PackedCodes;
  static constexpr unsigned kMaxShift = 2;

  CodeView(const void* data, std::size_t size, unsigned shift)
      : data_(data), size_(size), shift_(shift), mask_(UINT32_MAX >> (32 - (8U << shift))) {}

  const void* data_ = nullptr;
  std::size_t size_ = 0;
  unsigned shift_ = 0;  // log2 of the width in bytes
  std::uint32_t mask_ = 0;
};

// Owns codes of the smallest sufficient width, and widens them when a larger code is appended.
class PackedCodes {
 public:
  [[nodiscard]] CodeView view() const { return {bytes_.data(), size_, shift_}; }
  Value operator[](std::size_t row) const { return view()[row]; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // Every element of `codes` must be less than `limit`.
  void append(std::span<const Value> codes, std::size_t limit);
  void push_back(Value code) { append({&code, 1}, code + std::size_t{1}); }

  // Capacity is measured in rows.
  [[nodiscard]] std::size_t capacity() const;
  void reserve(std::size_t rows);
  void shrink_to_fit() { bytes_.shrink_to_fit(); }

 private:
  std::vector<char> bytes_;  // padded for the four-byte load at the last row
  std::size_t size_ = 0;
  unsigned shift_ = 0;
};

}  // namespace ree
