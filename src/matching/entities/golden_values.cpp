#include "ree/matching/entities/golden_values.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "matching/parameters.h"
#include "matching/records/agreement_levels.h"

namespace ree::match {
namespace {

// Folded, without separators. The empty text also stands for punctuation such as "-" and "?".
constexpr auto kPlaceholderTexts =
    std::to_array<std::string_view>({"", "na", "nan", "none", "null", "unknown"});

struct CandidateValue {
  Value value;
  std::size_t row_count = 0;
};

// Returns the non-NULL values of `rows`, the most frequent first, and otherwise in order.
std::vector<CandidateValue> count_candidates(const Column& column,
                                             std::span<const std::uint32_t> rows, const Job& job) {
  std::vector<CandidateValue> candidates;
  HashMap<std::uint32_t, std::size_t> index_by_value;
  for (const std::uint32_t row : rows) {
    job.check_interrupts(row);
    const Value value = column.codes[row];
    if (value == kNull) continue;
    const auto [entry, is_new] = index_by_value.try_emplace(value, candidates.size());
    if (is_new) candidates.push_back({value});
    ++candidates[entry->second].row_count;
  }
  std::ranges::stable_sort(candidates, std::greater(), &CandidateValue::row_count);
  candidates.resize(std::min(candidates.size(), kMatching.golden.max_candidate_count));
  return candidates;
}

bool is_proper_subsequence(std::string_view part, std::string_view whole) {
  std::size_t matched_length = 0;
  for (const char c : whole)
    matched_length += matched_length < part.size() && c == part[matched_length] ? 1 : 0;
  return matched_length == part.size() && part.size() < whole.size();
}

class TextChooser {
 public:
  TextChooser(const Database& db, ColumnRef ref, const Job& job)
      : texts_(db.column(ref).value_limit()) {
    for (Value value{1}; value < texts_.size(); ++value) {
      job.check_interrupts(value);
      texts_[value] = db.values->model_text(ref, value);
    }
    values_ = TokenizedColumn(texts_, WordBoundaries::kUnicode, job);
    for (Value value{1}; value < texts_.size(); ++value) {
      job.check_interrupts(value);
      for (const Token& token : values_[value].tokens)
        token_counts_[token.hash] += db.column(ref).counts[value];
    }
  }

  [[nodiscard]] Value choose_value(const std::vector<CandidateValue>& candidates) const {
    const auto rank = [&](const CandidateValue& candidate) {
      const TokenizedValue own = values_[candidate.value];
      std::size_t vote_count = 0;
      bool has_typo = false;
      bool is_abbreviated = false;
      for (const CandidateValue& other : candidates) {
        const TokenizedValue alternative = values_[other.value];
        if (alternative.text == own.text) {
          vote_count += other.row_count;
        } else if (has_rarer_spelling(own, alternative)) {
          has_typo = true;
        } else if (!has_rarer_spelling(alternative, own)) {
          is_abbreviated |= is_proper_subsequence(own.text, alternative.text);
        }
      }
      return std::tuple(!std::ranges::contains(kPlaceholderTexts, own.text), vote_count, !has_typo,
                        !is_abbreviated, candidate.row_count, rank_format(texts_[candidate.value]));
    };
    return std::ranges::max(candidates, {}, rank).value;
  }

 private:
  // Whether a word of `value` is a typo of a word of `alternative` that the column has more often.
  [[nodiscard]] bool has_rarer_spelling(const TokenizedValue& value,
                                        const TokenizedValue& alternative) const {
    for (std::size_t i = 0; i < value.tokens.size(); ++i) {
      const Token& token = value.tokens[i];
      if (token.digits || std::ranges::contains(alternative.tokens, token.hash, &Token::hash))
        continue;
      for (std::size_t j = 0; j < alternative.tokens.size(); ++j) {
        if (token_counts_.at(alternative.tokens[j].hash) > token_counts_.at(token.hash) &&
            get_typo_similarity(value.run(i, i + 1), alternative.run(j, j + 1)) > 0)
          return true;
      }
    }
    return false;
  }

  // Prefers trimmed text, and then mixed case, or lower case in an email address.
  static std::pair<bool, bool> rank_format(std::string_view text) {
    const auto has_letter = [&](char first, char last) {
      return std::ranges::any_of(text, [&](char c) { return c >= first && c <= last; });
    };
    return {!text.starts_with(' ') && !text.ends_with(' '),
            has_letter('a', 'z') && (has_letter('A', 'Z') != text.contains('@'))};
  }

  std::vector<std::string> texts_;  // by Value
  TokenizedColumn values_;
  HashMap<std::uint32_t, std::uint64_t> token_counts_;  // in rows
};

}  // namespace

std::vector<Value> choose_golden_values(const Database& db, ColumnRef ref,
                                        const EntityRows& entities, Job& job) {
  const Column& column = db.column(ref);
  std::optional<TextChooser> chooser;
  std::vector<Value> values(entities.size());
  for (std::size_t entity = 0; entity < entities.size(); ++entity) {
    const std::vector<CandidateValue> candidates = count_candidates(column, entities[entity], job);
    if (candidates.size() > 1 && column.type == TypeClass::kText) {
      job.check_interrupts();
      if (!chooser) chooser.emplace(db, ref, job);
      values[entity] = chooser->choose_value(candidates);
    } else if (!candidates.empty()) {
      values[entity] = candidates[0].value;
    }
  }
  return values;
}

}  // namespace ree::match
