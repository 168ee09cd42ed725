// Mines non-redundant association rules, from which ConstantModel selects its rules.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "ree/common/job.h"
#include "ree/storage/encoded_column_view.h"

namespace ree::clean {

struct Item {
  ColumnId column;
  Value value;

  friend auto operator<=>(const Item&, const Item&) = default;
};

struct Association {
  std::vector<Item> precondition;  // in ascending order of column
  Item consequence;
};

struct AssociationLimits {
  std::size_t min_rows = 0;
  double min_confidence = 0;
  std::size_t max_items = 0;  // in a precondition
};

// Returns the rules within `limits` whose precondition is a generator: an itemset with fewer rows
// than any of its subsets. Their order depends on the order of the rows.
std::vector<Association> mine_associations(const std::vector<EncodedColumnView>& columns,
                                           const AssociationLimits& limits, Job& job);

}  // namespace ree::clean
