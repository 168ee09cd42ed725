// Normal forms and the edit similarity of UTF-8 texts, by which misspellings are recognized.
#pragma once

#include <string>
#include <string_view>

#include "ree/common/job.h"

namespace ree::clean {

inline bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }

bool is_ascii(std::string_view text);
// Whether it is digits, with an optional sign and decimal point.
bool is_plain_number(std::string_view text);

std::string encode_utf8(std::u32string_view characters);
// Returns Unicode's normal form C.
std::string compose_unicode(std::string_view text);
std::string remove_whitespace(std::string_view text);
// Returns `text` composed, case-folded and without whitespace.
std::u32string normalize_format(std::string_view text);
// Returns `text` with each run of digits replaced by one '0'.
std::string mask_numbers(std::string_view text);
// Returns 1 - edit distance / length of the longer text.
double compute_edit_similarity(std::string_view a, std::string_view b, Job& job);
// Whether typing explains `edit_count` edits between the texts: there are few, or characters are
// substituted and no word is replaced. Related names and paths differ in whole words.
bool are_typing_errors(std::string_view a, std::string_view b, double edit_count);

// Returns "1 row has", "3 rows have" or "3 entities have".
std::string format_count(std::size_t count, bool counts_entities = false);

}  // namespace ree::clean
