#include "discovery/scoring/feature.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cctype>
#include <format>
#include <iterator>
#include <string_view>

#include "discovery/scoring/parameters.h"
#include "ree/discovery/column_names.h"

namespace ree::generators {
namespace {

// The last word of a name that marks an identifier. The suffixes also end words, as in custkey.
constexpr std::array kIdentifierWords{"no",  "nr",  "num", "number", "cd",   "pk",  "fk",
                                      "ref", "sku", "zip", "fips",   "isbn", "ean", "phone"};
constexpr std::array kIdentifierSuffixes{"id", "key", "code"};

bool has_identifier_name(const std::vector<std::string>& words) {
  if (words.empty()) return false;
  const std::string_view last = words.back();
  if (last.ends_with("aid") || last.ends_with("lid") || last == "bid") return false;  // paid, valid
  return std::ranges::contains(kIdentifierWords, last) ||
         std::ranges::any_of(kIdentifierSuffixes, [&](std::string_view suffix) {
           return last.ends_with(suffix) || words.front() == suffix;
         });
}

// Whether is_typical(number) holds for nearly all the numbers at the start of the sample.
template <class IsTypical>
bool holds_for_most(const std::vector<double>& numbers, IsTypical is_typical) {
  double count = 0;
  double exception_count = 0;
  for (const double number : numbers) {
    if (std::isnan(number)) continue;
    exception_count += is_typical(number) ? 0 : 1;
    if (++count == kGenerators.screening_row_count) break;
  }
  return exception_count <= kGenerators.noise_rate * count;
}

// `numbers` must exclude zeros, which would hide the decimals of a sparse column.
double find_unit(const std::vector<double>& numbers) {
  double scale = 1;
  for (int decimals = 0; decimals < kGenerators.max_decimals; ++decimals, scale *= 10) {
    const auto is_multiple = [&](double number) {
      // The relative term allows for the 24 bits of a real.
      const double scaled = number * scale;
      return std::abs(scaled - std::rint(scaled)) <= std::min(0.01, 2e-7 * std::abs(scaled));
    };
    if (holds_for_most(numbers, is_multiple)) break;
  }
  return 1 / scale;
}

}  // namespace

bool Feature::is_serial_number() const {
  if (!has_integer_type()) return false;
  const double least =
      std::ranges::fold_left(numbers, NAN, [](double a, double b) { return std::fmin(a, b); });
  const double greatest =
      std::ranges::fold_left(numbers, NAN, [](double a, double b) { return std::fmax(a, b); });
  return greatest - least < 2 * static_cast<double>(distinct_count);
}

std::vector<double> get_numbers(const NumberSource& source, ColumnRef column,
                                std::span<const Value> codes) {
  if (source.get_type(column) == NumberType::kNone) return {};
  // A direct-mapped cache, since most columns repeat few values.
  constexpr std::size_t kCacheSize = 1024;
  std::array<std::pair<Value, double>, kCacheSize> cache{};
  std::vector<double> numbers(codes.size(), NAN);
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (codes[row] == kNull) continue;
    auto& entry = cache[codes[row] % kCacheSize];
    if (entry.first != codes[row]) entry = {codes[row], source.get_number(column, codes[row])};
    numbers[row] = entry.second;
  }
  return numbers;
}

std::vector<std::uint32_t> sort_rows(std::span<const double> numbers) {
  // The bits of a double order like the number once those of a negative one are inverted.
  std::vector<std::pair<std::uint64_t, std::uint32_t>> keyed;
  keyed.reserve(numbers.size());
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    if (std::isnan(numbers[row])) continue;
    const auto bits = std::bit_cast<std::uint64_t>(numbers[row] + 0.0);  // turns -0 into 0
    keyed.emplace_back(numbers[row] < 0 ? ~bits : bits | 1ULL << 63U, row);
  }
  boost::sort::pdqsort_branchless(keyed.begin(), keyed.end(), [](const auto& a, const auto& b) {
    return a.first < b.first + (a.second < b.second ? 1 : 0);
  });
  return {std::from_range, keyed | std::views::values};
}

void compute_statistics(Feature& feature) {
  const auto& numbers = feature.numbers;
  feature.not_null =
      feature.is_column()
          ? RowBitmap(feature.codes.size(), [codes = feature.codes.data()](
                                                std::size_t row) { return codes[row] != kNull; })
          : RowBitmap(numbers.size(), [&](std::size_t row) { return !std::isnan(numbers[row]); });
  std::vector<double> magnitudes;
  for (const double number : numbers) {
    if (std::abs(number) > 0) magnitudes.push_back(std::abs(number));
    if (magnitudes.size() == kGenerators.screening_row_count) break;
  }
  if (magnitudes.empty()) return;
  if (!feature.has_integer_type()) feature.unit = find_unit(magnitudes);
  const auto median = magnitudes.begin() + std::ssize(magnitudes) / 2;
  std::ranges::nth_element(magnitudes, median);
  feature.magnitude = *median;
}

std::vector<std::string> split_words(const std::string& name) {
  std::vector<std::string> words;
  unsigned char previous = ' ';
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c >= 0x80; };
  for (const unsigned char c : name) {
    if (is_letter(c)) {
      const bool starts_camel_word = std::isupper(c) != 0 && std::islower(previous) != 0;
      if (!is_letter(previous) || starts_camel_word) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(c));
    }
    previous = c;
  }
  return words;
}

Role infer_role(const Feature& feature, bool is_key_column) {
  if (feature.number_type >= NumberType::kDate) return Role::kTime;
  if (feature.unit < 1) return Role::kAmount;
  const bool is_number = feature.number_type != NumberType::kNone;
  const auto is_year = [](double number) { return number >= 1700 && number <= 2200; };
  if (has_identifier_name(feature.words)) return Role::kIdentifier;
  if (is_number && feature.magnitude > 0 && holds_for_most(feature.numbers, is_year)) {
    return Role::kYear;
  }
  if (is_key_column) return Role::kIdentifier;
  return is_number ? Role::kCount : Role::kLabel;
}

Expression make_number(double number) {
  std::string text = std::format("{:.9f}", number);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return make_unquoted_constant(text);
}

Expression make_date_part(const std::string& field, Expression time) {
  return {ast::Function{R"("extract")"}, {make_string_constant(field), std::move(time)}};
}

// Amounts and timestamps are nearly unique by accident, and then determine anything.
double get_determinant_odds(const Feature& feature) {
  if (feature.role == Role::kAmount ||
      (feature.role == Role::kTime && feature.number_type != NumberType::kDate)) {
    return kGenerators.odds.amount_determinant;
  }
  return feature.role == Role::kCount || feature.role == Role::kTime
             ? kGenerators.odds.count_determinant
             : 1;
}

FeatureSet unite(const FeatureSet& left, const FeatureSet& right) {
  FeatureSet both;
  std::ranges::set_union(left, right, std::back_inserter(both));
  return both;
}

}  // namespace ree::generators

bool ree::is_identifier_name(const std::string& name) {
  return generators::has_identifier_name(generators::split_words(name));
}
