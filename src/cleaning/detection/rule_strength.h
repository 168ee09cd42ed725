// Decides which mined rules may report cells. The miner tolerates heavy noise, so it also returns
// tendencies, whose violations are right values.
#pragma once

#include "cleaning/detection/localization.h"

namespace ree::clean {

// Gives Role::kSupport to each mined rule that is too weak. `evidence` is indexed by ColumnId.
void demote_weak_rules(const ColumnProfiles& profiles, std::vector<ColumnEvidence>& evidence);

}  // namespace ree::clean
