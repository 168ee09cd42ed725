// The rules selected so far, and what follows from them. Generators run in a fixed order, from the
// kinds that explain most to those that explain least, and offer their candidates here.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "discovery/pipeline.h"
#include "discovery/scoring/condition.h"
#include "discovery/scoring/criterion.h"
#include "discovery/scoring/sample_table.h"
#include "ree/sampling/samplers.h"

namespace ree::generators {

struct RuleCandidate {
  std::vector<Expression> precondition;  // without joins: see SampleTable::build_rule
  Expression consequence;
  FeatureSet columns;  // those that the consequence relates, which later candidates need not relate
  Evidence evidence;
  Prior prior;
  bool is_declared = false;  // a constraint of the table enforces it
};

class RuleSelection {
 public:
  // Draws the sample. Selected rules are appended to pipeline.discovery.proposals.
  explicit RuleSelection(Pipeline& pipeline);

  const Problem& problem;
  Job& job;
  const PredicateSpace& space;
  std::vector<std::size_t>& search_depths;  // see Problem
  PriorOdds& search_odds;
  std::vector<RankedRule>& lattice_rules;
  const RowSamplingKeys sampling_keys;
  SampleTable table;
  const std::vector<Condition> conditions;  // on the columns of `table`

  // Whether `row_count` rows of the sample stand for at least min_rows rows of the table.
  [[nodiscard]] bool is_frequent(double row_count) const;
  [[nodiscard]] double get_log_odds(const Evidence& evidence, const Prior& prior) const;
  [[nodiscard]] bool is_credible(const Evidence& evidence, const Prior& prior) const {
    return get_log_odds(evidence, prior) > 0;
  }
  // `odds` for a rule from `premises` to a condition, lowered by the table's share of tendencies.
  [[nodiscard]] double get_condition_odds(double odds, std::span<const Condition> premises);
  // The factor on all odds for the arguments of the call.
  [[nodiscard]] double get_argument_factor() const;
  // `odds` for a rule with a condition, in a table with `tendency_count` tendencies.
  [[nodiscard]] double discount_tendencies(double odds, double tendency_count) const;
  // At least 1: see GeneratorParameters::narrow_column_count.
  [[nodiscard]] double get_narrow_table_factor() const;
  // The factor on the odds for each further predicate.
  [[nodiscard]] double get_predicate_odds() const;
  // Selects the candidate if it is credible, and returns whether it did.
  bool offer(RuleCandidate candidate);

  // Records that a selected rule relates `columns`. `lattice_rule` is null for a generated rule.
  void add_relation(FeatureSet columns, RankedRule* lattice_rule = nullptr) {
    relations_.emplace_back(std::move(columns), lattice_rule);
  }
  // Drops the rules of the lattice on exactly `columns`, for a generated rule that says more.
  void supersede_lattice_rules(const FeatureSet& columns);
  // Whether one selected rule relates all of `columns`.
  [[nodiscard]] bool is_related(const FeatureSet& columns) const;

  // Whether a generated rule does.
  [[nodiscard]] bool is_derived(const FeatureSet& columns) const;

  // Records that `determinant` gives `dependent` on the rows in `domain`. A function is
  // provisional if its rule is one of the lattice, which the criterion may still reject.
  void add_function(FeatureSet determinant, FeatureId dependent, const RowBitmap& domain,
                    bool is_provisional = false);
  void drop_provisional_functions();
  // The features that `known` gives on most of `rows`, by the recorded functions.
  [[nodiscard]] FeatureSet get_closure(FeatureSet known, const RowBitmap& rows) const;
  [[nodiscard]] bool determines(const FeatureSet& known, const FeatureSet& dependents) const;

  // One row for each entity: for each value of the coarsest column that determines all of
  // `columns`, such as an order's id on its lines. All rows if there is no such column. Columns
  // that `except` determines do not count.
  [[nodiscard]] const RowBitmap& get_independent_rows(const FeatureSet& columns,
                                                      const FeatureSet& except = {});

  // Records that `lower` <= `upper`, and tells whether recorded orders imply that.
  void add_order(FeatureId lower, FeatureId upper) { orders_.emplace(lower, upper); }
  [[nodiscard]] bool is_ordered(FeatureId lower, FeatureId upper) const;

  // The selected rules from one condition to another. A lookup's columns describe one entity.
  ImplicationIndex implications{[this](FeatureId a, FeatureId b) {
    return determines({a}, {b}) || (!table[a].is_in_source() && table[a].path == table[b].path);
  }};

 private:
  struct Function {
    FeatureSet determinant;
    FeatureId dependent;
    RowBitmap domain;
    bool is_provisional;
  };
  struct Entity {
    FeatureSet closure;
    RowBitmap first_rows;
    bool is_current = false;  // of `closure`
  };

  [[nodiscard]] bool is_allowed(const RuleCandidate& candidate) const;

  std::vector<ProposedRule>& proposals_;
  std::vector<std::pair<FeatureSet, RankedRule*>> relations_;
  std::vector<Function> functions_;
  // Indexes into functions_: by each feature of the determinant, and those without one.
  std::vector<std::vector<std::size_t>> functions_by_input_;
  std::vector<std::size_t> constant_functions_;
  std::map<FeatureId, Entity> entities_;  // by each single-column determinant
  std::optional<double> tendency_count_;
  std::multimap<FeatureId, FeatureId> orders_;
};

// One function for each generator, in a file of its own. ree/discovery/passes.h lists them.
#define REE_GENERATOR(enumerator, function, ...) void function(RuleSelection& selection);
REE_PLANNING_PASS(REE_GENERATOR)
REE_GENERATOR_PASSES(REE_GENERATOR)
#undef REE_GENERATOR

// The first row of the sample with each value of `feature`.
RowBitmap find_first_rows(const Feature& feature);

}  // namespace ree::generators
