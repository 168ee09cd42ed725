#include "cleaning/repair/disguised_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "cleaning/profile/text_forms.h"
#include "ree/cleaning/detection/placeholders.h"

namespace ree::clean {
namespace {

constexpr auto& kDisguised = kCleaning.repair;

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

// Whether the number is 0, -1, or written with only nines, of which there are several.
bool has_sentinel_form(std::string_view text, double number) {
  if (text.contains('.')) text = text.substr(0, text.find_last_not_of('0') + 1);
  return number == 0 || number == -1 ||
         (std::abs(number) >= 99 && text.find_first_not_of("-.9") == std::string_view::npos);
}

// Extends is_placeholder by texts that can also be real categories. That error only skips a repair.
bool may_be_placeholder(std::string_view text) {
  static constexpr auto kWords = std::to_array<std::u32string_view>(
      {U"nil", U"null", U"none", U"blank", U"todo", U"unk", U"unknown", U"undefined",
       U"unspecified", U"unassigned", U"notapplicable", U"notprovided", U"notspecified",
       U"notset"});
  std::u32string word = normalize_format(text);
  std::erase_if(word, [](char32_t c) { return std::u32string_view(U"-_.?*/()<>[]").contains(c); });
  const bool is_filler = word.size() >= 3 && word.find_first_not_of(U'x') == std::u32string::npos;
  return word.empty() || is_filler || is_placeholder(text) || std::ranges::contains(kWords, word);
}

bool is_sentinel_date(std::string_view text) {
  return std::ranges::any_of(
      std::array{"0001-01-01", "1900-01-01", "1970-01-01", "9999-", "infinity", "-infinity"},
      [&](std::string_view prefix) { return text.starts_with(prefix); });
}

// Whether `number` lies outside the range of the column's other numbers, by an atypical gap.
bool is_outlier(const Database& db, ColumnRef ref, double number, const Job& job) {
  const Column& column = db.column(ref);
  std::vector<double> others;
  for (Value value{1}; value < column.value_limit(); ++value) {
    job.check_interrupts(value);
    const std::string text = db.values->text(ref, value);
    const std::optional<double> other = parse_number(text);
    if (other && column.counts[value] > 0 && !has_sentinel_form(text, *other))
      others.push_back(*other);
  }
  if (others.size() < kDisguised.min_sentinel_peers) return false;
  const auto [minimum, maximum] = std::ranges::minmax(others);
  const double range = maximum - minimum;
  const double max_gap =
      std::min(range, kDisguised.sentinel_gap_factor * range / double(others.size()));
  return (number < 0 && minimum >= 0) || std::max(minimum - number, number - maximum) > max_gap;
}

}  // namespace

std::set<Value> find_sentinels(const Database& db, ColumnId column,
                               const std::set<Value>& candidates, const Job& job) {
  const ColumnRef ref{TableId(0), column};
  std::set<Value> sentinels;
  for (const Value value : candidates) {
    job.check_interrupts();
    if (value == kNull || value >= db.column(ref).value_limit()) continue;
    const std::string text = db.values->text(ref, value);
    const std::optional<double> number = parse_number(text);
    if (number ? has_sentinel_form(text, *number) && is_outlier(db, ref, *number, job)
               : may_be_placeholder(text) || is_sentinel_date(text)) {
      sentinels.insert(value);
    }
  }
  return sentinels;
}

std::set<Value> find_default_values(const RuleHistograms& histograms, const ColumnProfile& target) {
  struct GroupCount {
    std::size_t all = 0;
    std::size_t with_own_value = 0;
  };
  std::map<Value, GroupCount> by_mode;
  GroupCount total;
  for (const GroupHistogram& group : histograms.groups) {
    if (group.mode.row_count == 0) continue;
    const bool has_own_value =
        std::ranges::any_of(histograms.get_counts(group), [&](const ValueCount& count) {
          return count.minority_index != kNoMinority &&
                 histograms.minorities[count.minority_index].error_type >= kSwap &&
                 count.row_count == target.column->counts[count.value];
        });
    for (GroupCount* count : {&by_mode[group.mode.value], &total}) {
      ++count->all;
      count->with_own_value += has_own_value ? 1 : 0;
    }
  }
  std::set<Value> defaults;
  for (const auto& [mode, count] : by_mode) {
    if (count.all < kDisguised.min_default_groups || count.with_own_value < count.all) continue;
    const double rate = double(total.with_own_value) / double(total.all);
    if (double(by_mode.size()) * std::pow(rate, count.all) < kDisguised.default_significance)
      defaults.insert(mode);
  }
  return defaults;
}

}  // namespace ree::clean
