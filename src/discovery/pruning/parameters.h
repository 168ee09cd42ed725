// The thresholds of pruning, each with its reason. Changing one changes which candidates are
// counted, and so which rules a pruned search can lose. It never changes the counts of a rule.
#pragma once

#include <cmath>
#include <cstddef>

namespace ree {

// An upper confidence limit on a sampled count: factor * count + deviations * sqrt(count) + offset.
// The limits are wide because rows are sampled in groups.
struct CountMargin {
  float factor;
  float deviations;
  float offset;

  [[nodiscard]] float apply(float count) const {
    return factor * count + deviations * std::sqrt(count) + offset;
  }
};

struct PruningParameters {
  // Smaller rules are cheap to count, and they are the model's training data. Templates with
  // `t0.a <> t1.a` share no work, so they are pruned at any size.
  std::size_t min_pruned_predicates = 3;

  // ---- The choice of `auto`
  // Rows times column sets. A smaller search takes a fraction of a second.
  double min_row_visits = 5e7;
  double unequal_visit_factor = 500;          // with `<>`, a column set has many more templates
  std::size_t min_rows_per_sampled_row = 4;   // on smaller tables, sampling templates saves little
  std::size_t max_filter_cells = 16'000'000;  // the last-level filter copies the table
  // The filter partitions the table once for all column sets with one prefix. Ahead of the template
  // samples, that saves time only with this many attributes per predicate.
  std::size_t min_filter_attributes_per_predicate = 10;

  // ---- Template samples
  // A pattern with 1% of the rows keeps 20 to 80.
  std::size_t min_sample_rows = 2048;
  std::size_t max_sample_rows = 8192;
  std::size_t table_rows_per_sampled_row = 16;
  double cluster_rows = 64;  // rows of a group that are sampled together, so that they form pairs
  float min_detectable_clusters = 3;   // a pattern that expects 3 is missed with probability 0.05
  float min_pattern_fraction = 0.25F;  // of the expected min_rows; smaller patterns are ignored

  // ---- The test of a template
  CountMargin max_sampled_errors{1.4F, 0, 2.5F};  // given the expected number
  CountMargin max_expected_count{1.1F, 3, 3};     // given the sampled number
  // Without `reduce` confidence is measured in pairs, so a few large groups can outweigh this error
  // rate in the other rows.
  float small_group_error_rate = 0.3F;
  float max_constant_error_rate = 0.5F;  // per pair; beyond it, pairs do not identify the constant
  // A candidate bypasses the model if its parents would have this many errors on its pairs.
  float min_parent_errors = 12;

  // ---- The last-level filter
  double filter_sample_rows = 2500;    // estimates a fraction of 0.2 within a few percent
  unsigned filter_chunk_rows = 128;    // larger groups are split, so that none fills the sample
  float filter_min_fraction = 0.2F;    // of the table; the sample cannot refute smaller rules
  float filter_undersampling = 0.75F;  // the sample may have only this part of a rule's fraction
  // Without one of their attributes, a rule's patterns are assumed to have at least this fraction
  // of the error rate of all rows.
  float filter_pattern_error_fraction = 0.3F;
  float filter_min_error_reduction = 0.05F;  // a smaller relative reduction is sampling noise
  // The margin on sampled errors, as in CountMargin but with binomial variance.
  float filter_error_factor = 1.3F;
  float filter_error_deviations = 2.5F;
  float filter_error_offset = 3;
  float filter_min_variance = 0.25F;  // per error; pairs of one group are correlated

  // ---- LearnRL. The step counts keep training far cheaper than one level of the search.
  std::size_t episodes = 128;         // the paper's N
  std::size_t epsilon_steps = 4;      // epsilon falls from 1 in equal steps
  std::size_t max_episode_atoms = 3;  // estimates exist only for parents of up to two atoms
  std::size_t max_actions = 64;       // bounds the cost of a step on a wide table
  float infrequent_reward = -0.1F;    // below that of a predicate without gain
  float discount = 0.9F;
  float learning_rate = 0.01F;  // of both networks; large because there are few steps
  std::size_t replays_per_step = 12;
  std::size_t replay_batch_size = 32;
  std::size_t pretraining_steps = 60;
  std::size_t fine_tuning_steps = 300;  // exact labels outweigh sampled ones
  std::size_t training_batch_size = 64;

  // ---- The threshold gamma, in log-odds below the least likely training rule
  std::size_t min_calibration_rules = 5;  // fewer say too little about unseen rules
  float gamma_margin = 0.5F;
  float gamma_margin_of_one_rule = 30;  // added after division by the number of rules
  // A stored model is reused until a statistic of the table changes by this factor.
  float max_statistic_drift = 1.25F;
};

inline constexpr PruningParameters kPruning;

}  // namespace ree
