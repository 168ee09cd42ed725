#include "matching/records/agreement_levels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <ranges>

#include "matching/parameters.h"

namespace ree::match {
namespace {

// Returns true if the Damerau-Levenshtein distance of `a` and `b` is at most `edits`.
bool is_within_edits(std::string_view a, std::string_view b,
                     std::size_t edits) {  // NOLINT(misc-no-recursion)
  if (a.size() > b.size()) std::swap(a, b);
  if (b.size() - a.size() > edits) return false;
  const std::size_t same = std::mismatch(a.begin(), a.end(), b.begin()).first - a.begin();
  a.remove_prefix(same);
  b.remove_prefix(same);
  if (a.empty()) return true;
  if (edits-- == 0) return false;
  if (edits == 0) {
    // The last edit is at the start, so the remainders must be equal.
    const bool is_swap = a.size() == b.size() && a.size() > 1 && a[0] == b[1] && a[1] == b[0];
    const std::size_t length = b.size() - (is_swap ? 2 : 1);
    return std::equal(b.rbegin(), b.rbegin() + std::ptrdiff_t(length), a.rbegin());
  }
  const bool swapped = a.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return is_within_edits(a.substr(1), b.substr(1), edits) ||
         is_within_edits(a, b.substr(1), edits) || is_within_edits(a.substr(1), b, edits) ||
         (swapped && is_within_edits(a.substr(2), b.substr(2), edits));
}

std::uint32_t get_letter_mask(std::string_view text) {
  std::uint32_t mask = 0;
  for (const unsigned char c : text) mask |= 1U << c % 32;
  return mask;
}

// Returns true if texts with these letter masks differ by more than two edits, and neither can be
// an abbreviation of the other.
bool are_distant(std::uint32_t a, std::uint32_t b) {
  const auto drop_two_bits = [](std::uint32_t bits) {
    bits &= bits - 1;
    return bits & (bits - 1);
  };
  return (a & ~b) != 0 && (b & ~a) != 0 && (drop_two_bits(a & ~b) | drop_two_bits(b & ~a)) != 0;
}

// `a` and `b` must be unequal alphabetic tokens.
double get_token_similarity(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  if (const double typo = get_typo_similarity(a, b); typo > 0) return typo;
  if (a[0] != b[0]) return 0;
  if (b.starts_with(a))
    return a.size() < kMatching.levels.min_prefix_length ? kMatching.levels.abbreviation_similarity
                                                         : kMatching.levels.prefix_similarity;
  // An abbreviation such as "blvd" is a subsequence with the same first and last letter.
  if (a.size() > kMatching.levels.max_abbreviation_length || a.back() != b.back()) return 0;
  std::size_t matched_length = 0;
  for (const char c : b)
    matched_length += matched_length < a.size() && c == a[matched_length] ? 1 : 0;
  return matched_length == a.size() ? kMatching.levels.abbreviation_similarity : 0;
}

// Returns the range of tokens of `value` whose concatenation is `text`, or an empty range.
std::pair<std::size_t, std::size_t> find_run(const TokenizedValue& value, std::string_view text) {
  for (std::size_t first = 0; first < value.tokens.size(); ++first) {
    const std::size_t start = value.start(first);
    if (value.text.size() - start < text.size()) break;
    if (value.text[start] != text[0] || !value.text.substr(start).starts_with(text)) continue;
    for (std::size_t last = first; last < value.tokens.size(); ++last) {
      if (value.tokens[last].end == start + text.size()) return {first, last + 1};
    }
  }
  return {0, 0};
}

// The similarity of each token of `value` to its counterpart in another value; 0 if unmatched.
struct TokenCoverage {
  const TokenizedValue& value;
  std::array<float, kMaxTokens> matched;  // only the first size() elements are initialized

  explicit TokenCoverage(const TokenizedValue& tokenized) : value(tokenized) {
    constexpr std::size_t kShortValueTokens = 8;
    std::fill_n(matched.begin(), kShortValueTokens, 0);
    if (size() > kShortValueTokens) matched.fill(0);
  }

  [[nodiscard]] std::size_t size() const { return value.tokens.size(); }
  [[nodiscard]] std::string_view token(std::size_t i) const { return value.run(i, i + 1); }
  [[nodiscard]] bool is_unmatched_word(std::size_t i) const {
    return matched[i] == 0 && !value.tokens[i].digits;
  }

  // Matches tokens that `other` splits into several tokens.
  void match_split_tokens(TokenCoverage& other) {
    for (std::size_t i = 0; i < size() && other.size() > 1; ++i) {
      if (matched[i] > 0 || token(i).size() < 2) continue;
      const auto [first, last] = find_run(other.value, token(i));
      if (last - first < 2) continue;
      matched[i] = 1;
      std::fill(other.matched.begin() + first, other.matched.begin() + last, 1);
    }
  }

  // Returns a bit mask of the letters of each unmatched word.
  [[nodiscard]] std::array<std::uint32_t, kMaxTokens> get_letter_masks() const {
    std::array<std::uint32_t, kMaxTokens> all;
    for (std::size_t i = 0; i < size(); ++i)
      all[i] = is_unmatched_word(i) ? get_letter_mask(token(i)) : 0;
    return all;
  }

  // Matches tokens that have a typo or an abbreviation in `other`.
  void match_fuzzy_tokens(TokenCoverage& other) {
    const auto masks = get_letter_masks();
    if (std::all_of(masks.begin(), masks.begin() + size(), std::logical_not())) return;
    const auto other_masks = other.get_letter_masks();
    for (std::size_t i = 0; i < size(); ++i) {
      for (std::size_t j = 0; j < other.size() && is_unmatched_word(i); ++j) {
        if (!other.is_unmatched_word(j) || are_distant(masks[i], other_masks[j])) continue;
        matched[i] = other.matched[j] = float(get_token_similarity(token(i), other.token(j)));
      }
    }
  }

  [[nodiscard]] bool has_unmatched_word() const {
    for (std::size_t i = 0; i < size(); ++i) {
      if (is_unmatched_word(i) && token(i).size() > 3) return true;
    }
    return false;
  }

  [[nodiscard]] bool has_unmatched_common_word() const {
    for (std::size_t i = 0; i < size(); ++i) {
      if (is_unmatched_word(i) && value.tokens[i].is_common) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_all_common() const {
    return std::ranges::all_of(value.tokens, [](const Token& token) { return token.is_common; });
  }

  [[nodiscard]] double get_matched_weight() const {
    double sum = 0;
    for (std::size_t i = 0; i < size(); ++i) sum += double{matched[i]} * value.tokens[i].weight;
    return sum;
  }

  [[nodiscard]] double get_coverage() const {
    double total = 0;
    for (const Token& token : value.tokens) total += token.weight;
    return get_matched_weight() / total;
  }
};

// Detects product variants such as "Shirt S Black" and "Shirt M Black". One may contain a typo.
bool are_variants(const TokenCoverage& a, const TokenCoverage& b) {
  return std::min(a.size(), b.size()) > 2 && a.has_unmatched_common_word() &&
         b.has_unmatched_common_word() && (a.is_all_common() || b.is_all_common());
}

// Returns nullopt for variants of a name.
std::optional<double> get_word_similarity(const TokenizedValue& first, const TokenizedValue& second,
                                          bool is_name) {
  TokenCoverage a{first};
  TokenCoverage b{second};
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size() && a.matched[i] == 0; ++j) {
      if (first.tokens[i].hash == second.tokens[j].hash && b.matched[j] == 0) {
        a.matched[i] = b.matched[j] = 1;
      }
    }
  }
  if (std::min(a.size(), b.size()) < kMatching.levels.long_text_tokens ||
      std::max(a.get_coverage(), b.get_coverage()) > kMatching.levels.min_long_text_coverage) {
    a.match_split_tokens(b);
    b.match_split_tokens(a);
    a.match_fuzzy_tokens(b);
  }
  const auto [min_coverage, max_coverage] = std::minmax({a.get_coverage(), b.get_coverage()});
  if (min_coverage == 0 || (a.size() == 1 && b.size() == 1)) return min_coverage;
  if (is_name && min_coverage > kMatching.levels.min_variant_coverage && are_variants(a, b))
    return std::nullopt;
  const double shared_rarity =
      std::min(a.get_matched_weight(), b.get_matched_weight()) / kMatching.tokens.rare_weight;
  const double similarity =
      max_coverage * std::pow(min_coverage, kMatching.levels.min_coverage_exponent +
                                                kMatching.levels.coverage_exponent_range /
                                                    (1 + shared_rarity * shared_rarity));
  return a.has_unmatched_word() && b.has_unmatched_word()
             ? std::min(similarity, kMatching.levels.max_substitution_similarity)
             : similarity;
}

// Returns true if `value` has a common word that `other` lacks.
bool has_other_common_word(const TokenizedValue& value, const TokenizedValue& other) {
  return std::ranges::any_of(value.tokens, [&](const Token& token) {
    return token.is_common && !token.digits &&
           !std::ranges::contains(other.tokens, token.hash, &Token::hash);
  });
}

template <std::size_t N>
Level to_level(double value, const std::array<double, N>& bounds) {
  Level level = 1;
  for (const double bound : bounds) level += value < bound ? 0 : 1;
  return level;
}

}  // namespace

double get_typo_similarity(std::string_view a, std::string_view b) {
  const std::size_t length = std::max(a.size(), b.size());
  for (std::size_t tested_edits = 0; const auto& typo : kMatching.levels.typos) {
    if (length < typo.min_length || typo.edits == tested_edits) continue;
    if (is_within_edits(a, b, typo.edits)) return typo.similarity;
    tested_edits = typo.edits;
  }
  return 0;
}

bool have_same_digits(std::string_view a, std::string_view b) {
  const auto digits = std::views::filter([](char c) { return c >= '0' && c <= '9'; });
  return std::ranges::equal(a | digits, b | digits);
}

Level compare_words(const TokenizedValue& a, const TokenizedValue& b, bool is_name,
                    bool is_strict) {
  if (a.tokens.empty() || b.tokens.empty()) return kMissing;
  if (a.hash == b.hash && a.text == b.text) return kSame;
  const bool is_distant = are_distant(get_letter_mask(a.text), get_letter_mask(b.text));
  std::optional<double> similarity = 0;
  if (a.tokens.size() > 1 || b.tokens.size() > 1 || a.hash == b.hash) {
    // A canonical operand order makes the result symmetric.
    similarity = (a.text[0] != b.text[0] ? std::char_traits<char>::lt(a.text[0], b.text[0])
                                         : a.text < b.text)
                     ? get_word_similarity(a, b, is_name)
                     : get_word_similarity(b, a, is_name);
  } else if (is_distant) {
    return 1;
  } else if (!a.tokens[0].digits && !b.tokens[0].digits) {
    similarity = float(get_token_similarity(a.text, b.text));
  }
  if (!similarity) return kConflict;
  double typo = is_distant ? 0 : get_typo_similarity(a.text, b.text);
  if (is_strict && typo > 0 && has_other_common_word(a, b) && has_other_common_word(b, a)) typo = 0;
  const auto is_digits = [](const Token& token) { return token.digits; };
  if (typo > 0 &&
      (std::ranges::all_of(a.tokens, is_digits) || std::ranges::all_of(b.tokens, is_digits))) {
    typo -= std::max(a.text.size(), b.text.size()) > kMatching.levels.max_short_number_length
                ? kMatching.levels.long_number_penalty
                : kMatching.levels.short_number_penalty;
  }
  return to_level(std::max(*similarity, typo), kMatching.levels.word_bounds);
}

Level compare_codes(const TokenizedValue& a, const TokenizedValue& b) {
  // The total length of the codes that the other value contains, and of those that it lacks.
  struct CodeLengths {
    std::size_t matched = 0;
    std::size_t missing = 0;
  };
  const auto count_code_lengths = [](const TokenizedValue& value, const TokenizedValue& other) {
    CodeLengths result;
    for_each_code(value, [&](std::string_view code) {
      (find_run(other, code).second > 0 ? result.matched : result.missing) += code.size();
    });
    return result;
  };
  const CodeLengths x = count_code_lengths(a, b);
  const CodeLengths y = count_code_lengths(b, a);
  if (x.matched + x.missing == 0 || y.matched + y.missing == 0) return kMissing;
  if (x.missing == 0 && y.missing == 0) return kSame;
  const bool is_mostly_matched = std::max(x.matched, y.matched) > std::min(x.missing, y.missing);
  if (x.missing > 0 && y.missing > 0) return is_mostly_matched ? kConflict : 1;
  return std::max(x.matched, y.matched) > std::max(x.missing, y.missing) ? kClose : 4;
}

Level compare_identifiers(const TokenizedValue& a, const TokenizedValue& b) {
  if (a.tokens.empty() || b.tokens.empty()) return kMissing;
  if (a.text == b.text) return kSame;
  const auto [shorter, longer] =
      std::minmax(a.text, b.text, [](auto x, auto y) { return x.size() < y.size(); });
  const bool is_similar = is_within_edits(shorter, longer, 1);
  if (have_same_digits(shorter, longer)) {
    if (is_similar && shorter.size() >= kMatching.levels.min_mistyped_identifier_length)
      return kClose;
    if (shorter.size() >= kMatching.model_numbers.min_identifier_length && longer.contains(shorter))
      return kClose - 1;
  }
  return is_similar ? kConflict : 1;
}

Level compare_overlap(const TokenizedValue& a, const TokenizedValue& b) {
  if (a.tokens.empty() || b.tokens.empty()) return kMissing;
  double shared = 0;
  for (const auto* token = a.tokens.data(); token != a.tokens.data() + a.tokens.size(); ++token) {
    const auto same = [&](const Token& other) { return other.hash == token->hash; };
    if (std::ranges::any_of(b.tokens, same) && std::none_of(a.tokens.data(), token, same)) {
      shared += token->weight;
    }
  }
  return to_level(shared / kMatching.tokens.rare_weight, kMatching.levels.overlap_bounds);
}

Level compare_amounts(const TokenizedValue& a, const TokenizedValue& b) {
  if (std::isnan(a.number) || std::isnan(b.number)) return kMissing;
  if (a.number == b.number && a.hash == b.hash) return kSame;
  const double scale = std::max({std::abs(a.number), std::abs(b.number), 1e-30F});
  return to_level(-std::abs(double{a.number} - b.number) / scale, kMatching.levels.amount_bounds);
}

}  // namespace ree::match
