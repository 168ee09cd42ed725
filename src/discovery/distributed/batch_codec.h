// Serializes candidates and their results in the ids of the coordinator's PredicateSpace.
// The readers throw Error if the input is truncated or refers to something that the space lacks.
#pragma once

#include <span>
#include <vector>

#include "ree/common/serializer.h"
#include "ree/evaluation/templates/candidate_counter.h"

namespace ree {

void write_batch(BinaryWriter& writer, std::span<const Candidate* const> batch,
                 const AcceptedRuleIndex& accepted_rules);
// Appends the sender's accepted rules to `accepted_rules`.
std::vector<Candidate> read_batch(BinaryReader& reader, const PredicateSpace& space,
                                  std::vector<RuleInstance>& accepted_rules);

void write_set(BinaryWriter& writer, const ConsequenceSet& set);
ConsequenceSet read_set(BinaryReader& reader, const Shape& shape);

void write_result(BinaryWriter& writer, const CountResult& result);
CountResult read_result(BinaryReader& reader, const PredicateSpace& space,
                        const Candidate& candidate);

}  // namespace ree
