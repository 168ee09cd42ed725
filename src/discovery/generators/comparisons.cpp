// Generates the rules that compare two columns of a row for other than their order:
//   (result = 'home') = (home_goals > away_goals)      home_team <> away_team
#include <algorithm>
#include <bitset>
#include <ranges>

#include "discovery/scoring/parameters.h"
#include "discovery/scoring/selection.h"
#include "ree/common/hash.h"

namespace ree::generators {
namespace {

// The outcomes of a test on the first rows of the sample, which refute nearly every candidate.
struct LeadingOutcomes {
  static constexpr std::size_t kRowCount = 128;

  std::bitset<kRowCount> holds;
  std::bitset<kRowCount> fails;

  [[nodiscard]] bool has_both_outcomes() const {
    return std::min(holds.count(), fails.count()) >= 3;
  }
  [[nodiscard]] bool is_close_to(const LeadingOutcomes& other) const {
    const std::size_t mismatch_count = ((holds & other.fails) | (fails & other.holds)).count();
    return 4 * mismatch_count < (holds & other.holds).count() &&
           4 * mismatch_count < (fails & other.fails).count();
  }
};

struct ColumnComparison {
  const Feature* left;
  Op op;
  const Feature* right;

  [[nodiscard]] Condition to_condition() const {
    const unsigned orderings = get_operator(op).orderings;
    const auto select = [&](bool truth) {
      return RowBitmap(left->numbers.size(), [&](std::size_t row) {
        const double a = left->numbers[row];
        const double b = right->numbers[row];
        const unsigned ordering = a < b ? kLessThan : a == b ? kEqualTo : kGreaterThan;
        return !std::isunordered(a, b) && ((orderings & ordering) != 0) == truth;
      });
    };
    return {left->id, op, {}, select(true), select(false)};
  }
};

// The tests `>`, `>=` and `=` of two quantities. Those of `right > left` are their negations.
std::array<LeadingOutcomes, 3> compare_leading_rows(const Feature& left, const Feature& right) {
  std::bitset<LeadingOutcomes::kRowCount> less;
  std::bitset<LeadingOutcomes::kRowCount> equal;
  std::bitset<LeadingOutcomes::kRowCount> greater;
  for (std::size_t row = 0; row < std::min(left.numbers.size(), less.size()); ++row) {
    less[row] = left.numbers[row] < right.numbers[row];
    equal[row] = left.numbers[row] == right.numbers[row];
    greater[row] = left.numbers[row] > right.numbers[row];
  }
  return {{{greater, less | equal}, {greater | equal, less}, {equal, less | greater}}};
}

struct FlagCandidate {
  const Condition* flag;
  ColumnComparison comparison;
};

std::vector<FlagCandidate> screen_flags(const RuleSelection& selection) {
  const SampleTable& table = selection.table;
  std::vector<std::pair<const Condition*, LeadingOutcomes>> flags;
  for (const Condition& condition : selection.conditions) {
    const Feature& feature = table[condition.feature];
    if (condition.op != Op::kEq || !feature.is_in_source() ||
        feature.distinct_count > kGenerators.max_flag_value_count)
      continue;
    LeadingOutcomes outcomes;
    for (std::size_t row = 0; row < std::min(table.row_count(), outcomes.holds.size()); ++row) {
      outcomes.holds[row] = condition.holds.contains(row);
      outcomes.fails[row] = condition.fails.contains(row);
    }
    if (outcomes.has_both_outcomes()) flags.emplace_back(&condition, outcomes);
  }
  const std::vector<const Feature*> columns = table.select([&](const Feature& feature) {
    return feature.is_column() && (feature.is_quantity() || feature.role == Role::kYear) &&
           feature.distinct_count > 2 && !flags.empty();
  });
  std::vector<FlagCandidate> candidates;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    selection.job.check_interrupts();
    for (const Feature* right : columns | std::views::drop(i + 1) |
                                    std::views::take(kGenerators.function_operand_counts[1])) {
      constexpr std::array kOps{Op::kGt, Op::kGe, Op::kEq};
      for (const auto [op, outcomes] :
           std::views::zip(kOps, compare_leading_rows(*columns[i], *right))) {
        if (!outcomes.has_both_outcomes()) continue;
        for (const auto& [flag, expected] : flags) {
          if (flag->feature == columns[i]->id || flag->feature == right->id) continue;
          if (expected.is_close_to(outcomes)) candidates.push_back({flag, {columns[i], op, right}});
          if (op != Op::kEq && expected.is_close_to({outcomes.fails, outcomes.holds}))
            candidates.push_back({flag, {columns[i], negate_operator(op), right}});
        }
      }
    }
  }
  return candidates;
}

// The errors of predicting `flag` from one column alone, by the neighbour in `sorted_rows`.
double count_neighbor_errors(const Condition& flag, std::span<const std::uint32_t> sorted_rows,
                             const RowBitmap& rows) {
  double error_count = 0;
  std::optional<bool> previous;
  for (const std::uint32_t row : sorted_rows) {
    if (!rows.contains(row)) continue;
    const bool holds = flag.holds.contains(row);
    error_count += previous == !holds ? 1 : 0;
    previous = holds;
  }
  return error_count / 2;  // a wrong row differs from two neighbours
}

}  // namespace

// The expected violations are those of either column alone, so a flag that one of them decides
// yields no rule.
void generate_comparison_flags(RuleSelection& selection) {
  const SampleTable& table = selection.table;
  const Prior prior{kGenerators.odds.comparison_flag,
                    static_cast<double>(selection.conditions.size()) *
                        std::pow(static_cast<double>(table.column_count()), 2)};
  std::map<FeatureId, std::vector<std::uint32_t>> sorted_rows;
  const auto get_sorted_rows = [&](const Feature& column) -> std::span<const std::uint32_t> {
    const auto [entry, is_new] = sorted_rows.try_emplace(column.id);
    if (is_new) entry->second = sort_rows(column.numbers);
    return entry->second;
  };
  std::vector<std::pair<const Condition*, RuleCandidate>> rules;
  for (const auto& [flag, comparison] : screen_flags(selection)) {
    selection.job.check_interrupts();
    const auto& [left, op, right] = comparison;
    const FeatureSet columns = unite({flag->feature}, unite(left->columns, right->columns));
    if (selection.is_related(columns)) continue;
    const RowBitmap& rows = selection.get_independent_rows(columns);
    const Condition outcome = comparison.to_condition();
    Evidence evidence = test_equivalence(*flag, outcome, rows);
    if (!selection.is_credible(evidence, prior)) continue;
    const RowBitmap tested = rows & (flag->holds | flag->fails) & (outcome.holds | outcome.fails);
    evidence.expected_violations =
        std::min(count_neighbor_errors(*flag, get_sorted_rows(*left), tested),
                 count_neighbor_errors(*flag, get_sorted_rows(*right), tested));
    const Expression compared = make_comparison(left->expression, op, right->expression);
    rules.push_back({flag,
                     {{},
                      make_comparison(flag->to_expression(table), Op::kEq, compared),
                      columns,
                      evidence,
                      prior}});
  }
  // The closest rules go first. Those of all but one value of a column imply that of the last.
  std::ranges::stable_sort(rules, {},
                           [](const auto& rule) { return rule.second.evidence.violations; });
  std::map<FeatureId, std::vector<const Condition*>> explained_flags;
  for (auto& [flag, candidate] : rules) {
    std::vector<const Condition*>& explained = explained_flags[flag->feature];
    if (explained.size() + 1 < table[flag->feature].distinct_count &&
        !std::ranges::contains(explained, flag) && selection.offer(std::move(candidate)))
      explained.push_back(flag);
  }
}

// Two columns with the same set of values, which independent columns would often have in one row.
void generate_inequalities(RuleSelection& selection) {
  const Database& db = selection.problem.db;
  const std::vector<const Feature*> columns = selection.table.select([](const Feature& feature) {
    return feature.is_column() && feature.is_in_source() && feature.distinct_count > 2 &&
           (feature.role == Role::kLabel || feature.role == Role::kIdentifier);
  });
  const Prior prior{kGenerators.odds.inequality, std::pow(static_cast<double>(columns.size()), 2)};
  for (const auto [left, right] : std::views::cartesian_product(columns, columns)) {
    const Column& a = db.column(left->ref);
    const Column& b = db.column(right->ref);
    if (left->id >= right->id || a.domain != b.domain ||
        std::max(left->distinct_count, right->distinct_count) >
            std::min({2 * left->distinct_count, 2 * right->distinct_count,
                      kGenerators.sample_row_count}))
      continue;
    selection.job.check_interrupts();
    const auto is_equal = [&](std::size_t row) {
      return left->codes[row] != kNull && right->codes[row] != kNull &&
             a.hashes[left->codes[row]] == b.hashes[right->codes[row]];
    };
    if (RowBitmap(std::min(left->codes.size(), LeadingOutcomes::kRowCount), is_equal).size() > 3)
      continue;
    HashMap<std::uint64_t, double> left_counts;
    for (Value value{1}; value < a.value_limit(); ++value)
      left_counts[a.hashes[value]] = a.counts[value];
    double shared_count = 0;
    double equal_pairs = 0;
    for (Value value{1}; value < b.value_limit(); ++value) {
      const auto found = left_counts.find(b.hashes[value]);
      if (found == left_counts.end()) continue;
      ++shared_count;
      equal_pairs += found->second * b.counts[value];
    }
    const FeatureSet both = unite(left->columns, right->columns);
    if (2 * shared_count <=
            static_cast<double>(std::max(left->distinct_count, right->distinct_count)) ||
        selection.is_related(both))
      continue;
    const RowBitmap rows = selection.get_independent_rows(both) & left->not_null & right->not_null;
    const double chance = equal_pairs / static_cast<double>(a.codes.size() - a.counts[kNull]) /
                          static_cast<double>(b.codes.size() - b.counts[kNull]);
    selection.offer({{},
                     make_comparison(left->column_expression, Op::kNe, right->column_expression),
                     both,
                     {rows.size(), rows.count_common(RowBitmap(left->codes.size(), is_equal)),
                      chance * rows.size()},
                     prior});
  }
}

}  // namespace ree::generators
