// The binary serializer for stored models and for messages between servers. The encodings are part
// of stored formats and must not change.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "ree/common/error.h"
#include "ree/common/job.h"

namespace ree {

// A type that is serialized as its object representation, so it may not contain padding.
template <class T>
concept FixedWidth = std::endian::native == std::endian::little &&
                     (std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>);

class BinaryWriter {
 public:
  // Writes `value` as unsigned LEB128.
  void write_varint(std::uint64_t value);
  // Writes the IEEE 754 bits of `value` as a varint.
  void write_double(double value) { write_varint(std::bit_cast<std::uint64_t>(value)); }
  // Writes the length as a varint, then the bytes.
  void write_string(std::string_view value);
  // Writes `bytes` without a length.
  void write_bytes(std::string_view bytes) { bytes_ += bytes; }
  template <FixedWidth T>
  void write_fixed(const T& value) {
    write_bytes({reinterpret_cast<const char*>(&value), sizeof value});
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Reads untrusted input. Every method throws `invalid_input` if the input is truncated or a value
// is out of range.
class BinaryReader {
 public:
  // `bytes` must outlive the reader. If `job` is given, reading checks it for interrupts.
  BinaryReader(std::string_view bytes, Error invalid_input, const Job* job = nullptr)
      : remaining_(bytes), invalid_input_(std::move(invalid_input)), job_(job) {}

  std::uint64_t read_varint(std::uint64_t max = UINT64_MAX);
  // Reads the length of a list whose items take at least one byte each. The result is at most the
  // input size, so it is safe to allocate.
  std::size_t read_length();
  // Rejects NaN and values outside [min, max].
  double read_double(double min, double max);
  std::string_view read_string() { return read_bytes(read_length()); }
  std::string_view read_bytes(std::size_t size);
  template <FixedWidth T>
  T read_fixed() {
    T value;
    const std::string_view bytes = read_bytes(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  // For the caller's own validation: throws `invalid_input` unless `is_valid`.
  void require(bool is_valid) const;
  [[nodiscard]] bool at_end() const { return remaining_.empty(); }

 private:
  std::string_view remaining_;
  Error invalid_input_;
  const Job* job_;
  std::size_t read_count_ = 0;
};

}  // namespace ree
