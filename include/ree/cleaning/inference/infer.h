// Rule inference (ree_infer): selects the constant rules that best explain a noisy table, by
// structural EM, and marks the cells that contradict them. docs/cleaning.md describes the model.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ree/common/job.h"
#include "ree/discovery/discover.h"

namespace ree::clean {

struct InferOptions {
  std::optional<double> min_rows;  // as in DiscoverOptions
  double min_confidence = 0.6;     // of a candidate
  std::optional<std::size_t> max_predicates;
  bool reduce = true;                 // if false, returns all candidates and no cells
  bool dependencies = false;          // also return the FDs that find_errors uses
  std::vector<ColumnRef> excluded{};  // read only to identify rows
};

// A cell whose most probable latent state is dirty.
struct DirtyCell {
  Row row;
  ColumnId column;
  Value right_value;  // kNull if no rule determines it
};

struct Inference {
  Discovery discovery;  // with exact counts
  std::vector<DirtyCell> cells;
};

// Infers rules on db.tables[0].
Inference infer_rules(const Database& db, const InferOptions& options, Job& job);

}  // namespace ree::clean
