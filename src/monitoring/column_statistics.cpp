#include "monitoring/column_statistics.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numbers>

#include "monitoring/parameters.h"
#include "ree/cleaning/detection/placeholders.h"
#include "ree/common/hash.h"

namespace ree::monitoring {
namespace {

constexpr auto kEntityWords = std::to_array<std::string_view>(
    {"account",  "agent",    "brand",     "branch",  "campaign", "carrier",  "categor",  "channel",
     "city",     "client",   "company",   "country", "currency", "customer", "depart",   "depot",
     "device",   "district", "employee",  "item",    "location", "merchant", "model",    "office",
     "partner",  "product",  "region",    "seller",  "shop",     "site",     "sku",      "store",
     "supplier", "team",     "territory", "tenant",  "user",     "version",  "warehouse"});
// After an entity, these name one of its properties, whose values are a closed set.
constexpr auto kPropertyWords =
    std::to_array<std::string_view>({"flag", "status", "type", "tier", "class", "priority"});

void describe_text(std::string_view text, ColumnTraits::ValueTraits& traits) {
  std::uint64_t folded = 0;
  std::uint64_t shape = 0;
  std::size_t token_count = 0;
  int previous_token = 0;
  for (const unsigned char c : text) {
    const bool is_upper = c >= 'A' && c <= 'Z';
    const bool is_lower = c >= 'a' && c <= 'z';
    traits.has_upper_case |= is_upper;
    traits.has_lower_case |= is_lower;
    traits.length += (c & 0xC0U) != 0x80U ? 1 : 0;
    if (c != ' ') folded = folded * 1099511628211ULL + (is_upper ? c + ('a' - 'A') : c);
    const bool is_digit = c >= '0' && c <= '9';
    const int token = is_digit ? '0' : is_upper || is_lower || c >= 0x80 ? 'a' : c;
    // The number of digits is part of a format: it tells 2024-01-31 from 31-01-2024.
    if ((token != previous_token || is_digit) &&
        ++token_count <= kMonitoring.columns.max_shape_length) {
      shape = shape * 1099511628211ULL + token;
    }
    previous_token = token;
  }
  traits.folded_hash = static_cast<std::uint32_t>(mix_bits(folded));
  traits.shape_hash = static_cast<std::uint32_t>(mix_bits(shape));
}

// The numbers that commonly stand for a missing one. For times: 1970, 1900, year 1 and year 9999.
bool is_placeholder_number(const SampleColumn& column, double number) {
  if (column.is_temporal()) {
    return std::abs(number + 10957) <= 1 || std::abs(number + 36524) <= 2 || number < -7e5 ||
           number > 2.9e6;
  }
  return std::ranges::contains(std::array{0.0, -1.0, -999.0, -9999.0, 9999.0, 99999.0}, number);
}

double get_share(const ShareMap& shares, std::uint32_t hash) {
  const auto found = shares.find(hash);
  return found == shares.end() ? 0 : found->second;
}

template <class Shares>
ShareMap keep_most_frequent(const Shares& shares) {
  std::vector<std::pair<float, std::uint32_t>> ranked;
  ranked.reserve(shares.size());
  for (const auto& [hash, share] : shares) ranked.emplace_back(share, hash);
  const auto end =
      ranked.begin() +
      std::min(std::ssize(ranked), static_cast<long>(kMonitoring.history.frequent_value_count));
  std::nth_element(ranked.begin(), end, ranked.end(), std::greater());
  ShareMap kept;
  for (auto entry = ranked.begin(); entry != end; ++entry) kept[entry->second] = entry->first;
  return kept;
}

}  // namespace

bool has_entity_name(const SampleColumn& column) {
  std::string name = column.encoded->name;
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c + 'a' - 'A') : c;
  const auto is_in_name = [&](std::string_view word) { return name.contains(word); };
  return column.is_key || (std::ranges::any_of(kEntityWords, is_in_name) &&
                           std::ranges::none_of(kPropertyWords, is_in_name));
}

ColumnTraits::ColumnTraits(const Sample& sample, std::size_t column_index)
    : column(sample.columns[column_index]),
      is_arrival(sample.arrival == column_index),
      values(column.encoded->value_limit()) {
  if (column.is_temporal() && !is_arrival) lag_origin = sample.get_calendar();
  for (Value value{1}; value < values.size() && !column.hashes.empty(); ++value) {
    ValueTraits& traits = values[value];
    traits.hash = static_cast<std::uint32_t>(column.hashes[value]);
    if (!column.numbers.empty())
      traits.is_placeholder = is_placeholder_number(column, column.numbers[value]);
    if (column.texts.empty()) continue;
    describe_text(column.texts[value], traits);
    traits.is_placeholder |=
        column.encoded->counts[value] > 1 && clean::is_placeholder(column.texts[value]);
  }
}

LoadColumn::LoadColumn(const ColumnTraits& traits, std::span<const Row> rows,
                       const ValueSummary& known)
    : traits_(traits), rows_(rows), known_(known) {
  HashMap<std::uint32_t, std::uint32_t> positions;
  for (const Row row : rows) {
    const Value value = traits.column.get_value(row);
    const auto [entry, is_new] = positions.try_emplace(value, counts_.size());
    if (is_new) counts_.emplace_back(value, 0);
    ++counts_[entry->second].second;
  }
  std::pair<std::uint32_t, std::uint32_t> mode_rank;
  std::pair<std::uint32_t, std::uint32_t> surge_rank;
  for (const auto& [value, count] : counts_) {
    if (value == kNull) continue;
    const std::pair rank(count, traits.values[value].hash);
    max_length_ = std::max(max_length_, traits.values[value].length);
    if (rank > mode_rank) std::tie(mode_, mode_rank) = std::pair(value, rank);
    if (count > 1 && rank > surge_rank &&
        get_share(known.values, rank.second) < kMonitoring.columns.rare_value_share) {
      std::tie(surging_value_, surge_rank) = std::pair(value, rank);
    }
  }
}

bool LoadColumn::is_applicable(Statistic statistic) const {
  const SampleColumn& column = traits_.column;
  const bool has_history = !known_.values.empty();
  switch (statistic) {
    case Statistic::kNull:
      return true;
    case Statistic::kPlaceholder:
      return !column.texts.empty() || !column.numbers.empty();
    // Each load has times of its own, and how many depends on its period.
    case Statistic::kSurge:
    case Statistic::kNewValue:
      return has_history && !column.is_temporal();
    case Statistic::kConstant:
      return !column.hashes.empty() && !traits_.is_arrival;
    case Statistic::kMagnitude:
    case Statistic::kNegative:
    case Statistic::kFraction:
      return column.is_numeric();
    case Statistic::kUpperCase:
    case Statistic::kLowerCase:
    case Statistic::kLength:
    case Statistic::kLongest:
      return !column.texts.empty();
    case Statistic::kVariant:
    case Statistic::kNewShape:
      return has_history && !column.texts.empty();
    case Statistic::kHourCosine:
    case Statistic::kHourSine:
      return column.unit == SampleColumn::Unit::kTimestamp;
    case Statistic::kLag:
      return traits_.lag_origin != nullptr;
  }
  return false;
}

double LoadColumn::get_value_term(Statistic statistic, Value value) const {
  const auto indicate = [](bool condition) { return condition ? 1.0 : 0.0; };
  if (statistic == Statistic::kNull) return indicate(value == kNull);
  if (value == kNull) return NAN;
  const ColumnTraits::ValueTraits& traits = traits_.values[value];
  const double number = traits_.column.numbers.empty() ? NAN : traits_.column.numbers[value];
  const bool has_letters = traits.has_upper_case || traits.has_lower_case;
  switch (statistic) {
    case Statistic::kPlaceholder:
      return indicate(traits.is_placeholder);
    case Statistic::kVariant:
      return indicate(known_.folded_values.contains(traits.folded_hash) &&
                      !known_.values.contains(traits.hash));
    case Statistic::kSurge:
    case Statistic::kConstant:
      return indicate(value == get_counted_value(statistic));
    case Statistic::kMagnitude:
      return number == 0 ? NAN : std::log10(std::abs(number));
    case Statistic::kNegative:
      return std::isnan(number) ? NAN : indicate(number < 0);
    case Statistic::kFraction:
      return std::isnan(number) ? NAN : indicate(number != std::floor(number));
    case Statistic::kUpperCase:
      return has_letters ? indicate(!traits.has_lower_case) : NAN;
    case Statistic::kLowerCase:
      return has_letters ? indicate(!traits.has_upper_case) : NAN;
    case Statistic::kLength:
      return std::log10(std::max(traits.length, 1U));
    case Statistic::kLongest:
      return indicate(traits.length == max_length_);
    case Statistic::kNewShape:
      return indicate(!known_.shapes.contains(traits.shape_hash));
    case Statistic::kNewValue:
      return indicate(!known_.values.contains(traits.hash));
    case Statistic::kHourCosine:
      return std::cos(2 * std::numbers::pi * number);
    case Statistic::kHourSine:
      return std::sin(2 * std::numbers::pi * number);
    case Statistic::kNull:
    case Statistic::kLag:
      break;
  }
  return NAN;
}

double LoadColumn::get_row_term(Statistic statistic, Row row) const {
  if (statistic != Statistic::kLag) return get_value_term(statistic, traits_.column.get_value(row));
  const double hours = 24 * (traits_.column.get_number(row) - traits_.lag_origin->get_number(row));
  return std::copysign(std::log10(1 + std::abs(hours)), hours);
}

std::array<Measure, kStatisticCount> LoadColumn::measure_all() const {
  std::array<Measure, kStatisticCount> measures;
  for (std::size_t i = 0; i < kStatisticCount; ++i) {
    const auto statistic = static_cast<Statistic>(i);
    if (!is_applicable(statistic)) continue;
    double sum = 0;
    double square_sum = 0;
    std::uint32_t row_count = 0;
    const auto add_term = [&](double term, std::uint32_t count) {
      if (!std::isfinite(term)) return;
      sum += count * term;
      square_sum += count * term * term;
      row_count += count;
    };
    if (statistic == Statistic::kLag) {
      for (const Row row : rows_) add_term(get_row_term(statistic, row), 1);
    } else {
      for (const auto& [value, count] : counts_) add_term(get_value_term(statistic, value), count);
    }
    if (row_count == 0) continue;
    const double mean = sum / row_count;
    const double variance = is_share(statistic) ? 0 : square_sum / row_count - mean * mean;
    measures.at(i) = {static_cast<float>(mean),
                      static_cast<float>(std::sqrt(std::max(variance, 0.0))), row_count};
  }
  return measures;
}

ValueSummary LoadColumn::summarize_values() const {
  ValueSummary summary;
  if (traits_.column.hashes.empty()) return summary;
  for (const auto& [value, count] : counts_) summary.row_count += value == kNull ? 0 : count;
  const auto summarize = [&](std::uint32_t ColumnTraits::ValueTraits::* hash) {
    HashMap<std::uint32_t, float> shares;
    for (const auto& [value, count] : counts_) {
      if (value != kNull)
        shares[traits_.values[value].*hash] += static_cast<float>(count / summary.row_count);
    }
    return keep_most_frequent(shares);
  };
  summary.values = summarize(&ColumnTraits::ValueTraits::hash);
  if (traits_.column.texts.empty()) return summary;
  summary.folded_values = summarize(&ColumnTraits::ValueTraits::folded_hash);
  summary.shapes = summarize(&ColumnTraits::ValueTraits::shape_hash);
  return summary;
}

void merge_summary(ValueSummary& known, const ValueSummary& load) {
  if (load.row_count == 0) return;
  // A small load discounts the past only a little.
  const double retained_rows =
      std::max(known.row_count * (1 - 1 / kMonitoring.history.memory_loads),
               known.row_count - load.row_count);
  known.row_count = retained_rows + load.row_count;
  const auto weight = static_cast<float>(load.row_count / known.row_count);
  for (const auto shares :
       {&ValueSummary::values, &ValueSummary::folded_values, &ValueSummary::shapes}) {
    for (auto& entry : known.*shares) entry.second *= 1 - weight;
    for (const auto& [hash, share] : load.*shares) (known.*shares)[hash] += weight * share;
    known.*shares = keep_most_frequent(known.*shares);
  }
}

double measure_distance(const ShareMap& left, const ShareMap& right) {
  double left_sum = 0;
  double right_sum = 0;
  double overlap = 0;
  for (const auto& [hash, share] : left) {
    left_sum += share;
    overlap += std::min<double>(share, get_share(right, hash));
  }
  for (const auto& entry : right) right_sum += entry.second;
  return std::max(left_sum, right_sum) - overlap;
}

}  // namespace ree::monitoring
