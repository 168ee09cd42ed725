#include "ree/common/serializer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace ree {
namespace {

using namespace std::string_view_literals;

BinaryReader make_reader(std::string_view bytes) {
  return {bytes, Error(Error::Kind::kInvalidData, "invalid input")};
}

constexpr std::string_view kEncoded =
    "\xac\x02"
    "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
    "\x80\x80\x80\x80\x80\x80\x80\xf0\x3f"
    "\x03x\0y"
    "\x04\x03\x02\x01"
    "\0\0\x80\x3f"sv;

void expect_encoded_values(BinaryReader reader) {
  EXPECT_EQ(reader.read_varint(), 300U);
  EXPECT_EQ(reader.read_varint(), UINT64_MAX);
  EXPECT_EQ(reader.read_double(0, 1), 0.5);
  EXPECT_EQ(reader.read_string(), "x\0y"sv);
  EXPECT_EQ(reader.read_fixed<std::uint32_t>(), 0x01020304U);
  EXPECT_EQ(reader.read_fixed<float>(), 1.0F);
  EXPECT_TRUE(reader.at_end());
}

TEST(Serializer, UsesTheStoredEncodings) {
  BinaryWriter writer;
  writer.write_varint(300);
  writer.write_varint(UINT64_MAX);
  writer.write_double(0.5);
  writer.write_string("x\0y"sv);
  writer.write_fixed(std::uint32_t{0x01020304});
  writer.write_fixed(1.0F);
  EXPECT_EQ(writer.bytes(), kEncoded);
  expect_encoded_values(make_reader(kEncoded));
}

TEST(Serializer, RejectsEveryTruncation) {
  for (std::size_t size = 0; size < kEncoded.size(); ++size) {
    EXPECT_THROW(expect_encoded_values(make_reader(kEncoded.substr(0, size))), Error) << size;
  }
}

TEST(Serializer, RejectsValuesOutOfRange) {
  EXPECT_THROW(make_reader("\x05").read_varint(4), Error);
  EXPECT_THROW(make_reader("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02").read_varint(), Error);
  EXPECT_THROW(make_reader("\x02x").read_length(), Error);
  for (const double value : {-1.0, 2.0, std::numeric_limits<double>::quiet_NaN()}) {
    BinaryWriter writer;
    writer.write_double(value);
    EXPECT_THROW(make_reader(writer.bytes()).read_double(0, 1), Error) << value;
  }
}

}  // namespace
}  // namespace ree
