// The priors of the checks on one column, each with its reason. docs/cleaning.md describes the two
// models that read them. They were set on the design tables of the cleaning benchmarks.
#pragma once

#include <array>
#include <cstddef>

#include "cleaning/columns/rarity.h"

namespace ree::clean {

struct ColumnParameters {
  struct Rate {
    double exponent = 1.5;             // of the rate, in the odds that violations are legitimate
    double free_violations = 2;        // not counted, so that a few errors count alike at any size
    double dependent_rate_factor = 8;  // a subpopulation is likelier to follow another convention
    double max_rate = 0.04;            // what fails more often is no law, wherever it fails
  } rate;

  struct IndependenceTest {
    // Scale the odds of an error. A tenth of errors differ from random rows, since their source is
    // systematic, and 45% of true exceptions do.
    double dependent_odds_factor = 0.1 / 0.45;
    double random_odds_factor = 0.9 / 0.55;
    double max_promoted_rows = 6;  // of more suspects, some resemble random rows by chance
    // Of the p-values of random rows, of rows that differ from them, and of those that clearly do.
    std::array<double, 3> widths{1, 0.1, 0.02};
    double detectable_share = 0.05;  // of true exceptions, before EM: one row decides nothing
    double missed_share = 0.03;     // of a subpopulation, whose rows the test takes for random ones
    double prior_random_rows = 10;  // so that a small subpopulation hides no error
    double prior_rows = 3;          // the weight of a prior, in the mixture and in each column
    int iterations = 10;            // of EM
    std::size_t folds = 4;
    std::size_t reference_rows = 200;  // resolve the spike into four ranks
    double sample_rows = 20'000;       // from which they are taken, for checks on 1% of the rows
    std::size_t max_features = 128;    // bounds the work; related columns tend to be adjacent
    // Narrower in the tails, where exceptions are.
    std::array<double, 10> quantile_edges{0.01, 0.04, 0.12, 0.25, 0.42,
                                          0.58, 0.75, 0.88, 0.96, 0.99};
  } independence;

  // Gaps are natural logarithms of ratios.
  struct Gap {
    double heavy_share = 0.1;  // of the columns, whose last gap is unlike those before it
    // Between the row counts of classes:
    double class_error_density = 0.04;  // 0.3 columns with a wrong class, over a range of 8
    double prior_class_gap = 2;         // counts as one observed gap
    double closed_class_gap = 0.3;      // between the two values of a flag, which has no third
    double heavy_class_gap = 2;
    std::size_t reference_classes = 10;   // the rarest regular ones, which set the typical gap
    std::size_t max_rare_classes = 20;    // more rare classes are a long tail
    double free_class_rows = 3;           // beyond so many rows, a wrong value is half as likely
    double value_halving_rows = 4;        // with this many more,
    double format_halving_rows = 40;      // and a wrong format with this many
    double max_class_probability = 0.88;  // a rare class may always be right
    double class_even_odds_rate = 0.03;   // of the rows in rare classes
    // Between the distances of numbers from the median:
    double outlier_prior = 0.1;    // that a column has outliers on one side
    double outlier_gap = 3;        // their mean gap: a factor of 20
    double min_tail_gap = 0.02;    // even a sharp bound is soft by this much
    double max_heavy_gap = 0.5;    // a remote group of right values, such as islands
    double heavy_gap_factor = 5;   // but a sharp bound makes one less likely
    double distinct_weight = 0.3;  // of the tail of distinct values, against that of rows
    double tail_rows = 30;         // the sizes of those two tails
    std::size_t tail_values = 10;
    std::size_t max_outlier_values = 200;  // bounds the search
    double outlier_even_odds_rate = 0.003;
    double max_outlier_rate = 0.005;  // more rows are a second mode, however far away,
    double min_outlier_rows = 6;      // but so many are allowed in any table
    double sparse_tail_gap = 0.6;     // the mean gap of a tail without values, which shows no bound
    double spread_share = 0.25;       // of the central 90%, added to each distance
    double min_time_days = 30;        // the least such addition for a time
    double max_outlier_share = 0.1;   // of a small table
    double min_sentinel_gap = 0.4;
    // A value at a small gap may belong to a remote group, whatever the tail says.
    double max_probability = 0.99;
    double remote_group_probability = 0.4;
    double remote_group_gap = 1.5;
  } gap;

  std::size_t min_rows = 30;            // fewer rows show no convention
  std::size_t max_domain_values = 400;  // more values are not a list that someone maintains
  // A rare quantity is usually right between frequent ones, or as the next step of a fading tail.
  double continuation_factor = 0.2;
  double open_list_values = 50;     // a list of so many names is as likely to grow as to be closed
  double rare_entity_factor = 0.1;  // for rare values that come together in one row
  double fading_ratio = 2.5;        // of the last two row counts of such a tail
  // If fewer rows have a value of their own, a corrected text should be one that the column has.
  double max_closed_singleton_share = 0.1;
  std::size_t max_fixed_shapes = 2;    // with more shapes, the widths are free
  double min_crossing_rows = 10;       // so many negative rows may be a distribution of their own,
  double min_flipped_quantile = 0.25;  // if their magnitudes are below this quantile of the others
  double mirror_rows_per_negative = 20;  // a distribution that crosses 0 has fewer
  std::size_t max_small_count = 10;      // a count with a longer tail says nothing about its zeros
  double max_zero_default_share = 0.05;  // more zeros mean "none"
  std::size_t min_spike_values = 100;    // distinct values of a column in which a spike stands out
  double spike_ratio = 15;               // of its row count to that of the next value
  std::size_t min_format_values = 12;    // the forms of fewer values are no format
  double format_sample_values = 1000;    // of a column with more, in which
  std::size_t max_sample_formats = 50;   // more formats are a long tail without a gap
  std::size_t max_acronym_bytes = 4;     // upper case is usual in so short a text
  double min_unit_coverage = 0.9;        // of the rows, that are a number with an optional unit
  std::size_t min_padded_values = 5;     // that show a leading zero to be the convention

  CheckPrior missing{0.85, 0.009};
  CheckPrior placeholder_in_numbers{0.68, 3};  // defeats a cast, however many there are
  CheckPrior negative{0.9, 0.01};
  CheckPrior zero{0.72, 0.01};
  CheckPrior sentinel{0.9, 0.3};
  CheckPrior text_spike{0.68, 0.5};
  CheckPrior padding{0.85, 0.01};  // more is a convention, or text that was cut at any position
  CheckPrior encoding{0.98, 1};
  CheckPrior escaping{0.92, 0.2};  // more is a column of markup
  CheckPrior normal_form{0.9, 1};  // of the rows that are not ASCII
  CheckPrior lost_zeros{0.95, 0.6};
  CheckPrior unit_spelling{0.9, 2};
  CheckPrior other_unit{0.85, 0.2};
};

inline constexpr ColumnParameters kColumns;

}  // namespace ree::clean
