#include "ree/common/serializer.h"

namespace ree {

void BinaryWriter::write_varint(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
  bytes_ += static_cast<char>(value);
}

void BinaryWriter::write_string(std::string_view value) {
  write_varint(value.size());
  write_bytes(value);
}

std::uint64_t BinaryReader::read_varint(std::uint64_t max) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = read_fixed<std::uint8_t>();
    require(shift < 63 || byte <= 1);  // the tenth byte holds only bit 63
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  require(value <= max);
  return value;
}

std::size_t BinaryReader::read_length() {
  const std::uint64_t length = read_varint();
  require(length <= remaining_.size());
  return length;
}

double BinaryReader::read_double(double min, double max) {
  const auto value = std::bit_cast<double>(read_varint());
  require(value >= min && value <= max);
  return value;
}

std::string_view BinaryReader::read_bytes(std::size_t size) {
  if (job_ != nullptr) job_->check_interrupts(++read_count_);
  require(size <= remaining_.size());
  const std::string_view bytes = remaining_.substr(0, size);
  remaining_.remove_prefix(size);
  return bytes;
}

void BinaryReader::require(bool is_valid) const {
  if (!is_valid) throw Error(invalid_input_);
}

}  // namespace ree
