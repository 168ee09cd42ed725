#include "postgres/scan/dataset_numbers.h"

#include <cmath>
#include <cstring>

#include "postgres/scan/text_numbers.h"

extern "C" {
#include <utils/date.h>
#include <utils/fmgrprotos.h>
#include <utils/timestamp.h>
}

namespace ree::pg {
namespace {

// Reads the short on-disk form of numeric, which pg_upgrade keeps stable. numeric_float8 takes
// twenty times as long, since it goes through text. The other forms are NaN, the infinities, and
// numbers beyond 1e252 or with over 63 decimals, all of which count as NaN.
double decode_numeric(std::string_view image) {
  const auto read_word = [&](std::size_t index) {
    std::uint16_t word = 0;
    std::memcpy(&word, &image[2 * index], sizeof word);
    return word;
  };
  const unsigned header = read_word(0);
  if ((header & 0xC000U) != 0x8000U) return NAN;
  const int weight = static_cast<int>(header & 0x3FU) - static_cast<int>(header & 0x40U);
  const int digit_count = std::min(static_cast<int>(image.size() / 2) - 1, 6);  // in base 10000
  double mantissa = 0;
  for (int i = 1; i <= digit_count; ++i) mantissa = mantissa * 10000 + read_word(i);
  const int exponent = weight + 1 - digit_count;
  const double scale = std::pow(10000.0, std::abs(exponent));
  const double magnitude = exponent < 0 ? mantissa / scale : mantissa * scale;
  return (header & 0x2000U) != 0 ? -magnitude : magnitude;
}

bool is_plain_text(Oid type) { return type == TEXTOID || type == VARCHAROID; }

double to_seconds(Timestamp timestamp) {
  return TIMESTAMP_NOT_FINITE(timestamp) ? NAN : static_cast<double>(timestamp) / USECS_PER_SEC;
}

// In the session's time zone. Times near the limits of the type, which could overflow, are NaN.
double to_local_seconds(Datum datum) {
  constexpr double kMaxSeconds = 1e11;
  if (!(std::abs(to_seconds(DatumGetTimestampTz(datum))) < kMaxSeconds)) return NAN;
  return to_seconds(DatumGetTimestamp(
      guarded([&] { return DirectFunctionCall1(timestamptz_timestamp, datum); })));
}

}  // namespace

DatasetNumbers::TextColumn DatasetNumbers::classify_text_column(ColumnRef column) const {
  constexpr double kMaxOtherShare = 0.02;  // as much noise as the generators allow for
  const auto [entry, is_new] = text_columns_.try_emplace(column);
  if (!is_new) return entry->second;
  const Column& encoded = dataset_.db().column(column);
  const auto value_count = static_cast<double>(encoded.codes.size() - encoded.counts[kNull]);
  std::map<NumberType, double> counts;
  for (Value value{1};
       value < encoded.value_limit() && counts[NumberType::kNone] <= kMaxOtherShare * value_count;
       ++value) {
    dataset_.job().check_interrupts(value);
    counts[parse_text_number(dataset_.values(column).bytes(value)).type] += encoded.counts[value];
  }
  for (const auto [type, count] : counts) {
    if (count >= (1 - kMaxOtherShare) * value_count) entry->second = {type, count < value_count};
  }
  return entry->second;
}

Expression DatasetNumbers::convert_to_number(ColumnRef column, Expression value) const {
  if (!is_plain_text(dataset_.values(column).type().oid)) return value;
  const auto [type, has_other_text] = classify_text_column(column);
  if (type == NumberType::kNone) return value;
  const char* const sql_type = type == NumberType::kDecimal ? "numeric"
                               : type == NumberType::kDate  ? "date"
                                                            : "timestamp";
  Expression cast{ast::Cast{sql_type}, {value}};
  if (!has_other_text) return cast;
  return {ast::Case{},
          {make_infix(value, "~", make_string_constant(get_text_number_pattern(type))), cast}};
}

NumberType DatasetNumbers::get_type(ColumnRef column) const {
  switch (dataset_.values(column).type().oid) {
    case INT2OID:
      return NumberType::kSmallint;
    case INT4OID:
      return NumberType::kInteger;
    case INT8OID:
      return NumberType::kBigint;
    case NUMERICOID:
      return NumberType::kDecimal;
    case FLOAT4OID:
    case FLOAT8OID:
      return NumberType::kFloat;
    case DATEOID:
      return NumberType::kDate;
    case TIMESTAMPOID:
      return NumberType::kTimestamp;
    case TIMESTAMPTZOID:
      return NumberType::kZonedTimestamp;
    case TIMEOID:
      return NumberType::kTimeOfDay;
    case TEXTOID:
    case VARCHAROID:
      return classify_text_column(column).type;
    default:
      return NumberType::kNone;
  }
}

double DatasetNumbers::get_number(ColumnRef column, Value value) const {
  const ColumnValues& values = dataset_.values(column);
  const Oid type = values.type().oid;
  if (type == NUMERICOID) return decode_numeric(values.bytes(value));
  if (is_plain_text(type)) {
    const TextNumber parsed = parse_text_number(values.bytes(value));
    return parsed.type == classify_text_column(column).type ? parsed.number : NAN;
  }
  const Datum datum = values.datum(value);
  switch (type) {
    case FLOAT4OID:
    case FLOAT8OID: {
      const double number = type == FLOAT4OID ? DatumGetFloat4(datum) : DatumGetFloat8(datum);
      return std::isfinite(number) ? number : NAN;
    }
    case INT2OID:
      return DatumGetInt16(datum);
    case INT4OID:
      return DatumGetInt32(datum);
    case DATEOID:
      return DATE_NOT_FINITE(DatumGetDateADT(datum)) ? NAN
                                                     : static_cast<double>(DatumGetDateADT(datum));
    case TIMESTAMPOID:
    case TIMEOID:
      return to_seconds(DatumGetTimestamp(datum));
    case TIMESTAMPTZOID:
      return to_local_seconds(datum);
    default:
      return static_cast<double>(DatumGetInt64(datum));
  }
}

}  // namespace ree::pg
