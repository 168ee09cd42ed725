// The tokenized representation of field values, with inverse document frequency (IDF) weights.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ree/common/hash.h"
#include "ree/common/job.h"

namespace ree::match {

inline constexpr std::size_t kMaxTokens = 64;  // per value

struct Token {
  std::uint32_t hash = 0;
  std::uint16_t end = 0;    // offset in TokenizedValue::text
  std::uint8_t weight = 0;  // IDF weight
  bool starts_word : 1 = false;
  bool digits : 1 = false;
  bool is_common : 1 = false;            // see MatchingParameters::Tokens::common_count
  bool starts_model_number : 1 = false;  // of a rare word that looks like one
};

// A folded value. One with no letter or digit has no tokens, and counts as missing.
struct TokenizedValue {
  std::string_view text;  // the concatenated tokens
  std::span<const Token> tokens;
  std::uint32_t hash = 0;  // of the text
  float number = 0;        // NaN unless the whole value is a number

  [[nodiscard]] std::size_t start(std::size_t token) const {
    return token == 0 ? 0 : tokens[token - 1].end;
  }
  // The text of tokens first ... last - 1.
  [[nodiscard]] std::string_view run(std::size_t first, std::size_t last) const {
    return text.substr(start(first), start(last) - start(first));
  }
};

// Calls visit(first, last) with the range of tokens of each word.
template <class Visit>
void for_each_word(const TokenizedValue& value, Visit&& visit) {
  for (std::size_t first = 0, last = 0; first < value.tokens.size(); first = last) {
    for (++last; last < value.tokens.size() && !value.tokens[last].starts_word;) ++last;
    visit(first, last);
  }
}

// Calls visit(text) for each word that has a digit, such as a model number or a house number.
template <class Visit>
void for_each_code(const TokenizedValue& value, Visit&& visit) {
  for_each_word(value, [&](std::size_t first, std::size_t last) {
    const auto is_digits = [](const Token& token) { return token.digits; };
    if (std::ranges::any_of(value.tokens.subspan(first, last - first), is_digits))
      visit(value.run(first, last));
  });
}

// Returns the key in TokenFrequencies of the word of the tokens first ... last - 1, or nullopt
// unless it has the form of a model number, as opposed to a word, a year or a quantity like "64GB".
std::optional<std::uint32_t> hash_model_number(const TokenizedValue& value, std::size_t first,
                                               std::size_t last);

// The number of records that contain each token and model number. Rare ones are omitted.
struct TokenFrequencies {
  std::uint64_t records = 0;
  HashMap<std::uint32_t, std::uint32_t> counts;

  void assign_weights(Token& token) const;
};

// Models of release 0.1.0 were trained on words that only whitespace separates.
enum class WordBoundaries : std::uint8_t { kWhitespace, kUnicode };

// The tokenized values of one column. A long value is truncated to kMaxTokens tokens.
class TokenizedColumn {
 public:
  TokenizedColumn() = default;
  TokenizedColumn(const std::vector<std::string>& values, WordBoundaries boundaries,
                  const Job& job);

  void assign_weights(const TokenFrequencies& vocabulary, const Job& job);
  [[nodiscard]] std::size_t size() const { return entries_.size() - 1; }
  [[nodiscard]] TokenizedValue operator[](std::size_t value) const {
    const Entry& entry = entries_[value];
    const Entry& next = entries_[value + 1];
    return {{text_.data() + entry.text_start, next.text_start - entry.text_start},
            {tokens_.data() + entry.token_start, next.token_start - entry.token_start},
            entry.hash,
            entry.number};
  }
  // prefetch_content() reads what prefetch_entry() loads.
  void prefetch_entry(std::size_t value) const {
    __builtin_prefetch(&entries_[value]);
    __builtin_prefetch(&entries_[value + 1].token_start);
  }
  void prefetch_content(std::size_t value) const {
    __builtin_prefetch(text_.data() + entries_[value].text_start);
    __builtin_prefetch(tokens_.data() + entries_[value].token_start);
  }

 private:
  struct Entry {
    std::size_t text_start = 0;
    std::size_t token_start = 0;
    std::uint32_t hash = 0;
    float number = 0;
  };

  void append_values(std::span<const std::string> values, WordBoundaries boundaries,
                     const Job& job);

  std::string text_;
  std::vector<Token> tokens_;
  std::vector<Entry> entries_;  // one per value, plus a sentinel
};

}  // namespace ree::match
