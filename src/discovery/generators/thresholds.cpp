// Generates the rules between a condition and a threshold on an ordered column:
//   (status = 'open') = (shipped_on > '1995-06-17')
//   weight > 700 -> carrier = 'freight'          fare = 'child' -> age <= 17
#include <algorithm>
#include <ranges>

#include "discovery/scoring/parameters.h"
#include "discovery/scoring/selection.h"

namespace ree::generators {
namespace {

struct OrderedColumn {
  explicit OrderedColumn(const Feature& column)
      : feature(&column),
        screening_rows(sort_rows(
            std::span(column.numbers)
                .first(std::min(column.numbers.size(), kGenerators.screening_row_count)))) {
    const std::span<const std::uint32_t> sorted = screening_rows;
    const auto add_prefix = [&](std::size_t count) {
      prefixes.push_back(
          RowBitmap::from_rows(kGenerators.screening_row_count, sorted.first(count)));
    };
    for (std::size_t count = 4; 2 * count < sorted.size(); count *= 2) {
      add_prefix(count);
      add_prefix(sorted.size() - count);
    }
    add_prefix(sorted.size() / 2);
    add_prefix(sorted.size());
  }

  const Feature* feature;
  std::vector<std::uint32_t> screening_rows;  // sorted
  // Of screening_rows. Their lengths double from either end, and the last one has all the rows.
  std::vector<RowBitmap> prefixes;
  std::vector<std::uint32_t> rows;  // the sorted rows of the whole sample, once they are needed
};

struct Outcomes {
  std::size_t holds = 0;
  std::size_t fails = 0;

  void add(const Condition& condition, std::size_t row) {
    holds += condition.holds.contains(row) ? 1 : 0;
    fails += condition.fails.contains(row) ? 1 : 0;
  }
  [[nodiscard]] double get_minority_share() const {
    return static_cast<double>(std::min(holds, fails)) /
           std::max(1.0, static_cast<double>(holds + fails));
  }
};

struct Split {
  std::size_t low_row_count = 0;  // of the sorted rows, those at or below the threshold
  Outcomes low;
  Outcomes high;
};

// The condition that holds after the first `low_row_count` of the sorted `rows`. It tests the sign
// if that differs only in as many rows as noise can have moved the threshold by.
Condition make_upper_side(const Feature& feature, std::span<const std::uint32_t> rows,
                          std::size_t low_row_count) {
  const auto make_condition = [&](Op op, Value code, std::size_t count) -> Condition {
    return {feature.id, op, code, RowBitmap::from_rows(feature.numbers.size(), rows.subspan(count)),
            RowBitmap::from_rows(feature.numbers.size(), rows.first(count))};
  };
  const double slack = kGenerators.noise_rate *
                       static_cast<double>(std::min(rows.size() - low_row_count, low_row_count));
  const auto zeros = std::ranges::equal_range(
      rows, 0.0, {}, [&](std::uint32_t row) { return feature.numbers[row]; });
  for (const auto& [op, end] : {std::pair(Op::kGe, zeros.begin()), {Op::kGt, zeros.end()}}) {
    const std::size_t count = end - rows.begin();
    if (feature.is_quantity() &&
        std::abs(static_cast<double>(count) - static_cast<double>(low_row_count)) <= slack) {
      return make_condition(op, kNull, count);
    }
  }
  const std::uint32_t last_low_row = rows[low_row_count - 1];
  Condition condition = make_condition(
      Op::kGt, feature.is_column() ? feature.codes[last_low_row] : kNull, low_row_count);
  condition.number = feature.numbers[last_low_row];
  return condition;
}

struct ThresholdRule {
  // Each form says more than the one before it.
  enum class Form : std::uint8_t { kToBound, kFromBound, kEquivalence };

  RuleCandidate candidate;
  Condition premise;
  Condition conclusion;
  Form form;
};

class ThresholdSearch {
 public:
  explicit ThresholdSearch(RuleSelection& selection)
      : selection_(selection), entropy_terms_(table_.row_count() + 1) {
    for (const Feature& feature : table_.features()) {
      // The lattice search covers a column with few values.
      if (is_duration(feature) ||
          (feature.is_column() && (feature.is_quantity() || feature.is_temporal()) &&
           feature.distinct_count > kGenerators.max_category_count)) {
        columns_.emplace_back(feature);
      }
    }
    for (std::size_t count = 1; count < entropy_terms_.size(); ++count)
      entropy_terms_[count] = static_cast<double>(count) * std::log(count);
  }

  // `conditions` are those of one column. Columns that correlate with the defining one separate
  // them too, but less exactly, so only the best rule is offered.
  void generate(std::span<const Condition> conditions) {
    best_.reset();
    const Feature& category = table_[conditions.front().feature];
    std::vector<const Condition*> tested;
    for (const Condition& condition : conditions) {
      const bool is_category =
          condition.op == Op::kEq && category.distinct_count <= kGenerators.max_category_count;
      if (!category.is_in_source() || !selection_.is_frequent(condition.holds.size()) ||
          (!is_category && condition.op != Op::kIsNotNull)) {
        continue;
      }
      // Columns that are missing together have the same threshold.
      if (condition.is_null_test() && std::ranges::contains(null_patterns_, condition.holds))
        continue;
      if (condition.is_null_test()) null_patterns_.push_back(condition.holds);
      tested.push_back(&condition);
    }
    if (tested.empty()) return;
    std::vector<std::optional<Split>> splits(tested.size() * columns_.size());
    selection_.job.parallel_for(columns_.size(), [&](std::size_t column) {
      for (std::size_t i = 0; i < tested.size(); ++i)
        splits[i * columns_.size() + column] = search_column(*tested[i], columns_[column]);
    });
    for (std::size_t i = 0; i < splits.size(); ++i) {
      if (splits[i])
        test_split(*tested[i / columns_.size()], columns_[i % columns_.size()], *splits[i]);
    }
    if (!best_) return;
    auto& [candidate, premise, conclusion, form] = *best_;
    const bool is_equivalence = form == Form::kEquivalence;
    selection_.implications.explain(premise, conclusion, candidate.evidence);
    const bool is_explained = is_equivalence ? selection_.is_derived(candidate.columns)
                                             : selection_.is_related(candidate.columns);
    if (is_explained || !selection_.offer(candidate)) return;
    selection_.implications.add(premise, conclusion);
    if (!is_equivalence) return;
    selection_.supersede_lattice_rules(candidate.columns);
    selection_.implications.add(conclusion, premise);
  }

 private:
  using Form = ThresholdRule::Form;

  [[nodiscard]] bool is_identifier(const Condition& condition) const {
    return condition.op == Op::kEq && table_[condition.feature].role == Role::kIdentifier;
  }

  [[nodiscard]] double get_log_likelihood(const Outcomes& side) const {
    return entropy_terms_[side.holds] + entropy_terms_[side.fails] -
           entropy_terms_[side.holds + side.fails];
  }

  // The most likely threshold if `condition` has one frequency on each side of it. Returns nullopt
  // unless that is significant, and one side has nearly one outcome.
  [[nodiscard]] std::optional<Split> find_split(const Feature& feature,
                                                std::span<const std::uint32_t> rows,
                                                const Condition& condition) const {
    Outcomes all;
    if (rows.size() > kGenerators.screening_row_count) {
      all = {static_cast<std::size_t>(condition.holds.count_common(feature.not_null)),
             static_cast<std::size_t>(condition.fails.count_common(feature.not_null))};
    } else {
      for (const std::uint32_t row : rows) all.add(condition, row);
    }
    double best_likelihood = get_log_likelihood(all) + std::log(rows.size() + 1);
    std::optional<Split> best;
    Outcomes low;
    for (std::size_t count = 1; count < rows.size(); ++count) {
      low.add(condition, rows[count - 1]);
      if (feature.numbers[rows[count - 1]] == feature.numbers[rows[count]]) continue;
      const Outcomes high{all.holds - low.holds, all.fails - low.fails};
      const double likelihood = get_log_likelihood(low) + get_log_likelihood(high);
      if (likelihood > best_likelihood) {
        best_likelihood = likelihood;
        best = {count, low, high};
      }
    }
    if (!best) return best;
    // An identifier has no one-sided rule, since each entity has a range of its own.
    const auto [lesser, greater] =
        std::minmax({best->low.get_minority_share(), best->high.get_minority_share()});
    const double share = is_identifier(condition) ? greater : lesser;
    return 2 * share <= 1 - selection_.problem.options.min_confidence ? best : std::nullopt;
  }

  // Whether a threshold at one of the prefixes is half as significant as find_split() requires. One
  // of them has at least half of the rows of any side.
  [[nodiscard]] bool may_have_split(const Condition& condition, const OrderedColumn& column) const {
    const auto count_outcomes = [&](const RowBitmap& rows) {
      return Outcomes{condition.holds.count_common(rows, kGenerators.screening_row_count),
                      condition.fails.count_common(rows, kGenerators.screening_row_count)};
    };
    const Outcomes all = count_outcomes(column.prefixes.back());
    const double min_likelihood =
        get_log_likelihood(all) + std::log(column.screening_rows.size() + 1) / 2;
    return std::ranges::any_of(column.prefixes, [&](const RowBitmap& prefix) {
      const Outcomes low = count_outcomes(prefix);
      return get_log_likelihood(low) +
                 get_log_likelihood({all.holds - low.holds, all.fails - low.fails}) >
             min_likelihood;
    });
  }

  // Tests on ever more rows. Different columns may be searched concurrently.
  std::optional<Split> search_column(const Condition& condition, OrderedColumn& column) const {
    const Feature& feature = *column.feature;
    if (!may_have_split(condition, column) ||
        !find_split(feature, column.screening_rows, condition))
      return std::nullopt;
    selection_.job.check_interrupts();
    if (column.rows.empty()) column.rows = sort_rows(feature.numbers);
    return find_split(feature, column.rows, condition);
  }

  void test_split(const Condition& condition, const OrderedColumn& column, const Split& split) {
    selection_.job.check_interrupts();
    const Feature& feature = *column.feature;
    const std::span<const std::uint32_t> rows = column.rows;
    const Condition above = make_upper_side(feature, rows, split.low_row_count);
    const FeatureSet columns = unite({condition.feature}, feature.columns);
    const RowBitmap& independent = selection_.get_independent_rows(columns);

    const auto test_side = [&](const Condition& side, const Outcomes& outcomes, auto outside_rows) {
      const bool holds = outcomes.holds > outcomes.fails;
      if (holds) {
        keep_if_better({{{},
                         make_comparison(to_expression(condition), Op::kEq, to_expression(side)),
                         columns,
                         test_equivalence(condition, side, independent),
                         get_prior(kGenerators.odds.threshold)},
                        condition,
                        side,
                        Form::kEquivalence});
      }
      // A tendency fades out, and a law ends at its threshold, so the expected violations are at
      // the rate of the rows next to it, less two standard errors for the choice of the threshold.
      const Condition conclusion = holds ? condition : condition.negate();
      Outcomes nearest;
      for (const std::uint32_t row : outside_rows | std::views::take(kGenerators.step_row_count))
        nearest.add(conclusion, row);
      const double failure_count = std::pow(std::max(0.0, std::sqrt(nearest.fails) - 1), 2);
      Evidence evidence = test_implication(side.holds, conclusion, independent);
      evidence.expected_violations = std::min(
          evidence.expected_violations,
          evidence.observations * failure_count / static_cast<double>(kGenerators.step_row_count));
      const Prior prior =
          get_prior(selection_.get_condition_odds(kGenerators.odds.one_sided_threshold, {}));
      if (!selection_.is_frequent(side.holds.size()) || is_identifier(condition)) return;
      if (holds) {
        keep_if_better({{{to_expression(side)}, to_expression(condition), columns, evidence, prior},
                        side,
                        condition,
                        Form::kFromBound});
      } else if (condition.holds.count_common(side.holds) <=
                 kGenerators.noise_rate * condition.holds.size()) {
        const Condition bound = side.negate();
        keep_if_better({{{to_expression(condition)},
                         to_expression(bound),
                         columns,
                         {condition.holds.count_common(independent & feature.not_null),
                          evidence.violations, evidence.expected_violations},
                         prior},
                        condition,
                        bound,
                        Form::kToBound});
      }
    };
    test_side(above, split.high, rows.first(split.low_row_count) | std::views::reverse);
    test_side(above.negate(), split.low, rows.subspan(split.low_row_count));
  }

  [[nodiscard]] Expression to_expression(const Condition& condition) const {
    return condition.to_expression(table_);
  }

  [[nodiscard]] Prior get_prior(double odds) const {
    return {odds, static_cast<double>(columns_.size() * selection_.conditions.size() *
                                      table_.row_count())};
  }

  void keep_if_better(ThresholdRule rule) {
    const auto get_rank = [&](const ThresholdRule& ranked) {
      return std::pair(ranked.form,
                       selection_.get_log_odds(ranked.candidate.evidence, ranked.candidate.prior));
    };
    const auto rank = get_rank(rule);
    if (rank.second > 0 && (!best_ || rank > get_rank(*best_))) best_ = std::move(rule);
  }

  RuleSelection& selection_;
  const SampleTable& table_ = selection_.table;
  std::vector<OrderedColumn> columns_;
  std::vector<double> entropy_terms_;  // n * log(n)
  std::vector<RowBitmap> null_patterns_;
  std::optional<ThresholdRule> best_;
};

}  // namespace

void generate_thresholds(RuleSelection& selection) {
  ThresholdSearch search(selection);
  const auto by_feature = [](const Condition& a, const Condition& b) {
    return a.feature == b.feature;
  };
  for (const auto conditions : selection.conditions | std::views::chunk_by(by_feature))
    search.generate(conditions);
}

}  // namespace ree::generators
