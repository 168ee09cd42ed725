// All thresholds and priors that affect the output of ree_errors, ree_repair and ree_infer, grouped
// by the component that reads them. docs/cleaning.md describes the models. Unless a comment derives
// a value, it was tuned on the cleaning benchmarks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ree::clean {

struct CleaningParameters {
  double min_baseline_rate = 1e-4;  // floor in KL divergences, so that one outlier cannot dominate

  struct Report {
    double min_probability = 0.6;             // clearly more likely wrong than right
    double min_tie_probability = 0.3;         // two tied values at this level reach 0.6 together
    double min_contested_probability = 0.39;  // the same for two cells, which need more evidence
    double spelling_tiebreak_probability = 0.75;  // above it, spelling resolves a tie
    double min_suggestion_probability =
        0.6;                                 // below it, a plausible value gets only an alternative
    double implausible_lookup_share = 0.15;  // of a violation; the joined row has the rest
    std::size_t max_alternatives = 10;       // bounds the size of a result row
  } report;

  struct Profile {
    std::size_t max_text_count = 200'000;  // bounds memory and the similarity join
    std::size_t max_text_bytes = 400;      // edit distance is quadratic in the length
    double uniform_swap_share = 0.2;       // prior share of swaps that ignore value frequencies
    double max_uniform_boost = 100;        // a uniform swap rarely produces a nearly unique value
    std::size_t min_frequent_count = 3;    // a value in fewer rows may itself be noise
    std::size_t frequent_divisor = 10;     // frequent: at least the mean count divided by this
    std::size_t min_amount_values = 100;   // fewer fractional values may be a price list
    std::size_t min_code_digits = 5;       // four digits may be a year
  } profile;

  struct Miner {
    double max_rate = 0.4;                // of disagreeing pairs: about one wrong row in five
    double max_large_group_rate = 0.6;    // large groups can show that more than that is noise
    double max_pattern_rate = 0.2;        // patterns are selected from many, so must be more exact
    std::size_t large_group_trials = 40;  // per group and target value: noise then hits every value
    double min_nats = 6;                  // description length of any rule
    // A candidate's rate must be below this fraction of the rate of its simpler forms.
    double pattern_rate_ratio = 0.25;
    double fd_rate_ratio = 0.5;
    double lenient_rate_ratio = 0.75;    // where noise alone is much of the baseline, that is:
    double lenient_max_rate = 0.1;       // the rule is nearly exact,
    double lenient_min_baseline = 0.75;  // or it has large groups and a diverse target
    double min_coverage = 0.8;           // of a unary FD that two-column rules must outperform
    double redundant_column_divisor =
        10;                          // a column that the first predicts this well adds nothing
    std::size_t rules_per_kind = 5;  // per target; further rules add little evidence
    std::size_t max_pattern_values = 1024;    // more constants than this overfit
    std::size_t max_columns_for_pairs = 100;  // the pair search is cubic in the column count
    double cell_budget = 6e7;                 // cells that one pass over all candidates may read
    double min_sample_rows = 500;             // bounds on the sample that the budget allows
    double max_sample_rows = 20'000;
    double min_group_sample_rows = 200;  // estimates one group's rate to a few percent
  } miner;

  struct Histogram {
    std::uint32_t min_null_peer_rows = 8;  // rows with one value that can show NULL to be normal
    double entity_rate_factor = 1.5;    // an FD within this factor and margin of the most exact one
    double entity_rate_margin = 0.002;  // may define the entities
    double min_typo_similarity = 0.5;   // half of the differing word must match
    double max_typo_frequency = 0.1;    // a more frequent value is no misspelling
    std::uint32_t min_valid_mode_rows = 3;  // nor is the mode of a group with this many rows
    std::uint32_t min_stray_groups = 3;     // a value that is a minority of so many is not local
  } histogram;

  // What a mined rule needs to report cells. A weaker one only supports them.
  struct Strength {
    double max_minority_ratio = 0.4;     // of the plausible minority rows that chance would give
    double min_group_rows = 4;           // smaller groups on two columns are mostly duplicates
    double max_small_group_ratio = 0.2;  // on one column, they cannot tell noise from exceptions
    double min_selected_coverage =
        0.2;                         // a rule on two columns and fewer rows may be a corner case,
    double max_narrow_ratio = 0.01;  // so it must be nearly exact
    // In a table where more of the mined rules are weak, the best of many candidates is a tendency
    // too.
    double max_weak_share = 0.5;
    double free_weak_rules = 5;  // a few say nothing about the table
  } strength;

  // Arrays are indexed by ErrorType. Priors are pseudo-counts of cells.
  struct Noise {
    double prior_errors = 1;
    double prior_errors_without_rule = 0.1;  // such a column needs several rules against it
    std::array<double, 5> prior_exceptions{0.3, 0.05, 0.1, 0.3, 0.5};
    std::array<double, 5> min_exception_share{0.03, 0.005, 0.01, 0.02, 0.1};  // of minority values
    double initial_exception_share = 0.15;    // starting point of EM
    double max_error_rate = 0.5;              // beyond it the majority would be wrong
    double copied_errors = 0.05;              // expected repetitions of an error by copying
    double error_cluster_shape = 2;           // negative binomial: the error rate is not quite even
    double selection_bias_factor = 3;         // scales the exceptions of a rule selected from many
    double accepted_exception_factor = 0.05;  // scales those of a rule that the user accepted
    double max_accepted_exception_odds = 0.25;  // against an accepted rule, wrong at 4 to 1
    double max_lookup_exception_odds = 0.05;    // a lookup needs no other row as evidence
    double small_minority_ratio = 0.15;         // the largest minority to which that applies
    double size_class_prior_rows = 10;          // shrinks a size class towards the whole rule
    double optional_null_rate = 0.2;  // at this rate, NULL is as likely intended as missing
    double optional_null_factor = 3;  // weight of NULLs outside a rule that predicts little
    double dominant_frequency = 0.4;  // a rule that predicts so frequent a value predicts little
    // Standard deviations between an observed minority rate and the bound on the error rate. They
    // grow with the number of patterns or groups from which the lowest rate was selected.
    double fd_margin = 2;
    double pattern_margin = 4;
    double large_group_margin = 6;
    std::uint32_t large_group_rows = 500;  // enough to bound the error rate alone
    double prior_repeat_groups = 2;        // shrinks the repetition rate towards 0
    double preference_slack = 1.5;         // excess over chance that is no preferred value yet
    double full_preference_rate = 0.005;   // of minority rows, below which preferences count less
    double prior_preference_count = 5;     // shrinks the preference factor towards 1
    std::size_t max_code_bytes = 4;        // so short a text is one edit from other right values
    double typo_variants = 10;             // distinct typos of one value
    double format_variants = 2;            // distinct formats of one value
    double wrong_majority_factor = 0.05;   // a larger or more usual value is rarely the wrong one
    int swap_share_iterations = 8;         // of EM for ColumnProfile::uniform_swap_share
    double swap_share_prior_count = 10;
    double swap_share_max_count = 50;  // of one minority value, which may be a true exception
  } noise;

  struct SoftRule {
    double max_probability = 0.85;     // even a soft rule has some errors
    double base_odds = 0.02;           // prior for a rule without violations
    double even_odds_rate = 0.05;      // the minority rate that gives about even odds
    double pattern_odds_factor = 15;   // constant patterns are selected from many
    double chance_pattern_rows = 50;   // a pattern may hold on this many rows by chance
    double free_minority_count = 3;    // ignored, so that a few errors count alike at any size
    double max_missing_rate = 0.02;    // more NULLs than this may be intended
    double dominant_share = 0.75;      // a value this frequent makes groups agree by chance
    double default_value_share = 0.8;  // of all minority rows, for one value to be a default
    double max_evidence = 12;          // nats; groups are not fully independent
    double max_uniform_rate = 0.12;    // above it, an even spread is weak evidence for noise
    double uniformity_prior_nats = 4;  // against errors that repeat one value evenly
    std::uint32_t min_group_rows = 4;  // smaller groups cannot show clustering
    double cluster_growth = 0.4;       // further minority rows that one implies in a soft rule
    double large_mean = 5;             // expected minority rows at which a group is large
    double max_group_evidence = 1.5;   // nats that one group adds for a soft rule,
    double min_group_evidence = -1;    // for noise,
    double close_group_evidence = -2;  // and for noise if a very large group matches the mean
    double close_deviations = 2.5;     // within this many standard deviations
    double free_values = 2;            // minority values per group that a soft rule has too
    double absent_value_weight = 10;   // noise in a large group would produce every value
  } soft_rule;

  struct Localization {
    int iterations = 6;                 // of EM; the rates have converged by then
    double min_error_odds = 0.01;       // below it, a minority value is a true exception
    double max_soft_probability = 0.8;  // above it, plausible values do not violate the rule
    double hidden_swap_factor = 3;      // swaps of a precondition per swap that violates its rule
    std::uint32_t min_selected_count = 5;      // for a selected rule to implicate its precondition
    double single_target_factor = 0.1;         // for a precondition that only one column implicates
    std::uint32_t clear_majority_ratio = 3;    // such a majority needs no support from other rules
    std::uint32_t min_typo_support = 4;        // fewer entities may share a misspelling
    std::size_t max_conflict_values = 8;       // of a histogram; the later ones are rare
    std::size_t max_replacement_groups = 256;  // with more, no replacement would be unique
    double replacement_tolerance = 10;         // by how much it may be less likely than any value
    double min_precondition_probability = 0.25;  // for a violation to count as explained by it
    double max_spelling_boost = 10;              // spelling and rules are not independent
    double tiebreak_prior_errors = 0.3;  // smooth and damp the comparison of two columns that
    double tiebreak_exponent = 0.7;      // determine each other
    double contested_odds = 0.5;         // of competing hypotheses, to mark a cell as contested
    double min_suggestion_share = 0.55;  // of the cell's probability: a clear majority
    double calibration_gain = 0.9;       // low odds are underestimated by this fraction,
    double calibration_scale = 2;        // which halves at these odds
  } localization;

  struct Spelling {
    std::uint32_t dominance = 4;         // the usual form must be this many times as frequent
    std::size_t max_usual_forms = 1000;  // bounds the similarity join
    std::size_t forms_per_row = 500;     // among more forms per row, look-alikes outnumber typos
    double min_similarity = 0.66;        // at most one edit in three characters
    double letters_per_edit = 3;         // the same within the edited words
    std::size_t max_free_edits = 2;      // more are typos only as substitutions within words
    // The expected number of correct values that resemble a usual form:
    double format_look_alikes = 0.01;  // in case and spacing,
    double code_look_alikes = 1;       // which are significant in a code
    std::size_t max_code_length = 2;
    double number_look_alikes = 0.1;  // with a letter in a number
    double word_look_alikes = 0.02;   // per edit in a word,
    double short_word_factor = 10;    // times this if fewer than 2 letters are shared
    double edit_letter_cost = 2.5;    // shared letters that one edit cancels
    double collision_rate = 2e-3;     // per other form, with no shared letter
    double collision_decay = 0.4;     // per shared letter
    double min_collision_rate = 2e-5;
    double crowding_weight = 10;         // per pair of similar usual forms, per usual form
    double max_expected_errors = 3;      // beyond it, a more frequent form is no further evidence
    double max_number_odds = 3;          // '12a' among numbers may be intended
    double main_form_divisor = 10;       // a main form has a tenth of the rows,
    double min_main_coverage = 0.9;      // and numbers are checked if main forms have this share
    std::size_t max_number_repeats = 4;  // per value, plus the margin: errors do not recur
    std::size_t number_repeat_margin = 8;
    double typo_variants = 4;           // distinct forms over which the typos of one form spread
    double rare_typo_ratio = 200;       // a form this much rarer may be a recurring typo,
    double rare_typo_recurrence = 0.3;  // with at least this likelihood ratio
    int iterations = 4;                 // of EM for the error rates
    double initial_rate = 1e-3;
    double prior_errors = 0.5;
    double prior_observations = 20;
    double min_odds = 0.05;  // lower odds cannot reach the output
  } spelling;

  struct Fusion {
    double min_agreement_gain = 0.25;  // within subjects, over chance
    double min_dispersion = 4;         // chi-square per source: the sources differ in reliability
    std::size_t min_sources = 3;       // two sources cannot outvote each other
    std::size_t max_sources = 256;     // bounds the work per subject
    std::size_t min_rows_per_source = 10;  // to estimate a reliability
    std::size_t min_rows_per_subject = 3;
    std::size_t min_subject_percent = 90;  // of rows that have a subject
    std::size_t min_unique_percent = 95;   // of rows with a distinct (subject, source) pair
    int iterations = 8;                    // of EM from each start
    std::size_t max_starts = 48;           // colluding sources create local optima
    double start_subjects = 200;           // the sample on which starts are compared
    double uniform_start_reliability = 0.8;
    double favored_start_reliability = 0.99;
    double temperature = 2;         // sources also copy right values, so a claim counts half
    double tie_ratio = 0.8;         // of the highest probability, for a value to tie with it
    double max_probability = 0.98;  // the sources may all be wrong
  } fusion;

  struct Repair {
    double min_sorted_share = 0.8;   // of rows in order, for a column to follow the insertion order
    double max_serial_gap = 100;     // mean difference between the values of a sequence-based key
    double run_significance = 0.05;  // expected runs by chance, below which a run is a period
    std::size_t min_bad_load_keys = 3;   // fewer rows of a lookup table may be outdated together
    double sentinel_gap_factor = 100;    // a sentinel is this many mean gaps from other values
    std::size_t min_sentinel_peers = 5;  // fewer other values show no typical gap
    std::size_t min_default_groups = 3;  // that a default value must dominate
    double default_significance = 0.01;  // for conflicts in all of them to be no accident
  } repair;

  struct Inference {
    double max_fitted_rows = 50'000;           // a larger table is fitted on a sample
    std::size_t max_columns_for_triples = 20;  // candidates grow with the cube of the columns
    std::size_t max_columns_for_pairs = 400;   // with their targets, so do pairs
    double default_min_rows = 5;               // a rule needs this many rows,
    double default_min_rows_divisor = 100;     // and 1% of the table
    double rule_active_probability = 0.99;     // leaves 1% of a rule's rows to true exceptions
    int structural_iterations = 4;             // later ones rarely admit a rule
    double min_initial_nats_share = 0.5;  // of the best candidate's, for a column to start from
    double max_initial_noise = 0.25;      // its own violation rate, if that is at most this
  } inference;
};

inline constexpr CleaningParameters kCleaning;

}  // namespace ree::clean
