// One step of the chase: applies one rule to all its valuations.
#pragma once

#include "matching/entities/chase_state.h"

namespace ree::match {

// `rule.rule` must have no wildcard. Its precondition sees `state` as it was before the step, so
// the result does not depend on the order of the rows. Returns whether anything was merged.
bool apply_chase_rule(const Database& db, const ChaseRule& rule, std::uint32_t step,
                      ChaseState& state, Job& job);

}  // namespace ree::match
