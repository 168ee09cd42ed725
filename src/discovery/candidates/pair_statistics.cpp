#include "discovery/candidates/pair_statistics.h"

#include <algorithm>
#include <numeric>

#include "discovery/parameters.h"
#include "ree/common/assert.h"
#include "ree/common/hash.h"
#include "ree/common/loops.h"
#include "ree/evaluation/link.h"

namespace ree {
namespace {

using RowsByValue = std::vector<std::uint32_t>;

// Divides `pair_count` by the number of pairs without a NULL.
double get_pair_fraction(std::uint64_t pair_count, const RowsByValue& left,
                         const RowsByValue& right) {
  const auto count_non_null = [](const RowsByValue& counts) {
    return static_cast<double>(std::accumulate(counts.begin() + 1, counts.end(), std::uint64_t{0}));
  };
  if (pair_count == 0) return 0;
  return static_cast<double>(pair_count) / count_non_null(left) / count_non_null(right);
}

RowsByValue count_values(const Codes& codes) {
  RowsByValue counts(1);
  for (const Value code : codes) {
    if (code >= counts.size()) counts.resize(code + 1);
    ++counts[code];
  }
  return counts;
}

}  // namespace

std::vector<std::uint64_t> bound_equal_rows(std::span<const Attribute> attributes,
                                            std::span<const AttributePair> pairs, Job& job) {
  if (pairs.empty()) return {};
  constexpr std::size_t kChunkRows = 2048;
  // By attribute and Value. 0 is reserved for NULL.
  std::vector<std::vector<std::uint16_t>> hashes(attributes.size());
  for (const auto& [left, right] : pairs) {
    for (const AttributeId id : {left, right}) hashes[id].resize(attributes[id].codes.limit());
  }
  job.parallel_for(attributes.size(), [&](std::size_t id) {
    for (Value value{1}; value < hashes[id].size(); ++value)
      hashes[id][value] = std::max<std::uint16_t>(1, attributes[id].get_hash(value) & UINT16_MAX);
  });

  const auto thread_count = static_cast<std::size_t>(job.thread_count());
  std::vector sums(thread_count, std::vector<std::uint64_t>(pairs.size()));
  std::vector buffers(thread_count, std::vector<std::uint16_t>(attributes.size() * kChunkRows));
  const std::size_t row_count = attributes[0].codes.size();
  parallel_for_chunks(row_count, kChunkRows, job, [&](std::size_t begin, std::size_t end) {
    const auto thread = static_cast<std::size_t>(Job::worker_index());
    const std::size_t count = end - begin;
    std::uint16_t* const buffer = buffers[thread].data();
    for (std::size_t id = 0; id < attributes.size(); ++id) {
      if (hashes[id].empty()) continue;
      attributes[id].codes.visit([&](const auto* codes) {
        for (std::size_t i = 0; i < count; ++i)
          buffer[id * kChunkRows + i] = hashes[id][codes[begin + i]];
      });
    }
    for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
      job.check_interrupts(pair + 1);
      const std::uint16_t* const left = buffer + pairs[pair].first * kChunkRows;
      const std::uint16_t* const right = buffer + pairs[pair].second * kChunkRows;
      std::uint16_t equal_count = 0;
      for (std::size_t i = 0; i < count; ++i) {
        equal_count += static_cast<std::uint16_t>(static_cast<int>(left[i] == right[i]) &
                                                  static_cast<int>(left[i] != 0));
      }
      sums[thread][pair] += equal_count;
    }
  });
  for (std::size_t thread = 1; thread < thread_count; ++thread)
    std::ranges::transform(sums[0], sums[thread], sums[0].begin(), std::plus());
  return std::move(sums[0]);
}

bool have_same_partition(const Attribute& left, const Attribute& right, const Job& job) {
  if (left.distinct_count != right.distinct_count || left.non_null_rows != right.non_null_rows ||
      left.agreeing_pairs != right.agreeing_pairs)
    return false;
  // With equal counts of values and NULLs, a function from left to right is a bijection.
  std::vector<Value> image(left.codes.limit());
  for (std::size_t row = 0; row < left.codes.size(); ++row) {
    job.check_interrupts(row);
    Value& expected = image[left.codes[row]];
    if (left.codes[row] != kNull && expected == kNull) expected = right.codes[row];
    if (right.codes[row] != expected) return false;
  }
  return true;
}

double get_equality_baseline(const Attribute& left, const Attribute& right, const Job& job) {
  REE_ASSERT(left.hashes != nullptr && right.hashes != nullptr);
  if (left.get_counts().size() > right.get_counts().size())
    return get_equality_baseline(right, left, job);
  HashMap<std::uint64_t, std::uint64_t> left_counts(left.get_counts().size());  // by hash
  for (Value value{1}; value < left.get_counts().size(); ++value) {
    job.check_interrupts(value);
    left_counts[left.get_hash(value)] += left.get_counts()[value];
  }
  std::uint64_t pair_count = 0;
  for (Value value{1}; value < right.get_counts().size(); ++value) {
    job.check_interrupts(value);
    const auto found = left_counts.find(right.get_hash(value));
    if (found != left_counts.end()) pair_count += found->second * right.get_counts()[value];
  }
  return get_pair_fraction(pair_count, left.get_counts(), right.get_counts());
}

double get_order_baseline(const Database& db, ColumnRef left, ColumnRef right) {
  const Alignment& ranks = db.get_alignment(left, right, true);
  const RowsByValue& left_counts = db.column(left).counts;
  const RowsByValue& right_counts = db.column(right).counts;
  std::vector<std::uint64_t> cumulative(left_counts.size() + right_counts.size());  // by rank
  for (std::size_t value = 1; value < left_counts.size(); ++value)
    cumulative.at(ranks.left[value]) += left_counts[value];
  std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
  std::uint64_t pair_count = 0;
  for (std::size_t value = 1; value < right_counts.size(); ++value)
    pair_count += cumulative.at(ranks.right[value]) * right_counts[value];
  return get_pair_fraction(pair_count, left_counts, right_counts);
}

double get_match_baseline(const Matcher& matcher) {
  const RowsByValue left = count_values(matcher.left);
  const RowsByValue right = count_values(matcher.right);
  std::uint64_t pair_count = 0;
  for (Value code{1}; code < left.size(); ++code) {
    for (const Value match : get_matches(matcher, code)) {
      if (match < right.size()) pair_count += std::uint64_t{left[code]} * right[match];
    }
  }
  return get_pair_fraction(pair_count, left, right);
}

bool exceeds_equality_baseline(double equal_count, double total_count, double baseline) {
  const double gain = kDiscovery.min_equality_gain;
  const double min_rate =
      std::min(kDiscovery.min_equality_lift * baseline, gain + (1 - gain) * baseline);
  return baseline < 1 && equal_count >= min_rate * total_count;
}

}  // namespace ree
