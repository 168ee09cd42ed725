// Proposes products and ratios, such as amount = quantity * price * (1 - discount), and sums of
// such products over a referring table. Each product is compared with each target on a few rows.
#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <ranges>

#include "discovery/formulas/probed_target.h"
#include "discovery/scoring/parameters.h"

namespace ree::generators {
namespace {

bool is_rate(const Feature& feature) {
  return feature.role == Role::kAmount && feature.magnitude < 1 &&
         std::ranges::none_of(
             feature.numbers | std::views::take(64), [](double x) { return std::abs(x) > 1; });
}

// Calls visit(factors) for each product of two features or of three, and each ratio. A product of
// three needs a rate, unless the features are few.
template <class Visit>
void for_each_product(const std::vector<const Feature*>& features, const Job& job, Visit visit) {
  std::vector<Factor> factors;
  factors.reserve(features.size());
  for (const Feature* feature : features) factors.push_back({feature});
  const std::size_t plain_count = factors.size();
  for (const Feature* feature : features) {
    if (!is_rate(*feature) || factors.size() >= plain_count + 2 * kGenerators.max_rate_count)
      continue;
    factors.insert(factors.end(),
                   {{feature, Factor::Form::kOnePlus}, {feature, Factor::Form::kOneMinus}});
  }
  const std::size_t first_third =
      plain_count <= kGenerators.max_triple_operand_count ? 0 : plain_count;
  for (std::size_t i = 0; i < plain_count; ++i) {
    job.check_interrupts();
    for (std::size_t k = 0; k < factors.size(); ++k) {
      if (factors[i].feature == factors[k].feature) continue;
      if (k < plain_count) visit({factors[i], {factors[k].feature, Factor::Form::kReciprocal}});
      if (k < i) continue;
      visit({factors[i], factors[k]});
      for (std::size_t third = std::max(k + 1, first_third);
           third < factors.size() && plain_count <= kGenerators.max_trial_operand_count; ++third) {
        if (factors[third].feature == factors[i].feature ||
            factors[third].feature == factors[k].feature)
          continue;
        visit({factors[i], factors[k], factors[third]});
      }
    }
  }
}

// The scale with the fewest digits for which `target = scale * operand` holds on the probed rows.
std::optional<double> find_scale(const ProbedTarget& probed, const Feature& operand) {
  const Feature& target = *probed.feature;
  boost::container::static_vector<double, kProbeRowCount> ratios;
  for (const std::uint32_t row : probed.rows) {
    if (std::abs(operand.numbers[row]) > 0)
      ratios.push_back(target.numbers[row] / operand.numbers[row]);
  }
  if (ratios.empty()) return std::nullopt;
  std::ranges::sort(ratios);
  const double ratio = ratios[ratios.size() / 2];
  if (!probed.matches([&](std::size_t row) { return ratio * operand.numbers[row]; }))
    return std::nullopt;

  // The largest values give the ratio most precisely.
  std::vector<std::pair<double, double>> estimates;
  const auto pairs = std::views::zip(target.numbers, operand.numbers) |
                     std::views::take(kGenerators.screening_row_count);
  for (const auto [y, x] : pairs) {
    if (std::abs(x) > 0 && !std::isnan(y)) estimates.emplace_back(-std::abs(x), y / x);
  }
  if (estimates.empty()) return std::nullopt;
  std::ranges::sort(estimates);
  estimates.resize(std::min(estimates.size(), 2 * kProbeRowCount));
  std::ranges::sort(estimates, {}, &std::pair<double, double>::second);
  const double estimate = estimates[estimates.size() / 2].second;
  std::vector<double> scales(kUnitScales.begin(), kUnitScales.end());
  for (int digits = 0; digits < kGenerators.max_decimals && estimate != 0; ++digits) {
    const double step = std::pow(10, std::floor(std::log10(std::abs(estimate))) - digits);
    scales.push_back(std::rint(estimate / step) * step);
  }
  const auto count_matches = [&](double scale) {
    return std::ranges::count_if(pairs, [&](auto pair) {
      return std::abs(get<0>(pair) - scale * get<1>(pair)) <=
             target.unit + std::abs(scale) * operand.get_rounding_error();
    });
  };
  const double best = std::ranges::max(scales, {}, count_matches);
  return std::abs(best) >= 1e-6 ? std::optional(best) : std::nullopt;
}

class ProductSearch {
 public:
  ProductSearch(RuleSelection& selection, const std::vector<const Feature*>& operands)
      : selection_(selection), operands_(operands) {
    std::erase_if(operands_, [](const Feature* feature) { return feature->role == Role::kYear; });
    targets_ = list_probed_targets(operands_);
  }

  void search_targets() {
    std::vector<const Feature*> factors = operands_;
    std::erase_if(factors, [](const Feature* feature) { return feature->is_aggregate; });
    if (factors.size() > kGenerators.max_product_operand_count)
      factors.resize(kGenerators.max_product_operand_count);
    std::vector<std::vector<Formula>> found(targets_.size());
    selection_.job.parallel_for(targets_.size(), [&](std::size_t i) {
      search_multiples(targets_[i], found[i]);
      search_products(targets_[i], factors, found[i]);
    });
    for (const std::vector<Formula>& formulas : found) formulas_.append_range(formulas);
    std::ranges::stable_sort(
        formulas_, {}, [](const Formula& formula) { return formula.terms[0].factors.size() > 1; });
    formulas_.resize(std::min(formulas_.size(), kGenerators.max_formula_count));
  }

  void search_sums_of_products(const ChildRows& children) {
    std::vector<const Feature*> factors;
    for (const Feature& feature : children.features) {
      if (feature.is_quantity() && factors.size() < kGenerators.max_triple_operand_count)
        factors.push_back(&feature);
    }
    for_each_product(factors, selection_.job, [&](std::initializer_list<Factor> product) {
      const Monomial term{1, product};
      const auto sum_children = [&](std::size_t row) {
        double sum = 0;
        for (std::size_t child = children.starts[row]; child < children.starts[row + 1]; ++child)
          sum += term.evaluate(child);
        return children.starts[row] == children.starts[row + 1] ? NAN : sum;
      };
      for (const ProbedTarget& probed : targets_) {
        if (!probed.matches(sum_children)) continue;
        const Feature* const target = probed.feature;
        Feature argument = *term.factors[0].feature;
        argument.expression = term.to_expression();
        for (std::size_t child = 0; child < argument.numbers.size(); ++child)
          argument.numbers[child] = term.evaluate(child);
        const Feature& sum = selection_.table.add_aggregate(children, "sum", argument);
        // Each child may have been rounded.
        formulas_.push_back(
            {target,
             {{1, {{&sum}}}},
             std::clamp(kGenerators.max_relative_tolerance * target->magnitude, target->unit,
                        kGenerators.max_tolerance_units * target->unit)});
      }
    });
  }

  std::vector<Formula> take_formulas() { return std::move(formulas_); }

 private:
  void search_multiples(const ProbedTarget& target, std::vector<Formula>& found) const {
    for (const Feature* operand : operands_) {
      if (operand == target.feature) continue;
      if (const auto scale = find_scale(target, *operand))
        propose(target, {*scale, {{operand}}}, found);
    }
  }

  void search_products(const ProbedTarget& target, std::vector<const Feature*> factors,
                       std::vector<Formula>& found) const {
    std::erase(factors, target.feature);
    for_each_product(factors, selection_.job, [&](std::initializer_list<Factor> product) {
      const auto evaluate = [&](std::size_t row) {
        double value = 1;
        for (const Factor& factor : product) value *= factor.evaluate(row);
        return value;
      };
      target.for_each_matching_scale(
          evaluate, [&](double scale) { propose(target, {scale, product}, found); });
    });
  }

  // Bounds the formulas of one target, so that a wide table keeps few.
  static void propose(const ProbedTarget& target, Monomial term, std::vector<Formula>& found) {
    if (found.size() >= kGenerators.max_formula_count / 10) return;
    const double tolerance = target.get_tolerance(term);
    if (target.holds_for_most_rows([&](std::size_t row) { return term.evaluate(row); }, tolerance))
      found.push_back({target.feature, {std::move(term)}, tolerance});
  }

  RuleSelection& selection_;
  std::vector<const Feature*> operands_;
  std::vector<ProbedTarget> targets_;
  std::vector<Formula> formulas_;
};

}  // namespace

std::vector<Formula> propose_product_formulas(RuleSelection& selection,
                                              const std::vector<const Feature*>& operands) {
  ProductSearch search(selection, operands);
  search.search_targets();
  for (const ChildRows& children : selection.table.children())
    search.search_sums_of_products(children);
  return search.take_formulas();
}

}  // namespace ree::generators
