// A uniform sample of 1% of the rows keeps 0.01% of the pairs, too few to test a column such as a
// postal code. Each column with rare values therefore also gets a sample that selects by the hash
// of the value. The first scan finds the frequent values, any of which could fill such a sample.
#include "ree/sampling/streaming_sample.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ree/common/assert.h"
#include "ree/sampling/parameters.h"

namespace ree {
namespace {

constexpr std::size_t kMinBuckets = 1024;
constexpr std::size_t kMaxBuckets = std::size_t{1} << 18U;

constexpr std::size_t kIncrementBatchSize = 2048;

std::uint64_t hash_row(std::span<const std::uint64_t> row) {
  std::uint64_t hash = 0;
  for (const std::uint64_t cell : row) hash = std::rotl(hash, 23) * 0x9e3779b97f4a7c15ULL + cell;
  return mix_bits(hash);
}

bool is_selected(std::uint64_t key, double probability) {
  return to_unit_interval(mix_bits(key)) < probability;
}

}  // namespace

StreamingSampler::StreamingSampler(const std::vector<bool>& is_key, std::size_t bytes,
                                   std::uint64_t seed)
    : is_key_(is_key),
      columns_(is_key.size()),
      seed_(seed),
      key_column_(std::ranges::find(is_key, true) - is_key.begin()) {
  const std::size_t buckets = std::bit_floor(
      std::clamp(bytes / sizeof(std::uint32_t) / (columns_.size() + 1), kMinBuckets, kMaxBuckets));
  std::uint64_t salt = mix_bits(seed + 1);
  row_histogram_ = {std::vector<std::uint32_t>(buckets), salt};
  for (HashHistogram& column : columns_)
    column = {std::vector<std::uint32_t>(buckets), salt = mix_bits(salt)};
  sample_.by_column.resize(columns_.size());
}

// Increments are batched so that their cache misses overlap.
void StreamingSampler::count_row(std::span<const std::uint64_t> row) {
  ++sample_.table_rows;
  pending_increments_.push_back(&row_histogram_.buckets[row_histogram_.get_bucket(hash_row(row))]);
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (row[i] != 0 && !is_key_[i])
      pending_increments_.push_back(&columns_[i].buckets[columns_[i].get_bucket(row[i])]);
  }
  if (pending_increments_.size() >= kIncrementBatchSize) flush();
}

void StreamingSampler::flush() {
  for (std::uint32_t* bucket : pending_increments_) ++*bucket;
  pending_increments_.clear();
}

// Uses linear counting.
double StreamingSampler::estimate_distinct_count(std::size_t column) const {
  const std::vector<std::uint32_t>& buckets = columns_[column].buckets;
  const auto size = static_cast<double>(buckets.size());
  const auto empty = static_cast<double>(std::ranges::count(buckets, 0));
  return is_key_[column] || empty < size / 100 ? static_cast<double>(get_row_count())
                                               : size * std::log(size / empty);
}

void StreamingSampler::classify_values(std::size_t sample_rows) {
  size_factor_ = 1;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    HashHistogram& column = columns_[i];
    column.max_rare_count =
        static_cast<std::uint32_t>(kSampling.median_bucket_factor * column.median +
                                   sample_rows / kSampling.min_groups_per_sample);
    std::uint32_t rare = 0;
    std::uint32_t all = 0;
    for (const std::uint32_t count : column.buckets) {
      rare += count <= column.max_rare_count ? count : 0;
      all += count;
    }
    column.has_sample = rare > kSampling.min_rare_fraction * all;
    sample_.by_column[i].whole_group_fraction =
        column.has_sample ? rare / static_cast<double>(all) : 0;
    size_factor_ += column.has_sample ? rare / static_cast<double>(get_row_count()) : 0;
  }
}

// A larger sample classifies more values as rare, which enlarges the total, so the size is
// iterated.
std::size_t StreamingSampler::plan_samples(std::size_t max_total_rows,
                                           std::size_t max_sample_rows) {
  REE_ASSERT(pending_increments_.empty());
  for (HashHistogram& column : columns_) {
    std::vector<std::uint32_t> sorted = column.buckets;
    const auto median = sorted.begin() + static_cast<std::ptrdiff_t>(sorted.size() / 2);
    std::nth_element(sorted.begin(), median, sorted.end());
    column.median = *median;
  }
  const auto fits = [&](std::size_t sample_rows) {
    classify_values(sample_rows);
    return static_cast<double>(sample_rows) * size_factor_ <= static_cast<double>(max_total_rows);
  };
  std::size_t sample_rows = std::min(max_sample_rows, max_total_rows);
  while (!fits(sample_rows)) sample_rows -= sample_rows / 12 + 1;
  sample_.ratio = static_cast<double>(sample_rows) / static_cast<double>(get_row_count());
  return sample_rows;
}

// Duplicate rows share a hash. A hash is selected with a probability that grows with its bucket,
// and then each duplicate is sampled independently. Duplicates are interchangeable.
bool StreamingSampler::is_in_uniform_sample(std::uint64_t row_hash, double ratio,
                                            std::uint64_t salt) {
  const double mean_bucket = std::max(1.0, static_cast<double>(get_row_count()) /
                                               static_cast<double>(row_histogram_.buckets.size()));
  const double relative_size =
      row_histogram_.buckets[row_histogram_.get_bucket(row_hash)] / mean_bucket;
  const double hash_ratio = std::min(ratio * std::max(relative_size, 1.0), 1.0);
  if (!is_selected(row_hash + salt, hash_ratio)) return false;
  return is_selected(mix_bits(row_hash ^ salt) + ++duplicate_counts_[row_hash ^ salt],
                     ratio / hash_ratio);
}

bool StreamingSampler::sample_row(std::span<const std::uint64_t> row) {
  const std::uint64_t row_hash = hash_row(row);
  const bool in_uniform_sample = is_in_uniform_sample(row_hash, sample_.ratio, row_histogram_.salt);
  // The first case is RowSamplingKeys::get_key.
  bool is_kept =
      key_column_ < row.size()
          ? is_selected(row[key_column_] + seed_ * 0x9e3779b97f4a7c15ULL, generator_ratio_)
          : is_in_uniform_sample(row_hash, generator_ratio_, ~row_histogram_.salt);
  if (is_kept) sample_.generator_rows.push_back(next_row_);
  is_kept |= in_uniform_sample;
  if (in_uniform_sample) sample_.uniform.rows.push_back(next_row_);
  for (std::size_t i = 0; i < row.size(); ++i) {
    const HashHistogram& column = columns_[i];
    if (!column.has_sample || row[i] == 0) continue;
    const bool by_value = is_selected(row[i] + column.salt, sample_.ratio);
    if (!by_value && !in_uniform_sample) continue;
    if (column.buckets[column.get_bucket(row[i])] <= column.max_rare_count ? by_value
                                                                           : in_uniform_sample) {
      sample_.by_column[i].rows.push_back(next_row_);
      is_kept = true;
    }
  }
  if (is_kept) ++next_row_;
  return is_kept;
}

}  // namespace ree
