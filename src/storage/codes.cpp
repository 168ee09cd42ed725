#include "ree/storage/codes.h"

#include <algorithm>
#include <utility>

namespace ree {
namespace {

constexpr std::size_t kLoadPadding = sizeof(Value) - 1;

template <class Narrow, class Code>
void copy_as(const Code* codes, std::size_t count, char* bytes) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto narrow = static_cast<Narrow>(codes[i]);
    std::memcpy(bytes + i * sizeof narrow, &narrow, sizeof narrow);
  }
}

template <class Code>
void copy_packed(const Code* codes, std::size_t count, unsigned shift, char* bytes) {
  if (shift == 0) {
    copy_as<std::uint8_t>(codes, count, bytes);
  } else if (shift == 1) {
    copy_as<std::uint16_t>(codes, count, bytes);
  } else {
    copy_as<std::uint32_t>(codes, count, bytes);
  }
}

}  // namespace

Codes CodeView::unpack() const {
  return visit([&](const auto* codes) { return Codes(codes, codes + size_); });
}

void PackedCodes::append(std::span<const Value> codes, std::size_t limit) {
  const unsigned shift = (limit > UINT8_MAX + 1 ? 1 : 0) + (limit > UINT16_MAX + 1 ? 1 : 0);
  if (shift > shift_) {
    std::vector<char> wider;
    wider.reserve((capacity() << shift) + kLoadPadding);
    wider.resize(size_ << shift);
    view().visit([&](const auto* current) { copy_packed(current, size_, shift, wider.data()); });
    bytes_ = std::move(wider);
    shift_ = shift;
  }
  bytes_.resize(((size_ + codes.size()) << shift_) + kLoadPadding);
  copy_packed(codes.data(), codes.size(), shift_, &bytes_[size_ << shift_]);
  size_ += codes.size();
}

std::size_t PackedCodes::capacity() const {
  return (std::max(bytes_.capacity(), kLoadPadding) - kLoadPadding) >> shift_;
}

void PackedCodes::reserve(std::size_t rows) { bytes_.reserve((rows << shift_) + kLoadPadding); }

}  // namespace ree
