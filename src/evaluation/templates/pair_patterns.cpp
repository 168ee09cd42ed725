#include "evaluation/templates/pair_patterns.h"

#include <algorithm>
#include <utility>

#include "ree/common/loops.h"

namespace ree {
namespace {

bool has_enough_rows_for_any(const Candidate& candidate, std::uint64_t rows) {
  const ConsequenceSet& ids = candidate.consequences;
  std::size_t id = ids.find_first();
  while (id != ConsequenceSet::npos && !candidate.has_enough_rows(ConsequenceId(id), rows))
    id = ids.find_next(id);
  return id != ConsequenceSet::npos;
}

}  // namespace

PairPatterns::PairPatterns(const CountingContext& context, std::vector<Cell> cells,
                           std::span<const CountingTask> tasks)
    : context_(context), cells_(std::move(cells)) {
  templates_.reserve(tasks.size());
  for (const CountingTask& task : tasks) add_template(task);
}

bool PairPatterns::is_subsumed(std::size_t slot, ConsequenceId id) {
  TemplatePatterns& entry = templates_[patterns_[slot].template_index];
  return !entry.task.candidate->report_all && entry.subsumption.is_subsumed(get_instance(slot, id));
}

void PairPatterns::add_template(const CountingTask& task) {
  const Template& t = task.candidate->precondition;
  std::optional<EncodedColumnView> patterns;  // by cell
  for (std::size_t i = 0; i < t.atoms.size(); ++i) {
    const Atom& atom = context_.space.get_atom(t, i);
    if (atom.kind != Atom::Kind::kCondition) continue;
    const EncodedColumnView& codes = get_cell_conditions(*atom.attribute);
    patterns = patterns ? combine_codes(*patterns, codes, context_.job) : codes;
  }
  const Codes pattern_of = patterns ? patterns->unpack() : Codes(cells_.size(), Value{1});
  std::vector<Cell> totals(patterns ? patterns->limit() : 2);
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
    Cell& total = totals[pattern_of[cell]];
    total.pairs += cells_[cell].pairs;
    total.rows += cells_[cell].rows;
    total.groups += cells_[cell].groups;
    total.example = cells_[cell].example;
  }

  const std::size_t first_slot = patterns_.size();
  std::uint64_t template_rows = 0;
  std::vector<std::uint32_t> slot_of_pattern(totals.size());
  TemplateCoverage coverage;
  for (std::size_t pattern = 1; pattern < totals.size(); ++pattern) {
    const Cell& total = totals[pattern];
    if (total.pairs < context_.criteria.min_support ||
        (patterns && total.rows < context_.criteria.min_rows)) {
      continue;
    }
    Constants values(t.atoms.size());
    if (!context_.read_constants(t, total.example, values)) continue;
    if (!task.candidate->report_all &&
        is_dominated_by_duplicates(context_.criteria.repeats_per_row, total.rows, total.pairs) &&
        may_be_duplicates(context_.space, t, values, total.pairs,
                          static_cast<double>(context_.rows.count))) {
      continue;
    }
    slot_of_pattern[pattern] = static_cast<std::uint32_t>(patterns_.size());
    // A sample's groups are incomplete, so its row count does not extrapolate to the table.
    const std::uint64_t rows = context_.rows.is_sample ? context_.space.get_max_rows(t, values)
                                                       : total.rows - total.groups;
    patterns_.push_back({templates_.size(), values, total.pairs, rows});
    template_rows += rows;
    coverage.bindings += total.pairs;
    ++coverage.patterns;
  }
  task.result->coverage = coverage;
  if (coverage.patterns == 0 || !has_enough_rows_for_any(*task.candidate, template_rows)) {
    patterns_.resize(first_slot);
    return;
  }
  std::vector<std::uint32_t> slots(cells_.size());
  for (std::size_t cell = 0; cell < slots.size(); ++cell) {
    slots[cell] = slot_of_pattern[pattern_of[cell]];
  }
  templates_.push_back({task, AcceptedRuleIndex::SubsumptionLookup(*context_.accepted_rules, t),
                        std::move(slots), first_slot, patterns_.size()});
}

const EncodedColumnView& PairPatterns::get_cell_conditions(AttributeId attribute) {
  const auto [entry, is_new] = conditions_.try_emplace(attribute);
  if (is_new) {
    const CodeView column = context_.rows.codes[attribute];
    const std::vector<Value>& condition_codes = context_.condition_codes[attribute].by_value;
    Codes codes(cells_.size());
    for_each_checked(codes.size(), context_.job, [&](std::size_t cell) {
      if (cells_[cell].pairs > 0) codes[cell] = condition_codes[column[cells_[cell].example]];
    });
    entry->second = EncodedColumnView(std::move(codes), context_.condition_codes[attribute].limit);
  }
  return entry->second;
}

}  // namespace ree
