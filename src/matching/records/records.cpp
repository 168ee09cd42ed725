#include "matching/records/records.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <boost/container/small_vector.hpp>

#include "matching/parallel.h"
#include "matching/parameters.h"
#include "matching/records/model_numbers.h"
#include "matching/records/shared_values.h"

namespace ree::match {
namespace {

constexpr std::size_t kMinCachedTokens = 4;  // fewer are compared faster than the cache is read
constexpr std::size_t kMaxCachedLevels = std::size_t{1} << 17U;
constexpr std::size_t kMinRecordsPerCachedValue = 8;

// Records that share a model number are not variants, whichever words and codes they differ in.
Level apply_comparison(const RecordPairs& records, Link pair, const Comparison& comparison,
                       std::size_t right_column, Level model_number_level) {
  const TokenizedValue a = records.left.at(pair.left, comparison.left);
  const TokenizedValue b = records.right.at(pair.right, right_column);
  const bool shares_model_number = model_number_level >= kClose;
  if (comparison.kind == Comparison::Kind::kModelNumbers) return model_number_level;
  if (comparison.kind == Comparison::Kind::kIdentifiers) {
    const Level level = compare_identifiers(a, b);
    return shares_model_number && level < kSame ? kMissing : level;
  }
  if (comparison.kind == Comparison::Kind::kCodes) {
    const Level level = compare_codes(a, b);
    return shares_model_number && is_conflict(level) ? kMissing : level;
  }
  if (comparison.kind == Comparison::Kind::kAmounts) return compare_amounts(a, b);
  if (comparison.kind == Comparison::Kind::kOverlap) return compare_overlap(a, b);
  const bool is_name = comparison.is_name && !shares_model_number;
  const Level level = records.same_table() && a.tokens.size() + b.tokens.size() >= kMinCachedTokens
                          ? records.left.compare_cells(
                                pair, {std::uint32_t(comparison.left), std::uint32_t(right_column)},
                                is_name, comparison.is_strict)
                          : compare_words(a, b, is_name, comparison.is_strict);
  if (level == kMissing || level == kSame || comparison.synonyms.empty()) return level;
  const auto synonym = comparison.synonyms.find(a.hash);
  return synonym != comparison.synonyms.end() && synonym->second == b.hash ? kSame : level;
}

double count_pairs(std::size_t left_count, std::size_t right_count, bool is_one_list) {
  const auto n = static_cast<double>(left_count);
  return is_one_list ? n * (n - 1) / 2 : n * static_cast<double>(right_count);
}

}  // namespace

Records::Records(const Inputs& inputs, WordBoundaries boundaries, Job& job)
    : size_(inputs.size()), columns_(inputs.width()), cells_(inputs.cells) {
  job.parallel_for(width(), [&](std::size_t c) {
    columns_[c] = TokenizedColumn(inputs.texts[c], boundaries, job);
  });
}

Level Records::compare_cells(Link records, Link columns, bool is_name, bool is_strict) const {
  const auto compare = [&] {
    return compare_words(at(records.left, columns.left), at(records.right, columns.right), is_name,
                         is_strict);
  };
  constexpr unsigned kValueBits = 20;
  constexpr unsigned kColumnBits = 8;
  constexpr unsigned kLevelBits = 4;
  const std::size_t value_count =
      std::max(columns_[columns.left].size(), columns_[columns.right].size());
  if (cached_levels_.empty() || value_count * kMinRecordsPerCachedValue > size() ||
      value_count >> kValueBits != 0 || width() >> kColumnBits != 0) {
    return compare();
  }
  std::uint64_t key = 4U | (is_name ? 2U : 0U) | (is_strict ? 1U : 0U);
  for (const auto side : {&Link::left, &Link::right}) {
    key = key << kColumnBits | columns.*side;
    key = key << kValueBits | cells_[records.*side * width() + columns.*side];
  }
  const std::atomic_ref slot(cached_levels_[mix_bits(key) & (cached_levels_.size() - 1)]);
  std::uint64_t entry = slot.load(std::memory_order_relaxed);
  if (entry >> kLevelBits != key) {
    entry = key << kLevelBits | compare();
    slot.store(entry, std::memory_order_relaxed);
  }
  return entry & ((1U << kLevelBits) - 1);
}

void Records::prefetch(std::span<const Link> pairs, std::uint32_t Link::* side) const {
  for (const Link pair : pairs) __builtin_prefetch(&cells_[pair.*side * width()]);
  const auto for_each_cell = [&](auto visit) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (i > 0 && pairs[i].*side == pairs[i - 1].*side) continue;
      const Value* const cells = &cells_[pairs[i].*side * width()];
      for (std::size_t c = 0; c < std::min(width(), kMaxComparisons); ++c)
        visit(columns_[c], cells[c]);
    }
  };
  for_each_cell([](const TokenizedColumn& column, Value value) { column.prefetch_entry(value); });
  for_each_cell([](const TokenizedColumn& column, Value value) { column.prefetch_content(value); });
}

void Records::count_tokens(TokenFrequencies& vocabulary, Job& job) const {
  vocabulary.records += size();
  std::vector<HashMap<std::uint32_t, std::uint32_t>> counts(width());
  std::vector<BucketedLists<std::uint32_t>> model_numbers(width());  // by Value
  job.parallel_for(width(), [&](std::size_t c) {
    const TokenizedColumn& column = columns_[c];
    std::vector<std::uint32_t> record_counts(column.size());
    for_each_checked(size(), job, [&](std::size_t i) { ++record_counts[cells_[i * width() + c]]; });
    Links numbers;  // (value, hash)
    for (std::uint32_t i = 0; i < column.size(); ++i) {
      job.check_interrupts(i * 16UZ);
      if (record_counts[i] == 0) continue;
      const TokenizedValue value = column[i];
      for (const Token& token : value.tokens) counts[c][token.hash] += record_counts[i];
      for_each_word(value, [&](std::size_t first, std::size_t last) {
        if (const std::optional<std::uint32_t> hash = hash_model_number(value, first, last)) {
          counts[c][*hash] += record_counts[i];
          numbers.push_back({i, *hash});
        }
      });
    }
    model_numbers[c] = {column.size(), job, [&](auto add) {
                          for (const auto [value, hash] : numbers) add(value, hash);
                        }};
  });
  // A model number counts once in a record.
  const auto repeated = parallel_collect<std::uint32_t>(size(), job, [&](std::size_t i, auto& out) {
    boost::container::small_vector<std::uint32_t, 16> hashes;
    for (std::size_t c = 0; c < width(); ++c) {
      if (model_numbers[c].items().empty()) continue;
      for (const std::uint32_t hash : model_numbers[c][cells_[i * width() + c]])
        hashes.push_back(hash);
    }
    std::ranges::sort(hashes);
    for (std::size_t n = 1; n < hashes.size(); ++n) {
      if (hashes[n] == hashes[n - 1]) out.push_back(hashes[n]);
    }
  });
  for (auto& column_counts : counts) {
    // Inserting in the iteration order of one table into a smaller one would cluster.
    vocabulary.counts.reserve(vocabulary.counts.size() + column_counts.size());
    for (std::size_t step = 0; const auto& [hash, count] : column_counts) {
      job.check_interrupts(step++);
      vocabulary.counts[hash] += count;
    }
    column_counts = {};
  }
  for_each_checked(repeated.size(), job, [&](std::size_t i) { --vocabulary.counts[repeated[i]]; });
}

void Records::assign_weights(const TokenFrequencies& vocabulary, Job& job) {
  job.parallel_for(width(), [&](std::size_t c) { columns_[c].assign_weights(vocabulary, job); });
  cached_levels_.assign(std::min(std::bit_floor(size()), kMaxCachedLevels), 0);
}

std::optional<std::size_t> find_model_numbers(const Comparisons& comparisons) {
  const auto found =
      std::ranges::find(comparisons, Comparison::Kind::kModelNumbers, &Comparison::kind);
  if (found == comparisons.end()) return std::nullopt;
  return found - comparisons.begin();
}

double RecordPairs::count() const { return count_pairs(left.size(), right.size(), same_table()); }

Agreement RecordPairs::compare(const Comparisons& comparisons, Link pair) const {
  const std::optional<std::size_t> numbers = find_model_numbers(comparisons);
  const Level model_number_level =
      numbers ? compare_model_numbers(*this, comparisons, pair, comparisons[*numbers].is_strict)
              : kMissing;
  const auto level = [&](const Comparison& a, const Comparison& b) {
    return apply_comparison(*this, pair, a, b.right, model_number_level);
  };
  Agreement agreement = 0;
  for (std::size_t c = 0; c < comparisons.size(); ++c) {
    const Comparison& comparison = comparisons[c];
    const Level found = level(comparison, comparison);
    agreement = set_level(agreement, c, found);
    // Adjacent columns, such as given name and family name, may be swapped.
    if (c == 0 || comparison.kind != Comparison::Kind::kWords || found == kMissing) continue;
    if (found > kConflict || get_level(agreement, c - 1) > kConflict) continue;
    if (level(comparison, comparisons[c - 1]) >= kClose &&
        level(comparisons[c - 1], comparison) >= kClose) {
      agreement = set_level(set_level(agreement, c - 1, kClose), c, kClose);
    }
  }
  const auto has_shared_values = [](const Comparison& c) { return !c.shared_values.empty(); };
  return std::ranges::any_of(comparisons, has_shared_values)
             ? discount_shared_values(*this, comparisons, pair, agreement)
             : agreement;
}

std::vector<Agreement> RecordPairs::compare_all(const Comparisons& comparisons, const Links& pairs,
                                                Job& job) const {
  constexpr std::size_t kPairsPerTask = 256;
  constexpr std::size_t kPairsPerPrefetch = 16;
  std::vector<Agreement> agreements(pairs.size());
  parallel_for_chunks(pairs.size(), kPairsPerTask, job, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (i % kPairsPerPrefetch == 0) {
        job.check_interrupts();
        prefetch(std::span(pairs).subspan(i, std::min(kPairsPerPrefetch, end - i)));
      }
      agreements[i] = compare(comparisons, pairs[i]);
    }
  });
  return agreements;
}

Links sample_pairs(std::size_t left_count, std::size_t right_count, bool is_one_list,
                   std::size_t max_count) {
  Links pairs;
  if (count_pairs(left_count, right_count, is_one_list) <= static_cast<double>(max_count)) {
    for (std::uint32_t i = 0; i < left_count; ++i) {
      for (std::uint32_t j = is_one_list ? i + 1 : 0; j < right_count; ++j) pairs.push_back({i, j});
    }
    return pairs;
  }
  for (std::uint64_t draw = 1; pairs.size() < max_count; draw += 2) {
    const Link pair{static_cast<std::uint32_t>(mix_bits(draw) % left_count),
                    static_cast<std::uint32_t>(mix_bits(draw + 1) % right_count)};
    if (!is_one_list || pair.left != pair.right) pairs.push_back(pair);
  }
  return pairs;
}

Links RecordPairs::sample(std::size_t max_count) const {
  return sample_pairs(left.size(), right.size(), same_table(), max_count);
}

void learn_synonyms(const RecordPairs& records, const Links& matches, Comparisons& comparisons,
                    const Job& job) {
  for (Comparison& comparison : comparisons) {
    if (comparison.kind != Comparison::Kind::kWords || comparison.is_name) continue;
    HashMap<std::uint64_t, std::uint32_t> pair_counts;
    HashMap<std::uint32_t, std::uint32_t> totals;
    for (std::size_t i = 0; i < matches.size(); ++i) {
      job.check_interrupts(i);
      const TokenizedValue a = records.left.at(matches[i].left, comparison.left);
      const TokenizedValue b = records.right.at(matches[i].right, comparison.right);
      if (a.tokens.empty() || b.tokens.empty()) continue;
      ++totals[a.hash];
      if (a.hash != b.hash) ++pair_counts[pack_codes(a.hash, b.hash)];
    }
    for (const auto& [values, count] : pair_counts) {
      const std::uint32_t left = values >> 32U;
      if (count >= kMatching.levels.min_synonym_count &&
          count >= kMatching.levels.min_synonym_fraction * totals[left]) {
        comparison.synonyms[left] = static_cast<std::uint32_t>(values);
      }
    }
  }
}

}  // namespace ree::match
