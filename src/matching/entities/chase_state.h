// The state of entity resolution by rules, which applies matching rules until a fixpoint: the rows
// known to be one entity, and the cells known to be equal. ree/rule/chase.h is a different chase.
#pragma once

#include <map>
#include <vector>

#include "matching/entities/merge_forest.h"
#include "ree/matching/entities/chase.h"

namespace ree::match {

// The two sides of a comparison as one code per row, in a shared code space. 0 is NULL.
struct ComparedCodes {
  std::vector<std::uint32_t> left;
  std::vector<std::uint32_t> right;
};

class ChaseState {
 public:
  // Rows with equal keys are merged in step 0.
  ChaseState(const Database& db, const ChaseTask& task, Job& job);

  // Both forests have one node for each row of each table.
  [[nodiscard]] std::uint32_t get_first_node(TableId table) const { return first_nodes_[table]; }
  [[nodiscard]] const MergeForest& get_entities() const { return entities_; }
  // The forest in which `rule` merges.
  MergeForest& get_forest(const ChaseRule& rule);

  // The codes for `left op right`. Only those of an equality depend on the deductions.
  [[nodiscard]] ComparedCodes get_codes(ColumnRef left, Op op, ColumnRef right) const;

 private:
  [[nodiscard]] Codes get_current_values(ColumnRef ref) const;
  [[nodiscard]] std::optional<ColumnRef> find_common_key(ColumnRef left, ColumnRef right) const;
  [[nodiscard]] std::vector<std::uint32_t> get_entity_by_value(ColumnRef column,
                                                               ColumnRef key) const;

  const Database& db_;
  const ChaseTask& task_;
  Job& job_;
  std::vector<std::uint32_t> first_nodes_;  // per table, then the node count
  MergeForest entities_;
  std::map<ColumnRef, MergeForest> equated_cells_;
};

}  // namespace ree::match
