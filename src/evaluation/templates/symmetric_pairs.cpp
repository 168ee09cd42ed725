// Counts pairwise rules that are symmetric in t0 and t1. All templates on the same attributes share
// one PLI: whether an atom is an equality or a condition only determines which groups are summed
// into which pattern.
//   1. Count the pairs of each pattern, and keep the frequent patterns (PairPatterns).
//   2. Refute consequences by upper bounds, starting with the largest groups (PairBounds).
//   3. Count the remaining instances exactly.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "evaluation/templates/group_tally.h"
#include "evaluation/templates/pair_bounds.h"
#include "ree/common/loops.h"

namespace ree {
namespace {

// A column with more rows exceeds the CPU caches, so the codes of upcoming groups are prefetched.
constexpr std::size_t kMinRowsToPrefetch = 2'000'000;
constexpr std::size_t kPrefetchGroups = 4;
constexpr std::uint32_t kPrefetchRowsPerGroup = 48;
// A partial refinement starts with this fraction of the rows, and then grows by a third at a time.
constexpr std::uint32_t kMaxSlices = 32;

// Sets cell_of[g] to the cell of group g, and returns the number of cells. A cell's index is the
// mixed-radix number of its condition codes, unless that would give more cells than groups.
std::size_t assign_cells(const CountingContext& context, const Pli& pli,
                         std::span<const CountingTask> tasks, Codes& cell_of) {
  std::set<AttributeId> attributes;
  for (const CountingTask& task : tasks) {
    for (const Atom& atom : context.space.get_atoms(task.candidate->precondition)) {
      if (atom.kind == Atom::Kind::kCondition) attributes.insert(*atom.attribute);
    }
  }
  const std::span<const Group> groups = pli.groups();
  std::size_t cell_count = 1;
  for (const AttributeId id : attributes)
    cell_count = std::min(cell_count * context.condition_codes[id].limit, groups.size());
  if (cell_count >= groups.size()) {
    std::iota(cell_of.begin(), cell_of.end(), Value{});
    return groups.size();
  }
  constexpr std::size_t kChunkGroups = 256;
  std::array<Row, kChunkGroups> rows;
  std::array<std::uint32_t, kChunkGroups> codes;
  for (std::size_t first = 0; !attributes.empty() && first < groups.size(); first += kChunkGroups) {
    context.job.check_interrupts(first + kChunkGroups);
    const std::size_t count = std::min(kChunkGroups, groups.size() - first);
    for (std::size_t i = 0; i < count; ++i) rows[i] = pli.rows(groups[first + i])[0];
    for (const AttributeId id : attributes) {
      const auto& [digits, radix] = context.condition_codes[id];
      context.rows.codes[id].gather({rows.data(), count}, codes.data());
      for (std::size_t i = 0; i < count; ++i)
        cell_of[first + i] = Value(cell_of[first + i] * radix + digits[codes[i]]);
    }
  }
  return cell_count;
}

// Adds each group to sums[index_of[its cell] - 1], unless that index is 0.
void tally_groups(const CountingContext& context, const Pli& pli, std::span<const Group> groups,
                  const Value* cells, const std::vector<std::uint32_t>& index_of,
                  const Consequence& consequence, std::vector<Tally>& sums) {
  ValueCounts& counts = context.buffers.get_local().value_counts;
  const EncodedColumnView& column = context.rows.codes[*consequence.attribute];
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const std::size_t ahead = g + kPrefetchGroups;
    if (context.rows.count > kMinRowsToPrefetch && ahead < groups.size() &&
        index_of[cells[ahead]] != 0) {
      const Group prefetched{groups[ahead].begin,
                             std::min(groups[ahead].size, kPrefetchRowsPerGroup)};
      for (const Row row : pli.rows(prefetched)) {
        column.visit([&](const auto* codes) { __builtin_prefetch(codes + row); });
      }
    }
    if (index_of[cells[g]] == 0) continue;
    if (groups[g].size > 1024 || g % 256 == 0) context.job.check_interrupts();
    add_group(sums[index_of[cells[g]] - 1], column, pli.rows(groups[g]),
              consequence.kind == Consequence::Kind::kAgree, counts, context.job);
  }
}

// Tallies consequence `id` for the patterns in `slots`: groups are summed by cell, then cells by
// pattern.
void count_exactly(const CountingContext& context, const PairPatterns& patterns, const Pli& pli,
                   const Value* cells, ConsequenceId id, const std::vector<std::uint32_t>& slots) {
  std::vector<std::uint32_t> index_of_slot(patterns.get_patterns().size());  // from 1
  std::vector<const TemplatePatterns*> templates;
  for (std::uint32_t i = 0; i < slots.size(); ++i) {
    index_of_slot[slots[i]] = i + 1;
    const TemplatePatterns* entry =
        &patterns.get_templates()[patterns.get_patterns()[slots[i]].template_index];
    if (templates.empty() || templates.back() != entry) templates.push_back(entry);
  }
  std::vector<std::uint32_t> index_of_cell(patterns.get_cell_count());  // from 1
  std::vector<std::uint32_t> needed_cells;
  for (const TemplatePatterns* entry : templates) {
    for (std::uint32_t cell = 0; cell < index_of_cell.size(); ++cell) {
      if (index_of_slot[entry->slots[cell]] == 0 || index_of_cell[cell] != 0) continue;
      needed_cells.push_back(cell);
      index_of_cell[cell] = static_cast<std::uint32_t>(needed_cells.size());
    }
  }
  const std::vector<std::size_t> cuts = split_into_runs(pli.groups(), context.job.thread_count());
  std::vector<std::vector<Tally>> by_cell(cuts.size() - 1);
  context.job.parallel_for(by_cell.size(), [&](std::size_t run) {
    by_cell[run].resize(needed_cells.size());
    tally_groups(context, pli, pli.groups().subspan(cuts[run], cuts[run + 1] - cuts[run]),
                 cells + cuts[run], index_of_cell,
                 context.space.get_consequence(patterns.get_instance(slots[0], id)), by_cell[run]);
  });
  std::vector<Tally> tallies(slots.size() + 1);
  for (const std::vector<Tally>& run : by_cell) {
    for (const TemplatePatterns* entry : templates) {
      for (std::size_t i = 0; i < needed_cells.size(); ++i) {
        tallies[index_of_slot[entry->slots[needed_cells[i]]]].add(run[i]);
      }
    }
  }
  for (std::size_t i = 0; i < slots.size(); ++i) {
    context.report_rule(patterns.get_task(slots[i]), patterns.get_instance(slots[i], id),
                        tallies[i + 1]);
  }
}

// Bounds the large groups first. They have enough of the pairs to refute most patterns, whose small
// groups are then skipped.
void add_largest_groups_first(PairBounds& bounds, const Pli& pli, const Codes& cell_of) {
  constexpr std::uint32_t kMaxTrackedSize = 64;
  constexpr std::size_t kMinSmallGroups = 128;
  const std::span<const Group> groups = pli.groups();
  std::array<std::size_t, kMaxTrackedSize + 1> groups_by_size{};
  std::uint64_t pairs = 0;
  for (const Group group : groups) {
    ++groups_by_size[std::min(group.size, kMaxTrackedSize)];
    pairs += group.pair_count();
  }
  // The groups with fewer than min_large_size rows have at most two thirds of the pairs.
  std::uint32_t min_large_size = 1;
  std::size_t small_count = 0;
  for (std::uint64_t small_pairs = 0; min_large_size < kMaxTrackedSize;
       small_count += groups_by_size[min_large_size++]) {
    small_pairs += groups_by_size[min_large_size] * Group{0, min_large_size}.pair_count();
    if (3 * small_pairs > 2 * pairs) break;
  }
  if (small_count < std::max(kMinSmallGroups, groups.size() / 2))
    return bounds.add_groups(pli, groups, cell_of.data());

  std::vector<Group> selected(groups.size() + 1);
  Codes cells(selected.size());
  const auto add_groups_where = [&](auto is_selected) {
    std::size_t selected_count = 0;
    for (std::size_t g = 0; g < groups.size(); ++g) {
      selected[selected_count] = groups[g];
      cells[selected_count] = cell_of[g];
      selected_count += is_selected(g) ? 1 : 0;
    }
    bounds.add_groups(pli, std::span(selected).first(selected_count), cells.data());
  };
  add_groups_where([&](std::size_t g) { return groups[g].size >= min_large_size; });
  if (bounds.needs_any_cell())
    add_groups_where([&](std::size_t g) {
      return groups[g].size < min_large_size && bounds.needs_cell(cell_of[g]);
    });
}

void count_survivors(const CountingContext& context, const PairPatterns& patterns,
                     PairBounds& bounds, const Pli& pli, const Value* cells) {
  bounds.cache_bounds();
  std::map<ConsequenceId, std::vector<std::uint32_t>> survivors;
  bounds.for_each_survivor(
      [&](std::uint32_t slot, ConsequenceId id) { survivors[id].push_back(slot); });
  const std::span<const FrequentPattern> all_patterns = patterns.get_patterns();
  for (auto& [id, slots] : survivors) {
    std::vector<std::uint64_t> rows(patterns.get_templates().size());
    for (const std::uint32_t slot : slots)
      rows[all_patterns[slot].template_index] += all_patterns[slot].rows;
    std::erase_if(slots, [&, consequence = id](std::uint32_t slot) {
      return !patterns.get_task(slot).candidate->has_enough_rows(
          consequence, rows[all_patterns[slot].template_index]);
    });
    if (!slots.empty()) count_exactly(context, patterns, pli, cells, id, slots);
  }
}

}  // namespace

void count_symmetric_pairs(CountingContext& context, const Pli& pli,
                           std::span<const CountingTask> tasks) {
  const std::span<const Group> groups = pli.groups();
  Codes cell_of(groups.size());
  std::vector<Cell> cells(assign_cells(context, pli, tasks, cell_of));
  for_each_checked(groups.size(), context.job, [&](std::size_t g) {
    Cell& cell = cells[cell_of[g]];
    cell = {cell.pairs + groups[g].pair_count(), cell.rows + groups[g].size, cell.groups + 1,
            pli.rows(groups[g])[0]};
  });
  PairPatterns patterns(context, std::move(cells), tasks);
  if (patterns.get_templates().empty()) return;
  PairBounds bounds(context, patterns);
  add_largest_groups_first(bounds, pli, cell_of);
  count_survivors(context, patterns, bounds, pli, cell_of.data());
}

void count_dependencies(CountingContext& context, const SortedPli& parent,
                        const EncodedColumnView& column, const CountingTask& task) {
  const PliSize size = parent.measure_refinement(column, context.job);
  PairPatterns patterns(context, {{size.pair_count, size.row_count, size.group_count, Row{}}},
                        {&task, 1});
  if (patterns.get_templates().empty()) return;
  PairBounds bounds(context, patterns);
  Pli& pli = context.buffers.get_local().leaf;
  pli.clear();
  Codes cell_of;
  std::span<const Group> remaining = parent.get_pli().groups();
  const std::uint32_t min_slice_rows = get_group_range(remaining).size / kMaxSlices;
  while (!remaining.empty() && bounds.needs_any_cell()) {
    const std::uint32_t begin = remaining[0].begin;
    const auto end = std::ranges::upper_bound(
        remaining, begin + std::max(min_slice_rows, begin / 3), {}, &Group::begin);
    context.buffers.refiner.extend(parent.get_pli(), {remaining.begin(), end}, column, 2, pli);
    remaining = {end, remaining.end()};
    const std::span<const Group> added = pli.groups().subspan(cell_of.size());
    cell_of.resize(pli.groups().size());
    bounds.add_groups(pli, added, cell_of.data());
  }
  count_survivors(context, patterns, bounds, pli, cell_of.data());
}

}  // namespace ree
