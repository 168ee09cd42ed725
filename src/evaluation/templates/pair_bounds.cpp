#include "evaluation/templates/pair_bounds.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <mutex>
#include <utility>

#include "evaluation/templates/parameters.h"
#include "ree/common/vector_clones.h"

namespace ree {
namespace {

// Adds slack[i] to sums[slots[cells[i]]] unless that slot is 0. If `cells` is null, all cells are
// 0.
REE_VECTOR_CLONES void add_slack(std::span<const Lanes<float>> slack, const Value* cells,
                                 const std::uint32_t* slots, Lanes<double>* sums) {
  if (cells == nullptr) {
    Lanes<float> sum{};
    for (const Lanes<float>& term : slack) {
#pragma omp simd
      for (std::size_t lane = 0; lane < kLanes; ++lane) sum[lane] += term[lane];
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) sums[slots[0]][lane] += sum[lane];
    return;
  }
  for (std::size_t i = 0; i < slack.size(); ++i) {
    const std::uint32_t slot = slots[cells[i]];
    if (slot == 0) continue;
#pragma omp simd
    for (std::size_t lane = 0; lane < kLanes; ++lane) sums[slot][lane] += slack[i][lane];
  }
}

}  // namespace

PairBounds::PairBounds(CountingContext& context, PairPatterns& patterns)
    : context_(context),
      patterns_(patterns),
      blocks_(context.max_error_rates.size()),
      open_(patterns.get_patterns().size(), 1) {
  open_[0] = 0;
  for (Block& block : blocks_) {
    block.live.resize(open_.size());
    block.unseen_pairs.reserve(open_.size());
    for (const FrequentPattern& slot : patterns.get_patterns())
      block.unseen_pairs.push_back(slot.pairs);
  }
  for (const TemplatePatterns& entry : patterns.get_templates()) open_consequences(entry);
  refute_insignificant();
  for (Block& block : blocks_) refute_too_few_rows(block);
  if (blocks_.empty() || context.rows.count < kCounting.min_rows_to_cache_slack) return;
  apply_cached_bounds();
  close_slots();
}

void PairBounds::open_consequences(const TemplatePatterns& entry) {
  const Candidate& candidate = *entry.task.candidate;
  const Shape& shape = context_.space.shapes[candidate.precondition.shape];
  std::vector<ConsequenceId>& unbounded = unbounded_.emplace_back();
  boost::container::small_vector<LaneSet, 8> lanes(blocks_.size());
  for_each_member(candidate.consequences, [&](ConsequenceId id) {
    const Consequence& consequence = shape.consequences[id];
    if (!consequence.attribute) return;
    if (consequence.kind != Consequence::Kind::kAgree || candidate.report_all || blocks_.empty()) {
      unbounded.push_back(id);
      return;
    }
    const std::size_t lane = context_.lanes.get_lane(*consequence.attribute);
    blocks_[lane / kLanes].consequences.at(lane % kLanes) = id;
    lanes[lane / kLanes] |= LaneSet{1} << (lane % kLanes);
  });
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    std::fill_n(&blocks_[b].live[entry.first_slot], entry.end_slot - entry.first_slot, lanes[b]);
  }
}

void PairBounds::refute_insignificant() {
  for (std::size_t slot = 1; !blocks_.empty() && slot < open_.size(); ++slot) {
    const Template& t = patterns_.get_task(slot).candidate->precondition;
    const FrequentPattern& pattern = patterns_.get_patterns()[slot];
    context_.significance_bounds->for_each_refuted(
        t, pattern.values, pattern.rows, [&](ConsequenceId id, Value) {
          const Consequence& consequence = context_.space.shapes[t.shape].consequences[id];
          if (consequence.kind != Consequence::Kind::kAgree) return;
          const std::size_t lane = context_.lanes.get_lane(*consequence.attribute);
          blocks_[lane / kLanes].live[slot] &= ~(LaneSet{1} << (lane % kLanes));
        });
  }
}

double PairBounds::get_bound(std::size_t block, std::size_t slot, std::size_t lane) const {
  const Block& bounds = blocks_[block];
  return bounds.slack[slot][lane] +
         context_.max_error_rates[block][lane] * static_cast<double>(bounds.unseen_pairs[slot]);
}

// If no error is allowed, one disagreeing pair makes the bound negative.
template <class GetBound>
void PairBounds::refute_lanes(std::size_t block, std::size_t slot, GetBound get_lane_bound) {
  LaneSet refuted = 0;
  for_each_lane(blocks_[block].live[slot], [&](std::size_t lane) {
    const double bound = get_lane_bound(lane);
    const bool too_low = bound < 0 || (bound == 0 && context_.max_error_rates[block][lane] > 0);
    refuted |= static_cast<LaneSet>(too_low) << lane;
  });
  blocks_[block].live[slot] &= ~refuted;
}

void PairBounds::apply_cached_bounds() {
  const std::lock_guard lock(context_.slack_cache_mutex);
  for (std::size_t slot = 1; slot < open_.size(); ++slot) {
    const RuleInstance instance = patterns_.get_instance(slot, {});
    if (instance.values.size() > kCounting.max_atoms_to_cache_slack + 1) continue;
    for (std::size_t i = 0; i < instance.values.size(); ++i) {
      const auto parent = context_.slack_cache.find(remove_atom(instance, i));
      if (parent == context_.slack_cache.end()) continue;
      const auto missing_pairs =
          static_cast<double>(parent->second.pairs - patterns_.get_patterns()[slot].pairs);
      for (std::size_t block = 0; block < blocks_.size(); ++block) {
        refute_lanes(block, slot, [&](std::size_t lane) {
          return parent->second.by_block[block][lane] + missing_pairs;
        });
      }
    }
  }
}

void PairBounds::cache_bounds() const {
  const auto is_bounded = [](const Block& block) { return !block.slack.empty(); };
  if (context_.rows.count < kCounting.min_rows_to_cache_slack ||
      std::ranges::none_of(blocks_, is_bounded)) {
    return;
  }
  const std::lock_guard lock(context_.slack_cache_mutex);
  for (std::size_t slot = 1; slot < open_.size(); ++slot) {
    if (patterns_.get_patterns()[slot].values.size() > kCounting.max_atoms_to_cache_slack) continue;
    if (context_.slack_cache.size() * blocks_.size() >= kCounting.max_cached_slack_blocks) return;
    CountingContext::CachedSlack cached{patterns_.get_patterns()[slot].pairs,
                                        std::vector<Lanes<float>>(blocks_.size())};
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      cached.by_block[block].fill(INFINITY);
      for (std::size_t lane = 0; is_bounded(blocks_[block]) && lane < kLanes; ++lane) {
        cached.by_block[block][lane] =
            std::nextafter(static_cast<float>(get_bound(block, slot, lane)), INFINITY);
      }
    }
    context_.slack_cache.try_emplace(patterns_.get_instance(slot, {}), std::move(cached));
  }
}

bool PairBounds::needs_cell(std::size_t cell) const {
  return std::ranges::any_of(patterns_.get_templates(),
                             [&](const TemplatePatterns& d) { return open_[d.slots[cell]] != 0; });
}

void PairBounds::add_groups(const Pli& pli, std::span<const Group> groups, const Value* cells) {
  if (groups.empty()) return;
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    if (!needs_more_bounds(blocks_[block])) continue;
    add_bounds(block, pli, groups, cells);
    for (std::size_t slot = 1; slot < open_.size(); ++slot) {
      refute_lanes(block, slot, [&](std::size_t lane) { return get_bound(block, slot, lane); });
    }
    refute_too_few_rows(blocks_[block]);
  }
  close_slots();
}

void PairBounds::add_bounds(std::size_t block, const Pli& pli, std::span<const Group> groups,
                            const Value* cells) {
  Block& bounds = blocks_[block];
  std::vector<std::uint64_t> added_pairs(patterns_.get_cell_count());
  for (std::size_t g = 0; g < groups.size(); ++g) added_pairs[cells[g]] += groups[g].pair_count();
  boost::container::small_vector<std::pair<const TemplatePatterns*, bool>, 8> live_templates;
  for (const TemplatePatterns& entry : patterns_.get_templates()) {
    const std::span live(&bounds.live[entry.first_slot], entry.end_slot - entry.first_slot);
    if (std::ranges::all_of(live, [](LaneSet lanes) { return lanes == 0; })) continue;
    live_templates.emplace_back(&entry,
                                context_.space.has_condition(entry.task.candidate->precondition));
    for (std::size_t cell = 0; cell < added_pairs.size(); ++cell) {
      bounds.unseen_pairs[entry.slots[cell]] -= added_pairs[cell];
    }
  }

  const std::vector<std::size_t> cuts = split_into_runs(groups, context_.job.thread_count());
  std::vector<std::vector<Lanes<double>>> sums(cuts.size() - 1);
  sums[0] = std::move(bounds.slack);
  context_.job.parallel_for(sums.size(), [&](std::size_t run) {
    sums[run].resize(open_.size());
    std::array<Lanes<float>, kGroupsPerChunk> buffer;
    for (std::size_t begin = cuts[run]; begin < cuts[run + 1]; begin += kGroupsPerChunk) {
      if (groups[begin].size > 64 || (begin - cuts[run]) % 1024 == 0)
        context_.job.check_interrupts();
      const std::span slack(buffer.data(), std::min(kGroupsPerChunk, cuts[run + 1] - begin));
      context_.signatures.value().compute_slack(block, pli, groups.subspan(begin, slack.size()),
                                                context_.max_error_rates[block], slack,
                                                context_.job);
      for (const auto& [entry, has_patterns] : live_templates) {
        add_slack(slack, has_patterns ? cells + begin : nullptr, entry->slots.data(),
                  sums[run].data());
      }
    }
  });
  for (std::size_t run = 1; run < sums.size(); ++run) {
    for (std::size_t slot = 0; slot < open_.size(); ++slot) {
      std::ranges::transform(sums[0][slot], sums[run][slot], sums[0][slot].begin(), std::plus());
    }
  }
  bounds.slack = std::move(sums[0]);
}

// Returns false once every live consequence holds on the groups added so far: further bounds would
// only delay the exact count.
bool PairBounds::needs_more_bounds(Block& block) {
  bool is_undecided = false;
  for (std::size_t slot = 1; !block.is_final && !is_undecided && slot < block.live.size(); ++slot) {
    for_each_lane(block.live[slot], [&](std::size_t lane) {
      is_undecided = is_undecided || block.slack.empty() || block.slack[slot][lane] <= 0;
    });
  }
  block.is_final = !is_undecided;
  return is_undecided;
}

// Refutes the consequences whose live patterns together have fewer than their required rows.
void PairBounds::refute_too_few_rows(Block& block) const {
  for (const TemplatePatterns& entry : patterns_.get_templates()) {
    const Candidate& candidate = *entry.task.candidate;
    if (candidate.required_rows.empty()) continue;
    const std::span live(&block.live[entry.first_slot], entry.end_slot - entry.first_slot);
    Lanes<std::uint64_t> rows{};
    LaneSet any = 0;
    for (std::size_t i = 0; i < live.size(); ++i) {
      any |= live[i];
      for_each_lane(live[i], [&](std::size_t lane) {
        rows[lane] += patterns_.get_patterns()[entry.first_slot + i].rows;
      });
    }
    LaneSet enough = 0;
    for_each_lane(any, [&](std::size_t lane) {
      if (candidate.has_enough_rows(block.consequences.at(lane), rows[lane])) {
        enough |= LaneSet{1} << lane;
      }
    });
    for (LaneSet& lanes : live) lanes &= enough;
  }
}

// Stops at the first live consequence that is not subsumed.
bool PairBounds::is_open(std::size_t slot) {
  for (Block& block : blocks_) {
    for (LaneSet& lanes = block.live[slot]; lanes != 0; lanes &= lanes - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
      if (!patterns_.is_subsumed(slot, block.consequences.at(lane))) return true;
    }
  }
  return !unbounded_[patterns_.get_patterns()[slot].template_index].empty();
}

void PairBounds::close_slots() {
  for (std::size_t slot = 1; slot < open_.size(); ++slot) {
    if (open_[slot] != 0 && !is_open(slot)) open_[slot] = 0;
  }
}

}  // namespace ree
