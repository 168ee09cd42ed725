#include "matching/classifier/classifier.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "matching/parameters.h"
#include "ree/common/loops.h"

namespace ree::match {
namespace {

constexpr double kMaxStoredCount = 1e20;

// Returns the number of the comparisons in `mask` whose level is in [first, last].
int count_levels(Agreement agreement, std::uint32_t mask, Level first, Level last) {
  int count = 0;
  for (; mask != 0; mask &= mask - 1) {
    const Level level = get_level(agreement, std::countr_zero(mask));
    count += level >= first && level <= last ? 1 : 0;
  }
  return count;
}

void write_class(const PairClass& pairs, BinaryWriter& writer) {
  writer.write_double(pairs.size);
  for (const LevelRates& shares : pairs.levels) {
    for (const double share : shares) writer.write_double(share);
  }
}

PairClass read_class(BinaryReader& reader, std::size_t comparisons) {
  PairClass pairs{reader.read_double(0, kMaxStoredCount), std::vector<LevelRates>(comparisons)};
  for (LevelRates& shares : pairs.levels) {
    for (double& share : shares) share = reader.read_double(0, 1);
  }
  return pairs;
}

}  // namespace

double PairClass::get_expected_count(Agreement agreement) const {
  double count = size;
  for (std::size_t c = 0; c < levels.size(); ++c) count *= levels[c][get_level(agreement, c)];
  return count;
}

double Classifier::similarity(Agreement agreement) const {
  double sum = 0;
  double total = 0;
  for (std::size_t c = 0; c < weights.size(); ++c) {
    const Level level = get_level(agreement, c);
    const double weight =
        weights[c] * (level == kMissing ? kMatching.classifier.missing_weight : 1);
    sum += weight * kMatching.classifier.level_similarities[level];
    total += weight;
  }
  return agreement != 0 && total > 0 ? sum / total : 0;
}

std::vector<double> Classifier::get_similarities(const std::vector<Agreement>& patterns,
                                                 const Job& job) const {
  std::vector<double> similarities(patterns.size());
  for_each_checked(patterns.size(), job,
                   [&](std::size_t p) { similarities[p] = similarity(patterns[p]); });
  return similarities;
}

bool Classifier::is_contradicted(Agreement agreement) const {
  const int conflict_count = count_levels(agreement, contradicting, 1, kConflict);
  return conflict_count > 0 && conflict_count >= count_levels(agreement, identifying, kSame, kSame);
}

bool Classifier::lacks_corroboration(Agreement agreement) const {
  if (required != 0 && !shares_identifier(agreement) &&
      count_levels(agreement, required & ~identifying, kConflict + 1, kSame) == 0)
    return true;
  if (is_contradicted(agreement)) return true;
  return count_levels(agreement, corroborating, 1, kClose - 1) > 0 &&
         count_levels(agreement, corroborating, kClose, kSame) == 0;
}

bool Classifier::shares_identifier(Agreement agreement) const {
  return count_levels(agreement, identifying, kClose, kSame) > 0;
}

double Classifier::odds(Agreement agreement) const {
  double non_match_count = std::numeric_limits<double>::min();
  for (const PairClass& other : others) non_match_count += other.get_expected_count(agreement);
  double log_odds = std::log(matches.get_expected_count(agreement)) - std::log(non_match_count);
  const double deficit = min_similarity - similarity(agreement);
  if (deficit > 0)
    log_odds = std::min(log_odds, kMatching.classifier.max_dissimilar_log_odds) -
               kMatching.classifier.dissimilarity_slope * deficit;
  if (lacks_corroboration(agreement))
    log_odds = std::min(log_odds, kMatching.classifier.max_uncorroborated_log_odds);
  // Compress larger odds monotonically, so that sums and differences keep their precision.
  const double excess = log_odds - std::log(kMatching.classifier.saturation_odds);
  return excess > 0 ? kMatching.classifier.saturation_odds * std::pow(1 + excess, 3)
                    : std::exp(log_odds);
}

double Classifier::probability(Agreement agreement) const {
  const double ratio = odds(agreement);
  return ratio / (1 + ratio);
}

void Classifier::write(BinaryWriter& writer) const {
  writer.write_double(min_similarity);
  writer.write_varint(corroborating);
  for (const double weight : weights) writer.write_double(weight);
  write_class(matches, writer);
  writer.write_varint(others.size());
  for (const PairClass& other : others) write_class(other, writer);
}

Classifier Classifier::read(BinaryReader& reader, std::size_t comparisons) {
  Classifier classifier;
  classifier.min_similarity = reader.read_double(0, 1);
  classifier.corroborating = reader.read_varint((1U << comparisons) - 1);
  for (std::size_t c = 0; c < comparisons; ++c) {
    classifier.weights.push_back(reader.read_double(0, kMaxStoredCount));
  }
  classifier.matches = read_class(reader, comparisons);
  for (std::size_t n = reader.read_varint(4 * kMaxComparisons); n > 0; --n) {
    classifier.others.push_back(read_class(reader, comparisons));
  }
  return classifier;
}

}  // namespace ree::match
