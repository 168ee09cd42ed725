#include "matching/records/model_numbers.h"

#include <algorithm>
#include <boost/container/static_vector.hpp>

#include "matching/parameters.h"
#include "ree/matching/text.h"

namespace ree::match {
namespace {

enum ModelNumberLevel : Level {
  kOtherDigits = 1,       // "KX-1032" and "KX-1033"
  kUnrelatedNumbers = 2,  // possibly of two numbering schemes
  kOtherLetters = 3,      // "KX-1032S" and "KX-1032B"
  kSameSeries = 4,        // one is shared, and another differs as in the cases above
  kExtendedNumber = 6,    // "KX-1032" and "KX-1032S"
  kSharedNumber = 7,      // one is shared, and another has no counterpart
};

enum class Occurrence : std::uint8_t { kAbsent, kPartial, kWhole };

using ModelNumbers =
    boost::container::static_vector<std::string_view, kMatching.model_numbers.max_count>;

// The compared fields of one record, and its model numbers.
struct NumberedRecord {
  NumberedRecord(const Records& records, std::size_t record, const Comparisons& comparisons,
                 std::size_t Comparison::* column) {
    for (const Comparison& comparison : comparisons) {
      if (comparison.is_auxiliary() || comparison.kind == Comparison::Kind::kAmounts) continue;
      const TokenizedValue& field = fields.emplace_back(records.at(record, comparison.*column));
      const bool is_identifier = comparison.kind == Comparison::Kind::kIdentifiers;
      if (is_identifier && field.text.size() >= kMatching.model_numbers.min_identifier_length) {
        add_number(field.text);
      } else if (comparison.is_name) {
        for_each_word(field, [&](std::size_t first, std::size_t last) {
          if (field.tokens[first].starts_model_number) add_number(field.run(first, last));
        });
      }
    }
  }

  void add_number(std::string_view number) {
    if (numbers.size() < numbers.capacity() && !std::ranges::contains(numbers, number))
      numbers.push_back(number);
  }

  // A partial occurrence is a part of a longer word, and splits no run of digits.
  [[nodiscard]] Occurrence find_number(std::string_view number) const {
    Occurrence best = Occurrence::kAbsent;
    for (const TokenizedValue& field : fields) {
      if (!field.text.contains(number)) continue;
      for (std::size_t first = 0; first < field.tokens.size(); ++first) {
        if (!field.text.substr(field.start(first)).starts_with(number)) continue;
        const std::size_t end = field.start(first) + number.size();
        std::size_t last = first;
        while (field.tokens[last].end < end) ++last;
        const bool ends_token = field.tokens[last].end == end;
        if (ends_token && field.tokens[first].starts_word &&
            (last + 1 == field.tokens.size() || field.tokens[last + 1].starts_word))
          return Occurrence::kWhole;
        if (ends_token || !field.tokens[last].digits) best = Occurrence::kPartial;
      }
    }
    return best;
  }

  boost::container::static_vector<TokenizedValue, kMaxComparisons> fields;
  ModelNumbers numbers;
};

// Returns the level of two model numbers, neither of which contains the other.
Level grade_different_numbers(std::string_view a, std::string_view b) {
  const std::size_t length = std::min(a.size(), b.size());
  const std::size_t prefix = std::ranges::mismatch(a, b).in1 - a.begin();
  const std::size_t suffix =
      std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  if (2 * (prefix + suffix) < length) return kUnrelatedNumbers;
  return have_same_digits(a, b) ? kOtherLetters : kOtherDigits;
}

}  // namespace

std::vector<std::uint32_t> hash_model_numbers(const Records& records, std::size_t record,
                                              const Comparisons& comparisons,
                                              std::size_t Comparison::* column) {
  const ModelNumbers numbers = NumberedRecord(records, record, comparisons, column).numbers;
  std::vector<std::uint32_t> hashes(numbers.size());
  std::ranges::transform(numbers, hashes.begin(), hash_text);
  return hashes;
}

Level compare_model_numbers(const RecordPairs& records, const Comparisons& comparisons, Link pair,
                            bool is_strict) {
  const NumberedRecord left(records.left, pair.left, comparisons, &Comparison::left);
  const NumberedRecord right(records.right, pair.right, comparisons, &Comparison::right);
  Occurrence best = Occurrence::kAbsent;
  const auto find_unmatched = [&](const NumberedRecord& record, const NumberedRecord& other) {
    ModelNumbers unmatched;
    for (const std::string_view number : record.numbers) {
      const Occurrence occurrence = other.find_number(number);
      best = std::max(best, occurrence);
      if (occurrence == Occurrence::kAbsent) unmatched.push_back(number);
    }
    return unmatched;
  };
  const ModelNumbers left_unmatched = find_unmatched(left, right);
  const ModelNumbers right_unmatched = find_unmatched(right, left);
  const auto extends_any = [](const ModelNumbers& longer, const ModelNumbers& shorter) {
    return std::ranges::find_first_of(
               longer, shorter, [](auto a, auto b) { return a.starts_with(b); }) != longer.end();
  };
  if (is_strict &&
      (extends_any(left_unmatched, right.numbers) || extends_any(right_unmatched, left.numbers)))
    return kOtherDigits;
  Level difference = kUnrelatedNumbers;
  for (const std::string_view a : left_unmatched) {
    for (const std::string_view b : right_unmatched) {
      const Level level = grade_different_numbers(a, b);
      if (level != kUnrelatedNumbers && difference != kOtherLetters) difference = level;
    }
  }
  if (best == Occurrence::kAbsent)
    return left.numbers.empty() || right.numbers.empty() ? kMissing : difference;
  if (difference != kUnrelatedNumbers) return kSameSeries;
  if (best == Occurrence::kPartial) return kExtendedNumber;
  return left_unmatched.empty() && right_unmatched.empty() ? kSame : Level{kSharedNumber};
}

}  // namespace ree::match
