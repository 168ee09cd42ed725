// Maps a rule that a user wrote to the predicate space and to tableau patterns, for ree_explain.
#pragma once

#include <optional>

#include "ree/common/job.h"
#include "ree/evaluation/templates/predicate_space.h"
#include "ree/storage/database.h"

namespace ree {

// Returns the element of `space` that equals `rule` in canonical form, if there is one.
std::optional<RuleInstance> find_in_space(const PredicateSpace& space, const Rule& rule);

// Returns the constants that instantiate `rule_template` to `concrete`, if there are any.
std::optional<Pattern> match_pattern(const Rule& rule_template, const Rule& concrete);

// Binds each wildcard in turn to its most frequent value among the rows that satisfy the
// predicates bound so far. Returns nullopt if those rows have only NULL for some wildcard.
std::optional<Pattern> find_frequent_pattern(const Database& db, const Rule& rule_template,
                                             const Job& job);

}  // namespace ree
