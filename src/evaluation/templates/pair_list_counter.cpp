#include "evaluation/templates/pair_list_counter.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "evaluation/templates/parameters.h"
#include "ree/common/bucketed_lists.h"
#include "ree/common/loops.h"
#include "ree/common/vector_clones.h"
#include "ree/evaluation/link.h"

namespace ree {
namespace {

constexpr std::size_t kWordsPerChunk = 256;
constexpr std::size_t kMaxScannedMatches = 16;  // more take a binary search

bool is_model_link(const Predicate& predicate) {
  return predicate.form == Predicate::Form::kModel && !predicate.on_one_row();
}

bool is_column_equality(const Rule& rule, const Predicate& predicate) {
  return predicate.form == Predicate::Form::kTerms && predicate.op == Op::kEq &&
         !predicate.on_one_row() && rule.column(predicate.left) == rule.column(predicate.right);
}

// Returns the same model on the same columns at its lowest threshold, whose pairs are a superset.
Predicate get_lowest_threshold_form(const Database& db, Predicate predicate) {
  for (MatcherId id; id < db.matchers.size(); ++id) {
    const Matcher& current = db.matchers[predicate.matcher];
    const Matcher& other = db.matchers[id];
    if (other.threshold && !other.partial && other.threshold < current.threshold &&
        other.has_same_inputs(current)) {
      predicate.matcher = id;
    }
  }
  return predicate;
}

// Packs bit `bit` of each of 64 bytes into a word.
std::uint64_t pack_bits(const std::uint8_t* bytes, unsigned bit) {
  constexpr std::uint64_t kLowBits = 0x0101010101010101;
  constexpr std::uint64_t kGatherToTopByte = 0x0102040810204080;
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < 64; i += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, bytes + i, sizeof eight);
    word |= ((eight >> bit) & kLowBits) * kGatherToTopByte >> 56U << i;
  }
  return word;
}

// Writes to out[i] whether codes[i] is one of `accepted`, or kNull if it is kNull.
[[gnu::always_inline]] inline void evaluate_memberships(std::span<const Value> accepted,
                                                        std::span<const std::uint32_t> codes,
                                                        std::uint8_t* out) {
  static_assert(kTrue == 1 && kFalse == 2);
  const std::size_t count = codes.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) out[i] = codes[i] == kNull ? 0 : 2;
  for (const std::uint32_t code : accepted) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) out[i] = codes[i] == code ? 1 : out[i];
  }
}

REE_VECTOR_CLONES std::uint64_t count_shared(
    std::span<const std::pair<std::size_t, std::uint64_t>> sparse, const std::uint64_t* dense,
    std::uint64_t limit) {
  std::uint64_t count = 0;
  for (const auto& [index, word] : sparse) {
    count += std::popcount(word & dense[index]);
    if (count > limit) break;
  }
  return count;
}

// Intersects `bitmaps` from word `first` on, and stores the non-zero words in `words`. Returns
// their number, and adds their popcount to `bits`.
REE_VECTOR_CLONES std::size_t intersect(std::span<const std::uint64_t* const> bitmaps,
                                        std::size_t first,
                                        std::span<std::pair<std::size_t, std::uint64_t>> words,
                                        std::uint64_t& bits) {
  std::array<std::uint64_t, kWordsPerChunk> shared;
  shared.fill(UINT64_MAX);
  const std::size_t length = words.size();
  for (const std::uint64_t* bitmap : bitmaps) {
#pragma omp simd
    for (std::size_t i = 0; i < length; ++i) shared[i] &= bitmap[first + i];
  }
  std::size_t used = 0;
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < length; ++i) {
    words[used] = {first + i, shared[i]};
    used += shared[i] != 0 ? 1 : 0;
    count += std::popcount(shared[i]);
  }
  bits += count;
  return used;
}

}  // namespace

PairListCounter::PairListCounter(PairListCache& cache, const Database& db, const Rule& rule,
                                 const Job& job)
    : cache_(cache),
      db_(db),
      rule_(rule),
      job_(job),
      applies_(rule.variables.size() == 2 && rule.variables[0] == 0 && !rule.precondition.empty() &&
               std::ranges::none_of(rule.precondition, &Predicate::is_wildcard)) {
  for (const Predicate& predicate : rule.precondition) {
    PairList* pairs = applies_ && is_model_link(predicate) ? get_list(&predicate) : nullptr;
    if (pairs != nullptr &&
        (shortest_list_ == nullptr || pairs->partners.size() < shortest_list_->partners.size()))
      shortest_list_ = pairs;
  }
}

std::uint64_t PairSubset::count(std::uint64_t limit) const {
  return count_shared(precondition_.words, selected_.data(), limit);
}

PairListCounter::PairList* PairListCounter::get_list(const Predicate* predicate) {
  std::optional<Predicate> source;
  if (predicate != nullptr) {
    source = is_model_link(*predicate) ? get_lowest_threshold_form(db_, *predicate) : *predicate;
  }
  const TableId right = rule_.variables[1];
  std::unique_lock cache_lock(cache_.mutex_);
  PairList& list = cache_.lists_[{right, source}];
  cache_lock.unlock();

  const std::lock_guard list_lock(list.mutex);
  if (!list.is_built) {
    // An earlier attempt may have been interrupted.
    list.partners.clear();
    list.runs.clear();
    list.first_runs.clear();
    const std::size_t max_pairs =
        std::max(kCounting.max_pairs_per_list, kCounting.max_pairs_per_row * db_.tables[0].rows);
    if (cache_.listed_pairs_ > kCounting.max_full_lists * max_pairs) {
      list.is_too_long = true;
    } else if (!source) {
      list_arbitrary_pairs(list);
    } else if (is_model_link(*source)) {
      list.is_too_long = !list_model_pairs(*source, max_pairs, list);
    } else {
      list_equal_pairs(*source, list);
    }
    cache_.listed_pairs_ += list.partners.size();
    list.is_built = true;
  }
  return list.is_too_long ? nullptr : &list;
}

void PairListCache::PairList::end_run(Row row) {
  if (partners.size() == (runs.empty() ? 0 : runs.back().end)) return;
  first_runs.resize((partners.size() + 63) / 64, runs.size());
  runs.push_back({row, partners.size()});
}

bool PairListCounter::list_model_pairs(const Predicate& predicate, std::size_t max_pairs,
                                       PairList& list) const {
  const Link link = compile_link(db_, rule_, predicate);
  const auto [codes, other_codes] = link.get_codes_from(0);
  const BucketedLists<Value> matches(codes.limit(), job_, [&](auto add) {
    for (Value left{1}; left < link.codes.left.limit(); ++left) {
      for (const Value right : get_matches(*link.matcher, left)) {
        if (right >= link.codes.right.limit()) continue;
        link.left_var == 0 ? add(left, right) : add(right, left);
      }
    }
  });
  const RowBuckets others(other_codes, RowMask(other_codes.size(), 1), job_);
  std::size_t pair_count = 0;
  std::vector<std::size_t> partner_counts(matches.size());
  for_each_checked(matches.size(), job_, [&](std::size_t code) {
    for (const Value match : matches[code]) partner_counts[code] += others[match].size();
  });
  for_each_checked(codes.size(), job_,
                   [&](std::size_t row) { pair_count += partner_counts[codes[row]]; });
  if (pair_count > max_pairs) return false;
  list.partners.reserve(pair_count);
  std::size_t steps = 0;
  for (Row row; row < codes.size(); ++row) {
    job_.check_interrupts(++steps);
    for (const Value match : matches[codes[row]]) {
      for (const Row other : others[match]) {
        job_.check_interrupts(++steps);
        if (rule_.variables[1] != 0 || row != other) list.partners.push_back(other);
      }
    }
    list.end_run(row);
  }
  return true;
}

// Pairs each row with the following rows, never with itself.
void PairListCounter::list_arbitrary_pairs(PairList& list) const {
  const std::size_t other_count = db_.tables[rule_.variables[1]].rows;
  for (Row row; row < db_.tables[0].rows && list.partners.size() < kCounting.max_pairs_per_list;
       ++row) {
    for (std::size_t step = 1; step <= kCounting.sampled_partners_per_row && step < other_count;
         ++step)
      list.partners.emplace_back((row + step) % other_count);
    list.end_run(row);
  }
}

// Pairs each row with the following rows of its group.
void PairListCounter::list_equal_pairs(const Predicate& predicate, PairList& list) const {
  const auto codes = EncodedColumnView::from_column(db_.column(rule_.column(predicate.left)));
  const RowBuckets groups(codes, RowMask(codes.size(), 1), job_);
  for (std::size_t code = 1; code < groups.limit(); ++code) {
    const std::span<const Row> rows = groups[code];
    for (std::size_t i = 0; i < rows.size() && list.partners.size() < kCounting.max_pairs_per_list;
         ++i) {
      for (std::size_t step = 1; step <= kCounting.sampled_partners_per_row && step < rows.size();
           ++step)
        list.partners.push_back(rows[(i + step) % rows.size()]);
      list.end_run(rows[i]);
    }
  }
}

const Predicate* PairListCounter::find_most_selective_equality() const {
  const Predicate* finest = nullptr;
  std::size_t max_values = 0;
  for (const Predicate& predicate : rule_.precondition) {
    if (!is_column_equality(rule_, predicate)) continue;
    const std::size_t values = db_.column(rule_.column(predicate.left)).value_limit();
    if (values > max_values) std::tie(finest, max_values) = std::pair(&predicate, values);
  }
  return finest;
}

const PairListCache::PredicateBitmaps& PairListCounter::get_bitmaps(PairList& list,
                                                                    const Predicate& predicate) {
  std::unique_lock list_lock(list.mutex);
  PairListCache::PredicateBitmaps& bitmaps = list.bitmaps[predicate];
  list_lock.unlock();
  const std::lock_guard lock(bitmaps.mutex);
  if (!bitmaps.is_built) evaluate_predicate(list, predicate, bitmaps);
  bitmaps.is_built = true;
  return bitmaps;
}

void PairListCounter::evaluate_predicate(const PairList& list, const Predicate& predicate,
                                         PairListCache::PredicateBitmaps& bitmaps) const {
  bitmaps.holds.resize(list.first_runs.size());
  bitmaps.fails.resize(list.first_runs.size());
  // For a predicate on one row, the codes are its truth values.
  std::optional<Link> link;
  if (!predicate.on_one_row()) link = compile_link(db_, rule_, predicate);
  const EncodedColumnView codes = link ? link->side(0) : evaluate_rows(db_, rule_, predicate);
  const EncodedColumnView partner_codes = link ? link->side(1) : codes;
  const auto evaluate_run = [&](Row row, std::span<const std::uint32_t> others, std::uint8_t* out) {
    if (!link) {
      for (const std::uint32_t other : others)
        *out++ = predicate.left.var == 0 ? +codes[row] : other;
    } else if (const Value own = codes[row]; own == kNull) {
      std::fill_n(out, others.size(), kNull);
    } else if (link->op == Op::kEq) {
      evaluate_memberships({&own, 1}, others, out);
    } else if (const auto matches = link->op == Op::kMatch && link->left_var == 0
                                        ? get_matches(*link->matcher, own)
                                        : std::span<const Value>();
               !matches.empty() && matches.size() <= kMaxScannedMatches) {
      evaluate_memberships(matches, others, out);
    } else {
      // Consecutive partners often have the same code.
      Value last;
      Value truth;
      for (const std::uint32_t other : others) {
        if (other != last) {
          last = Value(other);
          truth = other == kNull ? kNull
                  : (link->left_var == 0 ? link->holds(own, last) : link->holds(last, own))
                      ? kTrue
                      : kFalse;
        }
        *out++ = truth;
      }
    }
  };
  constexpr std::size_t kBlockPairs = 4096;
  std::array<std::uint32_t, kBlockPairs> others{};
  std::array<std::uint8_t, kBlockPairs> truths;
  for (std::size_t first = 0; first < list.partners.size(); first += kBlockPairs) {
    job_.check_interrupts();
    const std::size_t count = std::min(kBlockPairs, list.partners.size() - first);
    if (link || predicate.left.var != 0)
      partner_codes.gather(std::span(list.partners).subspan(first, count), others.data());
    for (std::size_t run = list.first_runs[first / 64], at = 0; at < count; ++run) {
      const std::size_t end = std::min(count, list.runs[run].end - first);
      evaluate_run(list.runs[run].row, std::span(others).subspan(at, end - at), &truths[at]);
      at = end;
    }
    std::fill(truths.begin() + std::ptrdiff_t(count), truths.end(), kNull);
    for (std::size_t at = 0; at < count; at += 64) {
      bitmaps.holds[(first + at) / 64] = pack_bits(&truths[at], 0);
      bitmaps.fails[(first + at) / 64] = pack_bits(&truths[at], 1);
    }
  }
}

const PairListCache::SparseBits& PairListCounter::get_precondition_pairs(PairList& list) {
  const auto [entry, is_new] = precondition_.try_emplace(&list);
  if (is_new) {
    std::vector<const std::uint64_t*> bitmaps;
    bitmaps.reserve(rule_.precondition.size());
    for (const Predicate& predicate : rule_.precondition)
      bitmaps.push_back(get_bitmaps(list, predicate).holds.data());
    auto& [words, count] = entry->second;
    std::array<std::pair<std::size_t, std::uint64_t>, kWordsPerChunk> block;
    const std::size_t size = (list.partners.size() + 63) / 64;
    for (std::size_t first = 0; first < size; first += kWordsPerChunk) {
      const std::size_t used = intersect(
          bitmaps, first, std::span(block).first(std::min(kWordsPerChunk, size - first)), count);
      words.insert(words.end(), block.data(), block.data() + used);
    }
  }
  return entry->second;
}

std::optional<std::vector<std::uint32_t>> PairListCounter::count_tested_partners(
    const Predicate& consequence) {
  if (!applies_ || rule_.variables[1] != 0 ||
      !std::ranges::all_of(rule_.precondition, [&](const Predicate& predicate) {
        return is_column_equality(rule_, predicate);
      }))
    return std::nullopt;
  if (!groups_) {
    for (const Predicate& predicate : rule_.precondition) {
      const auto codes = EncodedColumnView::from_column(db_.column(rule_.column(predicate.left)));
      groups_ = groups_ ? combine_codes(*groups_, codes, job_) : codes;
    }
  }
  const auto [codes, partner_codes] = compile_link(db_, rule_, consequence).get_codes_from(0);
  const CodeView groups = groups_->view();
  std::vector<std::uint32_t> group_sizes(groups_->limit());
  for_each_checked(groups.size(), job_, [&](std::size_t row) {
    group_sizes[groups[row]] += partner_codes[row] != kNull ? 1 : 0;
  });
  std::vector<std::uint32_t> counts(groups.size());
  for_each_checked(groups.size(), job_, [&](std::size_t row) {
    if (groups[row] != kNull && codes[row] != kNull)
      counts[row] = group_sizes[groups[row]] - (partner_codes[row] != kNull ? 1 : 0);
  });
  return counts;
}

std::optional<PairListCounter::Result> PairListCounter::count_consequence(
    const Predicate& consequence) {
  job_.check_interrupts();
  if (!applies_ || consequence.on_one_row()) return std::nullopt;
  if (shortest_list_ != nullptr) {
    const PairListCache::PredicateBitmaps& bitmaps = get_bitmaps(*shortest_list_, consequence);
    return Result{{*shortest_list_, get_precondition_pairs(*shortest_list_), bitmaps.holds},
                  {*shortest_list_, get_precondition_pairs(*shortest_list_), bitmaps.fails},
                  true};
  }
  // The pairs of the consequence contain the whole support. Any other pairs reveal some violations.
  PairList* supporting = is_model_link(consequence) ? get_list(&consequence) : nullptr;
  PairList* others = supporting != nullptr ? get_list(find_most_selective_equality()) : nullptr;
  if (others == nullptr) return std::nullopt;
  return Result{
      {*supporting, get_precondition_pairs(*supporting),
       get_bitmaps(*supporting, consequence).holds},
      {*others, get_precondition_pairs(*others), get_bitmaps(*others, consequence).fails}};
}

}  // namespace ree
