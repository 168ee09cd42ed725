#include "ree/matching/text.h"

#include <unicode/ubrk.h>
#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/utf16.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <iterator>
#include <memory>
#include <new>

namespace ree::match {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

constexpr char32_t kFirstNonAscii = 0x80;

bool is_ascii_text(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < kFirstNonAscii; });
}

char32_t lower_ascii(char32_t c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

// Returns `c` in lower case, or 0 if pg_trgm takes it for a separator.
char32_t to_trigram_character(char32_t c) {
  if (c < kFirstNonAscii) {
    c = lower_ascii(c);
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : 0;
  }
  const auto point = static_cast<UChar32>(c);
  return u_isUAlphabetic(point) != 0 || u_isdigit(point) != 0 ? u_tolower(point) : 0;
}

enum class CharClass : std::uint8_t { kSpace, kPunctuation, kIgnored, kLetter, kDigit, kIdeograph };

CharClass classify(char32_t c) {
  if (c >= 'a' && c <= 'z') return CharClass::kLetter;
  if (c == ' ') return CharClass::kSpace;
  if (c >= '0' && c <= '9') return CharClass::kDigit;
  if (c > ' ' && c < 'A' && c != '\'') return CharClass::kPunctuation;
  const auto point = static_cast<UChar32>(c);
  if (u_isdigit(point) != 0) return CharClass::kDigit;
  if (u_isUWhiteSpace(point) != 0) return CharClass::kSpace;
  const bool accent = c >= 0x300 && c <= 0x36f;
  if (accent || c == '\'' || c == U'’') return CharClass::kIgnored;
  if (u_hasBinaryProperty(point, UCHAR_IDEOGRAPHIC) != 0) return CharClass::kIdeograph;
  const bool letter = (U_GET_GC_MASK(point) & (U_GC_L_MASK | U_GC_M_MASK)) != 0;
  return letter ? CharClass::kLetter : CharClass::kPunctuation;
}

// Returns the NFKC case folding of `c`, with accents as separate characters.
std::u32string decompose(char32_t c) {
  UErrorCode status = U_ZERO_ERROR;
  const UNormalizer2* folding = unorm2_getInstance(nullptr, "nfkc_cf", UNORM2_DECOMPOSE, &status);
  if (U_FAILURE(status) != 0) throw std::bad_alloc();
  std::array<char16_t, 32> parts{};
  const int length = unorm2_getDecomposition(folding, static_cast<UChar32>(c), parts.data(),
                                             parts.size(), &status);
  if (length < 0) return {c};
  return boost::locale::conv::utf_to_utf<char32_t>(parts.data(), parts.data() + length);
}

bool is_unspaced_script(char32_t c) {
  if (c < kFirstNonAscii) return false;
  const auto point = static_cast<UChar32>(c);
  const int line_break = u_getIntPropertyValue(point, UCHAR_LINE_BREAK);
  return u_isalpha(point) != 0 &&
         (line_break == U_LB_IDEOGRAPHIC || line_break == U_LB_COMPLEX_CONTEXT);
}

class CaseFoldingBuffer {
 public:
  void add(char32_t c) {
    const CharClass kind = classify(c);
    if (kind == CharClass::kIgnored) return;
    if (kind == CharClass::kSpace) starts_word_ = true;
    if (kind >= CharClass::kLetter) {
      if (kind != last_ || kind == CharClass::kIdeograph) text_ += starts_word_ ? ' ' : '-';
      starts_word_ = false;
      if (c < kFirstNonAscii) {
        text_ += static_cast<char>(c);
      } else {
        if (kind == CharClass::kDigit) c = '0' + u_charDigitValue(static_cast<UChar32>(c));
        Utf8::encode(c, std::back_inserter(text_));
      }
    }
    last_ = kind;
  }

  std::string release_text() { return std::move(text_); }

 private:
  std::string text_;
  CharClass last_ = CharClass::kSpace;
  bool starts_word_ = true;
};

}  // namespace

std::u32string decode_utf8(std::string_view text) {
  if (is_ascii_text(text)) return {text.begin(), text.end()};
  std::u32string points;
  points.reserve(text.size());
  for (const auto* at = text.begin(); at != text.end();) {
    const char32_t point = Utf8::decode(at, text.end());
    points += boost::locale::utf::is_valid_codepoint(point) ? point : U'\uFFFD';
  }
  return points;
}

std::vector<std::uint64_t> get_trigrams(std::string_view text) {
  constexpr std::uint64_t kBits = 21;
  constexpr std::uint64_t kMask = (1ULL << (3 * kBits)) - 1;
  std::vector<std::uint64_t> grams;
  grams.reserve(text.size() + 2);
  std::uint64_t window = 0;  // the word's last three characters, with 0 for padding
  const auto add = [&](char32_t c) {
    if (c == 0 && window == 0) return;
    grams.push_back(((window << kBits) | c) & kMask);
    window = c == 0 ? 0 : grams.back();
  };
  for (const char32_t c : decode_utf8(text)) add(to_trigram_character(c));
  add(0);
  boost::sort::pdqsort(grams.begin(), grams.end());
  grams.erase(std::unique(grams.begin(), grams.end()), grams.end());
  return grams;
}

std::string fold_text(std::string_view text) {
  CaseFoldingBuffer case_folded;
  if (is_ascii_text(text)) {
    for (const char c : text) case_folded.add(lower_ascii(c));
    return case_folded.release_text();
  }
  for (const char32_t c : decode_utf8(text)) {
    if (c < kFirstNonAscii) {
      case_folded.add(lower_ascii(c));
    } else {
      for (const char32_t part : decompose(c)) case_folded.add(part);
    }
  }
  return case_folded.release_text();
}

std::string separate_words(std::string_view text) {
  if (is_ascii_text(text)) return std::string(text);
  const std::u32string points = decode_utf8(text);
  if (std::ranges::none_of(points, is_unspaced_script)) return std::string(text);

  const auto units = boost::locale::conv::utf_to_utf<char16_t>(points);
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<UBreakIterator, decltype(&ubrk_close)> boundaries(
      ubrk_open(UBRK_WORD, "", units.data(), static_cast<std::int32_t>(units.size()), &status),
      &ubrk_close);
  if (U_FAILURE(status) != 0) throw std::bad_alloc();
  std::string separated;
  std::int32_t offset = 0;
  std::int32_t boundary = 0;
  bool follows_unspaced = false;
  for (const char32_t c : points) {
    while (boundary != UBRK_DONE && boundary < offset) boundary = ubrk_next(boundaries.get());
    const bool is_unspaced = is_unspaced_script(c);
    if (offset > 0 && offset == boundary && (is_unspaced || follows_unspaced)) separated += ' ';
    Utf8::encode(c, std::back_inserter(separated));
    offset += U16_LENGTH(c);
    follows_unspaced = is_unspaced;
  }
  return separated;
}

std::uint64_t hash_text(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

}  // namespace ree::match
