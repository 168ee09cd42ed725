// The checks on numbers and times. A tail is taken to be Pareto in the distance from the median, so
// the logarithms of successive distances have exponential gaps, whose mean is Hill's estimator.
#include <algorithm>
#include <format>

#include "cleaning/columns/anomalies.h"
#include "cleaning/columns/parameters.h"
#include "cleaning/profile/distributions.h"

namespace ree::clean {
namespace {

class TailChecker {
 public:
  // `sign` is 1 for the upper tail and -1 for the lower one.
  TailChecker(const ColumnProfile& profile, double sign)
      : profile_(profile), sign_(sign), median_(profile.numbers[profile.get_quantile(0.5)]) {
    const std::vector<Value>& sorted = profile.sorted_values;
    double spread =
        profile.numbers[profile.get_quantile(0.95)] - profile.numbers[profile.get_quantile(0.05)];
    if (spread == 0) spread = std::abs(profile.numbers[sorted[sorted.size() / 2]] - median_);
    if (spread == 0) spread = std::max(std::abs(median_), 1.0);
    // In a column of a few whole numbers, the next one is no leap.
    const std::size_t middle = sorted.size() / 2;
    const double step =
        std::min(profile.numbers[sorted[middle]] - profile.numbers[sorted[middle - 1]],
                 profile.numbers[sorted[middle + 1]] - profile.numbers[sorted[middle]]);
    offset_ = std::max(kGap.spread_share * spread, step);
    if (profile.number_type >= NumberType::kDate)
      offset_ = std::max(offset_, kGap.min_time_days * profile.get_units_per_day());
  }

  void check(ColumnAnomalies& anomalies) const {
    const std::size_t value_count = profile_.sorted_values.size();
    check_sentinel(anomalies);
    double best_odds = 0;
    std::size_t best_cut = 0;
    double best_prior = 0;
    std::size_t widest_cut = 0;
    double widest_rows = 0;
    double outlier_rows = 0;
    const auto total_rows = double(profile_.present_row_count);
    const double max_outlier_rows =
        std::min(total_rows * kGap.max_outlier_share,
                 std::max(kGap.min_outlier_rows, kGap.max_outlier_rate * total_rows));
    for (std::size_t cut = 1; cut < value_count && cut <= kGap.max_outlier_values; ++cut) {
      outlier_rows += profile_.column->counts[get_value(cut - 1)];
      if (outlier_rows > max_outlier_rows) break;
      widest_cut = cut;
      widest_rows = outlier_rows;
      const double prior =
          CheckPrior{kGap.outlier_prior / std::sqrt(double(cut)), kGap.outlier_even_odds_rate}
              .get_probability(outlier_rows, total_rows);
      const double odds = prior * get_likelihood_ratio(cut - 1, cut);
      // The widest split that is credible, since further outliers hide behind the first.
      if (odds < std::min(best_odds, 1.0)) continue;
      best_odds = odds;
      best_cut = cut;
      best_prior = prior;
    }
    for (std::size_t rank = 0; rank < best_cut; ++rank) {
      // Whether the split is right bounds the gain from a value's own distance.
      const double odds = std::min(best_prior * get_likelihood_ratio(rank, best_cut),
                                   best_odds * std::max(1.0, best_odds * best_odds));
      add_outlier(rank, best_cut, odds, anomalies);
    }
    // Many outliers leave no gap between them, but each is too far from the bulk for any of the
    // rows that the tail has there.
    for (std::size_t rank = 0; rank < widest_cut; ++rank) {
      add_outlier(rank, widest_cut,
                  kGap.outlier_prior * get_likelihood_ratio(rank, widest_cut) / widest_rows,
                  anomalies);
    }
  }

 private:
  static constexpr auto& kGap = kColumns.gap;

  void add_outlier(std::size_t rank, std::size_t cut, double odds,
                   ColumnAnomalies& anomalies) const {
    const double gap = get_log_distance(rank) - get_log_distance(cut);
    const double limit = kGap.max_probability -
                         kGap.remote_group_probability * std::exp(-gap / kGap.remote_group_gap);
    anomalies.values.push_back({get_value(rank), Finding::Type::kOutlier,
                                limit * odds_to_probability(odds), format_evidence(cut),
                                get_value(cut)});
  }

  // Rank 0 is the most extreme value.
  [[nodiscard]] Value get_value(std::size_t rank) const {
    const std::vector<Value>& sorted = profile_.sorted_values;
    return sorted[sign_ < 0 ? rank : sorted.size() - 1 - rank];
  }

  [[nodiscard]] double get_log_distance(std::size_t rank) const {
    return std::log(std::max(0.0, sign_ * (profile_.numbers[get_value(rank)] - median_)) + offset_);
  }

  // Hill's estimator on the values from `first_rank` on, up to a total weight of `max_weight`.
  [[nodiscard]] double estimate_gap(std::size_t first_rank, double max_weight,
                                    bool weighs_rows) const {
    double weight = 0;
    double sum = 0;
    double last = 0;
    for (std::size_t rank = first_rank; rank < profile_.sorted_values.size() && weight < max_weight;
         ++rank) {
      const double count = weighs_rows ? profile_.column->counts[get_value(rank)] : 1;
      last = get_log_distance(rank);
      sum += std::min(count, max_weight - weight) * last;
      weight = std::min(weight + count, max_weight);
    }
    return sum / weight - last;
  }

  // Of the value at `rank` being an error, if the right values start at `cut`.
  [[nodiscard]] double get_likelihood_ratio(std::size_t rank, std::size_t cut) const {
    const double gap = get_log_distance(rank) - get_log_distance(cut);
    if (!(gap > 0) || !std::isfinite(gap)) return 0;
    // The fewer values the tail has, the less it says about the next one.
    std::size_t end = cut;
    while (end < std::min(cut + 2 * kGap.tail_values, profile_.sorted_values.size()) &&
           sign_ * (profile_.numbers[get_value(end)] - median_) > 0) {
      ++end;
    }
    const double sparsity = std::max(0.0, 1 - double(end - cut) / kGap.tail_values);
    const double typical_gap =
        kGap.min_tail_gap + kGap.sparse_tail_gap * std::pow(sparsity, 3) +
        std::lerp(estimate_gap(cut, kGap.tail_rows, true),
                  estimate_gap(cut, std::max(2.0, double(end - cut) / 2), false),
                  kGap.distinct_weight);
    const double heavy_gap = std::min(kGap.max_heavy_gap, kGap.heavy_gap_factor * typical_gap);
    return std::exp(-gap / kGap.outlier_gap) / kGap.outlier_gap /
           get_gap_density(gap, typical_gap, heavy_gap);
  }

  [[nodiscard]] std::string format_evidence(std::size_t cut) const {
    double row_count = 0;
    for (std::size_t rank = 0; rank < cut; ++rank)
      row_count += profile_.column->counts[get_value(rank)];
    const double total = profile_.cumulative_rows.back();
    return std::format("{} of {} values are at {} ", total - row_count, total,
                       sign_ > 0 ? "most" : "least");
  }

  // A sentinel needs a smaller gap than other outliers, and may be frequent.
  void check_sentinel(ColumnAnomalies& anomalies) const {
    const Value value = get_value(0);
    const double number = profile_.numbers[value];
    const double count = profile_.column->counts[value];
    const auto total = double(profile_.present_row_count);
    const bool is_remote = get_log_distance(0) - get_log_distance(1) > kGap.min_sentinel_gap;
    const bool is_only_negative = profile_.number_type < NumberType::kDate && number < 0 &&
                                  profile_.numbers[get_value(1)] >= 0;
    const bool is_default =
        number == 0 ? get_likelihood_ratio(0, 1) * kGap.outlier_prior > 1 &&
                          count <= kColumns.max_zero_default_share * total
                    : profile_.has_sentinel_form(value) && (is_remote || is_only_negative);
    if (!is_default || profile_.sorted_values.size() <= kGap.tail_values) return;
    anomalies.values.push_back({value, Finding::Type::kDefault,
                                kColumns.sentinel.get_probability(count, total), format_evidence(1),
                                get_value(1)});
  }

  const ColumnProfile& profile_;
  double sign_;
  double median_;
  double offset_ = 0;  // added to each distance, so that none is near 0
};

// Whether the values are 0, 1, 2 and so on without a gap up to one that is no more frequent than 0.
// A count, such as that of a house's bedrooms, then thins out at both of its ends.
bool is_zero_an_ordinary_count(const ColumnProfile& profile) {
  const std::vector<Value>& sorted = profile.sorted_values;
  const std::vector<std::uint32_t>& counts = profile.column->counts;
  // A single row shows no frequency.
  if (counts[sorted[0]] < 2) return false;
  for (std::size_t rank = 0; rank < sorted.size() && profile.numbers[sorted[rank]] == double(rank);
       ++rank) {
    if (rank > 1 && counts[sorted[rank]] <= counts[sorted[0]])
      return rank <= kColumns.max_small_count;
  }
  return false;
}

// A distribution that merely crosses 0 has about as many rows on one side of its least positive
// value as on the other, so a number is suspect if its mirror image covers far more rows.
void check_signs(const ColumnProfile& profile, ColumnAnomalies& anomalies) {
  const std::vector<Value>& sorted = profile.sorted_values;
  const auto get_number = [&](Value value) { return profile.numbers[value]; };
  const auto add_property = [&](auto begin, auto end, const CheckPrior& prior, const char* text) {
    if (begin == end || end == sorted.end()) return;
    const double bound = get_number(*end);
    const double rows_below = profile.cumulative_rows[end - sorted.begin() - 1];
    const double total = profile.cumulative_rows.back();
    if (rows_below > kColumns.gap.max_outlier_share * total) return;
    PropertyViolations property{prior, {}};
    const std::string evidence =
        std::format("{} of {} values are {}", total - rows_below, total, text);
    for (const Value value : std::span(begin, end)) {
      const double mirror_rows =
          profile.count_rows_up_to(2 * bound - get_number(value)) - rows_below;
      if (mirror_rows >= std::min(kColumns.mirror_rows_per_negative * rows_below, total / 4))
        property.values.push_back({value, Finding::Type::kOutlier, 0, evidence});
    }
    // If most negative rows are close to 0, the others are their tail, up to the median magnitude.
    const double min_magnitude =
        rows_below < kColumns.min_crossing_rows || get_number(*begin) == 0
            ? 0
            : get_number(profile.get_quantile(kColumns.min_flipped_quantile));
    double suspect_rows = 0;
    for (const ValueAnomaly& anomaly : property.values)
      suspect_rows +=
          -get_number(anomaly.value) >= min_magnitude ? profile.column->counts[anomaly.value] : 0;
    if (2 * suspect_rows < count_rows(*profile.column, std::span(begin, end))) {
      std::erase_if(property.values, [&](const ValueAnomaly& anomaly) {
        return -get_number(anomaly.value) <= std::max(0.0, get_number(profile.get_quantile(0.5)));
      });
    }
    anomalies.properties.push_back(std::move(property));
  };
  const auto zeros = std::ranges::equal_range(sorted, 0.0, {}, get_number);
  add_property(sorted.begin(), zeros.begin(), kColumns.negative, "not negative");
  if (!is_zero_an_ordinary_count(profile))
    add_property(zeros.begin(), zeros.end(), kColumns.zero, "positive");
}

}  // namespace

void check_numbers(const ColumnProfile& profile, ColumnAnomalies& anomalies) {
  if (profile.sorted_values.size() < 3 || profile.number_type == NumberType::kTimeOfDay) return;
  if (profile.number_type < NumberType::kDate) check_signs(profile, anomalies);
  // Identifiers are assigned in blocks, so their gaps say nothing.
  if (profile.is_identifier) return;
  for (const double sign : {1, -1}) TailChecker(profile, sign).check(anomalies);
}

}  // namespace ree::clean
