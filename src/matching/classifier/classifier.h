// Maps the agreement pattern of two records to the odds that they match.
//
// This is the Fellegi-Sunter model with a mixture of non-match classes. Comparisons are independent
// within a class. One class holds unrelated records, which agree only by chance. The others hold
// related but distinct entities, such as members of a household or variants of a product, and
// absorb correlations between columns that would otherwise look like a match.
#pragma once

#include <array>
#include <vector>

#include "matching/records/records.h"
#include "ree/common/serializer.h"

namespace ree::match {

using LevelRates = std::array<double, kLevels>;

struct PairClass {
  double size = 0;                 // in pairs
  std::vector<LevelRates> levels;  // per comparison; the entry for kMissing is 1

  // Returns the expected number of pairs of this class with the pattern `agreement`.
  [[nodiscard]] double get_expected_count(Agreement agreement) const;
};

struct Classifier {
  PairClass matches;
  std::vector<PairClass> others;
  // The similarity of a pair is the mean of its levels under these weights. The odds of a pair
  // below `min_similarity` are reduced.
  std::vector<double> weights;
  double min_similarity = 0;
  // A bit mask of comparisons. A match must agree in one of them, unless all are missing.
  std::uint32_t corroborating = 0;
  // The names and identifying columns, or 0. A match needs a similar name or a shared identifier.
  std::uint32_t required = 0;
  // A match needs more equal values in `identifying` than it has conflicts in `contradicting`, if
  // it has any.
  std::uint32_t identifying = 0;
  std::uint32_t contradicting = 0;

  // Returns a value in [0, 1].
  [[nodiscard]] double similarity(Agreement agreement) const;
  [[nodiscard]] std::vector<double> get_similarities(const std::vector<Agreement>& patterns,
                                                     const Job& job) const;
  [[nodiscard]] bool is_contradicted(Agreement agreement) const;
  [[nodiscard]] bool lacks_corroboration(Agreement agreement) const;
  [[nodiscard]] bool shares_identifier(Agreement agreement) const;
  [[nodiscard]] double odds(Agreement agreement) const;
  [[nodiscard]] double probability(Agreement agreement) const;

  void write(BinaryWriter& writer) const;
  static Classifier read(BinaryReader& reader, std::size_t comparisons);
};

}  // namespace ree::match
