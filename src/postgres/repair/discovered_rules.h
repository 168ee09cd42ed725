// Runs discovery for error detection, and sorts its rules into the forms in which that uses them.
#pragma once

#include <span>
#include <vector>

#include "postgres/catalog/rule_store.h"
#include "postgres/repair/constraint_builder.h"
#include "ree/discovery/options.h"

namespace ree::pg {

class DiscoveredRules {
 public:
  // `options` are those of a default search on `dataset`.
  DiscoveredRules(Dataset& dataset, DiscoverOptions options);

  // Returns the rules by which a column of the source equals a column of a related table.
  [[nodiscard]] std::vector<Rule> get_lookups() const;

  // Adds the rules to `builder`. One that is among `saved` takes its id and its exceptions,
  // or is left out if it is accepted or rejected. For a repair, they report no cell.
  void add_constraints(std::span<const StoredRule> saved, bool is_repair,
                       ConstraintBuilder& builder) const;

 private:
  const Dataset& dataset_;
  Discovery discovery_;
};

}  // namespace ree::pg
