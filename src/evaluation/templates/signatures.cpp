#include "ree/evaluation/templates/signatures.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "ree/common/assert.h"
#include "ree/common/loops.h"
#include "ree/common/vector_clones.h"

namespace ree {
namespace {

using Bytes = std::int8_t __attribute__((vector_size(kLanes)));

constexpr std::int8_t kNullByte = 0;
constexpr std::int8_t kModeByte = 1;

constexpr std::size_t kChunkRows = 63;  // the margin, a signed byte, holds twice as many
constexpr std::size_t kRowsPerCheck = 2048 * kChunkRows;
constexpr std::size_t kPrefetchRows = 32;
constexpr std::size_t kEncodedRows = 1024;  // transposed at a time, within the L1 cache
constexpr std::size_t kSmallGroupRows = 8;  // the maximum average size for the branch-free loop

constexpr std::uint8_t encode_byte(std::uint32_t code, Value mode, std::uint64_t hash) {
  const std::uint64_t non_null = code == mode ? kModeByte : 2 + hash % 254;
  return static_cast<std::uint8_t>(code == kNull ? kNullByte : non_null);
}

// The state of the majority vote in each lane. A vector comparison yields -1 where it is true, so
// subtracting it increments a count.
struct VoteState {
  Bytes candidate{};
  Bytes margin{};
  Bytes non_null_rows{};
  Bytes differing_pairs{};
  Bytes mode_rows{};

  [[gnu::always_inline]] void add_row(const Lanes<std::uint8_t>& signature) {
    Bytes row;
    std::memcpy(&row, &signature, kLanes);
    const Bytes present = row != kNullByte;
    const Bytes differs = present & ~(candidate == row) & ~(margin == 0);
    candidate = margin == 0 ? row : candidate;
    margin = margin - present + differs + differs;
    non_null_rows -= present;
    differing_pairs -= differs;
    mode_rows -= row == kModeByte;
  }

  [[gnu::always_inline]] void add_rows(const Lanes<std::uint8_t>* table, const Row* rows,
                                       std::size_t count, const Row* last) {
    non_null_rows = differing_pairs = mode_rows = Bytes{};
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(&table[*std::min(rows + i + kPrefetchRows, last)]);
      add_row(table[rows[i]]);
    }
    // Clamping the margin can only lower the count of differing pairs, so the bound stays valid.
    margin = margin > std::int8_t{kChunkRows} ? Bytes{} + std::int8_t{kChunkRows} : margin;
  }
};

template <class Count>
[[gnu::always_inline]] inline void add_lanes(Lanes<Count>& sums, const Bytes& bytes) {
  Lanes<std::uint8_t> lanes;
  std::memcpy(&lanes, &bytes, kLanes);
#pragma omp simd
  for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += lanes[lane];
}

[[gnu::always_inline]] inline MajorityVote run_vote(const Lanes<std::uint8_t>* table,
                                                    std::span<const Row> rows, const Row* last) {
  MajorityVote vote{};
  VoteState state;
  for (std::size_t begin = 0; begin < rows.size(); begin += kChunkRows) {
    state.add_rows(table, rows.data() + begin, std::min(kChunkRows, rows.size() - begin), last);
    add_lanes(vote.non_null_rows, state.non_null_rows);
    add_lanes(vote.differing_pairs, state.differing_pairs);
    add_lanes(vote.mode_rows, state.mode_rows);
  }
  return vote;
}

template <class Count>
[[gnu::always_inline]] inline void store_slack(const Lanes<Count>& non_null_rows,
                                               const Lanes<Count>& differing_pairs,
                                               const Lanes<float>& max_error_rates,
                                               Lanes<float>& slack) {
#pragma omp simd
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const auto k = static_cast<float>(static_cast<std::int32_t>(non_null_rows[lane]));
    const auto d = static_cast<float>(static_cast<std::int32_t>(differing_pairs[lane]));
    slack[lane] = max_error_rates[lane] * k * (k - 1) - 2 * d * (k - d);
  }
}

REE_VECTOR_CLONES MajorityVote count_chunk_votes(const Lanes<std::uint8_t>* table,
                                                 std::span<const Row> rows) {
  return run_vote(table, rows, &rows.back());
}

// The ends of small groups cause branch mispredictions, so one branch-free loop runs over all rows.
// It resets the vote where `continues` is 0, and stores the running result after every row.
REE_VECTOR_CLONES void compute_small_group_slack(const Lanes<std::uint8_t>* table, const Pli& pli,
                                                 std::span<const Group> groups,
                                                 std::span<const Row> rows,
                                                 const std::int8_t* continues,
                                                 const Lanes<float>& max_error_rates,
                                                 Lanes<float>* slack) {
  std::array<std::array<Lanes<std::uint8_t>, 2>, kSmallGroupRows * kGroupsPerChunk> results;
  const Row* const last = pli.last_row();
  VoteState state;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    __builtin_prefetch(&table[*std::min(rows.data() + i + kPrefetchRows, last)]);
    const Bytes keep = Bytes{} + continues[i];
    state.margin &= keep;
    state.non_null_rows &= keep;
    state.differing_pairs &= keep;
    state.mode_rows &= keep;
    state.add_row(table[rows[i]]);
    std::memcpy(results[i].data(), &state.non_null_rows, kLanes);
    std::memcpy(results[i].data() + 1, &state.differing_pairs, kLanes);
  }
  for (const Group group : groups) {
    const auto& [non_null_rows, differing_pairs] =
        results[group.begin + group.size - 1 - groups[0].begin];
    store_slack(non_null_rows, differing_pairs, max_error_rates, *slack++);
  }
}

REE_VECTOR_CLONES void compute_group_slack(const Lanes<std::uint8_t>* table, const Pli& pli,
                                           std::span<const Group> groups,
                                           const Lanes<float>& max_error_rates,
                                           Lanes<float>* slack) {
  const Row* const last = pli.last_row();
  for (const Group group : groups) {
    const MajorityVote vote = run_vote(table, pli.rows(group), last);
    store_slack(vote.non_null_rows, vote.differing_pairs, max_error_rates, *slack++);
  }
}

// At most INT8_MAX pairs, since the lanes count in bytes.
REE_VECTOR_CLONES void compare_chunk(const Lanes<std::uint8_t>* table,
                                     std::span<const std::pair<Row, Row>> pairs,
                                     PairSampleCounts::Block& counts) {
  Bytes non_null{};
  Bytes agreeing{};
  Bytes on_majority{};
  for (const auto& [left, right] : pairs) {
    Bytes a;
    Bytes b;
    std::memcpy(&a, &table[left], kLanes);
    std::memcpy(&b, &table[right], kLanes);
    const Bytes present = ~((a == kNullByte) | (b == kNullByte));
    const Bytes equal = present & (a == b);
    non_null -= present;
    agreeing -= equal;
    on_majority -= equal & (a == kModeByte);
  }
  add_lanes(counts.non_null, non_null);
  add_lanes(counts.agreeing, agreeing);
  add_lanes(counts.on_majority, on_majority);
}

REE_VECTOR_CLONES void add_blocks(std::span<PairSampleCounts::Block> sums,
                                  const PairSampleCounts::Block* terms) {
  for (std::size_t i = 0; i < sums.size(); ++i) {
#pragma omp simd
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      sums[i].non_null[lane] += terms[i].non_null[lane];
      sums[i].agreeing[lane] += terms[i].agreeing[lane];
      sums[i].on_majority[lane] += terms[i].on_majority[lane];
    }
  }
}

}  // namespace

SignatureLanes::SignatureLanes(const PredicateSpace& space)
    : lanes_(space.attributes.size(), SIZE_MAX) {
  // In reverse, so that the pair shape, whose passes cost most, occupies the fewest blocks.
  for (const Shape& shape : std::views::reverse(space.shapes)) {
    for (const Consequence& consequence : shape.consequences) {
      if (!consequence.attribute || lanes_[*consequence.attribute] != SIZE_MAX) continue;
      lanes_[*consequence.attribute] = attributes_.size();
      attributes_.push_back(*consequence.attribute);
    }
  }
}

void PairSampleCounts::reset(const SignatureLanes& lanes) {
  rows = pairs = 0;
  blocks.assign(lanes.get_block_count(), {});
}

void PairSampleCounts::add(const PairSampleCounts& other) {
  rows += other.rows;
  pairs += other.pairs;
  if (other.pairs > 0) add_blocks(blocks, other.blocks.data());
}

// encode(attribute, begin, bytes) fills `bytes` for the rows from `begin` on.
template <class Encode>
Signatures::Signatures(const SignatureLanes& lanes, std::size_t row_count, Job& job, Encode encode)
    : blocks_(lanes.get_block_count()) {
  for (auto& block : blocks_) block.resize(row_count);
  parallel_for_chunks(row_count, kEncodedRows, job, [&](std::size_t begin, std::size_t end) {
    const std::size_t count = end - begin;
    for (auto& block : blocks_) std::fill_n(&block[begin], count, Signature{});
    std::array<std::uint8_t, kEncodedRows> bytes;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      encode(lanes.get_attribute(lane), begin, std::span(bytes.data(), count));
      Signature* const out = &blocks_[lane / kLanes][begin];
      for (std::size_t i = 0; i < count; ++i) out[i][lane % kLanes] = bytes[i];
    }
  });
}

Signatures Signatures::from_codes(const PredicateSpace& space, const SignatureLanes& lanes,
                                  std::span<const EncodedColumnView> codes, std::size_t row_count,
                                  Job& job) {
  const auto encode = [&](AttributeId id, std::size_t begin, std::span<std::uint8_t> bytes) {
    codes[id].visit([=, mode = space.attributes[id].mode](const auto* column) {
      for (std::size_t i = 0; i < bytes.size(); ++i)
        bytes[i] = encode_byte(column[begin + i], mode, column[begin + i]);
    });
  };
  return {lanes, row_count, job, encode};
}

Signatures Signatures::from_values(const PredicateSpace& space, const SignatureLanes& lanes,
                                   std::span<const Row> rows, Job& job) {
  const auto encode = [&](AttributeId id, std::size_t begin, std::span<std::uint8_t> bytes) {
    const Attribute& attribute = space.attributes[id];
    const Value majority = attribute.get_majority_value();
    std::array<std::uint32_t, kEncodedRows> codes;
    attribute.codes.gather(rows.subspan(begin, bytes.size()), codes.data());
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = encode_byte(codes[i], majority, attribute.get_hash(Value(codes[i])));
  };
  return {lanes, rows.size(), job, encode};
}

void Signatures::compare_pairs(std::span<const std::pair<Row, Row>> pairs,
                               PairSampleCounts& counts) const {
  counts.pairs += static_cast<std::uint32_t>(pairs.size());
  for (std::size_t begin = 0; begin < pairs.size(); begin += INT8_MAX) {
    const auto chunk = pairs.subspan(begin, std::min<std::size_t>(INT8_MAX, pairs.size() - begin));
    for (std::size_t block = 0; block < blocks_.size(); ++block)
      compare_chunk(blocks_[block].data(), chunk, counts.blocks[block]);
  }
}

MajorityVote Signatures::count_votes(std::size_t block, std::span<const Row> rows,
                                     const Job& job) const {
  MajorityVote sum =
      count_chunk_votes(blocks_[block].data(), rows.first(std::min(kRowsPerCheck, rows.size())));
  for (std::size_t begin = kRowsPerCheck; begin < rows.size(); begin += kRowsPerCheck) {
    job.check_interrupts();
    const MajorityVote part = count_chunk_votes(
        blocks_[block].data(), rows.subspan(begin, std::min(kRowsPerCheck, rows.size() - begin)));
    for (const auto count :
         {&MajorityVote::non_null_rows, &MajorityVote::differing_pairs, &MajorityVote::mode_rows}) {
      std::ranges::transform(sum.*count, part.*count, (sum.*count).begin(), std::plus());
    }
  }
  return sum;
}

void Signatures::compute_slack(std::size_t block, const Pli& pli, std::span<const Group> groups,
                               const Lanes<float>& max_error_rates, std::span<Lanes<float>> slack,
                               const Job& job) const {
  REE_ASSERT(groups.size() <= kGroupsPerChunk);
  const Group range = get_group_range(groups);
  std::array<std::int8_t, kSmallGroupRows * kGroupsPerChunk> continues;
  bool is_small = range.size <= continues.size();
  if (is_small) {
    std::fill_n(continues.begin(), range.size, -1);
    std::uint32_t rows = 0;
    std::uint32_t sizes = 0;
    for (const Group group : groups) {
      continues[group.begin - range.begin] = 0;
      rows += group.size;
      sizes |= group.size;
    }
    is_small = rows == range.size && sizes <= INT8_MAX;
  }
  if (is_small) {
    compute_small_group_slack(blocks_[block].data(), pli, groups, pli.rows(range), continues.data(),
                              max_error_rates, slack.data());
  } else if (std::ranges::max(groups, {}, &Group::size).size <= kRowsPerCheck) {
    compute_group_slack(blocks_[block].data(), pli, groups, max_error_rates, slack.data());
  } else {
    for (std::size_t g = 0; g < groups.size(); ++g) {
      const MajorityVote vote = count_votes(block, pli.rows(groups[g]), job);
      store_slack(vote.non_null_rows, vote.differing_pairs, max_error_rates, slack[g]);
    }
  }
}

}  // namespace ree
