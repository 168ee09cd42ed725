// Each column is cut into bins. A cell, which is a bin of each of two columns, is a gap if the
// earlier rows lack it although independent columns would often have it. The order of two numbers
// is treated likewise. A pair counts only if the later reference rows kept to the gaps of the
// earlier ones, since columns that drift fill their gaps in ordinary loads.
#include "monitoring/combinations.h"

#include <algorithm>

#include "monitoring/forecast.h"
#include "monitoring/parameters.h"
#include "ree/monitoring/sentences.h"
#include "ree/monitoring/violation_model.h"

namespace ree::monitoring {
namespace {

constexpr const auto& kCombinations = kMonitoring.combinations;
constexpr std::size_t kBinCount = 64;
constexpr std::uint8_t kNullBin = 0;
constexpr std::uint8_t kOtherBin = 1;  // of infrequent values, and never part of a gap

struct BinnedColumn {
  std::size_t index = 0;
  std::vector<std::uint8_t> bins{};  // by Value
  std::vector<double> cuts{};        // of a number: bin 2 + i ends at cuts[i], inclusive
  std::vector<std::uint8_t> reference{};
  std::vector<std::uint8_t> load{};
  std::array<double, kBinCount> counts{};  // among the reference rows
};

// The total variation between the bins of the earlier and of the later reference rows.
double measure_drift(const std::vector<std::uint8_t>& bins, std::size_t early_count) {
  std::array<double, kBinCount> differences{};
  for (std::size_t i = 0; i < bins.size(); ++i) {
    differences.at(bins[i]) += i < early_count
                                   ? 1.0 / static_cast<double>(early_count)
                                   : -1.0 / static_cast<double>(bins.size() - early_count);
  }
  double drift = 0;
  for (const double difference : differences) drift += std::abs(difference) / 2;
  return drift;
}

class CombinationSearch {
 public:
  // Compares `rows` with `reference`, which is in the order of arrival.
  CombinationSearch(const Sample& sample, const std::vector<TimeDependence>& dependences,
                    std::span<const Row> reference, std::span<const Row> rows,
                    std::string_view row_noun)
      : sample_(sample),
        row_noun_(row_noun),
        reference_(reference.begin(), reference.end()),
        row_count_(static_cast<double>(rows.size())) {
    early_count_ = static_cast<std::size_t>(kMonitoring.column_rules.training_share *
                                            static_cast<double>(reference_.size()));
    std::vector<bool> is_novel(rows.size());
    for (std::size_t i = 0; i < sample.columns.size(); ++i) {
      if (sample.columns[i].hashes.empty()) continue;
      BinnedColumn column = bin_column(i, rows, is_novel);
      // The reference rows have only a part of the current period, and none of the next.
      if (dependences[i] != TimeDependence::kPeriod || sample.columns[i].is_temporal())
        columns_.push_back(std::move(column));
    }
    // A new product or region brings new combinations of its other values.
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!is_novel[i]) load_.push_back(rows[i]);
    }
    for (BinnedColumn& column : columns_) column.load = get_bins(column, load_);
  }

  std::optional<LoadFinding> run(double alpha, const Job& job) {
    least_probability_ = alpha;
    for (const BinnedColumn& left : columns_) {
      job.check_interrupts();
      for (const BinnedColumn& right : columns_) {
        if (left.index < right.index) test_cells(left, right);
        if (left.index != right.index) test_order(left.index, right.index);
      }
    }
    return std::move(best_);
  }

  // After `run`: that of its finding.
  [[nodiscard]] double get_probability() const { return least_probability_; }

 private:
  [[nodiscard]] std::vector<std::uint8_t> get_bins(const BinnedColumn& column,
                                                   const Rows& rows) const {
    std::vector<std::uint8_t> bins(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i)
      bins[i] = column.bins[sample_.columns[column.index].get_value(rows[i])];
    return bins;
  }

  // Zero is always a bin of its own.
  void cut_numbers(BinnedColumn& binned, std::size_t quantile_count) const {
    const SampleColumn& column = sample_.columns[binned.index];
    std::vector<double> numbers;
    for (const Row row : reference_) {
      if (!std::isnan(column.get_number(row))) numbers.push_back(column.get_number(row));
    }
    binned.cuts =
        column.is_temporal() ? std::vector<double>() : std::vector{std::nextafter(0.0, -1.0), 0.0};
    if (quantile_count > 1) std::ranges::sort(numbers);
    for (std::size_t i = 1; i < quantile_count && !numbers.empty(); ++i)
      binned.cuts.push_back(numbers[numbers.size() * i / quantile_count]);
    std::ranges::sort(binned.cuts);
    for (Value value{1}; value < binned.bins.size(); ++value) {
      const double number = column.numbers[value];
      binned.bins[value] =
          std::isnan(number)
              ? kOtherBin
              : 2 + (std::ranges::lower_bound(binned.cuts, number) - binned.cuts.begin());
    }
    binned.cuts.push_back(HUGE_VAL);
  }

  BinnedColumn bin_column(std::size_t index, std::span<const Row> rows,
                          std::vector<bool>& is_novel) const {
    const SampleColumn& column = sample_.columns[index];
    BinnedColumn binned{index, std::vector<std::uint8_t>(column.encoded->value_limit(), kOtherBin)};
    binned.bins[kNull] = kNullBin;
    std::vector<std::uint32_t> counts(binned.bins.size());
    for (const Row row : reference_) ++counts[column.get_value(row)];
    std::vector<Value> values;
    for (Value value{1}; value < counts.size(); ++value) {
      if (counts[value] > 0) values.push_back(value);
    }
    const bool is_categorical = values.size() <= kCombinations.max_number_categories;
    if (!column.numbers.empty() && (!is_categorical || column.is_temporal())) {
      cut_numbers(binned, kCombinations.quantile_count);
    } else {
      const auto get_rank = [&](Value value) {
        return std::pair(counts[value], column.hashes[value]);
      };
      const std::size_t kept_count = std::min(values.size(), kBinCount - 2);
      std::ranges::partial_sort(values, values.begin() + static_cast<std::ptrdiff_t>(kept_count),
                                std::greater(), get_rank);
      for (std::size_t i = 0; i < kept_count; ++i) binned.bins[values[i]] = 2 + i;
    }
    binned.reference = get_bins(binned, reference_);
    if (!column.numbers.empty() &&
        measure_drift(binned.reference, early_count_) > kCombinations.max_drift) {
      cut_numbers(binned, 1);
      binned.reference = get_bins(binned, reference_);
    } else if (binned.cuts.empty() &&
               static_cast<double>(values.size()) * kCombinations.min_rows_per_entity <=
                   static_cast<double>(reference_.size())) {
      for (std::size_t i = 0; i < is_novel.size(); ++i) {
        const Value value = column.get_value(rows[i]);
        if (value != kNull && counts[value] == 0) is_novel[i] = true;
      }
    }
    for (const std::uint8_t bin : binned.reference) ++binned.counts.at(bin);
    return binned;
  }

  // `usual` is among the reference rows. Returns whether this is the best evidence so far.
  bool is_strongest(ViolationCount usual, ViolationCount load) {
    if (load.violating_rows <
        std::max(kCombinations.min_rows, kCombinations.min_share * row_count_))
      return false;
    const double probability = compute_tail_probability(estimate_violation_model(usual), load) *
                               kCombinations.effective_test_count;
    if (probability >= least_probability_) return false;
    least_probability_ = probability;
    return true;
  }

  template <class IsOffending>
  void report(std::size_t left, std::size_t right, const std::string& predicate, double usual_rows,
              IsOffending is_offending) {
    Rows rows;
    for (std::size_t i = 0; i < load_.size(); ++i) {
      if (is_offending(i)) rows.push_back(load_[i]);
    }
    const std::string detail = std::format(
        "{} in {}, but in {:.0f} of {}.", predicate,
        format_part(static_cast<double>(rows.size()), row_count_, row_noun_), usual_rows,
        format_count(static_cast<double>(reference_.size()), "earlier row"));
    best_ = {{Metric::kCombinations, left, "unusual", detail, right}, std::move(rows)};
  }

  [[nodiscard]] std::string describe_bin(const BinnedColumn& binned, std::uint8_t bin) const {
    const SampleColumn& column = sample_.columns[binned.index];
    const std::string name = '"' + column.encoded->name + '"';
    if (bin == kNullBin) return name + " is NULL";
    const auto value = Value(std::ranges::find(binned.bins, bin) - binned.bins.begin());
    std::string constant = column.make_constant(value).get<ast::Constant>().sql;
    if (constant.size() > kMonitoring.columns.max_shown_bytes) constant = "one long value";
    if (binned.cuts.empty() || binned.cuts[bin - 2] == 0) return name + " is " + constant;
    if (binned.cuts.size() == 1) return name + " is not NULL";
    if (binned.cuts.size() == 3) return name + (bin == 2 ? " is negative" : " is positive");
    return name + " is around " + constant;
  }

  void test_cells(const BinnedColumn& left, const BinnedColumn& right) {
    using Cells = std::array<std::uint32_t, kBinCount * kBinCount>;
    const auto count_cells = [](std::span<const std::uint8_t> left_bins,
                                std::span<const std::uint8_t> right_bins) {
      Cells cells{};
      for (std::size_t i = 0; i < left_bins.size(); ++i)
        ++cells[left_bins[i] * kBinCount + right_bins[i]];
      return cells;
    };
    const Cells load = count_cells(left.load, right.load);
    const Cells early = count_cells(std::span(left.reference).first(early_count_), right.reference);
    const Cells late = count_cells(std::span(left.reference).subspan(early_count_),
                                   std::span(right.reference).subspan(early_count_));
    const auto row_count = static_cast<double>(reference_.size());
    double late_gap_rows = 0;  // in cells that the early rows lack
    std::vector<std::size_t> gaps;
    for (std::size_t cell = 0; cell < load.size(); ++cell) {
      if ((load[cell] | late[cell]) == 0 || cell / kBinCount == kOtherBin ||
          cell % kBinCount == kOtherBin)
        continue;
      const double expected =
          left.counts.at(cell / kBinCount) * right.counts.at(cell % kBinCount) / row_count;
      if (expected < kCombinations.min_expected_rows) continue;
      if (early[cell] <= kCombinations.max_gap_share * expected &&
          late[cell] > kCombinations.max_gap_share * expected + 1)
        late_gap_rows += late[cell];
      if (early[cell] + late[cell] <= kCombinations.max_gap_share * expected) gaps.push_back(cell);
    }
    if (late_gap_rows > kCombinations.max_late_share * row_count) return;
    for (const std::size_t cell : gaps) {
      const auto left_bin = static_cast<std::uint8_t>(cell / kBinCount);
      const auto right_bin = static_cast<std::uint8_t>(cell % kBinCount);
      const double usual_rows = early[cell] + late[cell];
      // The rows of the rarer bin are those at risk, so that more of them explain more in the gap.
      const bool is_left_rarer = left.counts.at(left_bin) < right.counts.at(right_bin);
      const BinnedColumn& rarer = is_left_rarer ? left : right;
      const std::uint8_t rarer_bin = is_left_rarer ? left_bin : right_bin;
      if (load[cell] < kCombinations.min_rows ||
          !is_strongest({usual_rows, rarer.counts.at(rarer_bin)},
                        {static_cast<double>(load[cell]),
                         static_cast<double>(std::ranges::count(rarer.load, rarer_bin))})) {
        continue;
      }
      report(left.index, right.index,
             describe_bin(left, left_bin) + " while " + describe_bin(right, right_bin), usual_rows,
             [&](std::size_t i) { return left.load[i] == left_bin && right.load[i] == right_bin; });
    }
  }

  // Tests whether `lower` exceeds `upper` in the load, though hardly ever before.
  void test_order(std::size_t lower_index, std::size_t upper_index) {
    const SampleColumn& lower = sample_.columns[lower_index];
    const SampleColumn& upper = sample_.columns[upper_index];
    if (lower.numbers.empty() || upper.numbers.empty() ||
        lower.is_temporal() != upper.is_temporal() || lower.is_key || upper.is_key)
      return;
    const auto is_reversed = [&](Row row) { return lower.get_number(row) > upper.get_number(row); };
    const auto count_rows = [&](const Rows& rows, double max_violations) {
      ViolationCount count;
      for (std::size_t i = 0; i < rows.size() && count.violating_rows <= max_violations; ++i) {
        count.covered_rows +=
            std::isnan(lower.get_number(rows[i]) + upper.get_number(rows[i])) ? 0 : 1;
        count.violating_rows += is_reversed(rows[i]) ? 1 : 0;
      }
      return count;
    };
    const double max_violations =
        kCombinations.max_reversed_share * static_cast<double>(reference_.size());
    const ViolationCount usual = count_rows(reference_, max_violations);
    if (usual.violating_rows > max_violations ||
        usual.covered_rows < kMonitoring.column_rules.min_rows)
      return;
    const ViolationCount load = count_rows(load_, HUGE_VAL);
    if (load.violating_rows < kCombinations.min_rows || is_converging(lower, upper) ||
        is_seasonal(is_reversed, usual.violating_rows) || !is_strongest(usual, load))
      return;
    report(lower_index, upper_index,
           std::format(R"("{}" exceeds "{}")", lower.encoded->name, upper.encoded->name),
           usual.violating_rows, [&](std::size_t i) { return is_reversed(load_[i]); });
  }

  template <class IsReversed>
  [[nodiscard]] bool is_seasonal(IsReversed is_reversed, double reversed_rows) const {
    const std::size_t slice_count = kMonitoring.backtest.slice_count;
    std::set<std::size_t> slices;
    for (std::size_t i = 0; i < reference_.size(); ++i) {
      if (is_reversed(reference_[i])) slices.insert(i * slice_count / reference_.size());
    }
    return static_cast<double>(slices.size()) <
           kCombinations.min_reversed_spread *
               std::min(reversed_rows, static_cast<double>(slice_count));
  }

  // Whether a trend would have made `lower` overtake `upper`: their least distances, relative to
  // the numbers, are shrinking.
  [[nodiscard]] bool is_converging(const SampleColumn& lower, const SampleColumn& upper) const {
    std::vector<double> distances;
    for (const Row row : reference_) {
      const double scale = lower.is_temporal()
                               ? 1
                               : std::abs(upper.get_number(row)) + std::abs(lower.get_number(row));
      const double distance = (upper.get_number(row) - lower.get_number(row)) / scale;
      if (!std::isnan(distance)) distances.push_back(distance);
    }
    const std::ptrdiff_t quarter = std::ssize(distances) / 4;
    if (quarter == 0) return true;
    const auto get_low = [&](auto first, auto last) {
      return get_quantile({first, last}, kCombinations.near_share);
    };
    return get_low(distances.end() - quarter, distances.end()) <
           kCombinations.min_distance_ratio *
               get_low(distances.end() - 3 * quarter, distances.end() - quarter);
  }

  const Sample& sample_;
  std::string_view row_noun_;
  Rows reference_;    // in the order of arrival
  double row_count_;  // of the load, with its novel rows
  std::size_t early_count_ = 0;
  Rows load_;
  std::vector<BinnedColumn> columns_;
  double least_probability_ = 0;
  std::optional<LoadFinding> best_;
};

}  // namespace

std::optional<LoadFinding> find_unusual_combination(const Sample& sample,
                                                    const std::vector<TimeDependence>& dependences,
                                                    double alpha, std::string_view row_noun,
                                                    const Job& job) {
  if (static_cast<double>(sample.reference_rows.size()) < kCombinations.min_reference_rows ||
      static_cast<double>(sample.rows.size()) < kCombinations.min_rows ||
      sample.columns.size() > kCombinations.max_column_count) {
    return std::nullopt;
  }
  Rows reference = sample.reference_rows;
  if (const SampleColumn* calendar = sample.get_calendar()) {
    std::ranges::stable_sort(
        reference, {}, [&](Row row) { return std::fmax(calendar->get_number(row), -HUGE_VAL); });
  }
  CombinationSearch search(sample, dependences, reference, sample.rows, row_noun);
  std::optional<LoadFinding> finding = search.run(alpha, job);
  const std::size_t size =
      std::min(sample.rows.size(), reference.size() / (2 * kCombinations.backtest_load_count));
  int alarm_count = 0;
  for (std::size_t i = 1; finding && i <= kCombinations.backtest_load_count; ++i) {
    const std::span<const Row> earlier = std::span(reference).first(reference.size() - i * size);
    if (CombinationSearch(sample, dependences, earlier,
                          std::span(reference).subspan(earlier.size(), size), row_noun)
            .run(search.get_probability(), job) &&
        ++alarm_count > kCombinations.max_backtest_alarms) {
      finding.reset();
    }
  }
  return finding;
}

}  // namespace ree::monitoring
