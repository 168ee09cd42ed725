// Finds the frequent patterns of the symmetric pairwise templates that share one PLI.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "evaluation/templates/counting_context.h"

namespace ree {

// A set of groups that no condition distinguishes. Every pattern is a union of cells.
struct Cell {
  std::uint64_t pairs = 0;
  std::uint32_t rows = 0;
  std::uint32_t groups = 0;
  Row example;
};

// The frequent patterns of one template, which occupy the slots [first_slot, end_slot).
struct TemplatePatterns {
  CountingTask task;
  AcceptedRuleIndex::SubsumptionLookup subsumption;
  std::vector<std::uint32_t> slots{};  // by cell; 0 if its pattern is infrequent
  std::size_t first_slot = 0;
  std::size_t end_slot = 0;
};

// A frequent pattern. Its slot is its index in PairPatterns::get_patterns().
struct FrequentPattern {
  std::size_t template_index = 0;
  Constants values;
  std::uint64_t pairs = 0;
  std::uint64_t rows = 0;  // an upper bound, excluding the first row of each group
};

class PairPatterns {
 public:
  // Also sets the coverage of each task. Omits templates whose patterns have fewer rows than
  // Candidate::required_rows for every consequence.
  PairPatterns(const CountingContext& context, std::vector<Cell> cells,
               std::span<const CountingTask> tasks);

  [[nodiscard]] std::size_t get_cell_count() const { return cells_.size(); }
  [[nodiscard]] std::span<const TemplatePatterns> get_templates() const { return templates_; }
  // Slot 0 is a placeholder for the infrequent patterns.
  [[nodiscard]] std::span<const FrequentPattern> get_patterns() const { return patterns_; }

  [[nodiscard]] const CountingTask& get_task(std::size_t slot) const {
    return templates_[patterns_[slot].template_index].task;
  }
  [[nodiscard]] RuleInstance get_instance(std::size_t slot, ConsequenceId id) const {
    return {get_task(slot).candidate->precondition, patterns_[slot].values, id, kNull};
  }
  // Returns whether an accepted rule makes it unnecessary to count the instance.
  bool is_subsumed(std::size_t slot, ConsequenceId id);

 private:
  void add_template(const CountingTask& task);
  const EncodedColumnView& get_cell_conditions(AttributeId attribute);

  const CountingContext& context_;
  std::vector<Cell> cells_;
  std::map<AttributeId, EncodedColumnView> conditions_;
  std::vector<TemplatePatterns> templates_;
  std::vector<FrequentPattern> patterns_{1};
};

}  // namespace ree
