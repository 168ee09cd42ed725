// Draws the samples of PairSampler. template_scanner.cpp counts templates on them.
#include "discovery/pruning/pair_sampler.h"

#include <algorithm>
#include <cmath>

#include "discovery/pruning/parameters.h"
#include "ree/common/assert.h"
#include "ree/common/loops.h"

namespace ree {
namespace {

constexpr std::size_t kMaxCachedSignatureBytes = std::size_t{32} << 20U;
constexpr std::uint64_t kPairSamplerSalt = 0x70726f6265;

}  // namespace

PairSampler::PairSampler(const Problem& problem, const PredicateSpace& space, Job& job)
    : problem_(problem),
      space_(space),
      job_(job),
      keys_(problem.db.tables[0], job),
      refiner_(job),
      lanes_(space),
      condition_codes_(space.encode_conditions()),
      samples_(space.attributes.size() + 1) {
  condition_codes_.resize(samples_.size());
  if (space.has_inequality())
    constant_attribute_ = Attribute(EncodedColumnView::make_constant(problem.row_count), nullptr);
}

std::size_t PairSampler::get_sample_size(std::size_t table_rows) {
  return std::min(table_rows, std::clamp(table_rows / kPruning.table_rows_per_sampled_row,
                                         kPruning.min_sample_rows, kPruning.max_sample_rows));
}

const Attribute& PairSampler::get_attribute(AttributeId id) const {
  return id < space_.attributes.size() ? space_.attributes[id] : constant_attribute_;
}

// Every row whose root value is not unique has the probability `ratio`. A small group is sampled
// whole, and a larger one in a cluster of at least cluster_rows rows.
PairSampler::Sample PairSampler::draw_sample(AttributeId root) const {
  const Attribute& attribute = get_attribute(root);
  const std::vector<std::uint32_t>& counts = attribute.get_counts();
  std::uint64_t grouped_rows = 0;
  for (const std::uint32_t count : std::span(counts).subspan(1))
    grouped_rows += count > 1 ? count : 0;
  const double ratio = std::min(1.0, static_cast<double>(get_sample_size(problem_.row_count)) /
                                         std::max(static_cast<double>(grouped_rows), 1.0));
  const auto get_ratio_in_group = [&](Value value) {
    return std::clamp(kPruning.cluster_rows / counts[value], ratio, 1.0);
  };

  const std::uint64_t salt = mix_bits(problem_.options.seed + kPairSamplerSalt);
  std::vector<float> row_ratios(counts.size());
  for_each_checked(counts.size(), job_, [&](std::size_t code) {
    const Value value(code);
    if (value != kNull && counts[value] > 1 &&
        to_unit_interval(mix_bits(attribute.get_hash(value) + salt)) * get_ratio_in_group(value) <
            ratio)
      row_ratios[value] = static_cast<float>(get_ratio_in_group(value));
  });
  Sample sample;
  for_each_checked(problem_.row_count, job_, [&](std::size_t row) {
    const float row_ratio = row_ratios[attribute.codes[row]];
    if (row_ratio > 0 && to_unit_interval(keys_.get_key(Row(row), salt)) < row_ratio)
      sample.rows.emplace_back(row);
  });
  keys_.sort_rows(sample.rows, salt, job_);
  sample.rows.resize(
      std::min<std::size_t>(sample.rows.size(), UINT16_MAX));  // see PairSampleCounts

  std::uint64_t cluster_size_sum = 0;
  for (const Row row : sample.rows) {
    const Value value = attribute.codes[row];
    const double ratio_in_group = get_ratio_in_group(value);
    sample.is_partial.push_back(ratio_in_group < 1 ? 1 : 0);
    if (ratio_in_group > ratio)
      cluster_size_sum += static_cast<std::uint64_t>(ratio_in_group * counts[value]);
  }
  sample.has_partial_group = std::ranges::contains(sample.is_partial, 1);
  sample.weight = static_cast<float>(1 / (ratio * static_cast<double>(problem_.row_count)));
  sample.unseen_fraction = kPruning.min_detectable_clusters * sample.weight *
                           static_cast<float>(cluster_size_sum) /
                           static_cast<float>(std::max<std::size_t>(sample.rows.size(), 1));
  return sample;
}

const PairSampler::Sample& PairSampler::acquire_sample(AttributeId root,
                                                       std::span<const Layout> layouts) {
  if (!samples_[root]) samples_[root] = draw_sample(root);
  Sample& sample = *samples_[root];
  if (!sample.signatures) {
    sample.signatures = Signatures::from_values(space_, lanes_, sample.rows, job_);
    cached_bytes_ += sample.rows.size() * lanes_.get_block_count() * kLanes;
  }
  sample.codes.resize(samples_.size());
  for (const Layout& layout : layouts) {
    for (const Attributes* attributes : {&layout.equal, &layout.differing}) {
      for (const AttributeId id : *attributes) {
        if (sample.codes[id].size() == 0)
          sample.codes[id] = get_attribute(id).codes.gather_rows(sample.rows);
      }
    }
  }
  return sample;
}

void PairSampler::release_sample(AttributeId root) {
  Sample& sample = samples_[root].value();
  sample.codes = std::vector<EncodedColumnView>();
  if (cached_bytes_ <= kMaxCachedSignatureBytes) return;
  cached_bytes_ -= sample.rows.size() * lanes_.get_block_count() * kLanes;
  sample.signatures.reset();
}

void PairSampler::load_table() {
  table_.rows = keys_.get_sorted_rows(problem_.options.seed, job_);
  table_.codes = space_.gather_codes(table_.rows, job_);
  table_.signatures = Signatures::from_values(space_, lanes_, table_.rows, job_);
}

const Pli& PairSampler::Partitioner::partition(std::span<const AttributeId> attributes) {
  attributes_.erase(std::ranges::mismatch(attributes_, attributes).in1, attributes_.end());
  for (std::size_t i = attributes_.size(); i < attributes.size(); ++i) {
    // A single row of a partial group may have partners outside the sample.
    refiner_.refine(levels_.at(i), sample_.codes[attributes[i]], sample_.has_partial_group ? 1 : 2,
                    levels_.at(i + 1));
    attributes_.push_back(attributes[i]);
  }
  return levels_.at(attributes.size());
}

void PairSampler::ColumnSetScanner::sample_prefix(std::span<const AttributeId> attributes) {
  REE_ASSERT(sampler_.table_.signatures.has_value());
  const Pli& pli = partitioner_.partition(attributes);
  std::size_t grouped_rows = 0;
  for (const Group group : pli.groups()) grouped_rows += group.size;
  const double ratio = kPruning.filter_sample_rows / static_cast<double>(grouped_rows + 1);
  rows_.clear();
  chunk_begins_.clear();
  is_partial_.clear();
  for (const Group group : pli.groups()) {
    const double offset = to_unit_interval(mix_bits(pli.rows(group)[0] + 1));
    const std::size_t chunk_count = std::max(1U, group.size / kPruning.filter_chunk_rows);
    for (std::size_t chunk = 0; chunk < chunk_count; ++chunk) {
      // Systematic sampling, so that a large group contributes in proportion to its size.
      const double position = offset + ratio * static_cast<double>(chunk);
      if (position - std::floor(position) >= ratio) continue;
      const std::size_t begin = group.size * chunk / chunk_count;
      const std::size_t size = group.size * (chunk + 1) / chunk_count - begin;
      chunk_begins_.insert(chunk_begins_.end(), size, static_cast<std::uint32_t>(rows_.size()));
      is_partial_.insert(is_partial_.end(), size, chunk_count > 1 ? 1 : 0);
      rows_.append_range(pli.rows(group).subspan(begin, size));
    }
  }
  weight_ = static_cast<float>(grouped_rows) / static_cast<float>(sampler_.problem_.row_count) /
            static_cast<float>(std::max<std::size_t>(rows_.size(), 1)) /
            kPruning.filter_undersampling;
  codes_.resize(rows_.size());
  predecessors_.resize(rows_.size());
  pairs_.resize(rows_.size() + 1);
}

void PairSampler::ColumnSetScanner::pair_by_prefix() {
  pair_count_ = 0;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (i > chunk_begins_[i]) pairs_[pair_count_++] = {rows_[i - 1], rows_[i]};
  }
}

PairSampler::ColumnSetScanner::Pairing PairSampler::ColumnSetScanner::pair_by_attribute(
    AttributeId last) {
  const EncodedColumnView& column = sampler_.table_.codes[last];
  const std::size_t size = rows_.size();
  if (marks_.size() < column.limit() || base_ > UINT32_MAX - 2 * size) {
    marks_.assign(std::max(marks_.size(), column.limit()), 0);
    base_ = 1;
  }
  const std::uint32_t base = std::exchange(base_, base_ + size);
  column.gather(rows_, codes_.data());
  for_each_key(codes_.data(), size, sampler_.job_,
               [base, marks = marks_.data(), predecessors = predecessors_.data()](
                   std::size_t i, std::uint32_t code) {
                 predecessors[i] = std::exchange(marks[code], base + i);
               });
  // Branch-free: a pair is written in any case, and kept only if the row has a predecessor.
  std::uint32_t pair_count = 0;
  std::uint32_t unpaired_rows = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const auto non_null = static_cast<std::uint32_t>(codes_[i] != kNull);
    const auto found = static_cast<std::uint32_t>(predecessors_[i] >= base + chunk_begins_[i]);
    pairs_[pair_count] = {rows_[(predecessors_[i] - base) & (0 - found)], rows_[i]};
    pair_count += non_null & found;
    unpaired_rows += non_null & ~found & is_partial_[i];
  }
  pair_count_ = pair_count;
  return {pair_count, unpaired_rows};
}

const PairSampleCounts& PairSampler::ColumnSetScanner::compare_pairs() {
  counts_.reset(sampler_.lanes_);
  sampler_.table_.signatures.value().compare_pairs(std::span(pairs_).first(pair_count_), counts_);
  return counts_;
}

}  // namespace ree
