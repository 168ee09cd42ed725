// Saves the result of ree_discover or ree_infer as a rule set, with the changes from the previous
// run, and loads the arguments and the pruning model of a saved run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "postgres/catalog/rulesets.h"
#include "postgres/runtime/arguments.h"
#include "postgres/scan/dataset.h"
#include "ree/discovery/discover.h"

namespace ree::pg {

// One call of a function that finds rules. Construct it before the search starts.
class Run {
 public:
  // Checks the arguments `ruleset` and `save`, and that saving will be possible.
  // `method` becomes the origin of the rules.
  Run(std::string method, Arguments arguments);

  // Updates the caller's rule set, and returns the id of each rule. With save => false it does
  // nothing, and returns no ids.
  [[nodiscard]] std::vector<std::int64_t> save(Dataset& dataset, const Discovery& discovery) const;

  [[nodiscard]] double seconds() const;

 private:
  // Locks the rule set by writing its run. Returns no id if `ruleset` is a default name and
  // the set is about another source.
  [[nodiscard]] std::optional<std::int64_t> upsert_run(const std::string& ruleset,
                                                       const Dataset& dataset,
                                                       const Discovery& discovery) const;

  std::string method_;
  Arguments arguments_;
  bool saves_;
  Clock::time_point start_ = Clock::now();
};

// The arguments of the caller's own discovery with this name, or else of the latest on `source`.
std::optional<Arguments> load_run_arguments(const std::optional<std::string>& ruleset,
                                            const TableInfo& source);

// The stored form of the pruning model of the caller's rule set that these arguments would replace.
// Empty if there is none, and with save => false.
std::string load_pruning_model(const Arguments& arguments, const TableInfo& source);

}  // namespace ree::pg
