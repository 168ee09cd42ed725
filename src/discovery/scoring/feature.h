// A feature is one value for each sampled row: a column of the source table or of a lookup, or an
// expression over such columns. Generators propose rules over features.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "discovery/scoring/row_bitmap.h"
#include "ree/discovery/number_source.h"
#include "ree/rule/expression.h"
#include "ree/storage/database.h"

namespace ree::generators {

using FeatureId = Id<struct FeatureTag>;
inline constexpr FeatureId kNoFeature{UINT32_MAX};  // the id of one that is in no SampleTable
using FeatureSet = std::vector<FeatureId>;          // sorted, without duplicates

// What the values mean, as inferred from the type, the name and the values. The prior of a rule
// depends on the roles of its features.
enum class Role : std::uint8_t {
  kIdentifier,  // names a thing: a key, a code or a reference
  kLabel,       // any other value without a magnitude, such as text or a boolean
  kCount,       // a whole number with a magnitude
  kAmount,      // a fractional number
  kYear,        // a whole number that is a calendar year
  kTime,        // a date, a timestamp or a time of day
};

struct Feature {
  FeatureId id;
  // Its variables are paths: see SampleTable::build_rule.
  Expression expression;
  Expression column_expression{};    // the same, but without the cast of a number stored as text
  Var path;                          // 0 for the source table
  FeatureSet columns;                // the features that it is computed from; itself for a column
  ColumnRef ref{};                   // of a column, or of the argument of an aggregate
  bool is_aggregate = false;         // over the rows of a table that refers to the source
  std::vector<std::string> words{};  // of the column's name, in lower case

  std::vector<Value> codes{};     // empty unless it is a column
  std::vector<double> numbers{};  // NaN for NULL; empty if number_type is kNone
  RowBitmap not_null{};
  NumberType number_type = NumberType::kNone;
  Role role = Role::kLabel;
  std::size_t distinct_count = 0;  // in the column's whole table
  // The last decimal place that the numbers use, such as 0.01, and their typical absolute value.
  double unit = 1;
  double magnitude = 0;

  [[nodiscard]] bool is_column() const { return !codes.empty(); }
  [[nodiscard]] bool is_in_source() const { return path == 0; }
  [[nodiscard]] bool is_quantity() const { return role == Role::kCount || role == Role::kAmount; }
  [[nodiscard]] bool is_temporal() const { return role == Role::kYear || role == Role::kTime; }
  [[nodiscard]] bool has_integer_type() const {
    return number_type >= NumberType::kSmallint && number_type <= NumberType::kBigint;
  }
  // Whether its values are integers with few gaps between them.
  [[nodiscard]] bool is_serial_number() const;
  // The error that rounding to `unit` can have caused. Whole numbers are taken to be exact.
  [[nodiscard]] double get_rounding_error() const { return unit < 1 ? unit / 2 : 0; }
};

// A duration is the difference of two times: in days for dates, and otherwise in seconds.
inline bool is_duration(const Feature& feature) { return feature.columns.size() > 1; }

// The number of each row's value, with NaN for kNull. Empty if the column has no numbers.
std::vector<double> get_numbers(const NumberSource& source, ColumnRef column,
                                std::span<const Value> codes);

// The indexes of the numbers that are not NaN, by ascending number and then by index.
std::vector<std::uint32_t> sort_rows(std::span<const double> numbers);
// Sets not_null, unit and magnitude from the codes or numbers.
void compute_statistics(Feature& feature);

// Splits a name such as orderDate or order_date into lower-case words.
std::vector<std::string> split_words(const std::string& name);

// `is_key_column` says that it is in a primary key or a join.
Role infer_role(const Feature& feature, bool is_key_column);

Expression make_number(double number);
// extract(field FROM time)
Expression make_date_part(const std::string& field, Expression time);

// The factor on the prior odds of a dependency that has `feature` in its determinant.
double get_determinant_odds(const Feature& feature);

FeatureSet unite(const FeatureSet& left, const FeatureSet& right);

}  // namespace ree::generators
