// Every threshold and prior that affects the results of entity resolution or the choice of
// similarity predicates. Stored record models are scored with the current `tokens`, `levels`,
// `blocking` and `classifier` values, so changing those changes what a stored model returns.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ree::match {

struct MatchingParameters {
  using PerLevel = std::array<double, 9>;  // indexed by Level; entry 0 is kMissing

  struct Tokens {
    std::size_t max_value_bytes = 2048;  // bounds the cost of one comparison
    std::uint32_t rare_count = 2;        // a token this rare is not stored, which halves a model
    double common_count = 12;   // a token this frequent is neither a typo nor an identifier
    double weight_per_bit = 4;  // the resolution at which IDF weights fit in one byte
    double rare_weight = 40;    // the weight of a token in one record per thousand
  } tokens;

  // Grading of two values into agreement levels.
  struct Levels {
    // An edit is more likely to be a typo in a longer string. The first entry that applies wins.
    struct Typo {
      std::size_t edits;
      std::size_t min_length;
      double similarity;
    };
    std::array<Typo, 5> typos{
        {{1, 10, 0.93}, {1, 4, 0.85}, {2, 12, 0.85}, {2, 8, 0.75}, {2, 6, 0.6}}};
    // Consecutive numbers and dates differ by one digit without any typo, short ones more often.
    std::size_t max_short_number_length = 4;
    double short_number_penalty = 0.5;
    double long_number_penalty = 0.2;
    // A prefix is stronger evidence than an initial or a contraction such as "blvd".
    std::size_t min_prefix_length = 3;
    double prefix_similarity = 0.8;
    std::size_t max_abbreviation_length = 4;
    double abbreviation_similarity = 0.7;
    // Long texts that share few exact tokens are unrelated, so fuzzy token matching is skipped.
    std::size_t long_text_tokens = 16;
    double min_long_text_coverage = 0.3;
    // Names that overlap this much and differ in a common word are product variants.
    double min_variant_coverage = 0.4;
    // The exponent of the lower coverage falls from the sum of these to the first as shared tokens
    // get rarer: extra words matter less beside strong evidence.
    double min_coverage_exponent = 0.1;
    double coverage_exponent_range = 0.8;
    // Keeps a substituted word ("North Gate", "South Gate") below kClose.
    double max_substitution_similarity = 0.79;
    // Lower bounds of levels 2 and up. They are denser where matches and non-matches overlap.
    std::array<double, 6> word_bounds{0.2, 0.4, 0.55, 0.68, 0.8, 0.92};
    std::array<double, 7> overlap_bounds{0.5, 0.9, 1.3, 1.7, 2.1, 2.6, 3.4};  // in rare tokens
    std::array<double, 6> amount_bounds{-0.5, -0.25, -0.1, -0.03, -0.005, -0.0002};
    // Two values are synonyms if they co-occur in matches repeatedly and almost exclusively.
    std::uint32_t min_synonym_count = 4;
    double min_synonym_fraction = 0.7;
    // In a shorter identifier, another letter is more likely to mark a variant than to be a typo.
    std::size_t min_mistyped_identifier_length = 14;
  } levels;

  struct ModelNumbers {
    // "S32" is a model number, but years and quantities such as "1080p" have up to four digits.
    std::size_t min_length = 3;
    std::size_t min_digits = 5;
    std::size_t min_identifier_length = 4;  // shorter values occur in other text by chance
    std::size_t max_count = 6;              // per record; bounds the cost of one comparison
  } model_numbers;

  struct SharedValues {
    std::size_t min_record_count = 3;     // two records that conflict may be a change of address
    std::size_t sample_size = 16;         // pairs per value
    double min_conflict_fraction = 0.75;  // more than one outlier among three records causes
    // A placeholder is this many times as frequent as the mean value, which no household is. Any
    // conflict among its records then shows that they are different entities.
    double placeholder_factor = 10;
  } shared_values;

  // Selection of the columns to compare.
  struct Columns {
    std::size_t profile_size = 20'000;   // records; enough to estimate token distributions
    std::size_t max_pairs = 12;          // leaves room for auxiliary comparisons in an Agreement
    std::size_t max_names = 3;           // given name, family name and title
    double min_token_similarity = 0.05;  // below this, differently named columns are unrelated
    // A name column is mostly filled, mostly alphabetic, and selective.
    double min_name_fraction = 0.5;
    double min_name_bits = 4;
    // Ranking: selectivity saturates, a constant column still counts, and names come first.
    double max_bits = 12;
    double bits_offset = 0.1;
    double name_factor = 3;
    // The fraction of values with digits from which codes are compared. Model numbers in names
    // are decisive even if few names have one.
    double min_code_fraction = 0.2;
    double min_name_code_fraction = 0.01;
    double min_overlap_tokens = 4;  // shorter names are fully described by compare_words()
    double majority = 0.5;          // of the values, decides the form of a column
    // An identifying column has few equal values, by either measure, and is not a description.
    double min_identifying_bits = 10;
    double min_identifying_distinct_rate = 0.25;
    double max_identifying_words = 8;
    double min_identifying_digits = 6.5;  // on average; a local phone number has seven
    double max_identifier_words = 1.5;    // on average; a few part numbers contain a space
    double min_code_column_digit_rate =
        0.9;  // such a column is no name, as its codes may be serial
    // A conflict outweighs two agreements. Another name or street address outweighs all that the
    // branches of a chain have in common.
    unsigned conflict_weight = 2;
    unsigned decisive_conflict_weight = 5;
    std::size_t link_sample_size = 2000;  // pairs; gives the mean level within about 0.05
    double min_link_level_gain = 0.25;    // well above that sampling error
  } columns;

  // Candidate generation. The limits bound the work per record.
  struct Blocking {
    std::size_t neighbor_count = 5;
    std::size_t shortlist_size = 16;  // candidates that are rescored on all their keys
    // Postings scanned per record: the total divided by the record count, within these bounds.
    std::size_t total_postings = 20'000'000;
    std::size_t min_postings = 300;
    std::size_t max_postings = 5000;
    // In a larger table, a record has further neighbors only if they share this much of the weight
    // of its keys, and candidates below this ratio to the best one are not rescored.
    std::size_t max_unfiltered_records = 50'000;
    std::size_t min_neighbor_count = 2;
    float min_weight_share = 0.35F;
    float min_shortlist_ratio = 0.3F;
    std::size_t window_size = 12;  // postings scanned of a key that exceeds the budget
    std::size_t max_windows = 3;
    // One typo can change every token of a short record, so its trigrams are keys too.
    std::size_t max_short_record_tokens = 4;
    std::size_t max_trigram_bytes = 40;
    std::uint32_t model_number_key_count = 3;  // further keys, to outweigh the words of a name
    std::size_t max_key_frequency = 50;        // a stored model ignores keys that more records have
  } blocking;

  // The initial estimate from which EM starts.
  struct Prior {
    std::size_t random_pair_count = 50'000;  // resolves chance agreement rates down to 1e-4
    double even_similarity = 0.72;           // at which the prior odds are 1: a level of about 5
    double min_similarity = 0.45;            // below it, pairs conflict in most comparisons
    double log_odds_slope = 25;              // per unit of similarity; odds of 12 within 0.1
    double conflict_penalty = 2;             // in log odds, for a conflict in a name
    std::size_t min_label_count = 10;        // fewer known matches are too noisy to calibrate on
    // Known matches lower the two similarities above to these quantiles (1 / divisor).
    std::size_t even_quantile_divisor = 5;
    std::size_t min_quantile_divisor = 50;
    double min_similarity_margin = 0.1;
    // Selectivity of a comparison in bits, smoothed for small tables and clamped.
    double selectivity_pseudo_count = 32;
    double min_bits = 0.1;
    double max_bits = 10;
    double name_weight = 2;         // names identify an entity
    double auxiliary_weight = 0.5;  // an auxiliary comparison repeats evidence of its column
    double min_weight_factor = 0.05;
    double example_sharpness = 15;  // concentrates pseudo-labels on the most similar pairs
    // Names collide if equal names are less than this many times as frequent as by chance. A match
    // then needs agreement in a comparison of this selectivity.
    double max_collision_ratio = 1.8;
    double min_corroboration_bits = 6;
    // Lowering even_similarity must gain this many matches, absolutely and relatively, after a
    // penalty for errors and a margin for second-best candidates that a small sample lacks.
    double min_gain = 10;
    double min_gain_fraction = 0.05;
    double error_cost = 2;
    double unseen_error_margin = 4;
  } prior;

  // Expectation maximization.
  struct Em {
    int iteration_count = 20;  // fixed, so that running time is predictable
    // Dirichlet pseudo-counts: matches tend to agree, and non-matches tend to conflict.
    PerLevel match_counts{0, 0.02, 0.02, 0.04, 0.08, 0.15, 0.3, 0.4, 1};
    PerLevel unrelated_counts{0, 20, 2, 1, 0.5, 0.2, 0.05, 0.05, 0.05};
    PerLevel related_counts{0, 1, 0.3, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1};
    double match_size_offset = 0.5;  // these two keep an empty class from vanishing
    double related_size_offset = 0.01;
    double label_half_weight = 50;  // so many known matches weigh half as much as all inferred ones
    double min_free_fraction = 0.1;  // bounds the odds boost when most records are matched
    // Caps that keep the match class from absorbing related records.
    double max_code_conflict_rate = 0.01;
    double max_weak_name_rate = 0.1;
    // The cap on name conflicts is a multiple of the median conflict rate of other comparisons.
    double name_conflict_factor = 4;
    double default_name_conflict_rate = 0.1;
    double min_name_conflict_rate = 0.01;
    double max_name_conflict_rate = 0.3;
    // A discriminative comparison agrees in most matches and almost never by chance.
    double max_chance_agreement = 0.02;
    double min_match_agreement = 0.5;
    std::size_t max_marker_count = 2;  // discriminative comparisons that define homonym classes
    // A small class that agrees in this many discriminative comparisons consists of noisy matches.
    std::size_t min_noisy_match_agreements = 3;
    double noisy_match_divisor = 10;
    // Initial agreement rates of a related class in its chance, shared and other comparisons.
    double initial_chance_agreement = 0.001;
    double initial_shared_agreement = 0.85;
    double initial_other_agreement = 0.2;
    double typo_mixture = 0.05;    // shared values have typos, as in matches
    double max_chance_factor = 2;  // related records agree slightly more than random ones
  } em;

  struct Classifier {
    // The similarity that each level contributes. A missing value is weak negative evidence, so
    // that nearly empty records resemble nothing.
    PerLevel level_similarities{0.5, 0, 0.25, 0.47, 0.62, 0.75, 0.86, 0.95, 1};
    double missing_weight = 0.3;
    // Below its minimum similarity a pair's log odds are capped and fall by this slope.
    double max_dissimilar_log_odds = 3;
    double dissimilarity_slope = 30;
    double max_uncorroborated_log_odds = -4;  // about 2%
    double saturation_odds = 1e6;             // larger odds are compressed to limit rounding errors
    double min_odds = 1e-4;                   // such pairs cannot affect a competition
    double known_odds = 1e14;                 // exceeds all compressed odds
    int belief_propagation_rounds = 6;        // competition is local, so few rounds suffice
  } classifier;

  struct Calibration {
    double max_ambiguous_fraction = 0.3;  // beyond it, runner-ups are too often true matches
    double min_probability = 0.3;         // less probable pairs are rejected anyway
    // The errors that one runner-up stands for are bounded, because a matched record is more likely
    // than an unmatched one to have relatives in the other table.
    double max_runner_up_weight = 2;
    // Pairs per estimate: an error of about 0.1, and finer steps do not pay in large tables.
    double min_bin_size = 40;
    double bin_fraction = 0.02;  // of the matched records
    // These keep a few runner-ups in a small table from rejecting a whole bin.
    double matched_pseudo_count = 10;
    double best_pseudo_count = 2;
  } calibration;

  struct Clustering {
    double confident_probability = 0.9;  // for learning synonyms and the cardinality
    // A side is one-to-one if few matched records have a second partner within the margin. From
    // `min_records_for_slack` matched records on, one more is tolerated.
    double max_ambiguous_fraction = 0.08;
    double ambiguity_margin = 0.1;
    double min_records_for_slack = 10;
    double min_identified_fraction = 0.25;  // of the matches, for those alone to be representative
    double min_probability = 0.5;
    double min_competing_probability = 0.4;  // two equal competitors have just under 0.5 each
    // Two clusters merge only if their representatives match on average, which prevents chaining.
    double min_mean_probability = 0.4;
    std::size_t representative_count = 4;
  } clustering;

  struct Golden {
    // Values per entity and column, the most frequent first; they are compared in pairs.
    std::size_t max_candidate_count = 32;
  } golden;

  struct Explanations {
    double min_confidence = 0.95;  // the documented guarantee
    std::size_t max_count = 10;    // these two keep the output readable
    std::size_t max_predicates = 3;
    std::array<double, 3> trigram_thresholds{0.9, 0.7, 0.5};
    double min_negative_similarity = 0.3;  // less similar non-matches refute no useful rule
    // Costs in sampled matches: a false positive, a predicate, and a similarity's surcharge.
    double false_positive_cost = 3;
    double min_predicate_cost = 0.1;
    double predicate_cost_fraction = 0.002;
    double similarity_surcharge = 0.5;
    // These bound the time of the search and of the verification.
    std::size_t sample_size = 2048;
    std::size_t max_attempts = 20;
    std::size_t max_counterexamples = 200;
    std::size_t max_verified_rows = 10'000;
    std::size_t max_verified_pairs = 100'000;
  } explanations;

  // Selection of similarity predicates for discovery.
  struct Search {
    std::size_t min_mean_bytes = 5;         // shorter values are codes, which are all similar
    std::size_t max_value_bytes = 10'000;   // longer values are documents
    std::size_t max_edit_mean_bytes = 200;  // edit distance is quadratic in the length
    // Spelling variants are few: more matches per value, itself included, indicate a pattern such
    // as serial numbers. Probing is skipped where the full join is cheap.
    std::size_t max_matches_per_value = 4;
    std::size_t probe_count = 200;
    std::size_t min_probed_values = 20'000;  // a larger column is sampled,
    std::size_t max_probe_divisor = 16;      // down to this fraction of its values
    std::size_t max_unprobed_pairs = 10'000'000;
    // Counting time grows with the matching row pairs, which only small tables can afford.
    std::uint64_t max_matches_per_row = 50;
    std::uint64_t max_unrestricted_pairs = 4'000'000;
  } search;
};

inline constexpr MatchingParameters kMatching;

}  // namespace ree::match
