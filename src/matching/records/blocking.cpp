// A record scans the posting lists of its keys, rarest first, up to a fixed budget. Of a list that
// exceeds the budget it scans only a window around its own position, where records have the same
// first field. The best candidates are then rescored on all shared keys.
#include "matching/records/blocking.h"

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <cmath>
#include <functional>
#include <optional>
#include <ranges>
#include <utility>

#include "matching/parameters.h"
#include "matching/records/model_numbers.h"
#include "ree/matching/text.h"

namespace ree::match {
namespace {

using KeyLists = BucketedLists<std::uint32_t>;

constexpr const auto& kBlocking = kMatching.blocking;

// The keys of one record in a direct-mapped table, so that intersecting them with those of another
// record needs no branch. If two keys collide, the sorted lists are merged instead.
class ProbeKeys {
 public:
  struct Slot {
    std::uint32_t key = 0;
    float weight = 0;
  };
  using Slots = std::array<Slot, 2048>;

  // `slots` must be empty, and is empty again after the destructor.
  ProbeKeys(std::span<const std::uint32_t> keys, const std::vector<float>& weights, Slots& slots)
      : keys_(keys), weights_(weights), slots_(slots) {
    for (const std::uint32_t key : keys) {
      has_collision_ |= get_slot(key).weight > 0;
      get_slot(key) = {key, weights[key]};
      total_weight_ += weights[key];
    }
  }
  ProbeKeys(const ProbeKeys&) = delete;
  ProbeKeys& operator=(const ProbeKeys&) = delete;
  ~ProbeKeys() {
    for (const std::uint32_t key : keys_) get_slot(key) = {};
  }

  [[nodiscard]] float get_total_weight() const { return total_weight_; }
  [[nodiscard]] float sum_shared_weights(std::span<const std::uint32_t> other_keys) const {
    float sum = 0;
    if (!has_collision_) {
      for (const std::uint32_t key : other_keys) {
        const Slot slot = get_slot(key);
        sum += std::bit_cast<float>(std::bit_cast<std::uint32_t>(slot.weight) &
                                    -std::uint32_t(slot.key == key));
      }
      return sum;
    }
    auto at = keys_.begin();
    for (const std::uint32_t key : other_keys) {
      while (at != keys_.end() && *at < key) ++at;
      if (at != keys_.end() && *at == key) sum += weights_[key];
    }
    return sum;
  }

 private:
  [[nodiscard]] Slot& get_slot(std::uint32_t key) const { return slots_[key % slots_.size()]; }

  std::span<const std::uint32_t> keys_;
  const std::vector<float>& weights_;
  Slots& slots_;
  float total_weight_ = 0;
  bool has_collision_ = false;
};

Side get_opposite_side(Side side) { return side == Side::kLeft ? Side::kRight : Side::kLeft; }

// A positive score above a record index, which orders candidates by score and then by index.
using RankedRecord = std::uint64_t;
RankedRecord rank_record(float score, std::uint32_t record) {
  return pack_codes(std::bit_cast<std::uint32_t>(score), record);
}
float get_ranked_score(RankedRecord entry) {
  return std::bit_cast<float>(std::uint32_t(entry >> 32U));
}

class NeighborSearch {
 public:
  NeighborSearch(const KeyIndex& index, Side side, const std::vector<float>& weights, Job& job)
      : probe_keys_(index.keys(side)),
        target_keys_(index.keys(get_opposite_side(side))),
        postings_(index.postings(get_opposite_side(side))),
        weights_(weights),
        budget_(std::clamp(kBlocking.total_postings / (probe_keys_.size() + 1),
                           kBlocking.min_postings, kBlocking.max_postings)),
        min_share_(
            probe_keys_.size() > kBlocking.max_unfiltered_records ? kBlocking.min_weight_share : 0),
        scratch_(job.thread_count()) {}

  // Calls add(other) for each neighbor of `record`.
  void find_neighbors(std::uint32_t record, auto add) {
    Scratch& scratch = scratch_[Job::worker_index()];
    scan_postings(record, scratch);
    Shortlist shortlist = select_shortlist(scratch.ranked);
    const bool has_runner_up = shortlist.size() > kBlocking.neighbor_count;
    const RankedRecord last_neighbor = has_runner_up ? shortlist[kBlocking.neighbor_count - 1] : 0;
    if (min_share_ > 0) {
      // A candidate far behind on the rare keys does not catch up on the frequent ones.
      while (shortlist.size() > 2 * kBlocking.min_neighbor_count &&
             get_ranked_score(shortlist.back()) <
                 kBlocking.min_shortlist_ratio * get_ranked_score(shortlist[0]))
        shortlist.pop_back();
    }
    for (const RankedRecord entry : shortlist)
      __builtin_prefetch(target_keys_[std::uint32_t(entry)].data());
    const std::span<const std::uint32_t> keys = probe_keys_[record];
    const ProbeKeys probe(keys, weights_, scratch.slots);
    const auto get_norm = [&](std::uint32_t other) {
      return std::sqrt(float(target_keys_[other].size() + 2));
    };
    for (RankedRecord& entry : shortlist) {
      const auto other = std::uint32_t(entry);
      entry = rank_record(probe.sum_shared_weights(target_keys_[other]) / get_norm(other), other);
    }
    std::ranges::sort(shortlist, std::greater());
    const float min_weight = min_share_ * probe.get_total_weight();
    std::size_t count = 0;
    for (const RankedRecord entry :
         std::span(shortlist).first(std::min(shortlist.size(), kBlocking.neighbor_count))) {
      const auto other = std::uint32_t(entry);
      if (count >= kBlocking.min_neighbor_count &&
          get_ranked_score(entry) * get_norm(other) < min_weight)
        return;
      add(other);
      ++count;
    }
    if (!has_runner_up) return;
    if (const auto bridge = pick_bridge(record, last_neighbor, scratch.ranked)) add(*bridge);
  }

 private:
  using Shortlist = boost::container::static_vector<RankedRecord, kBlocking.shortlist_size>;
  struct alignas(64) Scratch {
    std::vector<float> sums;  // by target record; 0 between probes
    std::vector<std::uint32_t> touched;
    std::vector<RankedRecord> ranked;
    ProbeKeys::Slots slots{};
  };

  // Returns the best entries in descending order.
  static Shortlist select_shortlist(std::span<const RankedRecord> ranked) {
    std::array<RankedRecord, kBlocking.shortlist_size> best;
    best.fill(rank_record(0, UINT32_MAX));
    for (const RankedRecord entry : ranked) {
      if (entry <= best.back()) continue;
      std::size_t at = best.size() - 1;
      for (; at > 0 && best[at - 1] < entry; --at) best[at] = best[at - 1];
      best[at] = entry;
    }
    return {best.begin(), std::ranges::find(best, rank_record(0, UINT32_MAX))};
  }

  // In a large cluster, the nearest-neighbor graph can split into one component per spelling. One
  // more edge, chosen by hash among the good candidates, connects them.
  static std::optional<std::uint32_t> pick_bridge(std::uint32_t record, RankedRecord last_neighbor,
                                                  std::span<const RankedRecord> ranked) {
    const RankedRecord min_entry = rank_record(get_ranked_score(last_neighbor) / 2, 0);
    std::optional<std::uint32_t> picked;
    std::uint64_t min_hash = UINT64_MAX;
    for (const RankedRecord entry : ranked) {
      const bool is_eligible = entry - min_entry < last_neighbor - min_entry;
      const std::uint64_t hash =
          mix_bits(pack_codes(record, std::uint32_t(entry))) | (is_eligible ? 0 : UINT64_MAX);
      if (hash >= min_hash) continue;
      min_hash = hash;
      picked = std::uint32_t(entry);
    }
    return picked;
  }

  // Fills in scratch.ranked, in which each repetition of a record has the score 0.
  void scan_postings(std::uint32_t record, Scratch& scratch) const {
    scratch.sums.resize(target_keys_.size());
    const std::size_t position = std::size_t{record} * target_keys_.size() / probe_keys_.size();
    if (record + 1 < probe_keys_.size()) {
      for (const std::uint32_t key : probe_keys_[record + 1]) {
        __builtin_prefetch(postings_[key].data());
        __builtin_prefetch(&weights_[key]);
      }
    }
    float* const sums = scratch.sums.data();
    boost::container::small_vector<std::pair<std::span<const std::uint32_t>, float>, 32> lists;
    std::size_t scanned_count = 0;
    std::size_t windows = 0;
    for (const std::uint32_t key : probe_keys_[record]) {
      auto postings = postings_[key];
      if (postings.size() > kBlocking.window_size && scanned_count + postings.size() > budget_) {
        if (++windows > kBlocking.max_windows) break;
        const std::size_t at =
            std::lower_bound(postings.begin(), postings.end(), position) - postings.begin();
        const std::size_t first =
            std::max(at, kBlocking.window_size / 2) - kBlocking.window_size / 2;
        postings = postings.subspan(std::min(first, postings.size() - kBlocking.window_size),
                                    kBlocking.window_size);
      }
      scanned_count += postings.size();
      lists.emplace_back(postings, weights_[key]);
      for (const std::uint32_t other : postings) __builtin_prefetch(sums + other);
    }
    // Descending indexes within a list keep ties out of the shortlist's insertion loop.
    scratch.touched.resize(std::max(scratch.touched.size(), scanned_count));
    std::uint32_t* touched = scratch.touched.data();
    for (const auto& [postings, weight] : lists) {
      for (const std::uint32_t other : postings | std::views::reverse) {
        *touched++ = other;
        sums[other] += weight;
      }
    }
    if (&probe_keys_ == &target_keys_) sums[record] = 0;
    scratch.ranked.resize(scanned_count);
    for (std::size_t i = 0; i < scanned_count; ++i) {
      const std::uint32_t other = scratch.touched[i];
      scratch.ranked[i] = rank_record(std::exchange(sums[other], 0), other);
    }
  }

  const KeyLists& probe_keys_;
  const KeyLists& target_keys_;
  const KeyLists& postings_;
  const std::vector<float>& weights_;
  std::size_t budget_;
  float min_share_;  // of a record's weight that a further neighbor must share
  std::vector<Scratch> scratch_;
};

// The keys are in no particular order, and may repeat.
void append_blocking_keys(const Records& records, std::size_t record, Side side,
                          const Comparisons& comparisons, std::vector<std::uint32_t>& keys) {
  const auto column = side == Side::kLeft ? &Comparison::left : &Comparison::right;
  const auto get_value = [&](const Comparison& comparison) {
    return records.at(record, comparison.*column);
  };
  std::size_t tokens = 0;
  std::uint32_t previous = 0;
  for (const Comparison& comparison : comparisons) {
    const TokenizedValue field = get_value(comparison);
    if (field.tokens.empty()) continue;
    if (comparison.kind == Comparison::Kind::kCodes) {
      for_each_code(field, [&](std::string_view code) { keys.push_back(hash_text(code)); });
      continue;
    }
    if (comparison.is_auxiliary()) continue;
    std::uint32_t value = field.hash;
    keys.push_back(value);
    if (const auto found = comparison.synonyms.find(value);
        side == Side::kLeft && found != comparison.synonyms.end()) {
      keys.push_back(value = found->second);
    }
    if (previous != 0) keys.push_back(mix_bits(std::uint64_t{previous} + value));
    previous = value;
    if (comparison.kind == Comparison::Kind::kAmounts) continue;
    for (const Token& token : field.tokens) {
      if (token.hash != field.hash) keys.push_back(token.hash);
    }
    tokens += field.tokens.size();
  }
  for (std::size_t c = 0;
       c < comparisons.size() && tokens <= kMatching.blocking.max_short_record_tokens; ++c) {
    const std::string_view text =
        get_value(comparisons[c]).text.substr(0, kMatching.blocking.max_trigram_bytes);
    for (std::size_t at = 0; at + 3 <= text.size(); ++at) {
      keys.push_back(hash_text(text.substr(at, 3)) + 1);
    }
  }
  if (find_model_numbers(comparisons)) {
    for (const std::uint32_t hash : hash_model_numbers(records, record, comparisons, column)) {
      for (std::uint32_t salt = 1; salt <= kMatching.blocking.model_number_key_count; ++salt)
        keys.push_back(mix_bits(pack_codes(salt, hash)));
    }
  }
}

// An entry is pack_codes(key, record). Returns the distinct entries of all records in ascending
// order, in parts that share no key. Right records are numbered after the left ones.
std::vector<std::vector<std::uint64_t>> partition_key_entries(const RecordPairs& records,
                                                              const Comparisons& comparisons,
                                                              Job& job) {
  constexpr unsigned kPartBits = 8;
  constexpr std::size_t kRecordsPerChunk = 4096;
  constexpr std::size_t kRecordsPerPrefetch = 16;
  const std::size_t lefts = records.left.size();
  const std::size_t total = lefts + (records.same_table() ? 0 : records.right.size());
  std::vector<BucketedLists<std::uint64_t>> chunks((total + kRecordsPerChunk - 1) /
                                                   kRecordsPerChunk);
  parallel_for_chunks(total, kRecordsPerChunk, job, [&](std::size_t begin, std::size_t end) {
    std::vector<std::uint64_t> entries;
    std::vector<std::uint32_t> keys;
    Links upcoming;
    for (std::size_t i = begin; i < end; ++i) {
      const Records& side = i < lefts ? records.left : records.right;
      const std::size_t record = i < lefts ? i : i - lefts;
      if (i % kRecordsPerPrefetch == 0) {
        job.check_interrupts();
        upcoming.clear();
        for (std::uint32_t next = record;
             next < std::min(side.size(), record + kRecordsPerPrefetch); ++next)
          upcoming.push_back({next, next});
        side.prefetch(upcoming, &Link::left);
      }
      keys.clear();
      append_blocking_keys(side, record, i < lefts ? Side::kLeft : Side::kRight, comparisons, keys);
      for (const std::uint32_t key : keys) entries.push_back(pack_codes(key, i));
    }
    chunks[begin / kRecordsPerChunk] = {1U << kPartBits, job, [&](auto add) {
                                          for (const std::uint64_t entry : entries)
                                            add(entry >> (64 - kPartBits), entry);
                                        }};
  });
  std::vector<std::vector<std::uint64_t>> parts(1U << kPartBits);
  job.parallel_for(parts.size(), [&](std::size_t p) {
    std::vector<std::uint64_t>& part = parts[p];
    std::size_t size = 0;
    for (const auto& chunk : chunks) size += chunk[p].size();
    part.reserve(size);
    for (const auto& chunk : chunks) part.append_range(chunk[p]);
    radix_sort(std::span(part), job, [shift = std::bit_width(total)](std::uint64_t entry) {
      return entry >> 32U << shift | static_cast<std::uint32_t>(entry);
    });
    part.erase(std::unique(part.begin(), part.end()), part.end());
  });
  return parts;
}

}  // namespace

std::vector<std::uint32_t> get_blocking_keys(const Records& records, std::size_t record, Side side,
                                             const Comparisons& comparisons) {
  std::vector<std::uint32_t> keys;
  append_blocking_keys(records, record, side, comparisons, keys);
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

KeyIndex::KeyIndex(const RecordPairs& records, const Comparisons& comparisons, Job& job) {
  const std::size_t lefts = records.left.size();
  const std::size_t total = lefts + (records.same_table() ? 0 : records.right.size());
  const auto parts = partition_key_entries(records, comparisons, job);
  using Run = std::span<const std::uint64_t>;
  const auto runs = parallel_collect<Run>(parts.size(), job, [&](std::size_t p, auto& out) {
    const Run part = parts[p];
    for (std::size_t first = 0, last = 0; first < part.size(); first = last) {
      while (last < part.size() && part[last] >> 32U == part[first] >> 32U) ++last;
      const bool both_sides = static_cast<std::uint32_t>(part[first]) < lefts &&
                              static_cast<std::uint32_t>(part[last - 1]) >= lefts;
      if (records.same_table() ? last - first > 1 : both_sides) {
        out.push_back(part.subspan(first, last - first));
      }
    }
  });
  const BucketedLists<Run> by_size(total + 1, job, [&](auto add) {
    for (const Run run : runs) add(run.size(), run);
  });
  const std::span<const Run> ordered = by_size.items();
  for (const Run run : ordered) hashes_.push_back(run[0] >> 32U);

  keys_.resize(records.same_table() ? 1 : 2);
  postings_.resize(keys_.size());
  job.parallel_for(2 * keys_.size(), [&](std::size_t task) {
    const std::size_t first = task < 2 ? 0 : lefts;
    const std::size_t count = task < 2 ? lefts : total - lefts;
    const bool by_record = task % 2 == 0;
    (by_record ? keys_ : postings_)[task / 2] =
        KeyLists(by_record ? count : size(), job, [&](auto add) {
          constexpr std::size_t kPrefetchDistance = 16;
          for (std::uint32_t key = 0; key < size(); ++key) {
            if (key + kPrefetchDistance < size())
              __builtin_prefetch(ordered[key + kPrefetchDistance].data());
            for (const std::uint64_t entry : ordered[key]) {
              const std::size_t record = static_cast<std::uint32_t>(entry) - first;
              if (record < count) by_record ? add(record, key) : add(key, record);
            }
          }
        });
  });
}

Links KeyIndex::find_candidates(Job& job) const {
  const auto records = static_cast<float>(keys(Side::kLeft).size() + keys(Side::kRight).size());
  std::vector<float> weights(size());
  for (std::size_t key = 0; key < size(); ++key) {
    const std::size_t count =
        postings(Side::kLeft)[key].size() + postings(Side::kRight)[key].size();
    weights[key] = std::log(1 + records / static_cast<float>(count));
  }
  const bool same_table = keys_.size() == 1;
  Links links;
  for (const Side side : {Side::kLeft, Side::kRight}) {
    if (same_table && side == Side::kRight) break;
    NeighborSearch search(*this, side, weights, job);
    const Links found =
        parallel_collect<Link>(keys(side).size(), job, [&](std::uint32_t i, auto& out) {
          search.find_neighbors(i, [&](std::uint32_t j) {
            out.push_back((same_table ? i < j : side == Side::kLeft) ? Link{i, j} : Link{j, i});
          });
        });
    links.insert(links.end(), found.begin(), found.end());
  }
  sort_links(links, job);
  return links;
}

}  // namespace ree::match
