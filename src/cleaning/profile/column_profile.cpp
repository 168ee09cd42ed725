#include "cleaning/profile/column_profile.h"

#include <numeric>
#include <ranges>

#include "ree/cleaning/detection/placeholders.h"
#include "ree/common/loops.h"
#include "ree/common/radix_sort.h"
#include "ree/discovery/column_names.h"

namespace ree::clean {
namespace {

constexpr auto& kProfile = kCleaning.profile;

ColumnProfile decode_column(const Database& db, ColumnRef ref, const NumberSource* numbers,
                            const Job& job) {
  const Column& column = db.column(ref);
  ColumnProfile profile;
  profile.column = &column;
  if (column.type == TypeClass::kText && column.value_limit() <= kProfile.max_text_count &&
      !column.definition) {
    profile.texts.resize(column.value_limit());
    for (Value value{1}; value < column.value_limit(); ++value) {
      job.check_interrupts(value);
      std::string text = db.values->model_text(ref, value);
      if (text.size() <= kProfile.max_text_bytes) profile.texts[value] = std::move(text);
    }
  }
  profile.present = mask_placeholders(db, ref, job, profile.texts);
  if (numbers == nullptr || column.definition) return profile;
  profile.number_type = numbers->get_type(ref);
  if (profile.number_type == NumberType::kNone) return profile;
  profile.numbers.assign(column.value_limit(), NAN);
  for (Value value{1}; value < column.value_limit(); ++value) {
    job.check_interrupts(value);
    profile.numbers[value] = numbers->get_number(ref, value);
  }
  return profile;
}

// Replaces each run of numbers that differ only by rounding with its most frequent one.
void merge_rounded_numbers(ColumnProfile& profile, const Job& job) {
  const Column& column = *profile.column;
  std::vector<Value> representatives(column.value_limit());
  std::iota(representatives.begin(), representatives.end(), kNull);
  std::vector<Value> kept;
  const std::vector<Value>& sorted = profile.sorted_values;
  for (auto begin = sorted.begin(), end = begin; begin != sorted.end(); begin = end) {
    while (end != sorted.end() && is_same_number(profile.numbers[*begin], profile.numbers[*end]))
      ++end;
    kept.push_back(*std::ranges::max_element(begin, end, {}, [&](Value value) {
      return std::pair(column.counts[value], column.hashes[value]);
    }));
    for (const Value value : std::span(begin, end)) representatives[value] = kept.back();
  }
  if (kept.size() == sorted.size()) return;
  const auto merged = std::make_shared<Column>(column);
  Codes codes(column.codes.size());
  std::ranges::fill(merged->counts, 0);
  for_each_checked(codes.size(), job, [&](std::size_t row) {
    ++merged->counts[codes[row] = representatives[column.codes[row]]];
  });
  merged->codes = {};
  merged->codes.append(codes, merged->value_limit());
  profile.merged_column = merged;
  profile.column = merged.get();
  profile.present = EncodedColumnView::from_column(*merged);
  profile.sorted_values = std::move(kept);
}

void sort_numbers(ColumnProfile& profile, const Job& job) {
  std::vector<std::pair<double, Value>> entries;
  for (Value value{1}; value < profile.numbers.size(); ++value) {
    if (profile.column->counts[value] > 0 && !std::isnan(profile.numbers[value]))
      entries.emplace_back(profile.numbers[value], value);
  }
  const std::vector<std::uint64_t>& hashes = profile.column->hashes;
  radix_sort(std::span(entries), job, [](const auto& entry) {
    // Adding 0 turns -0 into 0. Flipping the bits orders doubles as unsigned integers.
    const auto bits = std::bit_cast<std::uint64_t>(entry.first + 0.0);
    return bits >> 63U != 0 ? ~bits : bits | 1ULL << 63U;
  });
  for (std::size_t first = 0, last = 0; first < entries.size(); first = last) {
    while (last < entries.size() && entries[last].first == entries[first].first) ++last;
    if (last - first > 1)
      sort_checked(
          std::span(entries).subspan(first, last - first), job,
          [&](const auto& a, const auto& b) { return hashes[a.second] < hashes[b.second]; });
  }
  for (const auto& entry : entries) profile.sorted_values.push_back(entry.second);
  if (profile.column->type == TypeClass::kNumber) merge_rounded_numbers(profile, job);
  double row_count = 0;
  std::size_t fraction_count = 0;
  for (const Value value : profile.sorted_values) {
    profile.cumulative_rows.push_back(row_count += profile.column->counts[value]);
    fraction_count += profile.numbers[value] != std::rint(profile.numbers[value]) ? 1 : 0;
  }
  if (entries.empty() || profile.number_type >= NumberType::kDate) return;
  profile.is_amount = fraction_count >= kProfile.min_amount_values;
  // Text of a fixed number of digits is a code.
  const std::size_t width = profile.get_text(profile.get_quantile(0.02)).size();
  const bool is_code = width >= kProfile.min_code_digits &&
                       width == profile.get_text(profile.get_quantile(0.98)).size();
  profile.is_identifier = 2 * fraction_count < entries.size() && !profile.is_amount &&
                          (is_code || is_identifier_name(profile.column->name));
}

void count_values(ColumnProfile& profile) {
  const Column& column = *profile.column;
  RowMask is_present(column.value_limit());  // by Value
  if (profile.present.shares_codes(column.codes.view())) {
    for (Value value; value < is_present.size(); ++value)
      is_present[value] = column.counts[value] > 0 ? 1 : 0;
  } else {
    for (std::size_t row = 0; row < profile.present.size(); ++row)
      is_present[profile.present[row]] = 1;
  }
  for (Value value{1}; value < is_present.size(); ++value) {
    profile.present_row_count += is_present[value] != 0 ? column.counts[value] : 0;
    profile.distinct_count += is_present[value];
    if (is_present[value] == 0 && column.counts[value] > 0) profile.placeholders.push_back(value);
  }
  profile.frequent_count =
      std::ranges::count_if(column.counts | std::views::drop(1), [&](std::size_t count) {
        return count >= kProfile.min_frequent_count &&
               kProfile.frequent_divisor * count * profile.distinct_count >=
                   profile.present_row_count;
      });
}

}  // namespace

std::vector<Value> ColumnProfile::list_text_values() const {
  std::vector<Value> values;
  for (Value value{1}; value < texts.size(); ++value) {
    if (column->counts[value] > 0 && !texts[value].empty() &&
        !std::ranges::binary_search(placeholders, value)) {
      values.push_back(value);
    }
  }
  return values;
}

Value ColumnProfile::get_quantile(double share) const {
  return sorted_values[std::ranges::lower_bound(cumulative_rows, share * cumulative_rows.back()) -
                       cumulative_rows.begin()];
}

double ColumnProfile::count_rows_up_to(double number) const {
  const auto end = std::ranges::upper_bound(sorted_values, number, {},
                                            [&](Value value) { return numbers[value]; });
  return end == sorted_values.begin() ? 0 : cumulative_rows[end - sorted_values.begin() - 1];
}

bool ColumnProfile::has_sentinel_form(Value value) const {
  if (numbers.empty() || std::isnan(numbers[value]) || number_type == NumberType::kTimeOfDay)
    return false;
  const double number = numbers[value];
  if (number_type < NumberType::kDate) {
    const double whole = std::floor(std::abs(number)) + 1;
    const bool has_only_nines = std::pow(10, std::round(std::log10(whole))) == whole;
    return number == -1 || (has_only_nines && whole >= (number < 0 ? 10 : 100));
  }
  // The least dates or the epochs of .NET, SQL Server, Excel, Unix and PostgreSQL, in days from
  // 2000.
  constexpr std::array kEpochs{-730119, -90215, -36526, -36524, -10957, 0};
  constexpr double kMaxZoneOffset = 0.6;  // in days
  return std::ranges::any_of(kEpochs, [&](int epoch) {
    return std::abs(number / get_units_per_day() - epoch) < kMaxZoneOffset;
  });
}

ColumnProfiles build_column_profiles(const Database& db, const NumberSource* numbers,
                                     const Job& job) {
  const Table& table = db.tables[0];
  ColumnProfiles profiles;
  for (ColumnId column; column < table.columns.size(); ++column) {
    profiles.push_back(decode_column(db, {TableId(0), column}, numbers, job));
    profiles.back().is_trusted =
        table.columns[column].definition || std::ranges::contains(table.primary_key, column);
  }
  job.parallel_for(profiles.size(), [&](std::size_t column) {
    if (!profiles[column].is_trusted) sort_numbers(profiles[column], job);
    count_values(profiles[column]);
  });
  return profiles;
}

}  // namespace ree::clean
