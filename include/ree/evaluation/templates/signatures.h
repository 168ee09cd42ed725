// Row signatures: one byte per row and consequence attribute, laid out so that one vector
// instruction compares two rows on 32 attributes.
//
// A byte is 0 for NULL, 1 for the attribute's mode, and a hash for any other value. Different bytes
// imply different values. The exact counter uses signatures to bound a rule's confidence, and
// pruning uses them to compare sampled pairs of rows.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "ree/common/job.h"
#include "ree/evaluation/templates/predicate_space.h"
#include "ree/storage/pli.h"

namespace ree {

// The number of attributes in a block. Lane i is element i % kLanes of block i / kLanes.
inline constexpr std::size_t kLanes = 32;
// The maximum number of groups in one call of Signatures::compute_slack.
inline constexpr std::size_t kGroupsPerChunk = 32;

template <class T>
struct alignas(32) Lanes : std::array<T, kLanes> {};

// Assigns a lane to each attribute that occurs in a consequence.
class SignatureLanes {
 public:
  explicit SignatureLanes(const PredicateSpace& space);

  [[nodiscard]] std::size_t size() const { return attributes_.size(); }
  [[nodiscard]] std::size_t get_block_count() const { return (size() + kLanes - 1) / kLanes; }
  [[nodiscard]] std::size_t get_lane(AttributeId attribute) const { return lanes_[attribute]; }
  [[nodiscard]] AttributeId get_attribute(std::size_t lane) const { return attributes_[lane]; }

 private:
  std::vector<std::size_t> lanes_;
  std::vector<AttributeId> attributes_;
};

// The result of the Boyer-Moore majority vote over a group of rows. If k values contain d disjoint
// pairs that differ, at most k - d values are equal and at least 2d(k - d) ordered pairs disagree.
// This bound is nearly tight for a rule that is nearly valid.
struct MajorityVote {
  Lanes<std::uint32_t> non_null_rows;    // k
  Lanes<std::uint32_t> differing_pairs;  // d
  Lanes<std::uint32_t> mode_rows;
};

// Agreement counts, per lane, of fewer than 65,536 sampled pairs of rows.
struct PairSampleCounts {
  struct Block {
    Lanes<std::uint16_t> non_null;
    Lanes<std::uint16_t> agreeing;
    Lanes<std::uint16_t> on_majority;
  };

  std::uint32_t rows = 0;  // sampled rows whose group has, or may have, another row
  std::uint32_t pairs = 0;
  std::vector<Block> blocks;

  void reset(const SignatureLanes& lanes);
  void add(const PairSampleCounts& other);
  // Returns the pairs in which neither value is NULL.
  [[nodiscard]] std::uint32_t get_non_null(std::size_t lane) const {
    return blocks[lane / kLanes].non_null[lane % kLanes];
  }
  [[nodiscard]] std::uint32_t get_agreeing(std::size_t lane) const {
    return blocks[lane / kLanes].agreeing[lane % kLanes];
  }
  // Returns the pairs that agree on Attribute::get_majority_value().
  [[nodiscard]] std::uint32_t get_on_majority(std::size_t lane) const {
    return blocks[lane / kLanes].on_majority[lane % kLanes];
  }
};

class Signatures {
 public:
  // Hashes the dictionary `codes`, which are indexed by attribute. Collisions depend on the scan
  // order, so the result is suitable only for bounds.
  static Signatures from_codes(const PredicateSpace& space, const SignatureLanes& lanes,
                               std::span<const EncodedColumnView> codes, std::size_t row_count,
                               Job& job);
  // Hashes the values of the table's `rows`, so estimates do not depend on the scan order. The mode
  // gets its reserved byte only if it is a majority. Signature i belongs to rows[i].
  static Signatures from_values(const PredicateSpace& space, const SignatureLanes& lanes,
                                std::span<const Row> rows, Job& job);

  [[nodiscard]] MajorityVote count_votes(std::size_t block, std::span<const Row> rows,
                                         const Job& job) const;

  // Sets slack[g] to an upper bound, for the consequence that two rows of groups[g] agree, on
  // support - (1 - max_error_rates) * (support + violations). A valid rule's slack is not negative.
  void compute_slack(std::size_t block, const Pli& pli, std::span<const Group> groups,
                     const Lanes<float>& max_error_rates, std::span<Lanes<float>> slack,
                     const Job& job) const;

  // Adds `pairs` to `counts`.
  void compare_pairs(std::span<const std::pair<Row, Row>> pairs, PairSampleCounts& counts) const;

 private:
  using Signature = Lanes<std::uint8_t>;

  template <class Encode>
  Signatures(const SignatureLanes& lanes, std::size_t row_count, Job& job, Encode encode);

  // Indexed by block and row.
  std::vector<std::vector<Signature, boost::noinit_adaptor<std::allocator<Signature>>>> blocks_;
};

}  // namespace ree
