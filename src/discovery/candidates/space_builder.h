// Builds the predicate space of docs/rules.md: the atoms and consequences of each shape.
#pragma once

#include "discovery/problem.h"
#include "ree/evaluation/templates/predicate_space.h"

namespace ree {

// Throws Error if the source has too many columns for a search without a time limit.
PredicateSpace build_space(const Problem& problem, Job& job);

}  // namespace ree
