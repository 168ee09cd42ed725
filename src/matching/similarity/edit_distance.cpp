#include "ree/matching/edit_distance.h"

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>

#include "ree/common/error.h"
#include "ree/common/hash.h"
#include "ree/common/vector_clones.h"

namespace ree::match {
namespace {

constexpr std::size_t kMaxEditCells = 40'000'000'000;  // 200,000 characters squared

// The bit mask of the positions of each character in a string of up to 64 characters.
class Positions {
 public:
  explicit Positions(std::u32string_view block) {
    for (std::size_t i = 0; i < block.size(); ++i) {
      (block[i] < ascii_.size() ? ascii_[block[i]] : others_[block[i]]) |= 1ULL << i;
    }
  }

  std::uint64_t operator[](char32_t c) const {
    if (c < ascii_.size()) return ascii_[c];
    const auto found = others_.find(c);
    return found == others_.end() ? 0 : found->second;
  }

 private:
  std::array<std::uint64_t, 128> ascii_{};
  HashMap<char32_t, std::uint64_t> others_;
};

// One column of the distance matrix, as masks of the rows with a vertical delta of +1 and -1.
template <class Bits>
struct MatrixColumn {
  Bits up = ~Bits{};
  Bits down{};

  struct Changes {
    Bits plus;
    Bits minus;
  };

  // Advances by one column. `carry_minus` and `carry_plus` give the horizontal delta above the
  // first row.
  [[gnu::always_inline]] Changes advance(const Bits& equal, const Bits& carry_minus,
                                         const Bits& carry_plus) {
    const Bits vertical = equal | down;
    const Bits horizontal = ((((equal | carry_minus) & up) + up) ^ up) | equal | carry_minus;
    const Changes changes{down | ~(horizontal | up), up & horizontal};
    up = (changes.minus << 1U) | carry_minus | ~(vertical | (changes.plus << 1U) | carry_plus);
    down = ((changes.plus << 1U) | carry_plus) & vertical;
    return changes;
  }
};

// For a string `a` of 1 to 64 characters. Returns nullopt unless both strings are ASCII.
std::optional<std::size_t> compute_short_distance(std::u32string_view a, std::u32string_view b) {
  constexpr char32_t kAsciiLimit = 128;
  std::array<std::uint64_t, kAsciiLimit> positions;  // only the entries in use are initialized
  char32_t all_bits = 0;
  for (const std::u32string_view text : {a, b}) {
    for (const char32_t c : text) {
      positions[c % kAsciiLimit] = 0;
      all_bits |= c;
    }
  }
  if (all_bits >= kAsciiLimit) return std::nullopt;
  for (std::size_t i = 0; i < a.size(); ++i) positions[a[i]] |= 1ULL << i;
  MatrixColumn<std::uint64_t> column;
  for (const char32_t c : b) column.advance(positions[c], 0, 1);
  const std::uint64_t mask = UINT64_MAX >> (64 - a.size());
  return b.size() + std::popcount(column.up & mask) - std::popcount(column.down & mask);
}

// Computes the distance matrix in strips of 64 rows, within `max_edits` of the diagonal. `a` must
// not be longer than `b`. A result above `max_edits` is inexact.
std::size_t compute_myers_distance(std::u32string_view a, std::u32string_view b,
                                   std::size_t max_edits, const Job& job) {
  if (a.empty()) return b.size();
  if (a.size() <= 64) {
    if (const std::optional<std::size_t> distance = compute_short_distance(a, b)) return *distance;
  }
  boost::container::small_vector<std::int8_t, 256> deltas(b.size(), 1);
  for (std::size_t start = 0; start < a.size(); start += 64) {
    if (start > 0) {
      job.check_interrupts();
      // Distances never decrease along the diagonal that ends in the last cell.
      const std::size_t lower_bound =
          std::accumulate(deltas.begin(), deltas.end() - std::ptrdiff_t(a.size() - start), start);
      if (lower_bound > max_edits) return max_edits + 1;
    }
    const std::u32string_view block = a.substr(start, 64);
    const Positions positions(block);
    const std::size_t last = block.size() - 1;
    MatrixColumn<std::uint64_t> column;
    for (std::size_t j = start - std::min(start, max_edits);
         j < std::min(b.size(), start + 64 + max_edits); ++j) {
      const std::uint64_t carry_minus = deltas[j] < 0 ? 1 : 0;
      const std::uint64_t carry_plus = deltas[j] > 0 ? 1 : 0;
      const auto [plus, minus] = column.advance(positions[b[j]], carry_minus, carry_plus);
      deltas[j] = static_cast<std::int8_t>(((plus >> last) & 1U) - ((minus >> last) & 1U));
    }
  }
  return std::accumulate(deltas.begin(), deltas.end(), std::ssize(a));
}

using BatchBits = std::uint32_t __attribute__((vector_size(sizeof(EditBatch::Numbers))));

// Replaces each byte by its population count.
[[gnu::always_inline]] inline void count_ones(BatchBits& bits) {
  bits -= (bits >> 1U) & 0x55555555U;
  bits = (bits & 0x33333333U) + ((bits >> 2U) & 0x33333333U);
  bits = (bits + (bits >> 4U)) & 0x0f0f0f0fU;
}

REE_VECTOR_CLONES std::uint32_t measure_batch(const EditBatch::Numbers* positions,
                                              const EditBatch::Numbers& lengths,
                                              std::u32string_view text,
                                              const EditBatch::Numbers& max_edits,
                                              EditBatch::Numbers& distances) {
  MatrixColumn<BatchBits> column;
  BatchBits bits;
  for (const char32_t c : text) {
    std::memcpy(&bits, &positions[c % EditBatch::kAlphabetSize], sizeof bits);
    column.advance(bits, BatchBits{}, BatchBits{} + 1);
  }
  std::memcpy(&bits, &lengths, sizeof bits);
  column.up &= bits;
  column.down &= bits;
  count_ones(column.up);
  count_ones(column.down);
  constexpr std::uint32_t kSumOfBytes = 0x01010101U;
  bits = static_cast<std::uint32_t>(text.size()) + (column.up * kSumOfBytes >> 24U) -
         (column.down * kSumOfBytes >> 24U);
  std::memcpy(&distances, &bits, sizeof bits);
  std::uint32_t within = 0;
#pragma omp simd reduction(| : within)
  for (std::uint32_t i = 0; i < EditBatch::kBatchSize; ++i)
    within |= static_cast<std::uint32_t>(distances[i] <= max_edits[i]) << i;
  return within;
}

}  // namespace

double to_edit_score(std::size_t edits, std::size_t length) {
  return length == 0 ? 1 : static_cast<double>(length - edits) / static_cast<double>(length);
}

std::size_t get_max_edits(std::size_t length, double threshold) {
  auto edits = std::min(length, static_cast<std::size_t>((1 - threshold) * double(length)) + 1);
  while (edits > 0 && to_edit_score(edits, length) < threshold) --edits;
  return edits;
}

double get_edit_similarity(std::u32string_view a, std::u32string_view b, double min_score,
                           const Job& job) {
  if (a.size() > b.size()) std::swap(a, b);
  const std::size_t length = b.size();
  if (to_edit_score(length - a.size(), length) < min_score) return 0;
  const std::size_t prefix = std::mismatch(a.begin(), a.end(), b.begin()).first - a.begin();
  a.remove_prefix(prefix);
  b.remove_prefix(prefix);
  const std::size_t suffix = std::mismatch(a.rbegin(), a.rend(), b.rbegin()).first - a.rbegin();
  a.remove_suffix(suffix);
  b.remove_suffix(suffix);
  if (a.size() * b.size() > kMaxEditCells) {
    throw Error(Error::Kind::kLimitExceeded, "values are too long for edit distance",
                "They differ over " + std::to_string(a.size()) + " and " +
                    std::to_string(b.size()) +
                    " characters, and the limit on their product is 200000 squared.",
                "Use the model 'trigram' or 'tfidf' for long texts.");
  }
  return to_edit_score(
      std::min(length, compute_myers_distance(a, b, get_max_edits(length, min_score), job)),
      length);
}

EditBatch::EditBatch(std::span<const std::u32string_view> strings) {
  for (std::size_t i = 0; i < strings.size(); ++i) {
    for (std::size_t at = 0; at < strings[i].size(); ++at) {
      positions_[strings[i][at] % kAlphabetSize][i] |= 1U << at;
      lengths_[i] |= 1U << at;
    }
  }
}

std::uint32_t EditBatch::measure(std::u32string_view text, const Numbers& max_edits,
                                 Numbers& distances) const {
  return measure_batch(positions_.data(), lengths_, text, max_edits, distances);
}

}  // namespace ree::match
