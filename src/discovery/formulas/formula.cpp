// Turns proposed formulas into rules: fits the tolerance, the treatment of NULL and the condition
// of each, and selects those that the formulas before them do not imply.
#include "discovery/formulas/formula.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "discovery/scoring/parameters.h"
#include "ree/common/hash.h"

namespace ree::generators {
namespace {

Expression make_numeric_cast(Expression operand) {
  return {ast::Cast{"numeric"}, {std::move(operand)}};
}

// Whether a result of the size `magnitude`, with room for growth, could overflow the feature's
// type.
bool could_overflow(const Feature& feature, double magnitude) {
  const double limit = feature.number_type == NumberType::kSmallint ? INT16_MAX
                       : feature.number_type == NumberType::kInteger
                           ? INT32_MAX
                           : static_cast<double>(INT64_MAX);
  return feature.has_integer_type() && magnitude * kGenerators.overflow_margin > limit;
}

double get_greatest_magnitude(const Feature& feature) {
  return std::ranges::fold_left(feature.numbers, 0.0, [](double greatest, double number) {
    return std::fmax(greatest, std::abs(number));
  });
}

struct FittedFormula {
  Formula formula;
  FeatureSet operands{};  // with the target
  double tolerance = 0;
  const Condition* condition = nullptr;
  RowBitmap support{};
  RowBitmap violations{};
};

// Writes an operand as coalesce(x, 0) if the formula then holds where that operand is NULL.
void choose_null_treatment(Formula& formula, std::size_t row_count) {
  for (Monomial& term : formula.terms) term.is_null_zero = formula.terms.size() > 1;
  std::vector<bool> holds_on_nulls;
  for (Monomial term : formula.terms) {
    term.is_null_zero = false;
    double margin = 0;
    for (std::size_t row = 0; row < row_count && formula.terms.size() > 1; ++row) {
      if (!std::isnan(term.evaluate(row)) || std::isnan(formula.target->numbers[row])) continue;
      margin += formula.is_within(formula.get_residual(row), formula.max_tolerance) ? 1 : -9;
    }
    holds_on_nulls.push_back(margin > 0);
  }
  for (auto [term, holds] : std::views::zip(formula.terms, holds_on_nulls))
    term.is_null_zero = holds;
}

// The least of 0, 1, 2, 5, 10, 20, ... units of the target after which no further row comes in.
double choose_tolerance(const Formula& formula, const std::vector<double>& residuals) {
  const auto count_within = [&](double tolerance) {
    return static_cast<double>(std::ranges::count_if(
        residuals, [&](double residual) { return formula.is_within(residual, tolerance); }));
  };
  const auto is_float = [](const Factor& factor) {
    return factor.feature->number_type == NumberType::kFloat;
  };
  const bool has_float =
      is_float({formula.target}) || std::ranges::any_of(formula.terms, [&](const Monomial& term) {
        return std::ranges::any_of(term.factors, is_float);
      });
  const double unit = formula.target->unit;
  // Binary fractions are inexact even where decimal ones would not be.
  double tolerance = has_float && unit < 1 ? unit : 0;
  const double attainable = count_within(formula.max_tolerance);
  for (const double units : {1, 2, 5, 10, 20, 50, 100}) {
    const double count = count_within(tolerance);
    if (count >= attainable || (count >= (1 - kGenerators.noise_rate) * attainable &&
                                count_within(units * unit) == count && units * unit > tolerance)) {
      break;
    }
    tolerance = units * unit;
  }
  return tolerance;
}

FittedFormula fit_formula(const RuleSelection& selection, Formula formula) {
  const std::size_t row_count = selection.table.row_count();
  choose_null_treatment(formula, row_count);
  std::vector<double> residuals(row_count);
  for (std::size_t row = 0; row < row_count; ++row) residuals[row] = formula.get_residual(row);
  FittedFormula fitted{formula, formula.target->columns, choose_tolerance(formula, residuals)};
  for (const Monomial& term : formula.terms) {
    for (const Factor& factor : term.factors)
      fitted.operands = unite(fitted.operands, factor.feature->columns);
  }
  fitted.support = {row_count, [&](std::size_t row) {
                      return formula.is_within(residuals[row], fitted.tolerance);
                    }};
  fitted.violations = {row_count, [&](std::size_t row) {
                         return !std::isnan(residuals[row]) && !fitted.support.contains(row);
                       }};
  fitted.condition =
      find_restriction(selection.conditions, fitted.support, fitted.violations, fitted.operands);
  if (fitted.condition != nullptr) {
    fitted.support = fitted.support & fitted.condition->holds;
    fitted.violations = fitted.violations & fitted.condition->holds;
  }
  return fitted;
}

// The expected violations are those if one operand came from another row (Han et al., Auto-Relate).
// Two operands must matter, or the formula only says that one of them is constant. In a product,
// each factor must.
Evidence test_formula(const SampleTable& table, const FittedFormula& fitted,
                      const RowBitmap& independent_rows) {
  const Formula& formula = fitted.formula;
  const std::vector<std::uint32_t> rows = (fitted.support & independent_rows).to_vector();
  const double violations = fitted.violations.count_common(independent_rows);
  const auto count_broken = [&](auto get_change) {
    double count = violations;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      count +=
          std::abs(get_change(rows[i], rows[(i + 1) % rows.size()])) > 2 * fitted.tolerance + 1e-9
              ? 1
              : 0;
    }
    return count;
  };
  std::vector<double> counts;
  const auto add_operand = [&](const Feature& operand) {
    counts.push_back(count_broken([&](std::size_t row, std::size_t other) {
      return operand.numbers[row] - operand.numbers[other];
    }));
  };
  // A constant duration still relates its two times.
  if (is_duration(*formula.target) && fitted.operands == formula.target->columns) {
    for (const FeatureId time : formula.target->columns) add_operand(table[time]);
  } else {
    add_operand(*formula.target);
  }
  double weakest_factor = INFINITY;
  for (const Monomial& term : formula.terms) {
    counts.push_back(count_broken([&](std::size_t row, std::size_t other) {
      return term.evaluate(row) - term.evaluate(other);
    }));
    for (const Factor& factor : term.factors | std::views::take(term.factors.size() > 1 ? 3 : 0)) {
      weakest_factor = std::min(
          weakest_factor, count_broken([&](std::size_t row, std::size_t other) {
            return term.evaluate(row) * (factor.evaluate(other) / factor.evaluate(row) - 1);
          }));
    }
  }
  std::ranges::sort(counts, std::greater());
  return {static_cast<double>(rows.size()) + violations, violations,
          std::min(counts[1], weakest_factor)};
}

Expression build_equation(const FittedFormula& fitted) {
  std::vector<Monomial> terms = fitted.formula.terms;
  std::ranges::stable_sort(terms, {}, [](const Monomial& term) {
    return std::tuple(term.factors.empty(), term.coefficient < 0,
                      term.factors.empty() ? FeatureId() : term.factors[0].feature->id);
  });
  Expression sum = terms[0].to_expression();
  const Feature& target = *fitted.formula.target;
  if (terms.size() > 1 && !terms[0].factors.empty() &&
      could_overflow(*terms[0].factors[0].feature, get_greatest_magnitude(target))) {
    sum = make_numeric_cast(std::move(sum));
  }
  if (terms[0].coefficient < 0) sum = {ast::Operator{"-", ast::Operator::Syntax::kPrefix}, {sum}};
  for (const Monomial& term : terms | std::views::drop(1)) {
    sum = make_infix(std::move(sum), term.coefficient < 0 ? "-" : "+", term.to_expression());
  }
  // The first column's table is the one whose rows are counted.
  Expression left = target.expression;
  if (!target.is_in_source()) std::swap(left, sum);
  if (fitted.tolerance == 0) return make_comparison(left, Op::kEq, sum);
  return make_comparison({ast::Function{"abs"}, {make_infix(left, "-", sum)}}, Op::kLe,
                         make_number(fitted.tolerance));
}

bool is_plain_equality(const FittedFormula& fitted) {
  const Monomial& term = fitted.formula.terms[0];
  return fitted.formula.terms.size() == 1 && term.coefficient == 1 && term.factors.size() == 1 &&
         fitted.tolerance == 0 && fitted.formula.target->is_column() &&
         term.factors[0].feature->is_column() &&
         term.factors[0].feature->number_type == fitted.formula.target->number_type;
}

// In a sum, a column with two values can take the place of any other with the same two groups of
// rows. Unless the steps between their values are equal, that scales all the other terms.
bool is_scaled_to_flag(const Formula& formula) {
  const auto is_unscaled = [](const Monomial& term) { return std::abs(term.coefficient) == 1; };
  return formula.target->is_column() && formula.target->distinct_count == 2 &&
         formula.terms.size() > 2 && std::ranges::none_of(formula.terms, is_unscaled);
}

// Whether the selected formulas give one operand from the others. Under a condition, a column that
// is nearly constant counts as given, so a special case of a selected formula is implied too.
bool is_implied(const RuleSelection& selection, const FittedFormula& fitted,
                const std::vector<const Feature*>& operands) {
  FeatureSet constants;
  const std::vector<std::uint32_t> rows = fitted.support.to_vector();
  const auto screened = rows | std::views::take(kGenerators.screening_row_count);
  for (const Feature* feature : operands) {
    const auto change_count =
        std::ranges::count_if(screened | std::views::pairwise, [&](auto pair) {
          return std::abs(feature->numbers[get<0>(pair)] - feature->numbers[get<1>(pair)]) > 0;
        });
    if (!is_duration(*feature) && !std::ranges::contains(fitted.operands, feature->id) &&
        static_cast<double>(change_count) <=
            kGenerators.default_max_noise_rate * static_cast<double>(screened.size())) {
      constants.push_back(feature->id);
    }
  }
  return std::ranges::any_of(fitted.operands, [&](FeatureId operand) {
    FeatureSet others = unite(fitted.operands, constants);
    std::erase(others, operand);
    return std::ranges::contains(selection.get_closure(others, fitted.support), operand);
  });
}

// A sum of terms that are not negative is at least each of them, and a product that exceeds a
// factor does so because of the other factors. A duration orders its two times.
void add_implied_orders(RuleSelection& selection, const Formula& formula) {
  if (is_duration(*formula.target) && formula.terms.size() == 1 &&
      formula.terms[0].factors.empty()) {
    selection.add_order(formula.target->columns[0], formula.target->columns[1]);
  }
  for (const Factor& factor : formula.terms[0].factors) {
    const bool is_product = formula.terms.size() == 1 && formula.terms[0].factors.size() > 1;
    if (is_product && factor.form == Factor::Form::kValue &&
        factor.feature->magnitude < formula.target->magnitude) {
      selection.add_order(factor.feature->id, formula.target->id);
    }
  }
  const auto is_plain_part = [&](const Monomial& term) {
    return term.coefficient >= 1 && term.factors.size() == 1 &&
           term.factors[0].form == Factor::Form::kValue &&
           static_cast<double>(std::ranges::count_if(term.factors[0].feature->numbers,
                                                     [](double x) { return x < 0; })) <=
               kGenerators.noise_rate * selection.table.all_rows().size();
  };
  if (!std::ranges::all_of(formula.terms, is_plain_part)) return;
  for (const Monomial& term : formula.terms)
    selection.add_order(term.factors[0].feature->id, formula.target->id);
}

void add_durations(SampleTable& table) {
  auto times = table.select(
      [](const Feature& feature) { return feature.is_column() && feature.role == Role::kTime; });
  if (times.size() > kGenerators.max_time_column_count)
    times.resize(kGenerators.max_time_column_count);
  for (auto [start, end] : std::views::cartesian_product(times, times)) {
    if (start->id >= end->id || start->number_type != end->number_type) continue;
    const auto is_later = [](auto pair) { return get<0>(pair) > get<1>(pair); };
    const bool is_reversed =
        std::ranges::count_if(std::views::zip(start->numbers, end->numbers), is_later) >
        std::ranges::count_if(std::views::zip(end->numbers, start->numbers), is_later);
    const Feature& earlier = is_reversed ? *end : *start;
    const Feature& later = is_reversed ? *start : *end;
    const bool is_days = later.number_type == NumberType::kDate;
    const Expression difference = make_infix(later.expression, "-", earlier.expression);
    table.add_feature(
        {.id = {},
         .expression = is_days ? difference : make_date_part("epoch", difference),
         .path = std::min(earlier.path, later.path),
         .columns = unite(earlier.columns, later.columns),
         .numbers = std::views::zip_transform(std::minus(), later.numbers, earlier.numbers) |
                    std::ranges::to<std::vector>(),
         .number_type = is_days ? NumberType::kInteger : NumberType::kDecimal,
         .role = Role::kCount});
  }
}

}  // namespace

Expression Monomial::to_expression() const {
  const double size = std::abs(coefficient);
  if (factors.empty()) return make_number(size);
  const double divisor = std::rint(1 / size);
  const bool has_divisor = size < 1 && std::abs(divisor * size - 1) < 1e-9 && divisor > 50;
  const bool divides =
      has_divisor || std::ranges::contains(factors, Factor::Form::kReciprocal, &Factor::form);
  double magnitude = size;
  for (const Factor& factor : factors) magnitude *= get_greatest_magnitude(*factor.feature);
  const bool are_integers = std::ranges::all_of(
      factors, [](const Factor& factor) { return factor.feature->has_integer_type(); });

  std::optional<Expression> product;
  for (const Factor& factor : factors) {
    Expression operand = factor.feature->expression;
    if (!product && are_integers &&
        (divides ||
         ((factors.size() > 1 || size > 1) && could_overflow(*factor.feature, magnitude)))) {
      operand = make_numeric_cast(std::move(operand));
    }
    if (factor.form == Factor::Form::kReciprocal) {
      product = make_infix(product.value_or(make_number(1)), "/",
                           {ast::Function{"nullif"}, {operand, make_number(0)}});
      continue;
    }
    if (factor.form != Factor::Form::kValue) {
      operand =
          make_infix(make_number(1), factor.form == Factor::Form::kOnePlus ? "+" : "-", operand);
    }
    if (!product && size != 1 && !has_divisor) product = make_number(size);
    product = product ? make_infix(*product, "*", operand) : operand;
  }
  if (has_divisor) product = make_infix(*product, "/", make_number(divisor));
  return is_null_zero ? Expression{ast::Function{"coalesce"}, {*product, make_number(0)}}
                      : *product;
}

std::vector<const Feature*> list_operands(SampleTable& table) {
  add_durations(table);
  // The lattice search reports a copy of a column, which would repeat each of its formulas.
  HashSet<std::uint64_t> column_hashes;
  const auto is_copy = [&](const Feature& column) {
    std::uint64_t hash = std::to_underlying(column.number_type);
    for (const double number : column.numbers)
      hash = mix_bits(hash + std::bit_cast<std::uint64_t>(number));
    return !column_hashes.insert(hash).second;
  };
  return table.select([&](const Feature& feature) {
    return (feature.is_quantity() || feature.role == Role::kYear) && feature.magnitude > 0 &&
           (!feature.is_column() || (feature.distinct_count > 1 && !is_copy(feature)));
  });
}

void generate_formulas(RuleSelection& selection) {
  const GeneratedKinds& kinds = selection.problem.options.generated_kinds;
  std::vector<const Feature*> operands = list_operands(selection.table);
  std::vector<Formula> formulas = propose_linear_formulas(selection, operands);
  formulas.append_range(propose_product_formulas(selection, operands));
  formulas.append_range(propose_function_formulas(operands, selection.job));

  std::vector<FittedFormula> candidates;
  for (Formula& formula : formulas) {
    selection.job.check_interrupts();
    FittedFormula fitted = fit_formula(selection, std::move(formula));
    const auto features =
        fitted.operands |
        std::views::transform([&](FeatureId id) -> const Feature& { return selection.table[id]; });
    if (selection.is_frequent(fitted.support.size()) && !is_scaled_to_flag(fitted.formula) &&
        // Under some condition, most functions reduce to one of their operands.
        (!fitted.formula.function_result || fitted.condition == nullptr) &&
        std::ranges::any_of(features, &Feature::is_in_source) &&
        (std::ranges::any_of(features, &Feature::is_aggregate)
             ? kinds.aggregate && fitted.condition == nullptr &&
                   !fitted.formula.terms[0].factors.empty()
             : kinds.arithmetic)) {
      candidates.push_back(std::move(fitted));
    }
  }
  // A formula that lacks a sparse operand fails where that is not 0, and the complete one does not.
  const auto is_incomplete = [all = candidates](const FittedFormula& fitted) {
    return std::ranges::any_of(all, [&](const FittedFormula& other) {
      return other.formula.target == fitted.formula.target &&
             std::ranges::includes(other.operands, fitted.operands) &&
             2 * other.support.count_common(fitted.violations) > fitted.violations.size() + 4 &&
             other.support.size() > fitted.support.size();
    });
  };
  std::erase_if(candidates, is_incomplete);
  // A general formula precedes its special cases, and a short one those that substitute into it.
  std::ranges::stable_sort(candidates, std::greater(), [](const FittedFormula& fitted) {
    const std::size_t number_count =
        std::ranges::count_if(fitted.formula.terms,
                              [](const Monomial& term) {
                                return term.factors.empty() || std::abs(term.coefficient) != 1;
                              }) +
        (fitted.formula.function_result ? 1 : 0);
    return std::log(fitted.support.size()) -
           kGenerators.support_per_operand *
               static_cast<double>(fitted.operands.size() + number_count) -
           1e-3 * static_cast<double>(fitted.formula.terms.size()) -
           fitted.tolerance / fitted.formula.target->magnitude;
  });

  for (const FittedFormula& fitted : candidates) {
    selection.job.check_interrupts();
    if (is_implied(selection, fitted, operands)) continue;
    RuleCandidate candidate{
        {},
        build_equation(fitted),
        fitted.operands,
        test_formula(selection.table, fitted, selection.get_independent_rows(fitted.operands)),
        {kGenerators.odds.formula,
         std::pow(2.0 * static_cast<double>(operands.size()), fitted.operands.size())}};
    if (fitted.condition != nullptr) {
      candidate.precondition = {fitted.condition->to_expression(selection.table)};
      candidate.prior.odds *= selection.get_predicate_odds();
    }
    // The lattice search reports an equality of two columns, in the form that ree_repair applies.
    if (is_plain_equality(fitted) ? !selection.is_credible(candidate.evidence, candidate.prior)
                                  : !selection.offer(std::move(candidate))) {
      continue;
    }
    for (const FeatureId operand : fitted.operands) {
      FeatureSet others = fitted.operands;
      std::erase(others, operand);
      selection.add_function(std::move(others), operand, fitted.support, is_plain_equality(fitted));
    }
    add_implied_orders(selection, fitted.formula);
  }
}

}  // namespace ree::generators
