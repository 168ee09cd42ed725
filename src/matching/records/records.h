// Tokenized records, and the comparisons that map a pair of records to an agreement pattern.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "matching/records/agreement_levels.h"
#include "ree/matching/inputs.h"

namespace ree::match {

class Records {
 public:
  // Token weights are 0 until assign_weights() is called.
  Records(const Inputs& inputs, WordBoundaries boundaries, Job& job);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t width() const { return columns_.size(); }
  [[nodiscard]] TokenizedValue at(std::size_t record, std::size_t column) const {
    return columns_[column][cells_[record * width() + column]];
  }

  // Returns compare_words() of two cells. The results for columns whose values repeat are cached.
  // Thread-safe.
  [[nodiscard]] Level compare_cells(Link records, Link columns, bool is_name, bool is_strict) const;

  // Loads the values of the records on `side` of `pairs` into the cache, with overlapping misses.
  void prefetch(std::span<const Link> pairs, std::uint32_t Link::* side) const;

  void count_tokens(TokenFrequencies& vocabulary, Job& job) const;
  void assign_weights(const TokenFrequencies& vocabulary, Job& job);

 private:
  std::size_t size_;
  std::vector<TokenizedColumn> columns_;
  std::vector<Value> cells_;
  // Direct-mapped. Each entry packs the arguments of compare_cells() and its result, or is 0.
  mutable std::vector<std::uint64_t> cached_levels_;
};

// See shared_values.h.
enum ValueRole : std::uint8_t { kSharedValue = 1, kPlaceholder = 2 };

// A comparison function applied to a left and a right column.
struct Comparison {
  enum class Kind : std::uint8_t {
    kWords,
    kAmounts,
    kCodes,
    kOverlap,
    kIdentifiers,
    kModelNumbers
  };

  Kind kind = Kind::kWords;
  std::size_t left = 0;
  std::size_t right = 0;
  // The column is the name of the entity: records that conflict in it rarely match, however similar
  // they are otherwise.
  bool is_name = false;
  // Maps the hash of a left value to the hash of an equivalent right value, such as "VLDB" to "Very
  // Large Data Bases".
  HashMap<std::uint32_t, std::uint32_t> synonyms{};
  // A column other than a name whose values mostly belong to one entity each.
  bool is_identifying = false;
  // For kModelNumbers: one table spells a number in one way, so a suffix marks another product.
  // For kWords: see compare_words().
  bool is_strict = false;
  // How many agreements in names and identifying columns one conflict outweighs. 1 is for a column
  // that does not identify, and 0 for one in which duplicates differ too. Only for training.
  unsigned conflict_weight = 0;
  HashMap<std::uint32_t, std::uint32_t> shared_values{};  // the ValueRole, by the hash of a value

  bool may_have_placeholders = true;  // among shared_values

  // Returns true if it supplements a kWords comparison of the same columns.
  [[nodiscard]] bool is_auxiliary() const {
    return kind == Kind::kCodes || kind == Kind::kOverlap || kind == Kind::kModelNumbers;
  }
};
using Comparisons = std::vector<Comparison>;

// Returns the index of the kModelNumbers comparison, of which there is one at most.
std::optional<std::size_t> find_model_numbers(const Comparisons& comparisons);

inline constexpr std::size_t kMaxComparisons = 16;

// The Level of each comparison, in four bits.
using Agreement = std::uint64_t;

constexpr Level get_level(Agreement agreement, std::size_t comparison) {
  return (agreement >> (4 * comparison)) & 15U;
}

constexpr Agreement set_level(Agreement agreement, std::size_t comparison, Level level) {
  const std::size_t shift = 4 * comparison;
  return (agreement & ~(Agreement{15} << shift)) | (Agreement{level} << shift);
}

// Returns all pairs of indexes into two lists, or into one, if there are at most `max_count`, and
// otherwise a deterministic sample of that size.
Links sample_pairs(std::size_t left_count, std::size_t right_count, bool is_one_list,
                   std::size_t max_count);

// The cross product of two record lists. For deduplication both are the same object.
struct RecordPairs {
  const Records& left;
  const Records& right;

  [[nodiscard]] bool same_table() const { return &left == &right; }
  [[nodiscard]] double count() const;
  [[nodiscard]] Agreement compare(const Comparisons& comparisons, Link pair) const;
  [[nodiscard]] std::vector<Agreement> compare_all(const Comparisons& comparisons,
                                                   const Links& pairs, Job& job) const;
  void prefetch(std::span<const Link> pairs) const {
    left.prefetch(pairs, &Link::left);
    right.prefetch(pairs, &Link::right);
  }
  [[nodiscard]] Links sample(std::size_t max_count) const;  // see sample_pairs()
};

// Adds to each kWords comparison the value pairs that frequently co-occur in `matches`.
void learn_synonyms(const RecordPairs& records, const Links& matches, Comparisons& comparisons,
                    const Job& job);

}  // namespace ree::match
