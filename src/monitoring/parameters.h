// The thresholds and priors of monitoring, each with its reason. docs/checks.md describes their
// effects. The least change that each statistic reports is in ree/monitoring/statistic.h.
#pragma once

#include <cstddef>

namespace ree::monitoring {

struct MonitoringParameters {
  struct Rules {
    // Violations come in clusters, such as the lines of one order. At this dispersion a rule that
    // was never broken fails from about 4 rows of 100, or 10 of 3,000.
    double min_dispersion = 0.001;
    double default_dispersion = 0.003;  // without a backtest, loads may differ more
    // A rule is dropped if it would pass a load of this size with this share of violating rows.
    double reference_load_rows = 1000;
    double max_undetected_rate = 0.5;
  } rules;

  struct Backtest {
    std::size_t slice_count = 24;        // enough to estimate a variance within 30%
    std::size_t min_slice_rows = 20;     // smaller slices show only sampling noise
    std::size_t daily_load_count = 28;   // four of each weekday
    std::size_t min_calendar_days = 14;  // two of each weekday
    // Of the days in the table's period. With fewer, its rows do not arrive by the day.
    double min_active_day_share = 0.5;
    // Of the pairs of rows a twentieth of the table apart, in a column that rises with arrival.
    double min_concordance = 0.9;
    std::size_t max_table_profile_rows = 20000;  // gives a share within 1%
    double max_time_gap_days = 7;                // a time further beyond the others is an outlier
  } backtest;

  struct History {
    std::size_t max_reference_loads = 52;  // those of the backtest, or acknowledged
    std::size_t max_passed_loads = 28;
    std::size_t max_volume_count = 56;
    std::size_t max_unacknowledged_loads = 8;
    std::size_t max_open_failures = 256;
    std::size_t frequent_value_count = 128;  // all the values of a category
    double memory_loads = 5;                 // a value's share is an average over about this many
  } history;

  struct Forecasts {
    std::size_t min_observations = 3;
    std::size_t level_window = 7;  // a week, so that the median ignores weekends
    double pattern_alpha = 0.01;   // at which two weekdays differ
    // The largest residuals are clipped: a level shift or an acknowledged fault is not noise.
    double clipped_residual_share = 0.04;
    // A load may differ more from its forecast by up to this factor, in variance, if its size is
    // unlike that of any earlier load.
    double max_size_inflation = 9;
  } forecasts;

  struct Columns {
    double min_rows = 3;                   // fewer say nothing about a distribution
    double rare_value_share = 0.02;        // a value below this is not an ordinary category
    double category_share = 0.1;           // a column with a value above this has categories
    double min_new_category_share = 0.5;   // up to this, a new value is a new product or region
    double min_constant_share = 0.98;      // of a column that is stuck at one value
    std::size_t max_shape_length = 12;     // longer sequences of tokens are free text
    double min_swap_distance = 0.3;        // total variation from the column's own distribution
    double max_swap_distance_ratio = 0.5;  // the swapped distances, beside the unswapped ones
    double min_swap_rows = 20;
    std::size_t max_stratum_count = 64;  // of a column whose mix explains another's change
    double min_stratum_rows = 5;
    double min_stratified_share = 0.5;  // of the load, in strata that earlier rows have
    std::size_t max_shown_bytes = 60;   // of a value in a sentence
  } columns;

  struct TimeDependence {
    double min_rows = 20;
    // Rows are compared at a lag beyond the lines of one order, unless periods would be shorter.
    std::size_t max_lag = 8;
    std::size_t max_period_count = 200;
    double min_persistence = 0.3;       // as in periods of about one and a half times the lag
    double min_autocorrelation = 0.7;   // as in numbers that are shuffled within two blocks
    double min_calendar_share = 0.9;    // time zones move a few rows into the next month
    double max_period_share = 0.4;      // of its year, that a quarter or a month has
    double max_new_value_share = 0.05;  // of a load that has only known periods
    double max_cycle_length = 366;      // a period up to this may be followed by period 1
    double range_margin = 0.5;  // of the span of earlier loads, by which the next may leave it
  } time_dependence;

  struct Combinations {
    double min_reference_rows = 300;
    std::size_t max_column_count = 400;  // the time is quadratic in it
    std::size_t max_number_categories = 32;
    std::size_t quantile_count = 8;
    double max_drift = 0.25;          // beyond this total variation, only a number's sign is binned
    double min_rows_per_entity = 20;  // then a value that the reference rows lack is a new one
    double min_expected_rows = 8;     // independent columns leave such a cell empty once in 3,000
    double max_gap_share = 0.05;      // of the expected rows, that a gap may have as noise
    double max_late_share = 0.002;    // of the reference rows, that came to fill former gaps
    double max_reversed_share = 0.005;
    double near_share = 0.05;  // of the rows, whose distance shows how near an order is to breaking
    double min_distance_ratio = 0.8;  // between later and earlier distances
    double min_rows = 4;
    // Reversed rows in fewer than this share of the slices that they could be in come in seasons.
    double min_reversed_spread = 0.4;
    double min_share = 0.02;  // of a load; fewer rows are for the rules to find
    // Most gaps are laws that no load breaks, so they count as far fewer tests than they are.
    double effective_test_count = 10;
    // Real rows come in bursts, so a finding is dropped if some of the last loads among the
    // reference rows have one as strong. A single such load may have been a fault.
    std::size_t backtest_load_count = 6;
    int max_backtest_alarms = 1;
  } combinations;

  struct Volume {
    double min_factor = 1.6;  // half a load and a double load are beyond it
    std::size_t min_checked_loads = 3;
    // Ten Poisson counts lie within one standard deviation of each other once in 2,000 times. Very
    // small counts are alike by chance.
    std::size_t regular_load_count = 10;
    double max_regular_range = 1;
    double min_regular_rows = 10;
    double min_unaligned_days = 4;  // partial days at the ends then matter less than min_factor
    double max_irregular_empty_share = 0.1;  // with more empty nights, one is no surprise
    // A load is due after this share of the usual interval, less a minute for scripts that check
    // straight after each load.
    double due_interval_share = 0.8;
    double due_grace_days = 1.0 / 1440;
    // A check that finds no load within this time of the previous one repeats it, as people do.
    double max_repeat_days = 1.0 / 24;
    // The exception is a job that has found a load in this many consecutive checks. A check that
    // comes sooner than that job's, by more than the time to insert a load, is still a repetition.
    int min_job_loads = 7;
    double job_grace_days = 5.0 / 86400;
    double max_live_age_days = 3;  // older data at the time of ree_watch is an archive
    double age_grace_days = 0.25;  // the time of day at which a job runs may change
    double min_lost_rows = 10;
    double loss_share_of_max_drop = 0.25;    // for a table that has never lost as many rows
    double max_usual_duplicate_share = 0.1;  // beyond it, repeated rows are normal for the table
    double min_duplicate_share = 0.3;
    double min_duplicate_rows = 10;
  } volume;

  struct ColumnRules {
    double training_share = 2.0 / 3;  // a rule is fitted on these rows and tested on the rest
    double min_rows = 100;
    double max_noise_rate = 0.01;  // of later rows that break a rule which is kept
    std::size_t max_text_domain_size = 48;
    std::size_t max_number_domain_size = 8;
    double min_rows_per_value = 10;
    double max_bound_drift = 0.2;  // of the span between the median and the 95th percentile
    // Of the mean, from the earlier rows to all. A bound has a margin, and a threshold has none.
    double max_bound_growth = 0.1;
    double max_threshold_growth = 0.03;
    // The same from the first third of the rows. A total that has leveled off may grow again.
    double max_early_growth = 0.5;
    double max_dense_range = 100;  // whole numbers that fill such a range are a scale or a calendar
    double min_limit_density = 0.1;  // the rows at a limit, beside those at an average value
    double price_margin = 5;         // well below the tenfold of a misplaced decimal point
    double min_format_values = 20;
    // These bound the time for a column. A rule is then counted on all rows.
    std::size_t max_fitted_rows = 20000;
    std::size_t max_format_rows = 2000;
    double past_margin_days = 3650;  // a backfill may be older than any row, but not by a decade
  } column_rules;
};

inline constexpr MonitoringParameters kMonitoring;

}  // namespace ree::monitoring
