#include "cleaning/columns/independence_test.h"

#include <algorithm>
#include <map>

#include "cleaning/columns/parameters.h"
#include "cleaning/profile/distributions.h"
#include "ree/common/hash.h"
#include "ree/common/loops.h"

namespace ree::clean {
namespace {

constexpr auto& kIndependence = kColumns.independence;
constexpr std::size_t kBinCount = 64;  // bin 0 is NULL, and bin 1 the most frequent value
constexpr std::uint64_t kReferenceSalt = 1;

// Each component is uniform from 0 to its width, and the first is that of random rows. Each p-value
// is judged by the weights that the other ones give.
std::vector<Independence> fit_mixture(const std::vector<double>& p_values, double error_probability,
                                      const Job& job) {
  using Weights = std::array<double, 3>;
  const double dependent_share = kIndependence.detectable_share * (1 - error_probability);
  const Weights prior{1 - dependent_share, dependent_share / 2, dependent_share / 2};
  struct Rank {
    double row_count = 0;
    Weights shares{};
  };
  std::map<double, Rank> ranks;
  for (const double p_value : p_values) ++ranks[p_value].row_count;
  // EM starts from equal weights, because it cannot revive a component that has no rows.
  Weights counts{};
  counts.fill(double(p_values.size()));
  for (int iteration = 0; iteration < kIndependence.iterations; ++iteration) {
    job.check_interrupts();
    Weights next_counts{};
    for (auto& [p_value, rank] : ranks) {
      Weights weights{};
      for (std::size_t k = 0; k < weights.size() && p_value <= kIndependence.widths[k]; ++k) {
        // Resemblance is mutual, so one other row with a small p-value is no further evidence.
        const double other_count = std::max(0.0, counts[k] - rank.shares[k] - (k > 0 ? 1 : 0));
        weights[k] = (other_count + kIndependence.prior_rows * prior[k]) / kIndependence.widths[k];
      }
      for (std::size_t k = 0; k < weights.size(); ++k) {
        rank.shares[k] = weights[k] / (weights[0] + weights[1] + weights[2]);
        next_counts[k] += rank.row_count * rank.shares[k];
      }
    }
    counts = next_counts;
  }
  const double odds_factor = double(p_values.size()) <= kIndependence.max_promoted_rows
                                 ? kIndependence.random_odds_factor
                                 : 1;
  // Some rows of a large subpopulation look random, and may outnumber the errors.
  const double random_count = counts[0] + kIndependence.prior_random_rows;
  const double random_share =
      random_count / (random_count + kIndependence.missed_share * counts[2]);
  std::vector<Independence> result(p_values.size());
  for (std::size_t i = 0; i < p_values.size(); ++i) {
    const Weights& shares = ranks[p_values[i]].shares;
    result[i] = {shares[0] * random_share, shares[2], odds_factor};
  }
  return result;
}

}  // namespace

// Scores rows by the log-likelihood ratio of true exceptions to all rows. The suspects are split
// into folds, and each fold has a model of the other ones, so that no row supports itself.
class IndependenceTest::RowScorer {
 public:
  RowScorer(const IndependenceTest& test, const SuspectRows& suspects)
      : test_(test),
        fold_count_(std::min(suspects.rows.size(), kIndependence.folds)),
        folds_(suspects.rows.size()) {
    select_features(suspects.operands);
    std::vector<std::pair<std::uint64_t, std::size_t>> order(suspects.rows.size());
    for (std::size_t i = 0; i < order.size(); ++i)
      order[i] = {test.keys_.get_key(suspects.rows[i], kReferenceSalt), i};
    sort_checked(order, test.job_);
    for (std::size_t i = 0; i < order.size(); ++i) folds_[order[i].second] = i % fold_count_;
    log_ratios_.resize(features_.size() * kBinCount);
    for (std::size_t feature = 0; feature < features_.size(); ++feature) {
      test.job_.check_interrupts();
      const ColumnId column = features_[feature];
      const auto ratios = std::span(log_ratios_).subspan(feature * kBinCount, kBinCount);
      std::array<float, kBinCount> counts{};
      for (const Row row : suspects.peers) ++counts[test.get_bin(column, row)];
      for (std::size_t i = 0; i < folds_.size(); ++i) {
        const std::uint8_t bin = test.get_bin(column, suspects.rows[i]);
        ++counts[bin];
        --ratios[bin][folds_[i]];
      }
      const BinnedColumn& binned = test.columns_[column];
      for (std::size_t bin = 0; bin < kBinCount; ++bin) {
        if (binned.frequencies[bin] == 0) continue;
        for (float& ratio : std::span(ratios[bin]).first(fold_count_))
          ratio = std::log((ratio + counts[bin] + binned.priors[bin]) / binned.frequencies[bin]);
      }
    }
  }

  using Scores = std::array<float, kIndependence.folds>;  // by fold

  [[nodiscard]] std::size_t get_fold(std::size_t suspect) const { return folds_[suspect]; }
  [[nodiscard]] std::vector<Scores> score_rows(std::span<const Row> rows) const {
    std::vector<Scores> scores(rows.size());
    for (std::size_t feature = 0; feature < features_.size(); ++feature) {
      test_.job_.check_interrupts();
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const Scores& ratios =
            log_ratios_[feature * kBinCount + test_.get_bin(features_[feature], rows[i])];
        for (std::size_t fold = 0; fold < ratios.size(); ++fold) scores[i][fold] += ratios[fold];
      }
    }
    return scores;
  }

 private:
  // A formula carries an error into its other columns, so those are no evidence.
  void select_features(const std::vector<ColumnId>& operands) {
    std::vector<ColumnId> excluded = operands;
    for (const Constraint& constraint : test_.constraints_) {
      const auto is_operand = [&](ColumnId id) { return constraint.find_operand(id) != nullptr; };
      if (constraint.kind != Constraint::Kind::kEquation ||
          std::ranges::none_of(operands, is_operand))
        continue;
      for (const auto& [column, role] : constraint.operands) {
        if (role <= Constraint::Role::kOperand) excluded.push_back(column);
      }
    }
    for (ColumnId id; id < test_.profiles_.size(); ++id) {
      if (!test_.profiles_[id].is_trusted && !std::ranges::contains(excluded, id))
        features_.push_back(id);
    }
    std::ranges::stable_sort(features_, {}, [&](ColumnId id) {
      return std::max(id, operands[0]) - std::min(id, operands[0]);
    });
    features_.resize(std::min(features_.size(), kIndependence.max_features));
  }

  const IndependenceTest& test_;
  std::size_t fold_count_;
  std::vector<std::uint8_t> folds_;  // by suspect
  std::vector<ColumnId> features_;
  std::vector<Scores> log_ratios_;  // by feature, then by bin
};

// Frequent values have a bin each. Other quantities are binned by quantile, and the rest by hash.
// That includes keys and times, because the errors of one bad load are adjacent in them.
IndependenceTest::BinnedColumn IndependenceTest::bin_column(const ColumnProfile& profile) {
  const Column& column = *profile.column;
  const auto row_count = double(column.codes.size());
  BinnedColumn binned{std::vector<std::uint8_t>(column.value_limit()),
                      std::vector<float>(kBinCount), std::vector<float>(kBinCount)};
  constexpr std::size_t kHalf = kBinCount / 2;
  constexpr auto& kEdges = kIndependence.quantile_edges;
  const bool has_magnitudes = profile.sorted_values.size() > kHalf && profile.is_quantity();
  std::vector<Value> frequent_values;
  for (Value value{1}; value < column.value_limit(); ++value) {
    binned.bins[value] = kHalf + mix_bits(column.hashes[value]) % kHalf;
    if (column.counts[value] * kHalf > column.codes.size() || profile.distinct_count < kHalf)
      frequent_values.push_back(value);
  }
  if (has_magnitudes) {
    for (std::size_t rank = 0; rank < profile.sorted_values.size(); ++rank) {
      const Value value = profile.sorted_values[rank];
      const double quantile = (profile.cumulative_rows[rank] - column.counts[value] / 2.0) /
                              profile.cumulative_rows.back();
      binned.bins[value] = kHalf + (std::ranges::lower_bound(kEdges, quantile) - kEdges.begin());
    }
  }
  std::ranges::sort(frequent_values, std::greater(), [&](Value value) {
    return std::pair(column.counts[value], column.hashes[value]);
  });
  for (std::size_t i = 0; i < std::min(frequent_values.size(), kHalf - 1); ++i)
    binned.bins[frequent_values[i]] = i + 1;
  std::array<std::size_t, kBinCount> counts{};
  for (Value value; value < column.value_limit(); ++value)
    counts[binned.bins[value]] += column.counts[value];
  double total = 0;
  for (const std::size_t count : counts) total += std::sqrt(double(count));
  for (std::size_t bin = 0; bin < kBinCount; ++bin) {
    binned.frequencies[bin] = float(double(counts[bin]) / row_count);
    binned.priors[bin] = float(kIndependence.prior_rows * std::sqrt(double(counts[bin])) / total);
  }
  return binned;
}

IndependenceTest::IndependenceTest(const ColumnProfiles& profiles,
                                   std::span<const Constraint> constraints,
                                   const RowSamplingKeys& keys, const Job& job)
    : profiles_(profiles),
      constraints_(constraints),
      keys_(keys),
      job_(job),
      columns_(profiles.size()) {
  job.parallel_for(profiles.size() + 1, [&](std::size_t task) {
    if (task > 0) {
      columns_[task - 1] = bin_column(profiles[task - 1]);
      return;
    }
    const double share = kIndependence.sample_rows / double(keys.get_row_count());
    for_each_checked(keys.get_row_count(), job, [&](std::size_t row) {
      if (to_unit_interval(keys.get_key(Row(row), kReferenceSalt)) < share)
        random_rows_.emplace_back(row);
    });
    keys.sort_rows(random_rows_, kReferenceSalt, job);
  });
}

// A row that several sets of reference rows may explain gets the greatest of its p-values.
std::vector<double> IndependenceTest::compute_p_values(const SuspectRows& suspects) const {
  const RowScorer scorer(*this, suspects);
  const std::vector<RowScorer::Scores> scores = scorer.score_rows(suspects.rows);
  std::vector<double> p_values(scores.size());
  const auto compare_rows = [&](const auto& is_comparable, const auto& get_stratum) {
    std::array<std::vector<std::size_t>, kBinCount> members;
    for (std::size_t i = 0; i < scores.size(); ++i)
      members[get_stratum(suspects.rows[i])].push_back(i);
    std::array<std::vector<Row>, kBinCount> references;
    auto missing_count = std::ranges::count_if(members, [](auto& own) { return !own.empty(); });
    for (auto row = random_rows_.begin(); row != random_rows_.end() && missing_count > 0; ++row) {
      if (!is_comparable(*row)) continue;
      std::vector<Row>& rows = references[get_stratum(*row)];
      if (members[get_stratum(*row)].empty() || rows.size() == kIndependence.reference_rows)
        continue;
      rows.push_back(*row);
      missing_count -= rows.size() == kIndependence.reference_rows ? 1 : 0;
    }
    for (std::size_t stratum = 0; stratum < kBinCount; ++stratum) {
      if (references[stratum].empty()) continue;
      const std::vector<RowScorer::Scores> others = scorer.score_rows(references[stratum]);
      for (const std::size_t i : members[stratum]) {
        job_.check_interrupts(i);
        const std::size_t fold = scorer.get_fold(i);
        std::size_t twice_rank = 1;  // a tie counts half
        for (const RowScorer::Scores& other : others)
          twice_rank += int{other[fold] > scores[i][fold]} + int{other[fold] >= scores[i][fold]};
        p_values[i] = std::max(p_values[i], double(twice_rank) / double(2 * others.size() + 2));
      }
    }
  };
  const auto holds = [&](Row row) { return suspects.verdicts[row] == Verdict::kHolds; };
  const auto get_no_stratum = [](Row) { return 0; };
  if (suspects.verdicts.empty()) {
    // A wrong sign, scale or format may not show in a column's default, such as 0.
    const ColumnId column = suspects.operands[0];
    for (const int min_bin : {1, 2})
      compare_rows([&](Row row) { return get_bin(column, row) >= min_bin; }, get_no_stratum);
  } else if (suspects.is_stratified) {
    for (const ColumnId operand : suspects.operands)
      compare_rows(holds, [&](Row row) { return get_bin(operand, row); });
  } else {
    compare_rows(holds, get_no_stratum);
  }
  std::ranges::replace(p_values, 0.0, 0.5);
  return p_values;
}

std::vector<Independence> IndependenceTest::estimate_independence(
    const SuspectRows& suspects) const {
  if (suspects.rows.empty()) return {};
  return fit_mixture(compute_p_values(suspects), suspects.error_probability, job_);
}

double Independence::weigh_error(double prior, double random_factor,
                                 double dependent_factor) const {
  return std::lerp(scale_odds(prior * dependent_factor, kIndependence.dependent_odds_factor),
                   scale_odds(prior, random_odds_factor) * random_factor, of_random_row);
}

}  // namespace ree::clean
