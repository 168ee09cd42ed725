#include "cleaning/profile/text_forms.h"

#include <unicode/uchar.h>
#include <unicode/unorm2.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <format>

#include "cleaning/parameters.h"
#include "ree/matching/edit_distance.h"
#include "ree/matching/text.h"

namespace ree::clean {
namespace {

std::u32string decode_without_whitespace(std::string_view text) {
  std::u32string result = match::decode_utf8(text);
  std::erase_if(result, [](char32_t c) { return u_isUWhiteSpace(static_cast<UChar32>(c)) != 0; });
  return result;
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::fold_left(text, char{}, std::bit_or<char>()) >> 7 == 0;
}

bool is_plain_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const auto digit_count = std::ranges::count_if(text, is_digit);
  return digit_count > 0 && std::ssize(text) - digit_count == (text.contains('.') ? 1 : 0);
}

std::string encode_utf8(std::u32string_view characters) {
  return boost::locale::conv::utf_to_utf<char>(characters.begin(), characters.end());
}

std::string compose_unicode(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  constexpr std::size_t kMaxExpansion = 3;  // of normal form C
  const std::u16string input = boost::locale::conv::utf_to_utf<char16_t>(text.begin(), text.end());
  std::u16string output(kMaxExpansion * input.size() + 1, 0);
  UErrorCode status = U_ZERO_ERROR;
  const UNormalizer2* normalizer = unorm2_getNFCInstance(&status);
  const int length = unorm2_normalize(normalizer, input.data(), static_cast<int>(input.size()),
                                      output.data(), static_cast<int>(output.size()), &status);
  if (U_FAILURE(status) != 0) throw std::bad_alloc();
  return boost::locale::conv::utf_to_utf<char>(output.data(), output.data() + length);
}

std::string remove_whitespace(std::string_view text) {
  return encode_utf8(decode_without_whitespace(text));
}

std::u32string normalize_format(std::string_view text) {
  if (is_ascii(text)) {
    std::u32string folded(text.size(), 0);
    std::size_t size = 0;
    for (const char c : text) {
      folded[size] = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
      size += c != ' ' && (c < '\t' || c > '\r') ? 1 : 0;
    }
    folded.resize(size);
    return folded;
  }
  std::u32string result = decode_without_whitespace(compose_unicode(text));
  for (char32_t& c : result) c = u_foldCase(static_cast<UChar32>(c), U_FOLD_CASE_DEFAULT);
  return result;
}

std::string mask_numbers(std::string_view text) {
  std::string masked(text);
  char* out = masked.data();
  for (std::size_t i = 0; i < text.size(); ++i) {
    *out = is_digit(text[i]) ? '0' : text[i];
    out += i > 0 && is_digit(text[i]) && is_digit(text[i - 1]) ? 0 : 1;
  }
  masked.resize(out - masked.data());
  return masked;
}

double compute_edit_similarity(std::string_view a, std::string_view b, Job& job) {
  return match::get_edit_similarity(match::decode_utf8(a), match::decode_utf8(b), 0, job);
}

bool are_typing_errors(std::string_view a, std::string_view b, double edit_count) {
  constexpr std::size_t kMaxEdits = kCleaning.spelling.max_free_edits;
  if (edit_count <= kMaxEdits) return true;
  if (a.size() != b.size()) return false;
  for (std::size_t begin = 0, end = 0; begin < a.size(); begin = end + 1) {
    end = std::min(a.find_first_of(" ,;/-_.", begin), a.size());
    std::size_t substituted_count = 0;
    for (std::size_t i = begin; i < end; ++i) substituted_count += a[i] != b[i] ? 1 : 0;
    if (substituted_count > std::max(kMaxEdits, (end - begin) / 2)) return false;
  }
  return true;
}

std::string format_count(std::size_t count, bool counts_entities) {
  if (count == 1) return counts_entities ? "1 entity has" : "1 row has";
  return std::format("{} {} have", count, counts_entities ? "entities" : "rows");
}

}  // namespace ree::clean
