// Clusters records into entities, given the match probabilities of candidate pairs.
#pragma once

#include <cstdint>
#include <vector>

#include "matching/resolution/training.h"
#include "ree/matching/model.h"

namespace ree::match {

struct Entities {
  // The entity of each record, as the index of a representative record. With two tables, right
  // records are numbered after the left ones.
  std::vector<std::uint32_t> entity_by_record;
  std::vector<ScoredLink> links;  // the accepted pairs, sorted
};

// Processes pairs in descending order of probability. A pair merges two clusters unless that
// violates the cardinality or their representatives do not match on average.
Entities cluster_records(const Training& training, const Job& job);

}  // namespace ree::match
