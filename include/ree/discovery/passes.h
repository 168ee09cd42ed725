// The passes of rule discovery, in execution order.
//
// To add a generator for a new kind of rule, define `void function(RuleSelection&)` in a new file
// of src/discovery/generators, and add one line to REE_GENERATOR_PASSES.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// PASS(enumerator, function, Stage, condition on the DiscoverOptions under which it runs)
// clang-format off
// Each generator sees the rules of those before it, so the kinds that explain most come first.
#define REE_GENERATES(kind) options.generates(&GeneratedKinds::kind)
#define REE_GENERATOR_PASSES(PASS) \
  PASS(kFormulas,         generate_formulas,         kGenerators, REE_GENERATES(arithmetic) || REE_GENERATES(aggregate)) \
  PASS(kDateParts,        generate_date_parts,       kGenerators, REE_GENERATES(derived)) \
  PASS(kTextDerivations,  generate_text_derivations, kGenerators, REE_GENERATES(derived)) \
  PASS(kComparisonFlags,  generate_comparison_flags, kGenerators, REE_GENERATES(order)) \
  PASS(kDependencies,     select_dependencies,       kGenerators, options.applies_criterion()) \
  PASS(kThresholds,       generate_thresholds,       kGenerators, REE_GENERATES(order)) \
  PASS(kEquivalences,     generate_equivalences,     kGenerators, REE_GENERATES(null)) \
  PASS(kOrders,           generate_orders,           kGenerators, REE_GENERATES(order)) \
  PASS(kInequalities,     generate_inequalities,     kGenerators, REE_GENERATES(order)) \
  PASS(kConstantRules,    select_constant_rules,     kGenerators, options.applies_criterion()) \
  PASS(kImplications,     generate_implications,     kGenerators, REE_GENERATES(null) || REE_GENERATES(order)) \
  PASS(kSequences,        generate_sequences,        kGenerators, REE_GENERATES(monotone)) \
  PASS(kLikelyKeys,       generate_likely_keys,      kGenerators, REE_GENERATES(unique)) \
  PASS(kLikelyReferences, generate_references,       kGenerators, REE_GENERATES(references)) \
  PASS(kSingleColumns,    generate_single_column_rules, kGenerators, \
       REE_GENERATES(not_null) || REE_GENERATES(domain) || REE_GENERATES(range) || REE_GENERATES(format))

#define REE_PLANNING_PASS(PASS) \
  PASS(kSearchDepths, limit_search_depths, kPredicates, options.is_default_search())

#define REE_DISCOVERY_PASSES(PASS)                                                     \
  PASS(kGivenJoins,      add_given_joins,       kPredicates, options.uses_joins())     \
  PASS(kInferredJoins,   infer_joins,           kPredicates, options.uses_joins())     \
  PASS(kJoinPaths,       find_join_paths,       kPredicates, options.follows_joins())  \
  PASS(kPredicateSpace,  build_predicate_space, kPredicates, true)                     \
  PASS(kDuplicateRows,   find_duplicate_rows,   kPredicates, options.reduce)           \
  REE_PLANNING_PASS(PASS)                                                              \
  PASS(kLatticeSearch,   search_lattice,        kSearch,     true)                     \
  PASS(kRanking,         rank_rules,            kSelection,  true)                     \
  PASS(kDominance,       drop_dominated_rules,  kSelection,  options.reduce)           \
  PASS(kCover,           drop_implied_rules,    kSelection,  options.reduce)           \
  PASS(kFinalDominance,  recheck_dominance,     kSelection,  options.reduce)           \
  REE_GENERATOR_PASSES(PASS)                                                           \
  PASS(kReferences,      find_references,       kGenerators, options.kinds.references) \
  PASS(kUniqueKeys,      find_unique_keys,      kGenerators, options.kinds.unique)     \
  PASS(kTableaux,        merge_tableaux,        kOutput,     true)                     \
  PASS(kSort,            sort_rules,            kOutput,     true)                     \
  PASS(kEmptyResult,     diagnose_empty_result, kOutput,     true)
// clang-format on

namespace ree {

#define REE_PASS(enumerator, ...) enumerator,
enum class Pass : std::uint8_t { REE_DISCOVERY_PASSES(REE_PASS) };
#undef REE_PASS

// Indexed by Pass. The setting ree.disabled_passes takes these names.
#define REE_PASS(enumerator, function, ...) std::string_view(#function),
inline constexpr std::array kPassNames{REE_DISCOVERY_PASSES(REE_PASS)};
#undef REE_PASS

}  // namespace ree
