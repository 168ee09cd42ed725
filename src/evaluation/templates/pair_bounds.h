// Refutes consequences of pairwise patterns by upper bounds on their slack (see signatures.h).
//
// A bound starts from the assumption that all pairs of the pattern agree, and decreases with each
// group that is added. A consequence is refuted when its bound is negative.
//
// A pattern also inherits bounds from its parents, whose pairs include its own: at best, all the
// pairs that it lacks were violations. So an attribute that barely splits the groups needs no pass.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "evaluation/templates/pair_patterns.h"

namespace ree {

class PairBounds {
 public:
  PairBounds(CountingContext& context, PairPatterns& patterns);

  // Returns whether an unrefuted consequence needs the groups of `cell`.
  [[nodiscard]] bool needs_cell(std::size_t cell) const;
  [[nodiscard]] bool needs_any_cell() const { return std::ranges::count(open_, 1) > 0; }
  // Tightens the bounds with `groups`. cells[i] is the cell of groups[i].
  void add_groups(const Pli& pli, std::span<const Group> groups, const Value* cells);
  // Stores the bounds in the context, for the patterns' children.
  void cache_bounds() const;

  // Calls visit(slot, consequence) for each instance that is neither refuted nor subsumed.
  template <class Visit>
  void for_each_survivor(Visit visit) {
    for (std::uint32_t slot = 1; slot < open_.size(); ++slot) {
      if (open_[slot] == 0) continue;
      const auto visit_unless_subsumed = [&](ConsequenceId id) {
        if (!patterns_.is_subsumed(slot, id)) visit(slot, id);
      };
      for (const ConsequenceId id : unbounded_[patterns_.get_patterns()[slot].template_index])
        visit_unless_subsumed(id);
      for (const Block& block : blocks_) {
        for_each_lane(block.live[slot],
                      [&](std::size_t lane) { visit_unless_subsumed(block.consequences[lane]); });
      }
    }
  }

 private:
  using LaneSet = std::uint32_t;

  // The bounds of kLanes consequences. The vectors are indexed by slot.
  struct Block {
    std::array<ConsequenceId, kLanes> consequences{};
    std::vector<LaneSet> live;
    std::vector<Lanes<double>> slack;  // of the groups added so far
    std::vector<std::uint64_t> unseen_pairs;
    bool is_final = false;
  };

  template <class Visit>
  static void for_each_lane(LaneSet lanes, Visit visit) {
    for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<std::size_t>(std::countr_zero(lanes)));
  }

  void open_consequences(const TemplatePatterns& entry);
  void refute_insignificant();
  void apply_cached_bounds();
  void add_bounds(std::size_t block, const Pli& pli, std::span<const Group> groups,
                  const Value* cells);
  [[nodiscard]] double get_bound(std::size_t block, std::size_t slot, std::size_t lane) const;
  template <class GetBound>
  void refute_lanes(std::size_t block, std::size_t slot, GetBound get_lane_bound);
  static bool needs_more_bounds(Block& block);
  void refute_too_few_rows(Block& block) const;
  bool is_open(std::size_t slot);
  void close_slots();

  CountingContext& context_;
  PairPatterns& patterns_;
  std::vector<Block> blocks_;
  std::vector<std::vector<ConsequenceId>> unbounded_;  // by template: consequences without a bound
  std::vector<std::uint8_t> open_;                     // by slot: whether it needs more groups
};

}  // namespace ree
