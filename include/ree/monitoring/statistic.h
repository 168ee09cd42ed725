// The statistics that summarize one column of one load. Each is the mean of a number that a row's
// value gives, which for a share is 0 or 1.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ree::monitoring {

// In the order in which they are reported. The numbers are stored, so only append.
enum class Statistic : std::uint8_t {
  kNull,
  kPlaceholder,
  kVariant,
  kSurge,
  kConstant,
  kMagnitude,
  kNegative,
  kFraction,
  kUpperCase,
  kLowerCase,
  kLength,
  kLongest,
  kNewShape,
  kNewValue,
  kHourCosine,
  kHourSine,
  kLag,
};

struct StatisticDefinition {
  std::string_view name;
  // Completes "the column ... in 5 of 10 rows". Empty for a statistic that is not a share.
  std::string_view predicate;
  // The least change that is reported, however significant. For a share it is Cohen's h: 0.35 is
  // from 0 to 3% or from 50% to 67%, and 0.8 is from 0 to 15% or from 50% to 86%.
  double min_change;
  bool fails_on_decrease = false;
  // Whether it is also compared with the reference loads, so that slow decay fails.
  bool is_anchored = false;
};

inline constexpr auto kStatistics = std::to_array<StatisticDefinition>({
    {"null_share", "is NULL", 0.35, false, true},
    {"placeholder_share", "is zero or a placeholder", 0.6, false, true},
    {"variant_share", "has a known value in another case or spacing", 0.35},
    {"surge_share", "has one value that used to be rare", 0.7},
    {"mode_share", "has the same value", 0.6},
    {"log_magnitude", "", 0.3, true},  // a factor of 2
    {"negative_share", "is negative", 0.7, true},
    {"fraction_share", "has decimals", 1.2, true},
    {"upper_case_share", "is in upper case", 0.8, true},
    {"lower_case_share", "is in lower case", 0.8, true},
    {"log_length", "", 0.15, true},  // a factor of 1.4
    {"longest_share", "ends at the same length", 1.0},
    {"new_shape_share", "has an unfamiliar format", 1.2},
    {"new_value_share", "has an unfamiliar value", 1.7},
    {"hour_cosine", "", 0.15, true},  // an hour, for times within a working day
    {"hour_sine", "", 0.15, true},
    {"log_lag", "", 0.5, true},  // a factor of 3 in the time since the row's arrival
});

inline constexpr std::size_t kStatisticCount = kStatistics.size();

constexpr const StatisticDefinition& get_definition(Statistic statistic) {
  return kStatistics.at(static_cast<std::size_t>(statistic));
}

constexpr bool is_share(Statistic statistic) {
  return !get_definition(statistic).predicate.empty();
}

}  // namespace ree::monitoring
