// Saves rules in ree_store.rules, ree_store.predicates and ree_store.tableaux, and loads them back
// as trees. A loaded rule is built from its predicates; the stored text is only for display.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "postgres/parser/binding.h"
#include "postgres/scan/dataset.h"
#include "ree/discovery/discover.h"
#include "ree/rule/rule_tree.h"

namespace ree::pg {

// The origin of a rule that a user wrote. Its constants are part of its identity, and no run
// removes it.
inline constexpr const char* kTypedOrigin = "typed";

// Adds rules to the caller's rule set `ruleset`, and returns their ids in order. A rule that is in
// the set already keeps its id, origin, status and annotations, and gets the new counts and
// tableau. If it is accepted, has another origin or is among `frozen_ids`, it keeps its tableau
// too, and other patterns make another rule. Those among `frozen_ids` also keep their counts.
// FoundRule::patterns may be empty.
std::vector<std::int64_t> store_rules(Dataset& dataset, std::span<const Discovery::Entry> rules,
                                      const std::string& ruleset, const std::string& origin,
                                      std::optional<std::int64_t> run_id,
                                      const std::vector<std::int64_t>& frozen_ids = {});

struct RuleRecord {
  NormalizedRule rule;
  ScoredCounts total;
  std::vector<ScoredCounts> patterns;  // may be empty
};

// The same for rules of any kind. Their tables must be in `plan`.
std::vector<std::int64_t> store_rules(const ReadPlan& plan, std::span<const RuleRecord> rules,
                                      const std::string& ruleset, const std::string& origin,
                                      std::optional<std::int64_t> run_id,
                                      const std::vector<std::int64_t>& frozen_ids = {});

// Removes those of the rules that the caller owns, and returns their number.
std::size_t delete_rules(const std::vector<std::int64_t>& ids);

// A row of ree_exceptions: by column name, the text of a value or nullopt for NULL. See
// exemptions.h.
using Exemption = std::map<std::string, std::optional<std::string>>;

// How the cells of a row are combined into a fingerprint. See checks/fingerprints.h.
enum class FingerprintVersion {
  kNameOrder = 1,  // baselines of release 0.1.0: depends on the order of the column names
  kUnordered = 2
};

struct StoredRule {
  std::int64_t id = 0;
  std::string origin;
  std::string status;  // discovered, accepted or rejected
  RuleTree rule;
  Counts counts;          // when it was saved
  std::string text{};     // for display, with tables as the search_path names them
  std::string meaning{};  // a hash of the rule with all its constants
  double tolerance = 0;
  std::vector<Exemption> exemptions{};
  bool has_hidden_exemption = false;  // one that ree_exceptions does not show the caller
  std::string owner{};
  std::optional<Failure> load_error{};  // set if a stored expression no longer parses
  // The TimeZone in which the rule is evaluated; empty for the session's. See runtime/time_zone.h.
  std::string time_zone{};
  // For each tableau slot, the type of its column when the rule was saved.
  std::vector<Oid> slot_types{};
  FingerprintVersion fingerprint_version = FingerprintVersion::kUnordered;  // see load_baselines
};

// What store_rules recognizes a rule by. The identity of a rule is the first
// make_rule_identity(structure, repeat) that its set does not use yet.
struct RuleDigests {
  std::string structure;
  std::string meaning;
};
RuleDigests compute_rule_digests(const StoredRule& stored);
std::string make_rule_identity(const std::string& structure, int repeat);

// Returns those of the rules that the caller may see, sorted by id.
std::vector<StoredRule> load_rules(const std::vector<std::int64_t>& ids);

// The rules that the caller may see of the set with this name: the caller's own set if there is
// one, and otherwise another role's. Throws Failure if there is none, or more than one.
std::vector<std::int64_t> get_ruleset_rule_ids(const std::string& ruleset);

}  // namespace ree::pg
