// Loads the accepted matching rules of a rule set, reads their tables, and builds the ChaseTask.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/catalog/rule_store.h"
#include "postgres/models/match_input.h"
#include "ree/matching/entities/chase.h"

namespace ree::pg {

class ChaseInput {
 public:
  // Uses `source`, `other` and `reads_all_columns` of `request`. If `other` is not given and the
  // rules match the source only with one other table, that is ChaseTask::other. Throws Failure if
  // no rule matches rows of the source.
  ChaseInput(const std::string& ruleset, const MatchRequest& request, Job& job);

  [[nodiscard]] const Dataset& data() const { return *data_; }

  match::ChaseTask task;
  std::vector<StoredRule> rules;  // parallel to task.rules

 private:
  std::optional<Dataset> data_;
};

}  // namespace ree::pg
