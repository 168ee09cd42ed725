#include "matching/records/column_selection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "matching/parameters.h"
#include "ree/matching/text.h"

namespace ree::match {
namespace {

struct ColumnProfile {
  double bits = 0;           // selectivity: -log2 of the probability that two values are equal
  double fill_rate = 0;      // fraction of records with a value
  double word_rate = 0;      // fraction of values with a letter
  double code_rate = 0;      // fraction of values that have words with and without digits
  double length = 0;         // mean number of tokens
  double word_count = 0;     // mean
  double byte_count = 0;     // mean, of the folded text
  double digit_rate = 0;     // fraction of values with a digit
  double decimal_rate = 0;   // fraction of values that are numbers with a fractional part
  double distinct_rate = 0;  // distinct values / values
  std::map<std::uint32_t, double> tokens;  // square root of each token's relative frequency
};

ColumnProfile profile_column(const Records& records, std::size_t column, const Job& job) {
  ColumnProfile profile;
  HashMap<std::uint32_t, std::uint32_t> values;
  HashMap<std::uint32_t, std::uint32_t> tokens;
  const std::size_t sample_size = std::min(records.size(), kMatching.columns.profile_size);
  double filled_count = 0;
  double token_total = 0;
  double equal_pairs = 0;
  for (std::size_t i = 0; i < sample_size; ++i) {
    job.check_interrupts(i * 16);
    const std::size_t record = sample_size == records.size() ? i : mix_bits(i + 1) % records.size();
    const TokenizedValue value = records.at(record, column);
    if (value.tokens.empty()) continue;
    ++filled_count;
    equal_pairs += values[value.hash]++;
    std::size_t code_bytes = 0;
    for_each_code(value, [&](std::string_view code) { code_bytes += code.size(); });
    profile.code_rate += code_bytes > 0 && code_bytes < value.text.size() ? 1 : 0;
    profile.byte_count += static_cast<double>(value.text.size());
    profile.digit_rate += code_bytes > 0 ? 1 : 0;
    profile.decimal_rate += !std::isnan(value.number) && value.tokens.size() == 2 ? 1 : 0;
    for_each_word(value, [&](std::size_t, std::size_t) { ++profile.word_count; });
    const auto has_letters = [](const Token& token) { return !token.digits; };
    profile.word_rate += std::ranges::any_of(value.tokens, has_letters) ? 1 : 0;
    for (const Token& token : value.tokens) ++tokens[token.hash];
    token_total += static_cast<double>(value.tokens.size());
  }
  if (filled_count == 0) return profile;
  profile.bits = std::log2((filled_count * (filled_count - 1) / 2 + 2) / (equal_pairs + 1));
  profile.fill_rate = filled_count / static_cast<double>(sample_size);
  profile.length = token_total / filled_count;
  profile.word_rate /= filled_count;
  profile.code_rate /= filled_count;
  profile.word_count /= filled_count;
  profile.byte_count /= filled_count;
  profile.digit_rate /= filled_count;
  profile.decimal_rate /= filled_count;
  profile.distinct_rate = static_cast<double>(values.size()) / filled_count;
  for (const auto& [token, count] : tokens) profile.tokens[token] = std::sqrt(count / token_total);
  return profile;
}

std::vector<ColumnProfile> profile_columns(const Records& records, Job& job) {
  std::vector<ColumnProfile> profiles(records.width());
  job.parallel_for(profiles.size(),
                   [&](std::size_t c) { profiles[c] = profile_column(records, c, job); });
  return profiles;
}

// Returns the Bhattacharyya coefficient of the token distributions, in [0, 1].
double get_token_similarity(const ColumnProfile& a, const ColumnProfile& b) {
  double sum = 0;
  for (const auto& [token, frequency] : a.tokens) {
    if (const auto found = b.tokens.find(token); found != b.tokens.end()) {
      sum += frequency * found->second;
    }
  }
  return sum;
}

// Maps "zip_code" and "ZipCode" to the same string.
std::string normalize_name(const Column& column) {
  std::string name;
  for_each_token(fold_text(column.name), [&](std::string_view token, bool) { name += token; });
  return name;
}

bool has_label(const Column& column, std::initializer_list<const char*> words) {
  const std::string name = normalize_name(column);
  return std::ranges::any_of(words, [&](const char* word) { return name.contains(word); });
}

bool has_name_label(const Column& column) {
  return has_label(column, {"name", "title"}) &&
         !has_label(column, {"street", "city", "town", "count", "state", "region", "brand", "categ",
                             "job", "maiden", "middle", "user", "file", "author"});
}

bool is_amount_column(const Column& column, const ColumnProfile& profile) {
  return column.type == TypeClass::kNumber || profile.decimal_rate > kMatching.columns.majority;
}

// Short integers that are not labeled as codes.
bool is_quantity_column(const Column& column, const ColumnProfile& profile) {
  return profile.word_rate == 0 && profile.byte_count < kMatching.columns.min_identifying_digits &&
         !has_label(column, {"id", "key", "code", "no", "num", "ref", "sku", "model"});
}

// Single words with letters and digits, such as part numbers and email addresses.
bool is_identifier_column(const ColumnProfile& profile) {
  constexpr const auto& kLimits = kMatching.columns;
  return profile.word_count < kLimits.max_identifier_words &&
         std::min(profile.word_rate, profile.digit_rate) >= kLimits.min_code_fraction;
}

bool is_selective(const ColumnProfile& profile) {
  return profile.bits >= kMatching.columns.min_identifying_bits ||
         profile.distinct_rate >= kMatching.columns.min_identifying_distinct_rate;
}

// See Comparison::conflict_weight.
unsigned get_conflict_weight(const Column& column, const ColumnProfile& profile) {
  constexpr const auto& kLimits = kMatching.columns;
  const bool is_phrase =
      profile.word_count >= kLimits.max_identifier_words && profile.word_rate > kLimits.majority;
  if (is_phrase && has_label(column, {"addr", "street"})) return kLimits.decisive_conflict_weight;
  // Timestamps and generated keys differ between duplicates too.
  if (column.type == TypeClass::kTime && !has_label(column, {"birth", "born", "dob"})) return 0;
  const bool is_generated =
      !is_phrase && profile.distinct_rate == 1 && !has_label(column, {"mail"});
  return is_generated ? 0 : kLimits.conflict_weight;
}

struct ColumnPair {
  std::size_t left = 0;
  std::size_t right = 0;
  double score = 0;
};

void keep_best(std::vector<ColumnPair>& pairs, std::size_t max_count) {
  std::ranges::stable_sort(pairs, std::greater(), &ColumnPair::score);
  pairs.resize(std::min(max_count, pairs.size()));
}

std::vector<ColumnPair> pair_columns(const Layout& left, const Layout& right,
                                     const std::vector<ColumnProfile>& lefts,
                                     const std::vector<ColumnProfile>& rights, const Job& job) {
  std::vector<ColumnPair> options;
  for (std::size_t a = 0; a < left.size(); ++a) {
    for (std::size_t b = 0; b < right.size(); ++b) {
      job.check_interrupts();
      const bool has_same_name = normalize_name(*left[a]) == normalize_name(*right[b]);
      const double score = has_same_name   ? 2
                           : left == right ? 0
                                           : get_token_similarity(lefts[a], rights[b]);
      if (score >= kMatching.columns.min_token_similarity)
        options.push_back({a, b, score + (has_same_name && a == b ? 1 : 0)});
    }
  }
  keep_best(options, options.size());
  std::vector<ColumnPair> pairs;
  for (const ColumnPair& option : options) {
    const auto shares_column = [&](const ColumnPair& selected) {
      return selected.left == option.left || selected.right == option.right;
    };
    if (std::ranges::none_of(pairs, shares_column)) pairs.push_back(option);
  }
  return pairs;
}

}  // namespace

Layout get_layout(const Database& db, const std::vector<ColumnRef>& columns) {
  Layout layout;
  for (const ColumnRef column : columns) layout.push_back(&db.column(column));
  return layout;
}

Comparisons choose_comparisons(const RecordPairs& records, const Layout& left, const Layout& right,
                               Job& job) {
  const std::vector<ColumnProfile> lefts = profile_columns(records.left, job);
  const auto rights = records.same_table() ? lefts : profile_columns(records.right, job);
  std::vector<ColumnPair> pairs = pair_columns(left, right, lefts, rights, job);
  constexpr const auto& kLimits = kMatching.columns;
  // A small table cannot reach min_name_bits.
  const double min_bits =
      std::min(kLimits.min_name_bits, std::log2(double(records.left.size()) + 1) - 2);
  const auto can_be_name = [&](const ColumnPair& pair) {
    const ColumnProfile& profile = lefts[pair.left];
    return profile.word_rate > kLimits.min_name_fraction &&
           profile.fill_rate > kLimits.min_name_fraction && profile.bits >= min_bits;
  };
  const auto is_name = [&](const ColumnPair& pair) {
    return can_be_name(pair) &&
           (has_name_label(*left[pair.left]) || has_name_label(*right[pair.right]));
  };
  for (ColumnPair& pair : pairs) {
    const ColumnProfile& a = lefts[pair.left];
    const ColumnProfile& b = rights[pair.right];
    pair.score = std::min(a.fill_rate, b.fill_rate) *
                 std::min(a.bits + kLimits.bits_offset, kLimits.max_bits) *
                 (is_name(pair) ? kLimits.name_factor : 1 + a.word_rate / 2);
  }
  std::erase_if(pairs, [](const ColumnPair& pair) { return pair.score <= 0; });
  keep_best(pairs, kMatching.columns.max_pairs);
  std::ranges::sort(pairs, {}, &ColumnPair::left);

  // Without a column that is labeled as a name, the first selective text column is used as one.
  const bool has_labeled_name = std::ranges::any_of(pairs, is_name);
  std::size_t names_left = has_labeled_name ? kMatching.columns.max_names : 1;
  Comparisons comparisons;
  for (const ColumnPair& pair : pairs) {
    Comparison& comparison = comparisons.emplace_back();
    comparison.left = pair.left;
    comparison.right = pair.right;
    const Column& column = *left[pair.left];
    const ColumnProfile& a = lefts[pair.left];
    const ColumnProfile& b = rights[pair.right];
    const bool is_code_column =
        is_identifier_column(a) && a.digit_rate >= kLimits.min_code_column_digit_rate;
    const bool is_selective_text =
        can_be_name(pair) && column.type == TypeClass::kText && is_selective(a) && !is_code_column;
    comparison.is_name = names_left > 0 && (has_labeled_name ? is_name(pair) : is_selective_text);
    if (is_amount_column(column, a) &&
        (right[pair.right]->type != TypeClass::kText || is_amount_column(*right[pair.right], b))) {
      comparison.kind = Comparison::Kind::kAmounts;
    } else if (comparison.is_name) {
      comparison.conflict_weight = kLimits.decisive_conflict_weight;
      comparison.is_strict = true;
      --names_left;
    } else if (is_selective(a) && is_selective(b) && !is_quantity_column(column, a) &&
               std::max(a.word_count, b.word_count) <= kLimits.max_identifying_words) {
      comparison.is_identifying = true;
      comparison.conflict_weight = get_conflict_weight(column, a);
      if (is_identifier_column(a) && is_identifier_column(b))
        comparison.kind = Comparison::Kind::kIdentifiers;
    } else if (column.type != TypeClass::kTime && a.word_count <= kLimits.max_identifying_words) {
      comparison.conflict_weight = 1;
    }
  }
  const bool has_identifiers =
      std::ranges::contains(comparisons, Comparison::Kind::kIdentifiers, &Comparison::kind);
  bool has_model_numbers = false;
  for (std::size_t c = 0; c < pairs.size(); ++c) {
    const Comparison base = comparisons[c];
    const auto add = [&](Comparison::Kind kind, bool is_name_column) {
      comparisons.push_back({kind, base.left, base.right, is_name_column});
    };
    const ColumnProfile& a = lefts[base.left];
    const ColumnProfile& b = rights[base.right];
    const bool is_long_name =
        base.is_name && std::min(a.length, b.length) >= kLimits.min_overlap_tokens;
    if (is_long_name && !has_model_numbers &&
        (has_identifiers || std::max(a.code_rate, b.code_rate) >= kLimits.min_code_fraction)) {
      add(Comparison::Kind::kModelNumbers, true);
      comparisons.back().is_strict = records.same_table();
      has_model_numbers = true;
    }
    if (base.kind == Comparison::Kind::kWords &&
        std::min(a.code_rate, b.code_rate) >=
            (base.is_name ? kLimits.min_name_code_fraction : kLimits.min_code_fraction)) {
      add(Comparison::Kind::kCodes, base.is_name);
      // Another house number is another address.
      if (base.is_identifying) comparisons.back().conflict_weight = base.conflict_weight;
    }
    if (is_long_name) add(Comparison::Kind::kOverlap, false);
  }
  comparisons.resize(std::min(comparisons.size(), kMaxComparisons));
  return comparisons;
}

Comparisons choose_link_comparisons(const RecordPairs& records, const Links& links, Job& job) {
  const Links negative_samples = records.sample(kMatching.columns.link_sample_size);
  const std::size_t width = records.right.width();
  std::vector<ColumnPair> pairs(records.left.width() * width);
  Comparisons options(pairs.size());
  job.parallel_for(pairs.size(), [&](std::size_t n) {
    Comparisons single(1);
    single[0].left = n / width;
    single[0].right = n % width;
    learn_synonyms(records, links, single, job);
    const auto mean_level = [&](const Links& sample) {
      double sum = 0;
      const std::size_t sample_size = std::min(kMatching.columns.link_sample_size, sample.size());
      for (std::size_t i = 0; i < sample_size; ++i) {
        sum += std::max<double>(
            1, double(records.compare(single, sample[i * sample.size() / sample_size])));
      }
      return sum / static_cast<double>(sample_size);
    };
    pairs[n] = {n / width, n % width, mean_level(links) - mean_level(negative_samples)};
    options[n] = std::move(single[0]);
  });
  std::erase_if(pairs, [](const ColumnPair& pair) {
    return pair.score < kMatching.columns.min_link_level_gain;
  });
  keep_best(pairs, kMatching.columns.max_pairs);
  Comparisons comparisons;
  for (const ColumnPair& pair : pairs)
    comparisons.push_back(options[pair.left * width + pair.right]);
  return comparisons;
}

}  // namespace ree::match
