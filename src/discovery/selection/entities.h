// Recounts a conditional rule with one observation for each entity instead of each row.
//
// An entity identifier is an attribute with many values that determines several others. A table
// that repeats an order's attributes on each of its lines has only as much evidence about those
// attributes as it has orders.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ree/common/hash.h"
#include "ree/evaluation/templates/predicate_space.h"

namespace ree {

struct EntityCounts {
  std::uint64_t entity_count = 0;  // that satisfy the conditions
  std::uint64_t row_count = 0;     // of those entities
  std::uint64_t group_count = 0;   // 0 for a rule on one row
  std::uint64_t exception_count = 0;
  bool consequence_is_identifier = false;
};

// Not thread-safe, because it caches the dependencies that it tests.
class EntityCounter {
 public:
  EntityCounter(const PredicateSpace& space, const Job& job);

  // Returns the counts for each identifier that determines all attributes of `instance` on nearly
  // all of its `row_count` rows. Empty if one precondition attribute determines the consequence.
  [[nodiscard]] std::vector<EntityCounts> count_entities(const RuleInstance& instance,
                                                         std::uint64_t row_count) const;

 private:
  // Maps each value of `determinant` to its only value of `dependent`, or else to kNull. Empty if
  // too many have several values, that is, if the dependency does not hold.
  [[nodiscard]] std::span<const Value> get_mapping(AttributeId determinant,
                                                   AttributeId dependent) const;
  [[nodiscard]] std::vector<Value> build_mapping(AttributeId determinant,
                                                 AttributeId dependent) const;
  [[nodiscard]] bool has_enough_dependents(AttributeId identifier) const;
  [[nodiscard]] std::optional<EntityCounts> count_by_identifier(AttributeId identifier,
                                                                const RuleInstance& instance) const;

  const PredicateSpace& space_;
  const Job& job_;
  std::vector<AttributeId> identifiers_;  // candidates, by their value frequencies alone
  mutable HashMap<std::uint64_t, std::vector<Value>> mappings_;
};

}  // namespace ree
