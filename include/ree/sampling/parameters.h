// The thresholds of sampling, each with its reason. Changing one changes which rules a sampled
// search can lose. It never changes the counts of a rule.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ree {

struct SamplingParameters {
  // ---- The paper's values
  double power_law_exponent = 0.2;  // Delta of Theorem 1
  double error_bound = 0.1;         // epsilon of Theorem 1
  double default_ratio = 0.1;
  // Beta. Theorem 1's thresholds always use this value, since they rise with beta, which lowers the
  // recall of a round.
  double default_recall = 0.9;
  double walk_stop_probability = 0.1;
  // Further rounds cost more than an exact search once the samples hold the table this many times.
  double max_table_multiples = 2;

  // ---- BFSSampling. Without these limits, two hops reach every row.
  std::size_t bfs_max_whole_group = 8;  // a larger group contributes one row
  std::size_t bfs_max_neighborhood = 64;

  // ---- The bound on recall
  double tests_per_rule = 3;  // support, rows and confidence share the probability of a loss
  double ratio_step = 1.25;   // the ratio grows by this factor until the bound holds
  // A lower recall would shrink the samples of `groups` until they refute nothing.
  double min_standard_errors = 0.5;

  // ---- The sampler `groups`
  double default_group_recall = 0.996;  // corresponds to standard_errors
  double group_sample_rows = 30'000;    // a pattern with 1% of the rows keeps 300
  double max_group_ratio = 0.15;        // larger samples save too little
  // A uniform sample tests a template if its smallest frequent pattern should keep this many pairs,
  // which estimate a confidence of 0.9 with a standard error of 0.02.
  double min_uniform_pairs = 200;

  // ---- Margins, so that a sample rarely refutes a valid rule
  double error_rate_factor = 3;      // a sample reports rules with this multiple of the error rate
  double standard_errors = 3;        // margin on a sampled count or confidence
  double max_count_fraction = 0.7;   // of an expected count; a margin for skewed data
  double row_estimate_factor = 1.3;  // margin on a row count that is extrapolated to the table
  // How many counted items enter a sample together, which multiplies the variance of their count.
  double pair_cluster_size = 2;  // (t0, t1) and (t1, t0)
  double group_cluster_size = 8;

  // ---- The cost model of `auto`, in passes of one candidate over the table
  double min_expected_count = 100;   // pairs or rows that a rule at the thresholds must keep
  double samples_per_candidate = 3;  // a candidate uses several samples, some larger than planned
  double confirmation_cost = 0.45;   // fraction of the exact search, measured on real tables
  double draw_cost = 3;              // per attribute
  double ungroupable_cost = 30;      // a template that shares no PLI and has no bound
  double max_relative_cost = 0.85;   // a smaller saving does not justify the risk of losing a rule

  // ---- Tables that exceed the memory budget
  // A value is frequent if its bucket exceeds a multiple of the median bucket, which is due to
  // collisions, by so many rows that a sample could not hold min_groups_per_sample such groups.
  std::size_t median_bucket_factor = 3;
  std::size_t min_groups_per_sample = 64;
  double min_rare_fraction =
      0.05;  // a column with fewer rows of rare values uses the uniform sample
  // Each proposed rule costs a query, so the margin is narrower than error_rate_factor.
  double streaming_error_rate_factor = 1.2;
  std::uint64_t min_streaming_pairs = 10;  // fewer pairs agree by chance too often
  std::size_t max_streaming_rounds = 3;    // later rounds rarely propose a new rule

  // ---- Memory
  std::size_t max_cached_rows =
      600'000;  // in all samples of groups; 20 samples of the default size
};

inline constexpr SamplingParameters kSampling;

}  // namespace ree
