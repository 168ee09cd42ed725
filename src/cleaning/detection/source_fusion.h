// Truth discovery for tables in which several sources each make claims about the same subjects.
// Sources copy each other, so a value that several rows repeat is no true exception there.
//
// EM alternates between the true value of each cell and the reliability of each source (Dawid and
// Skene, 1979). Wrong values follow a Chinese restaurant process, so they are expected to coincide.
#pragma once

#include <optional>
#include <vector>

#include "cleaning/dependencies/approximate_fd_miner.h"

namespace ree::clean {

// Each row holds the claims of one `source` about one `subject`.
struct FusionSchema {
  ColumnId subject;
  ColumnId source;
  std::vector<ColumnId> claim_columns;  // those in which the sources differ in reliability

  // Returns the FD `subject -> column`, without `groups`.
  [[nodiscard]] GroupedRule make_fd(ColumnId column) const {
    GroupedRule rule;
    rule.target = column;
    rule.precondition_columns = {subject};
    return rule;
  }
};

struct WrongClaim {
  Row row;
  ColumnId column;
  double probability = 0;
  std::vector<Value> best_values;  // several if they are tied
  Value best_other_value{};        // the most probable value other than the cell's
  std::uint32_t row_count = 0;     // of the subject's rows with the cell's value
  std::uint32_t other_row_count = 0;
  double source_reliability = 0;
};

// Returns a schema if one column predicts nearly all others, and a text column names sources that
// occur once per subject and differ in how often they disagree with the majority.
std::optional<FusionSchema> detect_fusion_schema(const ColumnProfiles& profiles,
                                                 const ApproximateFdMiner& miner, Job& job);

// Returns the cells of the claim columns that are wrong with at least `min_probability`.
std::vector<WrongClaim> find_wrong_claims(const ColumnProfiles& profiles,
                                          const FusionSchema& schema, double min_probability,
                                          Job& job);

}  // namespace ree::clean
