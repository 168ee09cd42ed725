// Finds SQL conditions that explain the matched pairs of a resolution.
#pragma once

#include "matching/resolution/training.h"

namespace ree::match {

// Sets result.explanations and ResolvedPair::explanation.
void find_explanations(const Database& db, const Training& training, Resolution& result, Job& job);

}  // namespace ree::match
