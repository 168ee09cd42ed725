// Translates ids between the PredicateSpaces of two servers whose rows differ. Such spaces order
// their atoms differently, encode values differently, and may each have predicates that the other
// lacks, so predicates are matched by keys that depend only on names and on the hashes of values.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ree/common/hash.h"
#include "ree/common/serializer.h"
#include "ree/evaluation/templates/predicate_space.h"

namespace ree {

// An atom or a consequence.
struct PredicateKey {
  std::uint64_t key = 0;
  std::vector<Value> values;          // its admissible constants, in ascending order
  std::vector<std::uint64_t> hashes;  // parallel to `values`
};

struct ShapeKeys {
  std::uint64_t key = 0;
  std::vector<PredicateKey> atoms;
  std::vector<PredicateKey> consequences;
};

using SpaceKeys = std::vector<ShapeKeys>;  // by shape

SpaceKeys compute_space_keys(const Database& db, const PredicateSpace& space);
void write_space_keys(BinaryWriter& writer, const SpaceKeys& keys);
SpaceKeys read_space_keys(BinaryReader& reader);
// Returns a space with only the ids and values of `keys`, which is enough for read_batch().
PredicateSpace make_skeleton_space(const SpaceKeys& keys);

// A predicate has a translation only if its key is unique in both spaces, and the target admits all
// of its constants. Each method returns nullopt if a predicate has none.
class SpaceTranslation {
 public:
  SpaceTranslation(const SpaceKeys& source, const SpaceKeys& target);

  [[nodiscard]] std::optional<Template> translate_template(const Template& t) const;
  [[nodiscard]] std::optional<ConsequenceId> translate_consequence(ShapeId shape,
                                                                   ConsequenceId id) const;
  [[nodiscard]] std::optional<RuleInstance> translate_instance(const RuleInstance& instance) const;

 private:
  struct PredicateMatch {
    std::size_t index = 0;
    HashMap<std::uint32_t, Value> values{{0, kNull}};
  };
  using PredicateMatches = std::vector<std::optional<PredicateMatch>>;
  struct ShapeMatch {
    ShapeId shape;
    PredicateMatches atoms;
    PredicateMatches consequences;
  };

  static PredicateMatches match_predicates(const std::vector<PredicateKey>& source,
                                           const std::vector<PredicateKey>& target);

  std::vector<std::optional<ShapeMatch>> shapes_;
};

}  // namespace ree
