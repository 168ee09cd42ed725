#include "matching/records/name_collisions.h"

#include <utility>

#include "matching/parallel.h"
#include "matching/parameters.h"

namespace ree::match {
namespace {

using NameCounts = HashMap<std::uint64_t, std::uint32_t>;

struct NameHistograms {
  NameCounts observed;
  NameCounts shuffled;
  std::size_t name_count = 0;
};

NameHistograms count_names(const Records& records, const Comparisons& comparisons,
                           std::size_t Comparison::* column, Job& job) {
  using Parts = std::pair<std::uint64_t, std::uint64_t>;  // hashes of (first word, other words)
  const auto parts =
      parallel_collect<Parts>(records.size(), job, [&](std::size_t record, auto& out) {
        std::uint64_t first = 0;
        std::uint64_t rest = 0;
        for (const Comparison& comparison : comparisons) {
          if (!comparison.is_name || comparison.is_auxiliary()) continue;
          for (const Token& token : records.at(record, comparison.*column).tokens) {
            std::uint64_t& part = first == 0 ? first : rest;
            part = mix_bits(part + token.hash + 1);
          }
        }
        if (rest != 0) out.emplace_back(mix_bits(first), rest);
      });
  NameHistograms names;
  names.name_count = parts.size();
  job.parallel_for(2, [&](std::size_t is_shuffled) {
    NameCounts& counts = is_shuffled != 0 ? names.shuffled : names.observed;
    counts.reserve(parts.size());
    for_each_checked(parts.size(), job, [&](std::size_t i) {
      ++counts[parts[is_shuffled != 0 ? mix_bits(i + 1) % parts.size() : i].first +
               parts[i].second];
    });
  });
  return names;
}

double count_equal_pairs(const NameCounts& left, const NameCounts& right, bool same_table) {
  std::uint64_t pairs = 0;
  for (const auto& [name, count] : left) {
    if (same_table) {
      pairs += std::uint64_t{count} * (count - 1);
    } else if (const auto other = right.find(name); other != right.end()) {
      pairs += std::uint64_t{count} * other->second;
    }
  }
  return static_cast<double>(pairs) / (same_table ? 2 : 1);
}

}  // namespace

NameStatistics test_name_collisions(const RecordPairs& records, const Comparisons& comparisons,
                                    Job& job) {
  const bool same = records.same_table();
  const NameHistograms left = count_names(records.left, comparisons, &Comparison::left, job);
  const NameHistograms right_names =
      same ? NameHistograms() : count_names(records.right, comparisons, &Comparison::right, job);
  const NameHistograms& right = same ? left : right_names;
  const bool collide =
      count_equal_pairs(left.observed, right.observed, same) <
      kMatching.prior.max_collision_ratio * count_equal_pairs(left.shuffled, right.shuffled, same);
  return {collide, double(left.observed.size() + 1) / double(left.name_count + 1)};
}

}  // namespace ree::match
