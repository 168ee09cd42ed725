// Comparison functions that grade the agreement of two values into discrete levels.
#pragma once

#include "matching/records/tokenized_value.h"

namespace ree::match {

// The agreement of two values, from 1 (none) to kSame.
using Level = std::uint8_t;
inline constexpr Level kMissing = 0;
inline constexpr Level kConflict = 2;  // this and below: different values
inline constexpr Level kClose = 6;     // this and above: spelling variants of one value
inline constexpr Level kSame = 8;
inline constexpr std::size_t kLevels = kSame + 1;

constexpr bool is_conflict(Level level) { return level != kMissing && level <= kConflict; }

// Returns the similarity of two unequal strings if they differ by typos, and otherwise 0.
double get_typo_similarity(std::string_view a, std::string_view b);
// Returns true if `a` and `b` have the same sequence of digits, whatever else they contain.
bool have_same_digits(std::string_view a, std::string_view b);

// Tolerates typos, abbreviations, word order, spacing and omitted words. If `is_name`, a
// substituted common word is a conflict. If `is_strict`, "East Ward" is no typo of "West Ward".
Level compare_words(const TokenizedValue& a, const TokenizedValue& b, bool is_name, bool is_strict);
// Compares only the words that contain digits, such as model and house numbers, exactly.
Level compare_codes(const TokenizedValue& a, const TokenizedValue& b);
// For codes such as part numbers and email addresses, in which another digit is another value.
Level compare_identifiers(const TokenizedValue& a, const TokenizedValue& b);
// Grades the total weight of the shared tokens, regardless of the others.
Level compare_overlap(const TokenizedValue& a, const TokenizedValue& b);
// Grades the relative difference of two numbers.
Level compare_amounts(const TokenizedValue& a, const TokenizedValue& b);

}  // namespace ree::match
