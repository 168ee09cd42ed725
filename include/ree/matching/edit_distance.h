// Levenshtein distances, by Myers' bit-parallel algorithm.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "ree/common/job.h"

namespace ree::match {

// 1 - edits / length.
double to_edit_score(std::size_t edits, std::size_t length);
// Returns the maximum number of edits at which a string of `length` still reaches `threshold`.
std::size_t get_max_edits(std::size_t length, double threshold);
// A result below `min_score` may be inexact, but stays below `min_score`.
double get_edit_similarity(std::u32string_view a, std::u32string_view b, double min_score,
                           const Job& job);

// Up to kBatchSize short strings, compared with another string in SIMD lanes.
class EditBatch {
 public:
  static constexpr std::size_t kBatchSize = 16;
  static constexpr std::size_t kMaxLength = 32;
  // Code points are reduced modulo kAlphabetSize, so for larger ones a distance is a lower bound.
  static constexpr char32_t kAlphabetSize = 256;

  using Numbers = std::array<std::uint32_t, kBatchSize>;

  // Unused lanes hold the empty string.
  explicit EditBatch(std::span<const std::u32string_view> strings);

  // Writes `distances`, and returns a mask with bit i set if distances[i] <= max_edits[i].
  std::uint32_t measure(std::u32string_view text, const Numbers& max_edits,
                        Numbers& distances) const;

 private:
  alignas(64) std::array<Numbers, kAlphabetSize> positions_{};  // bit mask of the positions of each
                                                                // character
  Numbers lengths_{};                                           // one bit per character
};

}  // namespace ree::match
