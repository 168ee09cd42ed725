// Resolves the tables that the arguments of ree_resolve, ree_entities or ree_golden_records name:
// by the chase if they have a `ruleset`, and otherwise with the classifier.
#pragma once

#include <optional>
#include <vector>

#include "postgres/entities/chase_input.h"

namespace ree::pg {

class ResolutionRun {
 public:
  enum class Output : std::uint8_t {
    kPairs,
    kEntities,
    kGoldenRecords,  // entities, and the dataset has every readable column of the source
  };

  // Reports by NOTICE what was inferred. `job` must outlive the run.
  ResolutionRun(const Arguments& arguments, Output output, Job& job);

  [[nodiscard]] const Dataset& data() const {
    return chase_input_ ? chase_input_->data() : match_input_->data();
  }
  // Returns nullopt unless a saved rule matched `pair`.
  [[nodiscard]] std::optional<std::int64_t> get_rule_id(const match::ResolvedPair& pair) const;

  match::Resolution resolution;
  std::vector<ColumnRef> left_key;
  std::vector<ColumnRef> right_key;

 private:
  void run_classifier(const Arguments& arguments, MatchRequest request, Output output, Job& job);
  void run_chase(const Arguments& arguments, const MatchRequest& request, Output output, Job& job);

  std::optional<MatchInput> match_input_;
  std::optional<ChaseInput> chase_input_;
};

}  // namespace ree::pg
