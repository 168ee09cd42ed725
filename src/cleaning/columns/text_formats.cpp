// The checks on the form of texts. Each abstraction of a text, such as its sequence of digits,
// letters and punctuation, splits the column into classes, and the gap model finds the rare ones.
#include <unicode/uchar.h>

#include <algorithm>
#include <format>

#include "cleaning/columns/anomalies.h"
#include "cleaning/columns/parameters.h"
#include "cleaning/profile/text_forms.h"
#include "ree/common/hash.h"
#include "ree/matching/text.h"

namespace ree::clean {
namespace {

bool is_shape_symbol(char c) { return c == '9' || c == 'a'; }

bool is_shape_letter(unsigned char c) {
  return c >= 0x80 || ((c | 0x20U) >= 'a' && (c | 0x20U) <= 'z');
}

// Replaces each digit by '9', and each letter or other non-ASCII character by 'a'.
std::string get_shape(const std::string& text) {
  std::string shape = text;
  std::size_t size = 0;
  for (const unsigned char c : text) {
    shape[size] = is_digit(c) ? '9' : is_shape_letter(c) ? 'a' : static_cast<char>(c);
    size += (c & 0xC0U) != 0x80 ? 1 : 0;
  }
  shape.resize(size);
  return shape;
}

// The shape without the lengths of its runs.
std::string get_skeleton(const std::string& text) {
  if (is_plain_number(text)) return "9";
  std::string skeleton = get_shape(text);
  skeleton.erase(std::ranges::unique(skeleton).begin(), skeleton.end());
  return skeleton;
}

// Whether it has letters, only digits and punctuation, or only punctuation.
std::string get_alphabet(const std::string& text) {
  if (std::ranges::any_of(text, is_shape_letter)) return "a";
  return std::ranges::any_of(text, is_digit) ? "9" : "-";
}

// "A" for upper case, "a" for lower case, "Aa" for both, and "" for neither.
std::string get_case(const std::string& text) {
  bool has_upper = false;
  bool has_lower = false;
  for (const char c : text) {
    has_upper |= c >= 'A' && c <= 'Z';
    has_lower |= c >= 'a' && c <= 'z';
  }
  const bool is_decided = (has_upper && has_lower) || is_ascii(text);
  for (const char32_t c : is_decided ? std::u32string() : match::decode_utf8(text)) {
    has_upper |= u_isupper(static_cast<UChar32>(c)) != 0;
    has_lower |= u_islower(static_cast<UChar32>(c)) != 0 && c != U'ß';
  }
  return std::string(has_upper ? "A" : "") + (has_lower ? "a" : "");
}

std::optional<std::string> convert_case(const std::string& text, const std::string& usual_case) {
  if (usual_case.size() > 1) return std::nullopt;
  std::u32string characters = match::decode_utf8(text);
  for (char32_t& c : characters)
    c = usual_case == "A" ? u_toupper(static_cast<UChar32>(c)) : u_tolower(static_cast<UChar32>(c));
  return encode_utf8(characters);
}

// Returns the letters and digits of `text` with the punctuation of `shape`, if they fill it.
std::optional<std::string> fill_shape(const std::string& text, const std::string& shape) {
  // The sign and the point of a number are not separators.
  const std::string own_shape = get_shape(text);
  if (!is_ascii(text) || (is_plain_number(text) && own_shape.find_first_not_of('9') != shape.npos))
    return std::nullopt;
  std::string result;
  std::vector<std::size_t> own_breaks;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_shape_symbol(own_shape[i])) {
      own_breaks.push_back(result.size());
      continue;
    }
    result += text[i];
  }
  std::vector<std::size_t> breaks{0, result.size()};
  for (std::size_t i = 0; i < shape.size() && i <= result.size(); ++i) {
    if (is_shape_symbol(shape[i])) continue;
    breaks.push_back(i + 2 - breaks.size());
    result.insert(i, 1, shape[i]);
  }
  // Separators at other positions show another order of the parts, as in 31.12.2020.
  const bool has_same_parts = std::ranges::all_of(
      own_breaks, [&](std::size_t position) { return std::ranges::contains(breaks, position); });
  const bool is_filled = has_same_parts && get_shape(result) == shape && !is_plain_number(shape);
  return is_filled ? std::optional(result) : std::nullopt;
}

// Returns `text` with zeros before each run of digits that is shorter than in `shape`.
std::optional<std::string> pad_with_zeros(const std::string& text, const std::string& shape) {
  std::string result;
  for (std::size_t i = 0; i < text.size() && result.size() < shape.size(); ++i) {
    if (is_digit(text[i]) && (i == 0 || !is_digit(text[i - 1]))) {
      const std::size_t length = std::min(text.find_first_not_of("0123456789", i), text.size()) - i;
      const std::size_t end = std::min(shape.find_first_not_of('9', result.size()), shape.size());
      result.append(std::max(end - result.size(), length) - length, '0');
    }
    result += text[i];
    if (i + 1 == text.size() && result != text && get_shape(result) == shape) return result;
  }
  return std::nullopt;
}

// Returns the number that `text` writes with a decimal comma or with thousands separators.
std::optional<std::string> normalize_number(const std::string& text, const std::string& skeleton) {
  if (skeleton != "9" || !text.contains(',')) return std::nullopt;
  const std::size_t digit_count = std::min(text.find('.'), text.size()) - text.rfind(',') - 1;
  std::string result = text;
  if (digit_count == 3) std::erase(result, ',');
  std::ranges::replace(result, ',', '.');
  // 1,234 may be either.
  const bool is_ambiguous =
      digit_count == 3 && !text.contains('.') && text.find(',') == text.rfind(',');
  return is_plain_number(result) && !is_ambiguous ? std::optional(result) : std::nullopt;
}

class FormatChecker {
 public:
  using Abstraction = std::string (*)(const std::string& text);
  using Corrector = std::optional<std::string> (*)(const std::string& text,
                                                   const std::string& usual_class);

  FormatChecker(const ColumnProfile& profile, Abstraction get_class, const Job& job)
      : profile_(profile), column_(*profile.column) {
    if (has_free_format(profile, get_class)) return;
    for (const Value value : profile.list_text_values()) {
      job.check_interrupts(value);
      classes_[get_class(profile.texts[value])].push_back(value);
    }
    classes_.erase("");
    for (const auto& [name, values] : classes_) {
      const double count = count_rows(column_, values);
      row_counts_.push_back(count);
      total_rows_ += count;
      if (std::pair(count, name) <= std::pair(usual_rows_, usual_class_)) continue;
      usual_rows_ = count;
      usual_class_ = name;
    }
  }

  void add_rare_classes(Finding::Type type, Corrector correct, ColumnAnomalies& anomalies,
                        std::size_t max_regular_count = SIZE_MAX) {
    const RareClasses rare = find_rare_classes(row_counts_, kColumns.gap.format_halving_rows);
    if (rare.odds == 0 || rare.regular_count > max_regular_count) return;
    const Value example = find_most_frequent(column_, classes_[usual_class_]);
    for (const auto& [name, values] : classes_) {
      const double count = count_rows(column_, values);
      if (count > rare.max_row_count) continue;
      for (const Value value : values) {
        const std::string& text = profile_.texts[value];
        const bool is_acronym = type == Finding::Type::kCase && name == "A" &&
                                usual_class_ == "Aa" && text.size() <= kColumns.max_acronym_bytes;
        const bool has_proper_noun = type == Finding::Type::kCase && name == "Aa" &&
                                     usual_class_ == "a" && text.contains(' ');
        if (is_acronym || has_proper_noun) continue;
        anomalies.values.push_back(
            {value, type, rare.get_probability(), format_evidence(count, type), example,
             correct != nullptr && rare.regular_count == 1 ? correct(text, usual_class_)
                                                           : std::nullopt});
      }
    }
  }

  [[nodiscard]] std::size_t count_usual_values() { return classes_[usual_class_].size(); }

  // The classes must be shapes.
  void add_lost_zeros(ColumnAnomalies& anomalies) {
    if (2 * usual_rows_ < total_rows_ || !usual_class_.contains('9')) return;
    std::vector<std::pair<Value, std::string>> short_values;
    // A run is padded only if the usual values have a leading zero at its position too.
    std::vector<std::vector<Value>> padded_values(usual_class_.size());
    for (const Value value : classes_[usual_class_]) {
      const std::string& text = profile_.texts[value];
      for (std::size_t i = 0; i + 1 < std::min(text.size(), usual_class_.size()); ++i) {
        if (text[i] == '0' && (i == 0 || !is_digit(text[i - 1]))) padded_values[i].push_back(value);
      }
    }
    double short_rows = 0;
    for (const Value value : profile_.list_text_values()) {
      const std::string& text = profile_.texts[value];
      const std::optional<std::string> padded = pad_with_zeros(text, usual_class_);
      if (!padded) continue;
      const std::size_t position = std::ranges::mismatch(text, *padded).in1 - text.begin();
      const bool is_fraction = position > 0 && text[position - 1] == '.' && is_plain_number(text);
      if (is_fraction || padded_values[position].size() < kColumns.min_padded_values) continue;
      short_values.emplace_back(value, *padded);
      short_rows += column_.counts[value];
    }
    for (const auto& [value, padded] : short_values) {
      const auto& peers =
          padded_values[std::ranges::mismatch(profile_.texts[value], padded).in2 - padded.begin()];
      anomalies.values.push_back(
          {value, Finding::Type::kFormat,
           kColumns.lost_zeros.get_probability(short_rows, short_rows + count_rows(column_, peers)),
           format_evidence(short_rows, Finding::Type::kFormat), find_most_frequent(column_, peers),
           padded});
    }
  }

 private:
  // Whether a sample of the values has so many classes that none can be a convention.
  static bool has_free_format(const ColumnProfile& profile, Abstraction get_class) {
    const double share = kColumns.format_sample_values / double(profile.distinct_count);
    HashSet<std::string> names;
    for (Value value{1}; value < profile.texts.size() && share < 1; ++value) {
      if (profile.column->counts[value] > 0 &&
          to_unit_interval(mix_bits(profile.column->hashes[value])) < share)
        names.insert(get_class(profile.texts[value]));
    }
    return names.size() > kColumns.max_sample_formats;
  }

  [[nodiscard]] std::string format_evidence(double rare_rows, Finding::Type type) const {
    const char* const noun = type == Finding::Type::kCase ? "case" : "format";
    return std::format("{} this {}, and {} that of ", format_count(std::size_t(rare_rows)), noun,
                       format_count(std::size_t(usual_rows_)));
  }

  const ColumnProfile& profile_;
  const Column& column_;
  HashMap<std::string, std::vector<Value>> classes_;
  std::vector<double> row_counts_;
  double total_rows_ = 0;
  std::string usual_class_;
  double usual_rows_ = 0;
};

}  // namespace

void check_text_formats(const ColumnProfile& profile, ColumnAnomalies& anomalies, const Job& job) {
  using Type = Finding::Type;
  if (profile.distinct_count < kColumns.min_format_values) {
    // A few values have a format only if they all have the same width.
    FormatChecker shapes(profile, get_shape, job);
    if (!profile.is_quantity() && shapes.count_usual_values() > 1)
      shapes.add_rare_classes(Type::kFormat, fill_shape, anomalies, 1);
    return;
  }
  // The width of a quantity is its magnitude, which check_numbers judges.
  if (!profile.is_quantity()) {
    FormatChecker shapes(profile, get_shape, job);
    shapes.add_lost_zeros(anomalies);
    shapes.add_rare_classes(Type::kFormat, fill_shape, anomalies, kColumns.max_fixed_shapes);
  }
  FormatChecker(profile, get_skeleton, job)
      .add_rare_classes(Type::kFormat, normalize_number, anomalies);
  FormatChecker(profile, get_alphabet, job).add_rare_classes(Type::kFormat, nullptr, anomalies);
  FormatChecker(profile, get_case, job).add_rare_classes(Type::kCase, convert_case, anomalies);
}

}  // namespace ree::clean
