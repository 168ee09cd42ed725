// Locale-independent Unicode normalization, tokenization and hashing of UTF-8 text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ree::match {

// Invalid byte sequences become U+FFFD.
std::u32string decode_utf8(std::string_view text);

// Returns the distinct trigrams of the lowercased words of `text`, as pg_trgm defines them, sorted.
std::vector<std::uint64_t> get_trigrams(std::string_view text);

// Applies compatibility case folding, removes accents and apostrophes, and tokenizes. A token is a
// run of letters, a run of digits or one ideograph, and is preceded by ' ' if it starts a word and
// otherwise by '-': "KX-TG10 Téléphone" gives " kx-tg-10 telephone".
std::string fold_text(std::string_view text);

// Inserts spaces at the word boundaries of scripts that are written without them, such as Chinese,
// Japanese and Thai, as ICU's dictionaries find them. Other text is returned unchanged.
std::string separate_words(std::string_view text);

// Calls visit(token, starts_word) for each token of a folded text.
template <class Visit>
void for_each_token(std::string_view folded, Visit&& visit) {
  for (std::size_t start = 0, end = 0; start < folded.size(); start = end) {
    end = start + 1;
    while (end < folded.size() && folded[end] != ' ' && folded[end] != '-') ++end;
    visit(folded.substr(start + 1, end - start - 1), folded[start] == ' ');
  }
}

// Stored models contain these hashes, so the function must not change.
std::uint64_t hash_text(std::string_view text);

}  // namespace ree::match
