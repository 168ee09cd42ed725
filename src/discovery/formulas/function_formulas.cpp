// Proposes the formulas that apply a common function to up to three operands, such as
//   share = wins / (wins + losses)      profit = quantity * (price - cost)      top = greatest(a,
//   b)
// The result of the function becomes a feature, and the formula is a multiple of that feature.
#include <algorithm>
#include <numeric>

#include "discovery/formulas/probed_target.h"
#include "discovery/scoring/parameters.h"

namespace ree::generators {
namespace {

// An expression with arithmetic operators, so that one generic lambda gives both the value of a
// function and its SQL.
struct SqlTerm {
  explicit SqlTerm(Expression sql) : expression(std::move(sql)) {}
  // NOLINTNEXTLINE(google-explicit-constructor): a formula has numbers among its terms.
  SqlTerm(double number) : expression(make_number(number)) {}

  Expression expression;
};

SqlTerm apply_operator(const SqlTerm& a, const char* symbol, const SqlTerm& b) {
  return SqlTerm(make_infix(a.expression, symbol, b.expression));
}
SqlTerm operator+(const SqlTerm& a, const SqlTerm& b) { return apply_operator(a, "+", b); }
SqlTerm operator-(const SqlTerm& a, const SqlTerm& b) { return apply_operator(a, "-", b); }
SqlTerm operator*(const SqlTerm& a, const SqlTerm& b) { return apply_operator(a, "*", b); }
SqlTerm operator/(const SqlTerm& a, const SqlTerm& b) { return apply_operator(a, "/", b); }

SqlTerm call_sql(const char* name, const auto&... operands) {
  return SqlTerm({ast::Function{name}, {operands.expression...}});
}

// The functions of SQL, where NaN stands for NULL.
namespace sql {
double nonzero(double x) { return x == 0 ? NAN : x; }
double abs(double x) { return std::abs(x); }
double floor(double x) { return std::floor(x + 1e-9); }
double ln(double x) { return std::log(x); }
double log(double x) { return std::log10(x); }
double greatest(double a, double b) { return std::fmax(a, b); }
double least(double a, double b) { return std::fmin(a, b); }
SqlTerm nonzero(const SqlTerm& x) { return call_sql("nullif", x, SqlTerm(0.0)); }
SqlTerm abs(const SqlTerm& x) { return call_sql("abs", x); }
SqlTerm floor(const SqlTerm& x) { return call_sql("floor", x); }
SqlTerm ln(const SqlTerm& x) { return call_sql("ln", x); }
SqlTerm log(const SqlTerm& x) { return call_sql("log", x); }
SqlTerm greatest(const SqlTerm& a, const SqlTerm& b) { return call_sql("greatest", a, b); }
SqlTerm least(const SqlTerm& a, const SqlTerm& b) { return call_sql("least", a, b); }
}  // namespace sql

struct ArithmeticFunction {
  enum class Result : std::uint8_t {
    kOperand,  // one of the operands
    kExact,
    kRounded,
    kScaled,  // rounded, and possibly in another unit
  };

  std::size_t operand_count;
  Result result;
  double (*evaluate)(const double&, const double&, const double&);
  SqlTerm (*build)(const SqlTerm&, const SqlTerm&, const SqlTerm&);
};

#define REE_ARITHMETIC(operand_count, result, formula)                        \
  make_arithmetic_function(operand_count, ArithmeticFunction::Result::result, \
                           [](const auto& a, [[maybe_unused]] const auto& b,  \
                              [[maybe_unused]] const auto& c) { return formula; })

constexpr ArithmeticFunction make_arithmetic_function(std::size_t operand_count,
                                                      ArithmeticFunction::Result result,
                                                      auto formula) {
  return {operand_count, result, formula, formula};
}

constexpr std::array kArithmeticFunctions{
    REE_ARITHMETIC(1, kExact, sql::abs(a)),
    REE_ARITHMETIC(1, kExact, sql::floor(a / 10)),
    REE_ARITHMETIC(1, kExact, sql::floor(a / 100)),
    REE_ARITHMETIC(1, kExact, sql::floor(a / 5) * 5),
    REE_ARITHMETIC(1, kExact, sql::floor(a / 10) * 10),
    REE_ARITHMETIC(1, kRounded, a * 1.8 + 32),  // degrees Fahrenheit
    REE_ARITHMETIC(1, kRounded, sql::ln(sql::nonzero(sql::abs(a)))),
    REE_ARITHMETIC(1, kRounded, sql::ln(sql::abs(a) + 1)),
    REE_ARITHMETIC(1, kRounded, sql::log(sql::nonzero(sql::abs(a)))),
    REE_ARITHMETIC(1, kRounded, a* a),
    REE_ARITHMETIC(2, kOperand, sql::greatest(a, b)),
    REE_ARITHMETIC(2, kOperand, sql::least(a, b)),
    REE_ARITHMETIC(2, kExact, sql::abs(a - b)),
    REE_ARITHMETIC(2, kExact, sql::greatest(a - b, 0.0)),
    REE_ARITHMETIC(2, kRounded, (a + b) / 2),
    REE_ARITHMETIC(2, kScaled, a / sql::nonzero(a + b)),
    REE_ARITHMETIC(2, kScaled, (a - b) / sql::nonzero(b)),
    REE_ARITHMETIC(2, kScaled, (a - b) / sql::nonzero(a)),
    REE_ARITHMETIC(2, kScaled, a / sql::nonzero(b * b)),
    REE_ARITHMETIC(3, kRounded, (a + b + c) / 3),
    REE_ARITHMETIC(3, kScaled, a*(b + c)),
    REE_ARITHMETIC(3, kScaled, a*(b - c)),
    REE_ARITHMETIC(3, kScaled, (a + b) / sql::nonzero(c)),
    REE_ARITHMETIC(3, kScaled, (a - b) / sql::nonzero(c)),
    REE_ARITHMETIC(3, kScaled, a / sql::nonzero(b + c)),
    REE_ARITHMETIC(3, kScaled, a / sql::nonzero(a + b + c)),
};
#undef REE_ARITHMETIC

struct FunctionCall {
  const ArithmeticFunction* function;
  std::array<const Feature*, 3> operands;  // those beyond operand_count repeat the first

  [[nodiscard]] double evaluate(std::size_t row) const {
    return function->evaluate(operands[0]->numbers[row], operands[1]->numbers[row],
                              operands[2]->numbers[row]);
  }
};

// Whole numbers are cast, since their type would truncate a quotient and might overflow.
Feature make_result_feature(const FunctionCall& call) {
  const auto get_term = [&](std::size_t index) {
    const Feature& operand = *call.operands.at(index);
    return SqlTerm(operand.has_integer_type() &&
                           call.function->result != ArithmeticFunction::Result::kOperand
                       ? Expression{ast::Cast{"numeric"}, {operand.expression}}
                       : operand.expression);
  };
  Feature feature{
      .id = kNoFeature,
      .expression = call.function->build(get_term(0), get_term(1), get_term(2)).expression,
      .path = call.operands[0]->path,
      .columns = {},
      .number_type = NumberType::kDecimal,
      .role = Role::kAmount};
  for (const Feature* operand : call.operands) {
    feature.columns = unite(feature.columns, operand->columns);
    if (operand->number_type == NumberType::kFloat) feature.number_type = NumberType::kFloat;
  }
  feature.numbers.resize(call.operands[0]->numbers.size());
  for (std::size_t row = 0; row < feature.numbers.size(); ++row)
    feature.numbers[row] = call.evaluate(row);
  compute_statistics(feature);
  return feature;
}

// Whether the result changes by more than `tolerance` in many rows if any one operand comes from
// another row. Otherwise a shorter formula says the same.
bool do_all_operands_matter(const FunctionCall& call, double tolerance) {
  const std::size_t row_count =
      std::min(call.operands[0]->numbers.size(), kGenerators.screening_row_count);
  for (std::size_t index = 0; index < call.function->operand_count; ++index) {
    double changed_count = 0;
    for (std::size_t row = 0; row < row_count; ++row) {
      std::array<double, 3> numbers{};
      for (std::size_t i = 0; i < numbers.size(); ++i)
        numbers[i] = call.operands[i]->numbers[i == index ? (row + 1) % row_count : row];
      const double changed = call.function->evaluate(numbers[0], numbers[1], numbers[2]);
      changed_count += std::abs(changed - call.evaluate(row)) > 2 * tolerance + 1e-9 ? 1 : 0;
    }
    if (changed_count <= kGenerators.default_max_noise_rate * static_cast<double>(row_count))
      return false;
  }
  return true;
}

class FunctionSearch {
 public:
  FunctionSearch(const ProbedTarget& target, std::vector<const Feature*> operands)
      : target_(target), operands_(std::move(operands)) {
    // The columns of a formula tend to be near each other in the table.
    std::erase_if(operands_, [&](const Feature* operand) {
      return operand->is_aggregate || std::ranges::contains(operand->columns, target.feature->id);
    });
    std::ranges::stable_sort(operands_, {}, [&](const Feature* operand) {
      return std::abs(static_cast<double>(operand->id) - static_cast<double>(target.feature->id));
    });
  }

  std::vector<Formula> find_formulas() {
    for (const ArithmeticFunction& function : kArithmeticFunctions) {
      const std::size_t count = std::min(
          operands_.size(), kGenerators.function_operand_counts.at(function.operand_count - 1));
      // In the order of the table, so that a symmetric function is first proposed in that order.
      std::vector nearest(operands_.begin(), operands_.begin() + std::ptrdiff_t(count));
      std::ranges::sort(nearest, {}, &Feature::id);
      for (const Feature* a : nearest) {
        if (function.operand_count == 1) test_call({&function, {a, a, a}});
        if (function.operand_count == 1 || a->role == Role::kYear) continue;
        for (const Feature* b : nearest) {
          if (b == a) continue;
          if (function.operand_count == 2) test_call({&function, {a, b, a}});
          for (std::size_t i = 0; function.operand_count == 3 && i < count; ++i) {
            if (nearest[i] != a && nearest[i] != b) test_call({&function, {a, b, nearest[i]}});
          }
        }
      }
    }
    return std::move(formulas_);
  }

 private:
  void test_call(const FunctionCall& call) {
    using Result = ArithmeticFunction::Result;
    const auto evaluate = [&](std::size_t row) { return call.evaluate(row); };
    const auto propose = [&](double scale) {
      Monomial product{scale};
      for (const Feature* operand : std::span(call.operands).first(call.function->operand_count))
        product.factors.push_back({operand, Factor::Form::kReciprocal});
      const double tolerance =
          call.function->result <= Result::kExact ? 0 : target_.get_tolerance(product);
      const auto evaluate_scaled = [&](std::size_t row) { return scale * evaluate(row); };
      if (formulas_.size() >= kGenerators.max_function_formula_count ||
          !target_.holds_for_most_rows(evaluate_scaled, tolerance) ||
          !do_all_operands_matter(call, tolerance / scale))
        return;
      const auto result = std::make_shared<const Feature>(make_result_feature(call));
      formulas_.push_back({target_.feature, {{scale, {{result.get()}}}}, tolerance, result});
    };
    if (call.function->result == Result::kScaled) {
      target_.for_each_matching_scale(evaluate, propose);
    } else if (target_.matches(evaluate)) {
      propose(1);
    }
  }

  const ProbedTarget& target_;
  std::vector<const Feature*> operands_;  // by distance from the target
  std::vector<Formula> formulas_;
};

}  // namespace

std::vector<Formula> propose_function_formulas(const std::vector<const Feature*>& operands,
                                               const Job& job) {
  const std::vector<ProbedTarget> targets = list_probed_targets(operands);
  std::vector<std::vector<Formula>> found(targets.size());
  job.parallel_for(targets.size(), [&](std::size_t i) {
    job.check_interrupts();
    found[i] = FunctionSearch(targets[i], operands).find_formulas();
  });
  std::vector<Formula> formulas;
  for (const std::vector<Formula>& of_target : found) formulas.append_range(of_target);
  formulas.resize(std::min(formulas.size(), kGenerators.max_formula_count));
  return formulas;
}

}  // namespace ree::generators
