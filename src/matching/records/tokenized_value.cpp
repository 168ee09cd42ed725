#include "matching/records/tokenized_value.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "matching/parameters.h"
#include "ree/common/loops.h"
#include "ree/matching/text.h"

namespace ree::match {
namespace {

constexpr std::size_t kValuesPerChunk = 4096;

float parse_amount(std::string_view value) {
  float number = 0;
  const auto parsed = std::from_chars(value.begin(), value.end(), number);
  const bool is_complete = parsed.ec == std::errc() && parsed.ptr == value.end();
  return is_complete && std::isfinite(number) ? number : std::numeric_limits<float>::quiet_NaN();
}

}  // namespace

std::optional<std::uint32_t> hash_model_number(const TokenizedValue& value, std::size_t first,
                                               std::size_t last) {
  constexpr const auto& kLimits = kMatching.model_numbers;
  std::size_t digit_count = 0;
  bool has_digit_after_letter = false;
  bool has_fraction = false;  // as in "f/2.8" or "USB2.0"
  for (std::size_t i = first; i < last; ++i) {
    if (!value.tokens[i].digits) continue;
    digit_count += value.run(i, i + 1).size();
    has_digit_after_letter |= i > first && !value.tokens[i - 1].digits;
    has_fraction |= i > first && value.tokens[i - 1].digits && value.run(i, i + 1).size() == 1;
  }
  const std::string_view word = value.run(first, last);
  if (has_digit_after_letter && !has_fraction ? word.size() < kLimits.min_length
                                              : digit_count < kLimits.min_digits)
    return std::nullopt;
  return static_cast<std::uint32_t>(mix_bits(hash_text(word)));
}

void TokenFrequencies::assign_weights(Token& token) const {
  const auto found = counts.find(token.hash);
  const double count = found == counts.end() ? kMatching.tokens.rare_count
                                             : std::max(kMatching.tokens.rare_count, found->second);
  token.weight = static_cast<std::uint8_t>(
      1 + kMatching.tokens.weight_per_bit * std::log2(1 + static_cast<double>(records) / count));
  token.is_common = count >= kMatching.tokens.common_count;
}

TokenizedColumn::TokenizedColumn(const std::vector<std::string>& values, WordBoundaries boundaries,
                                 const Job& job) {
  if (values.size() <= kValuesPerChunk) {
    append_values(values, boundaries, job);
  } else {
    std::vector<TokenizedColumn> parts((values.size() + kValuesPerChunk - 1) / kValuesPerChunk);
    parallel_for_chunks(values.size(), kValuesPerChunk, job,
                        [&](std::size_t begin, std::size_t end) {
                          parts[begin / kValuesPerChunk].append_values(
                              std::span(values).subspan(begin, end - begin), boundaries, job);
                        });
    entries_.reserve(values.size() + 1);
    for (TokenizedColumn& part : parts) {
      job.check_interrupts();
      for (const Entry& entry : part.entries_)
        entries_.push_back({text_.size() + entry.text_start, tokens_.size() + entry.token_start,
                            entry.hash, entry.number});
      text_ += part.text_;
      tokens_.insert(tokens_.end(), part.tokens_.begin(), part.tokens_.end());
      part = {};
    }
  }
  entries_.push_back({text_.size(), tokens_.size()});
}

void TokenizedColumn::append_values(std::span<const std::string> values, WordBoundaries boundaries,
                                    const Job& job) {
  for (const std::string_view value : values) {
    job.check_interrupts(entries_.size() * 64);
    Entry entry{text_.size(), tokens_.size(), 0, parse_amount(value)};
    const std::string_view prefix = value.substr(0, kMatching.tokens.max_value_bytes);
    for_each_token(
        fold_text(boundaries == WordBoundaries::kUnicode ? separate_words(prefix) : prefix),
        [&](std::string_view token, bool starts) {
          if (tokens_.size() - entry.token_start == kMaxTokens) return;
          text_ += token;
          tokens_.push_back({.hash = static_cast<std::uint32_t>(hash_text(token)),
                             .end = static_cast<std::uint16_t>(text_.size() - entry.text_start),
                             .starts_word = starts,
                             .digits = token[0] >= '0' && token[0] <= '9'});
        });
    entry.hash = hash_text(std::string_view(text_).substr(entry.text_start));
    entries_.push_back(entry);
  }
}

void TokenizedColumn::assign_weights(const TokenFrequencies& vocabulary, const Job& job) {
  parallel_for_chunks(size(), kValuesPerChunk, job, [&](std::size_t begin, std::size_t end) {
    job.check_interrupts();
    for (std::size_t i = entries_[begin].token_start; i < entries_[end].token_start; ++i)
      vocabulary.assign_weights(tokens_[i]);
    for (std::size_t i = begin; i < end; ++i) {
      const TokenizedValue value = (*this)[i];
      for_each_word(value, [&](std::size_t first, std::size_t last) {
        const std::optional<std::uint32_t> hash = hash_model_number(value, first, last);
        if (!hash) return;
        const auto found = vocabulary.counts.find(*hash);
        tokens_[entries_[i].token_start + first].starts_model_number =
            found == vocabulary.counts.end() || found->second < kMatching.tokens.common_count;
      });
    }
  });
}

}  // namespace ree::match
