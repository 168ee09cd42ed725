// Finds the values that are suspect without a second column: missing values, outliers, loader
// defaults, values outside a closed domain, and malformed or damaged texts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cleaning/columns/rarity.h"
#include "cleaning/profile/column_profile.h"
#include "ree/cleaning/detection/errors.h"

namespace ree::clean {

// Returns a finding, without a rule, for each cell that is wrong with at least `min_probability`.
// Calls the ValueSource.
std::vector<Finding> find_column_anomalies(const Database& db, const ColumnProfiles& profiles,
                                           const IndependenceTest& independence,
                                           double min_probability, Job& job);

// ---- The checks. They may run on worker threads.

struct ValueAnomaly {
  Value value;
  Finding::Type type;
  double probability;
  std::string evidence;
  Value example = kNull;                    // unless it is kNull, its literal completes `evidence`
  std::optional<std::string> correction{};  // in UTF-8
};

// Values that lack a property, whose probability the rate model gives row by row.
struct PropertyViolations {
  CheckPrior prior;
  std::vector<ValueAnomaly> values;
};

struct ColumnAnomalies {
  std::vector<ValueAnomaly> values;
  std::vector<PropertyViolations> properties;
};

// Outliers, sentinels, and signs that the column does not have.
void check_numbers(const ColumnProfile& profile, ColumnAnomalies& anomalies);
// Padding, encoding, escaping and Unicode normal forms.
void check_text_damage(const ColumnProfile& profile, ColumnAnomalies& anomalies, const Job& job);
// Shapes, case and leading zeros.
void check_text_formats(const ColumnProfile& profile, ColumnAnomalies& anomalies, const Job& job);
// Numbers in text that differ in their unit, or in how they write it.
void check_units(const ColumnProfile& profile, ColumnAnomalies& anomalies, const Job& job);

// Returns the most frequent of `values`, or kNull if there is none.
Value find_most_frequent(const Column& column, std::span<const Value> values);
double count_rows(const Column& column, std::span<const Value> values);

}  // namespace ree::clean
