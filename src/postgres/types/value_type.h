// The properties of a column's type that dictionary encoding and value comparison need.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "postgres/runtime/server.h"
#include "ree/storage/table.h"

extern "C" {
#include <catalog/pg_type_d.h>
#include <utils/expandeddatum.h>  // for the VARDATA macros, whose own header depends on the version
}

namespace ree::pg {

// A value is stored as its binary image: a 64-bit word if the type is passed by value, and
// otherwise its bytes.
struct ValueType {
  Oid oid = InvalidOid;  // never a domain
  Oid collation = InvalidOid;
  std::int16_t length = 0;
  bool by_value = false;
  bool bytewise = false;  // equal values have the same image
  bool hashable = false;
  TypeClass type_class = TypeClass::kOther;

  // Returns nullopt if `type` has no default hash or B-tree operator class, as for json and box.
  static std::optional<ValueType> lookup(Oid type, Oid collation);

  // Applies the type's equality operator to two non-null values.
  [[nodiscard]] bool equal(Datum left, Datum right) const;

  // Returns the image of a by-value datum. It is normalized: integers are sign-extended, -0 becomes
  // 0, and all NaNs are the same.
  [[nodiscard]] std::uint64_t get_word(Datum datum) const {
    if (oid == FLOAT8OID) return get_float_image<double, std::uint64_t>(datum);
    if (oid == FLOAT4OID) return get_float_image<float, std::uint32_t>(datum);
    const int unused_bits = 64 - 8 * length;
    return static_cast<std::int64_t>(datum << unused_bits) >> unused_bits;
  }

  // Returns the image of a detoasted by-reference datum, without the padding of a char(n).
  [[nodiscard]] std::string_view get_bytes(Datum datum) const {
    const auto* start = static_cast<const char*>(DatumGetPointer(datum));
    if (length > 0) return {start, static_cast<std::size_t>(length)};
    const std::string_view image(VARDATA_ANY(start), VARSIZE_ANY_EXHDR(start));
    return oid == BPCHAROID ? image.substr(0, image.find_last_not_of(' ') + 1) : image;
  }

 private:
  template <class Float, class Bits>
  static Bits get_float_image(Datum datum) {
    const auto number = std::bit_cast<Float>(static_cast<Bits>(datum));
    if (std::isnan(number)) return std::bit_cast<Bits>(std::numeric_limits<Float>::quiet_NaN());
    return number == 0 ? 0 : static_cast<Bits>(datum);
  }
};

}  // namespace ree::pg
