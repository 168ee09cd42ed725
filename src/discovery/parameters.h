// The thresholds of candidate generation and rule selection, each with its reason. Changing one
// changes the output of discovery, which docs/output.md specifies.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace ree {

struct DiscoveryParameters {
  // ---- Defaults
  // min_support and min_rows default to 1% of the rows. The paper's 0.0001 n^2 pairs would lose
  // dependencies with small groups, such as zip -> city, on large tables.
  std::uint64_t rows_per_min_support = 100;
  // Lower bounds on those defaults: a group of 5 rows, which has 20 ordered pairs.
  std::uint64_t min_default_rows = 5;
  std::uint64_t min_default_support = 20;

  // ---- Limits. Beyond them a search would run for hours, so it fails with a hint.
  double max_column_sets = 2e7;  // of up to three columns; about 490 columns
  std::size_t max_join_paths = 100;
  std::size_t max_key_candidates = 100'000;  // in one level
  // The time that the cover may take after the deadline, so that partial results are reduced too.
  std::chrono::milliseconds cover_grace_period{250};

  // ---- The screening sample of a default search has screening_rows_factor * sqrt(n) rows. It then
  // keeps 1,152 of the pairs of n rows in groups of two, whatever n is.
  double screening_rows_factor = 48;
  double max_screening_ratio = 0.25;     // a larger sample saves too little
  double screening_error_factor = 1.5;   // margin on the error rates that a rule may have
  std::uint64_t min_unsplit_degree = 8;  // in groups this large, sampled rows keep a partner

  // ---- Join inference
  // The fraction of a column's values and rows that a key must contain. It is below 1 to allow
  // dangling references, and lower still if the column's name is evidence for the join.
  double min_containment = 0.8;
  double min_containment_by_name = 0.5;
  std::size_t min_contained_values = 3;  // a flag's two values occur in many keys
  // The share of integers with an adjacent key has a standard error of about 0.02 on so many.
  std::size_t density_sample_size = 1024;
  std::size_t min_table_stem_length = 3;  // shorter stems occur in unrelated column names
  std::size_t max_shared_columns = 6;     // each pair of them takes a pass over both tables

  // ---- Predicates
  // A constant of a joined table must occur in 1% of its rows, like the default min_rows.
  std::uint64_t rows_per_joined_constant = 100;
  // Two columns are compared if they are equal this many times as often as independent columns,
  // or reach this gain, which covers skewed columns whose baseline cannot be doubled.
  double min_equality_lift = 2;
  double min_equality_gain = 0.5;
  // `t0.a <> t1.a` can remove most violations of a rule only if many pairs agree on `a`.
  double min_agreement_for_inequality = 0.2;

  // ---- Keys, with `reduce`
  double min_key_confidence = 0.99;  // a designed key has only occasional duplicates
  // Many column sets are unique by chance. A composite key needs enough expected collisions under
  // independence for their absence to be significant, and must have almost none of them.
  double min_expected_collisions = 20;
  double max_collision_ratio = 0.01;

  // ---- Score. The factors make the simpler of two equally accurate rules rank first.
  double extra_predicate_factor = 0.8;  // also for each extra column of a key
  double condition_factor = 0.85;

  // ---- Significance
  // The probability that independent columns yield any rule of one size (Bonferroni correction).
  double family_error_rate = 0.01;
  // min_gain = gain_per_confidence * min(min_confidence, max_gain_confidence). The factor lets a
  // rule at min_confidence pass on a baseline above 0; the cap keeps exact rules significant.
  double gain_per_confidence = 0.9;
  double max_gain_confidence = 0.9;
  // Of min_gain. Lower, as a parent's violations include noise that no predicate can remove.
  double parent_gain_ratio = 0.85;

  // ---- Duplicate rows
  // A column that keeps this fraction of the duplicate pairs is determined by the earlier columns,
  // and does not count as independent.
  double determined_column_pair_ratio = 0.8;
  // A rule is rejected if duplicates are this fraction of its support. Well below 1, because a
  // skewed consequence also gets support by chance.
  double max_duplicate_support = 0.7;

  // ---- Entities: identifiers whose attributes repeat on several rows, as an order's on its lines
  // A column with fewer values, or with a more frequent value, is a category.
  std::size_t min_entity_count = 30;
  double max_entity_frequency = 0.05;
  std::size_t min_rows_per_entity = 2;  // below this, rows are nearly independent anyway
  // From this many entities in a rule, the test on entities passes whenever the test on rows does.
  std::uint64_t sufficient_entity_count = 2000;
  // An identifier determines several attributes. Nearly constant ones follow from anything.
  std::size_t min_dependent_attributes = 3;
  double max_dependent_mode_frequency = 0.9;
  std::size_t entities_per_inconsistency = 5;  // noise: one entity in 5 may have several values
  double min_entity_row_coverage = 0.9;  // entities must represent nearly all of the rule's rows
  // Of the log-likelihood ratio required of rows. Lower, as it retests an already selected rule.
  double entity_evidence_ratio = 0.6;

  // ---- Cover. Approximate rules do not compose, so a much more exact rule is not implied.
  double max_premise_error_ratio = 2;
  // The exceptions that a pattern can lack by chance (the 95% bound of the rule of three).
  double pattern_exception_slack = 3;

  // ---- Dominance. Bounds the output: a rule scoring below safe_score is dropped if rule_count
  // rules with fewer predicates score higher.
  struct Dominance {
    std::size_t rule_count;
    double safe_score;
  };
  Dominance same_target{3, 0.55};  // a few explanations of one column suffice
  Dominance any_target{20, 0.45};  // about one screen of rules
};

inline constexpr DiscoveryParameters kDiscovery;

}  // namespace ree
