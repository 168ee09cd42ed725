// Samples the pairs of rows that satisfy a precondition, and compares them on all consequences at
// once. All pruning is based on these counts.
//
// Each sampled row is paired with its predecessor in its group, in the order of the sampling keys,
// so the fraction of agreeing pairs estimates a rule's agreement by rows. The counts depend neither
// on the scan order nor on the number of threads.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "discovery/problem.h"
#include "ree/evaluation/templates/signatures.h"
#include "ree/sampling/samplers.h"

namespace ree {

class PairSampler {
 public:
  struct TemplateCounts {
    float weight = 0;           // the fraction of the table that one sampled row represents
    float unseen_fraction = 0;  // the largest fraction of the table in a pattern that may be missed
    std::span<const PairSampleCounts> patterns;  // those that may be frequent, in no fixed order
    const PairSampleCounts* total = nullptr;     // with each condition replaced by an equality
  };
  class ColumnSetScanner;

  PairSampler(const Problem& problem, const PredicateSpace& space, Job& job);

  // Returns the number of rows that scan_templates() samples per root attribute.
  static std::size_t get_sample_size(std::size_t table_rows);
  [[nodiscard]] const SignatureLanes& get_lanes() const { return lanes_; }

  // Returns whether every atom of `t` is a condition, an equality or an inequality on an attribute.
  [[nodiscard]] bool can_sample(const Template& t) const;
  // Calls visit(i, counts) for each templates[i], in parallel.
  void scan_templates(std::span<const Template* const> templates,
                      const std::function<void(std::size_t, const TemplateCounts&)>& visit);

  // Copies the table for ColumnSetScanner, which samples after partitioning.
  void load_table();

 private:
  using Attributes = boost::container::static_vector<AttributeId, kMaxAtoms>;

  // Determines the pairs of a template.
  struct Layout {
    Attributes equal;  // the first is the most selective, and the root of the sample
    Attributes differing;
    std::size_t template_index = 0;
  };

  // Rows of the table in the order of their keys. Other Rows here are indexes into `rows`.
  struct Sample {
    std::vector<Row> rows;
    std::vector<EncodedColumnView> codes{};  // by attribute; gathered on demand
    std::optional<Signatures> signatures{};
    float weight = 0;
    float unseen_fraction = 0;
    std::vector<std::uint8_t> is_partial{};  // by row: its root group has rows outside the sample
    bool has_partial_group = false;
  };

  // Partitions a sample by a list of attributes, reusing the prefix of the previous list.
  class Partitioner {
   public:
    Partitioner(PliRefiner& refiner, const Sample& sample)
        : refiner_(refiner), sample_(sample), levels_{Pli::make_single_group(sample.rows.size())} {}

    const Pli& partition(std::span<const AttributeId> attributes);

   private:
    PliRefiner& refiner_;
    const Sample& sample_;
    Attributes attributes_;
    std::array<Pli, kMaxAtoms + 1> levels_;  // by prefix length
  };
  class TemplateScanner;

  // The id space_.attributes.size() denotes constant_attribute_.
  [[nodiscard]] const Attribute& get_attribute(AttributeId id) const;
  [[nodiscard]] Layout get_layout(const Template& t, std::size_t index) const;
  [[nodiscard]] Sample draw_sample(AttributeId root) const;
  // Returns the sample of `root` with the codes for `layouts`. It is valid until release_sample().
  const Sample& acquire_sample(AttributeId root, std::span<const Layout> layouts);
  void release_sample(AttributeId root);

  const Problem& problem_;
  const PredicateSpace& space_;
  Job& job_;
  RowSamplingKeys keys_;
  PliRefiner refiner_;
  SignatureLanes lanes_;
  Attribute constant_attribute_;                 // the root of templates with inequalities only
  std::vector<ConditionCodes> condition_codes_;  // by attribute
  std::vector<std::optional<Sample>> samples_;   // by root attribute
  std::atomic<std::size_t> cached_bytes_ = 0;    // of their signatures
  Sample table_;
};

// Samples the pairs of column sets that differ only in their last attribute, whichever attributes
// have conditions. It partitions the whole table by the shared prefix and then samples groups. Each
// thread needs its own scanner, created after PairSampler::load_table().
class PairSampler::ColumnSetScanner {
 public:
  struct Pairing {
    std::uint32_t pairs = 0;
    std::uint32_t unpaired_rows = 0;  // rows that may have a partner outside the sample
  };

  explicit ColumnSetScanner(PairSampler& sampler)
      : sampler_(sampler), partitioner_(sampler.refiner_, sampler.table_) {}

  void sample_prefix(std::span<const AttributeId> attributes);
  // Returns an upper bound on the fraction of the table that one sampled row represents.
  [[nodiscard]] float get_weight() const { return weight_; }

  // Pairs the sampled rows that agree on the prefix.
  void pair_by_prefix();
  // Pairs the sampled rows that agree on the prefix and on `last`.
  Pairing pair_by_attribute(AttributeId last);
  // Returns the counts of the latest pairing.
  const PairSampleCounts& compare_pairs();

 private:
  PairSampler& sampler_;
  Partitioner partitioner_;

  // Large groups are sampled in chunks. The next three vectors are parallel.
  std::vector<Row> rows_;
  std::vector<std::uint32_t> chunk_begins_;
  std::vector<std::uint8_t> is_partial_;
  float weight_ = 0;

  std::vector<std::uint32_t> codes_;
  std::vector<std::uint32_t> predecessors_;
  // By code: base_ + the index of its latest row. base_ grows, so marks_ needs no clearing.
  std::vector<std::uint32_t> marks_;
  std::uint32_t base_ = 1;
  std::vector<std::pair<Row, Row>> pairs_;
  std::size_t pair_count_ = 0;
  PairSampleCounts counts_;
};

}  // namespace ree
