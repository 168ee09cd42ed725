// The priors of the criterion and the sizes of the generators' searches, each with its reason.
// Changing one changes the output of default discovery, which docs/output.md specifies.
#pragma once

#include <array>
#include <cstddef>

namespace ree::generators {

struct GeneratorParameters {
  // ---- The criterion
  double exact_law_share = 0.5;  // about half of the true rules of real tables have no violation
  double noise_taper = 3;        // a law with the maximum noise rate is e^3 = 20 times less likely
  // Caps the odds of a violation, so that a consequence with many values gains at most tenfold.
  double max_chance_rate = 0.9;
  double family_error_rate = 0.01;      // that independent columns yield a rule of one form
  double default_max_noise_rate = 0.1;  // 1 - the default min_confidence
  // The share of wrong cells that a search must survive, and that says nothing about a column.
  double noise_rate = 0.02;

  // The prior odds that a rule which beats chance is a law and not a tendency. They are high where
  // correlation alone rarely produces the form, as for an equation.
  struct Odds {
    double formula = 3;
    double derivation = 2;
    double equality = 1;
    double reference = 3;
    double single_key = 1;
    double composite_key = 0.6;
    double dependency = 0.8;
    double null_equivalence = 1;
    double threshold = 1;
    double comparison_flag = 3;
    double inequality = 2;
    // These four are for a table without tendencies: see laws_per_column.
    double one_sided_threshold = 1;
    double null_implication = 2;
    double constant = 2;
    double sign_implication = 0.3;
    double time_order = 3;
    double quantity_order = 0.3;
    double sequence = 2;
    double single_column = 1;
    // The factors below multiply those above.
    // Few true rules have three columns. See narrow_column_count.
    double per_condition = 0.1;
    double amount_determinant = 0.001;
    double count_determinant = 0.5;  // a whole number or a date, which may be an unnamed code
    double selected_by_caller = 10;  // `consequences` or `preconditions` state an expectation
    double measured_premise = 0.02;  // for one value of a quantity or a time, other than 0
  } odds;
  // Each further predicate multiplies the candidates by the number of columns. So on a table with
  // fewer columns than this, the odds of a longer rule or of an order are up to five times as high.
  double narrow_column_count = 30;
  double max_narrow_table_factor = 5;
  // The laws between two conditions that a table has for each column. The more tendencies it shows
  // beside them, the less likely any one rule is a law.
  double laws_per_column = 2;
  // A dependency's odds fall with the square of its coverage below this. A determinant that is
  // nearly unique repeats mostly in duplicated rows, which agree in every column.
  double full_coverage = 0.5;
  double non_key_duplicate_share = 0.5;  // of the rows, in a column that is not a key

  // ---- The lattice of a default discovery. Its cost grows with the square and the cube of these.
  std::size_t max_columns_in_pairs = 40;
  std::size_t max_columns_in_triples = 10;
  double min_unexplained_share = 0.33;  // of the tendencies; real tables have 0.4 to 1

  // ---- Samples
  std::size_t sample_row_count = 16384;   // 160 rows for a condition at the default min_rows
  std::size_t screening_row_count = 512;  // refutes a candidate, or estimates a column's scale
  std::size_t refuting_row_count = 8;     // a rule fails in all with a probability of 10^-8
  std::size_t sequence_row_count = 2048;  // of whole groups
  double min_sequence_count = 16;         // groups in that sample, however large they are

  // ---- Conditions
  std::size_t max_category_count = 40;   // a column with more values is not a status or a type
  std::size_t max_flag_value_count = 5;  // less, equal and greater, and room for a few wrong values
  double min_condition_share = 0.005;    // half of the default min_rows, to allow for sampling
  double min_dominant_share =
      0.1;  // of a value in a column with more values, such as a home country
  double equivalence_slack = 0.1;           // of the rarer outcome, for interchangeable conditions
  double max_restricted_rate_ratio = 0.25;  // a condition must remove most of a rule's violations
  std::size_t step_row_count = 32;          // next to a threshold, which give a rate within 0.1

  // ---- Formulas
  int max_decimals = 6;  // the precision of a real
  std::size_t max_term_count = 8;
  double max_coefficient = 1000;  // allows for units, as in 100 * hour + minute
  // A trial on 30 rows is clean with a probability of 0.74 at 1% noise, and of 0.2 at 5%.
  std::size_t trial_count = 24;
  std::size_t trials_per_stratum = 4;
  std::size_t cheap_trial_operand_count = 32;  // fewer operands get proportionally more trials
  std::size_t spare_trial_row_count = 8;       // beyond the operands, against accidental relations
  std::size_t max_trial_operand_count = 48;  // more operands need more rows, so fewer clean trials
  std::size_t max_stratum_count = 24;
  // Of each search. Only many columns that are multiples of each other satisfy more.
  std::size_t max_formula_count = 1000;
  double min_stratum_share = 0.05;
  // These bound the cubic and quartic enumerations of products on wide tables.
  std::size_t max_product_operand_count = 120;
  std::size_t max_triple_operand_count = 16;
  // The columns nearest to the target that a function of one, two or three operands is tried on.
  std::array<std::size_t, 3> function_operand_counts{120, 24, 10};
  std::size_t max_function_formula_count =
      12;  // of one target: every order of three operands, twice
  std::size_t max_rate_count = 4;
  std::size_t max_time_column_count = 10;
  // A greater difference is not rounding.
  double max_tolerance_units = 100;
  double max_relative_tolerance = 0.005;
  double max_relative_unit = 0.05;  // for a coarser target, any result nearby would round to it
  // A formula with one more operand or number must hold on this much more of the rows to go first.
  double support_per_operand = 0.03;
  double overflow_margin = 100;  // later rows may exceed the sample's greatest value

  // ---- Orders between quantities
  double bound_width = 0.1;  // a row is near the bound if the two differ by less than this share
  // Without a bound, the rows beyond it would be at most this many times those near it.
  double rows_per_near_row = 3;
  double rows_per_near_row_if_related = 30;  // related names suggest a common unit
  double related_overlap_share = 0.05;       // and a bound even where no row is near it
  double min_strict_order_count = 20;        // rows one unit apart that make equality expected

  // ---- Rules on one column
  double max_unseen_rate = 0.001;         // of later rows outside a domain or a range
  double min_rows_per_domain_value = 10;  // with fewer, the values seen are not all that there are
  double tail_extension = 2;              // a long tail goes on for this many times its length

  // ---- Text and keys
  std::size_t max_derived_text_length = 200;
  double min_position_key_density = 0.25;  // rows per combination; positions give 0.5 to 1
  std::size_t max_key_part_count = 16;     // bounds the triples of columns at 560
  double max_key_sample_ratio = 0.25;      // a larger sample is no cheaper than the table
  std::size_t max_verified_key_count = 6;  // each takes a pass over the table
};

inline constexpr GeneratorParameters kGenerators;

}  // namespace ree::generators
