// Tests the contents of a StreamingSample.
#include "ree/sampling/streaming_sample.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "support/random_tables.h"

namespace ree::test {
namespace {

using Hashes = std::vector<std::uint64_t>;

struct SampledTable {
  StreamingSample samples;
  std::vector<Hashes> kept_rows;

  [[nodiscard]] std::vector<Hashes> get_sorted_rows(const StreamingSample::Sample& sample) const {
    std::vector<Hashes> rows;
    rows.reserve(sample.rows.size());
    for (const Row row : sample.rows) rows.push_back(kept_rows[row]);
    std::ranges::sort(rows);
    return rows;
  }
};

SampledTable draw_sample(const std::vector<Hashes>& rows) {
  StreamingSampler sampler(std::vector<bool>(rows[0].size()), 1U << 20U, get_first_seed());
  for (const Hashes& row : rows) sampler.count_row(row);
  sampler.flush();
  sampler.plan_samples(8000, 4000);
  SampledTable result;
  std::ranges::copy_if(rows, std::back_inserter(result.kept_rows),
                       [&](const Hashes& row) { return sampler.sample_row(row); });
  result.samples = std::move(sampler).finish();
  return result;
}

TEST(StreamingSample, SamplesRareValuesWholeAndFrequentOnesPartiallyInAnyOrder) {
  TestRandom random(get_first_seed());
  const std::uint64_t common = mix_bits(1);
  std::vector<Hashes> rows;
  std::map<std::uint64_t, std::size_t> sizes;
  for (int row = 0; row < 100'000; ++row) {
    rows.push_back({random.draw_percent(40) ? common : mix_bits(2 + random.draw_below(10'000)),
                    mix_bits(1 + random.draw_below(5))});
    ++sizes[rows.back()[0]];
  }
  const SampledTable drawn = draw_sample(rows);
  EXPECT_NEAR(static_cast<double>(drawn.samples.uniform.rows.size()), 4000, 600);
  EXPECT_TRUE(drawn.samples.by_column[1].rows.empty());

  std::map<std::uint64_t, std::size_t> sampled;
  for (const Hashes& row : drawn.get_sorted_rows(drawn.samples.by_column[0])) ++sampled[row[0]];
  EXPECT_NEAR(static_cast<double>(sampled[common]), 1600, 300);
  const auto whole = std::ranges::count_if(
      sampled, [&](const auto& group) { return group.second == sizes[group.first]; });
  EXPECT_NEAR(static_cast<double>(whole), 400, 100);
  EXPECT_GE(static_cast<std::size_t>(whole) + 3, sampled.size());

  random.shuffle(rows);
  const SampledTable again = draw_sample(rows);
  EXPECT_EQ(again.get_sorted_rows(again.samples.uniform),
            drawn.get_sorted_rows(drawn.samples.uniform));
  EXPECT_EQ(again.get_sorted_rows(again.samples.by_column[0]),
            drawn.get_sorted_rows(drawn.samples.by_column[0]));
}

}  // namespace
}  // namespace ree::test
