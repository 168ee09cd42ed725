#include "postgres/repair/expression_test.h"

#include <charconv>
#include <map>
#include <ranges>

#include "postgres/repair/joined_expression.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/runtime/time_zone.h"
#include "postgres/scan/dataset_numbers.h"
#include "postgres/scan/text_numbers.h"
#include "postgres/sqlgen/rule_deparser.h"
#include "postgres/types/sql_text.h"
#include "ree/cleaning/detection/inversion.h"

namespace ree::pg {
namespace {

using clean::CellChange;
using clean::Verdict;

constexpr std::size_t kMaxTestedPatterns = 200;  // each is a branch of one CASE
constexpr double kScaleSampleSize = 512;         // values that show a column's decimals
constexpr double kScaleQuantile = 0.98;          // the others may be errors
constexpr int kMaxScale = 12;                    // more decimals are those of a binary fraction

// How a column writes its numbers.
struct DecimalFormat {
  int scale = 0;
  bool is_fixed = false;  // whether it keeps trailing zeros
};

DecimalFormat infer_decimal_format(const Dataset& dataset, ColumnRef ref) {
  const Column& column = dataset.db().column(ref);
  std::vector<int> scales;
  for (Value value{1}; value < column.value_limit(); ++value) {
    if (column.counts[value] == 0 || to_unit_interval(mix_bits(column.hashes[value])) >
                                         kScaleSampleSize / double(column.value_limit())) {
      continue;
    }
    const std::string text = dataset.values(ref).text(value);
    scales.push_back(text.contains('.') ? static_cast<int>(text.size() - text.find('.') - 1) : 0);
  }
  if (scales.empty()) return {};
  std::ranges::sort(scales);
  const auto get_quantile = [&](double share) {
    return scales[static_cast<std::size_t>(std::round(share * double(scales.size() - 1)))];
  };
  const int scale = get_quantile(kScaleQuantile);
  return {std::min(scale, kMaxScale), get_quantile(1 - kScaleQuantile) == scale};
}

// A conjunction is a CASE, so that each predicate is evaluated only where those before it hold.
Expression guard_expression(const std::vector<Expression>& conditions, Expression result) {
  for (const Expression& condition : conditions | std::views::reverse)
    result = {ast::Case{}, {condition, std::move(result)}};
  return result;
}

// Returns the expression that is NULL where the rule does not apply, and otherwise its consequence.
Expression build_verdict_expression(const RuleTree& rule, const RuleJoins& joins) {
  Expression guarded_consequence = guard_expression(joins.conditions, rule.consequence);
  if (rule.tableau.empty()) return guarded_consequence;
  if (rule.tableau.size() > kMaxTestedPatterns || !joins.child_conditions.empty())
    throw Failure(ERRCODE_FEATURE_NOT_SUPPORTED, "the rule has too many patterns");
  Expression first_match{ast::Function{"coalesce"}};
  for (const std::vector<std::string>& pattern : rule.tableau)
    first_match.operands.push_back(substitute_wildcards(guarded_consequence, pattern));
  return first_match;
}

class CompiledRule : public ExpressionTest {
 public:
  CompiledRule(RuleTree rule, std::string time_zone, Dataset& dataset)
      : rule_(std::move(rule)),
        time_zone_(std::move(time_zone)),
        dataset_(dataset),
        joins_(rule_, dataset),
        verdict_(build_verdict_expression(rule_, joins_), joins_, dataset) {
    for_each_predicate(rule_, [&](const Expression& predicate) {
      can_fail_ |= !is_simple_predicate(predicate) && can_raise_error(predicate);
    });
    if (!rule_.tableau.empty()) return;
    for (const std::string& name : rule_.get_column_names(Var(0))) add_solver(name);
  }

  Verdict evaluate(Row row, std::span<const CellChange> changes) override {
    bool parses_text = false;
    for (const CellChange& change : changes) {
      if (joins_.is_join_column(change.column)) return Verdict::kUnknown;
      parses_text |= !change.value;
    }
    Verdict verdict = Verdict::kViolated;  // if the rule raises an error
    run_evaluation(can_fail_ || parses_text, [&] { verdict = compute_verdict(row, changes); });
    return verdict;
  }

  std::vector<Verdict> evaluate_rows() override {
    std::vector<Verdict> verdicts(dataset_.db().tables[0].rows);
    // After an error, which leaves its row untested, the loop resumes in a new subtransaction.
    for (Row row; row < verdicts.size(); ++row) {
      run_evaluation(true, [&] {
        for (ScratchMemory scratch; row < verdicts.size(); ++row, scratch.reset()) {
          dataset_.job().check_interrupts(row * std::size_t{16});
          verdicts[row] = compute_verdict(row, {});
        }
      });
    }
    return verdicts;
  }

  std::optional<CellChange> solve(Row row, ColumnId column) override {
    const auto found = solvers_.find(column);
    if (found == solvers_.end() || !joins_.has_all_lookups(row)) return std::nullopt;
    Solver& solver = found->second;
    std::optional<CellChange> change;
    run_evaluation(true, [&] {
      const std::optional<Datum> datum = solver.expression.evaluate(row, {});
      if (!datum) return;
      std::string text = format_datum(solver.expression.get_type(), *datum);
      if (solver.trims_zeros && text.contains('.')) {
        text.erase(text.find_last_not_of('0') + 1);
        if (text.ends_with('.')) text.pop_back();
      }
      const Oid type = dataset_.values({TableId(0), column}).type().oid;
      text = format_datum(type, parse_datum(type, text));
      change = CellChange{column, std::nullopt, text, parse_text_number(text).number};
    });
    return change;
  }

 private:
  struct Solver {
    JoinedExpression expression;
    bool trims_zeros;
  };

  // A solution that does not type-check, such as a sum of two dates, is left out.
  void add_solver(const std::string& name) {
    std::optional<Expression> solution = clean::solve_for_column(rule_.consequence, name);
    if (!solution) return;
    const ColumnRef column = dataset_.column(TableId(0), name);
    const NumberType type = DatasetNumbers(dataset_).get_type(column);
    bool trims_zeros = false;
    if (type != NumberType::kNone && type < NumberType::kDate) {
      const DecimalFormat format = infer_decimal_format(dataset_, column);
      trims_zeros = !format.is_fixed;
      solution = Expression{ast::Function{"round"},
                            {{ast::Cast{"numeric"}, {*std::move(solution)}},
                             make_unquoted_constant(std::to_string(format.scale))}};
    }
    run_in_subtransaction([&] {
      solvers_.emplace(column.column,
                       Solver{JoinedExpression(*solution, joins_, dataset_), trims_zeros});
    });
  }

  Verdict compute_verdict(Row row, std::span<const CellChange> changes) {
    if (!joins_.has_all_lookups(row)) return Verdict::kUntested;
    const std::optional<Datum> result = verdict_.evaluate(row, changes);
    if (!result) return Verdict::kUntested;
    return DatumGetBool(*result) ? Verdict::kHolds : Verdict::kViolated;
  }

  // If `can_fail`, an error of the expression only ends `body`.
  void run_evaluation(bool can_fail, const std::function<void()>& body) const {
    const ScratchMemory scratch;
    with_time_zone(time_zone_, [&] {
      if (!can_fail) return body();
      run_in_subtransaction(body);
    });
  }

  RuleTree rule_;
  std::string time_zone_;
  Dataset& dataset_;
  RuleJoins joins_;
  JoinedExpression verdict_;
  bool can_fail_ = false;
  std::map<ColumnId, Solver> solvers_;
};

}  // namespace

std::unique_ptr<ExpressionTest> make_expression_test(const RuleTree& rule,
                                                     const std::string& time_zone,
                                                     Dataset& dataset) {
  return std::make_unique<CompiledRule>(rule, time_zone, dataset);
}

}  // namespace ree::pg
